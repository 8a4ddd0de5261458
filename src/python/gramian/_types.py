"""The type aliases that the package shares."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramian import _core

Array: TypeAlias = NDArray[np.float64]
Rows: TypeAlias = Any  # an Array, the same in float32, or a SciPy CSR matrix
Settings: TypeAlias = Mapping[str, Any]  # options by name, each in a form that the library takes
AnyModel: TypeAlias = (
    _core.KernelPca
    | _core.Regressor
    | _core.KernelFeatures
    | _core.GramEstimate
    | _core.OutlierDetector
    | _core.Classifier
    | _core.CellRepair
    | _core.SpectralEmbedding
    | _core.SpectralClustering
)
KernelFunction: TypeAlias = Callable[[Array, Array], ArrayLike]
FeatureFunction: TypeAlias = Callable[[Array], ArrayLike]
RowWeighting: TypeAlias = Callable[[Array, Array | None, Array], ArrayLike]
GramEstimator: TypeAlias = Callable[[Array, Array], ArrayLike]
FilterFunction: TypeAlias = Callable[[Array, float], ArrayLike]
