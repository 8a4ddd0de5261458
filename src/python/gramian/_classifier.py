"""Classification, with calibrated probabilities."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from gramian import _core, _tables
from gramian._columns import Table, texts_of
from gramian._dependence import Dependence
from gramian._estimator import DataWarning
from gramian._explained import Supervised
from gramian._parameters import document_parameters
from gramian._processes import Processes
from gramian._types import Array, FilterFunction, Rows


@document_parameters(_core.classifier_help())
@dataclass(kw_only=True, repr=False, eq=False)
class KernelClassifier(ClassifierMixin, Supervised[_core.Classifier]):
    """Two or many classes, by kernel regression of each one's 0/1 column, with calibrated probabilities.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.
    held_out_loss_, held_out_error_ : float
        Estimates of the log loss and the error rate on new rows, without class weights.
    weights_ : ndarray of shape (n_samples,)
        0 for a training row whose label was set aside as wrong, under `contamination`; else 1.
    feature_importances_ : ndarray of shape (n_features,)
        How much the probabilities depend on each column, if the model chose its own kernel.
    report_ : dict
        What was chosen and why.
    """

    class_weight: Mapping[Any, float] | str | None = None
    filter: str | FilterFunction | None = None
    order: float | None = None
    step_size: float | None = None
    steps: int | None = None
    n_components: int | None = None

    _python_parameters = ("verbose", "class_weight")

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        time: ArrayLike | str | int | None = None,
        communicator: Any = None,
    ) -> Self:
        """Fit to a label for each row: text, whole numbers or booleans. A row of weight 2 counts as two.

        With `groups`, a label for each row, the model is judged and calibrated on new groups. With `time`,
        which names a column or is a value for each row, it is on later rows.

        With an mpi4py `communicator`, each process passes its own rows, and all get the same model.
        """
        with self._fitting(communicator) as processes:
            if y is None:
                raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
            classes, codes = _classes_and_codes(_as_labels(y), processes)
            labels = _core.Labels(codes.tolist(), texts_of(list(classes)))
            for doubt in _core.doubts_about("y", texts_of(list(classes))):
                warnings.warn(doubt, DataWarning, stacklevel=2)
            class_weight = _weights_of(classes, self.class_weight)
            if processes:
                processes.require_same(np.asarray(class_weight).tolist(), "class_weight")

            def fit(rows: Rows, *others: Any) -> _core.Classifier:
                return _core.fit_classifier(rows, labels, class_weight, *others)

            names, dependence = _tables.target_names(y), Dependence(groups, time)
            self._fit(fit, X, sample_weight, processes, names, classes=classes, dependence=dependence)
        return self

    def predict(
        self, X: ArrayLike, *, groups: ArrayLike | None = None, time: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Return the most probable label of each row. `groups` and `time` are as in regression."""
        positions = self.predict_log_proba(X, groups=groups, time=time).argmax(axis=1)
        return np.asarray(self.classes_[positions])

    def predict_proba(
        self, X: ArrayLike, *, groups: ArrayLike | None = None, time: ArrayLike | None = None
    ) -> Array:
        """Return each class's probability, of shape (n_samples, n_classes)."""
        return np.asarray(np.exp(self.predict_log_proba(X, groups=groups, time=time)))

    def predict_log_proba(
        self, X: ArrayLike, *, groups: ArrayLike | None = None, time: ArrayLike | None = None
    ) -> Array:
        """Return the logarithms of `predict_proba`."""
        rows = self._rows(X)
        return np.asarray(self._given(groups, time).predict_log_proba(rows, self._resources()))

    def decision_function(
        self, X: ArrayLike, *, groups: ArrayLike | None = None, time: ArrayLike | None = None
    ) -> Array:
        """Return the log odds of the second of two classes; of more, `predict_log_proba`."""
        logarithms = self.predict_log_proba(X, groups=groups, time=time)
        return logarithms[:, 1] - logarithms[:, 0] if logarithms.shape[1] == 2 else logarithms

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of labels that it predicts, however they are spelled."""
        labels = column_or_1d(y)
        if labels.dtype.kind in "UO":
            spelled = _by_spelling(self.classes_.tolist())
            labels = np.array([spelled.get(_core.spelling_of(str(each)), each) for each in labels.tolist()])
        return float(super().score(X, labels, sample_weight))

    def _has_one_output(self) -> bool:
        return False

    def _describe(self, model: _core.Classifier) -> None:
        given = self._origin.classes
        self.classes_: NDArray[Any] = labels_from(model.classes()) if given is None else np.array(given)
        self.weights_ = model.weights()
        self.held_out_loss_ = model.held_out_loss()
        self.held_out_error_ = model.held_out_error()


def _as_labels(y: Any) -> NDArray[Any]:
    """NumPy would turn whole numbers and booleans into floats, if their type allows gaps."""
    may_have_gaps = hasattr(getattr(y, "dtype", None), "numpy_dtype")
    given = Table(y).native if np.ma.isMaskedArray(y) else y.astype(object) if may_have_gaps else y
    return np.asarray(column_or_1d(given, warn=True))


def _classes_and_codes(y: NDArray[Any], processes: Processes | None) -> tuple[NDArray[Any], NDArray[np.intp]]:
    for row, label in enumerate(y.tolist()):
        if (
            label is None
            or str(label) in ("<NA>", "NaT")
            or (isinstance(label, float) and not np.isfinite(label))
        ):
            raise ValueError(f"y is {label} at row {row + 1}; a label cannot be missing, NaN or infinity")
    if y.dtype == object and len({isinstance(label, str) for label in y}) > 1:
        raise ValueError("y mixes text with other labels; make them all text, with .astype(str)")
    if y.dtype == object and len(y) and not isinstance(y[0], str):
        y = np.array(y.tolist())  # whole numbers or booleans, from a column that once had gaps
        if y.dtype == object:
            raise ValueError(
                f"Unknown label type: y holds {type(y[0]).__name__}; make them text, with .astype(str)"
            )
    if len(y):
        check_classification_targets(y)
    classes = np.unique(y)
    if processes:
        seen = [each for each in processes.every(classes, "the classes") if len(each)]
        classes = np.unique(np.concatenate(seen or [classes]))
    kept, codes = _merged_spellings(texts_of(list(classes)))
    return classes[kept], codes[np.searchsorted(classes, y.astype(classes.dtype))]


def _merged_spellings(labels: list[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The labels that classes go by, each the first of its spellings; and every label's class."""
    firsts: dict[str, int] = {}
    places = [firsts.setdefault(_core.spelling_of(label), k) for k, label in enumerate(labels)]
    for label, first in zip(labels, places, strict=True):
        if label != labels[first]:
            message = f"in y, {label!a} is taken for another spelling of the class {labels[first]!a}"
            warnings.warn(message, DataWarning, stacklevel=4)
    return np.unique(np.array(places, np.intp), return_inverse=True)


