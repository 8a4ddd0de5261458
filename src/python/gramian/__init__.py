"""Robust kernel PCA, spectral clustering, covariance and regression, in scikit-learn's style.

>>> import gramian
>>> scores = gramian.KernelPCA(2, kernel="poly", degree=2).fit_transform(X)
>>> model = gramian.KernelRidge(contamination=0.05).fit(X, y)

`gramian.plot` draws figures, and needs matplotlib.
"""

import importlib
from types import ModuleType

from gramian import _address_space, theory  # noqa: F401 (the first checks a limit)
from gramian._cells import CellRepair
from gramian._classifier import KernelClassifier
from gramian._covariance import RobustCovariance, robust_gram
from gramian._estimator import DataWarning
from gramian._features import KernelFeatures
from gramian._fitted_kernel import FittedKernel
from gramian._functions import (
    directional_energy,
    eigenpairs,
    energy,
    filter_values,
    kernel_matrix,
    nonlinear_shrinkage,
    platform,
    polarize,
    psi,
    stage_names,
    tuned_energy,
)
from gramian._load import load
from gramian._operator import GramOperator, gram_operator
from gramian._outliers import OutlierDetector
from gramian._pca import KernelPCA
from gramian._regression import KernelRidge, SpectralRegressor
from gramian._spectral import SpectralClustering, SpectralEmbedding

__version__ = platform().version

__all__ = [
    "CellRepair",
    "DataWarning",
    "FittedKernel",
    "GramOperator",
    "KernelClassifier",
    "KernelFeatures",
    "KernelPCA",
    "KernelRidge",
    "OutlierDetector",
    "RobustCovariance",
    "SpectralClustering",
    "SpectralEmbedding",
    "SpectralRegressor",
    "directional_energy",
    "eigenpairs",
    "energy",
    "filter_values",
    "gram_operator",
    "kernel_matrix",
    "load",
    "nonlinear_shrinkage",
    "platform",
    "polarize",
    "psi",
    "robust_gram",
    "stage_names",
    "theory",
    "tuned_energy",
]


def __getattr__(name: str) -> ModuleType:
    if name == "plot":  # on first use, since matplotlib is optional and slow to import
        return importlib.import_module("gramian.plot")
    raise AttributeError(f"module 'gramian' has no attribute {name!r}")
