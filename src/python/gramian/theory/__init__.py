"""Certified intervals for the Gram operator, and a workbench for research on spectral filters.

>>> from gramian import theory
>>> estimate, lower, upper = theory.certify_gram(X, kurtosis=3, s4=2.8).intervals(directions)
>>> theory.measure_rate(theory.SyntheticProblem("rough"), "landweber", "prediction").slope
"""

from gramian.theory._certificate import Certificate, MomentBounds, estimate_moments, projection_loss
from gramian.theory._certified import (
    CertifiedEnergy,
    EnergyBounds,
    Intervals,
    certify_covariance,
    certify_gram,
    certify_mean,
    energy_bounds,
)
from gramian.theory._matrices import (
    CertifiedOperator,
    block_covariance,
    least_norm_matrix,
    least_norm_operator,
    robust_mean,
)
from gramian.theory._rates import (
    Decay,
    FilterConstants,
    Norm,
    Regularity,
    WhitenedDeviations,
    a_priori_regularization,
    bernstein_bound,
    block_exponent,
    caponnetto_de_vito_bounds,
    effective_dimension,
    effective_sample_size,
    filter_constants,
    fit_decay,
    max_blocks,
    predicted_error,
    predicted_slope,
    residual_bound,
)
from gramian.theory._synthetic import (
    ErrorPath,
    MeasuredRate,
    NoiseLaw,
    Signal,
    SyntheticProblem,
    SyntheticSample,
    measure_rate,
)

__all__ = [
    "Certificate",
    "CertifiedEnergy",
    "CertifiedOperator",
    "Decay",
    "EnergyBounds",
    "ErrorPath",
    "FilterConstants",
    "Intervals",
    "MeasuredRate",
    "MomentBounds",
    "NoiseLaw",
    "Norm",
    "Regularity",
    "Signal",
    "SyntheticProblem",
    "SyntheticSample",
    "WhitenedDeviations",
    "a_priori_regularization",
    "bernstein_bound",
    "block_covariance",
    "block_exponent",
    "caponnetto_de_vito_bounds",
    "certify_covariance",
    "certify_gram",
    "certify_mean",
    "effective_dimension",
    "effective_sample_size",
    "energy_bounds",
    "estimate_moments",
    "filter_constants",
    "fit_decay",
    "least_norm_matrix",
    "least_norm_operator",
    "max_blocks",
    "measure_rate",
    "predicted_error",
    "predicted_slope",
    "projection_loss",
    "residual_bound",
    "robust_mean",
]