def _by_spelling(labels: list[Any]) -> dict[str, Any]:
    return {_core.spelling_of(label): label for label in labels if isinstance(label, str)}


def _weights_of(classes: NDArray[Any], class_weight: Mapping[Any, float] | str | None) -> bool | Array:
    """One for each class, or whether to balance them."""
    if class_weight is None or class_weight == "balanced":
        return class_weight is not None
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f'class_weight = {class_weight!r}: must be "balanced", or a dict from labels to weights'
        )
    labels = classes.tolist()
    spelled = _by_spelling(labels)
    class_weight = {spelled.get(_core.spelling_of(str(key)), key): each for key, each in class_weight.items()}
    unknown = [label for label in class_weight if label not in labels]
    if unknown and any(label not in class_weight for label in labels):  # a fold may lack a class
        raise ValueError(f"class_weight: {unknown[0]!r} is not one of the labels, {labels[:10]}")
    return np.array([class_weight.get(label, 1) for label in labels], dtype=np.float64)


def labels_from(names: list[str]) -> NDArray[Any]:
    """The command and C++ keep labels as text. Integers and booleans become what pandas would read."""
    if [name.lower() for name in names] == ["false", "true"]:
        return np.array([False, True])
    with contextlib.suppress(ValueError):
        if all(str(int(name)) == name for name in names):
            return np.array([int(name) for name in names])
    return np.array(names, dtype=object)
