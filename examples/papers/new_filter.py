"""Add a spectral filter, find its qualification, and measure its rate against the theory."""

import numpy as np
from numpy.typing import NDArray

from gramian import theory


def damped(eigenvalues: NDArray[np.float64], regularization: float) -> NDArray[np.float64]:
    return eigenvalues / (eigenvalues**2 + regularization**2)


constants = theory.filter_constants(damped)
problem = theory.SyntheticProblem("rough", dimension=100)
predicted = theory.predicted_slope(problem.regularity, "prediction", constants.qualification)
measured = theory.measure_rate(problem, damped, "prediction").slope

print(constants)
print(f"the error falls as n^{measured:.2f}; the theory says n^{predicted:.2f}")
assert abs(measured - predicted) < 0.1
