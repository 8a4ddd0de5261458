"""KernelClassifier, against laws whose probabilities are known."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.metrics import log_loss

import gramian
from gramian import KernelClassifier

NAMES = np.array(["ash", "beech", "cedar"])


def trees(n, seed, classes=3, sharpness=3):
    """Rows, labels and the true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, size=(n, 3))
    logits = np.column_stack([np.sin(2 * X[:, 0]), X[:, 0] * X[:, 1] / 2, X[:, 1] - 1])[:, :classes]
    truth = softmax(sharpness * logits, axis=1)
    return X, NAMES[(rng.random((n, 1)) > truth.cumsum(axis=1)).sum(axis=1)], truth


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("options", [{}, {"kernel": "rbf"}, {"filter": "landweber", "rank": 80}], ids=str)
def test_probabilities_are_near_the_true_ones(classes, options):
    (X, y, _), (new, labels, truth) = trees(1000, 0, classes), trees(3000, 1, classes)
    model = KernelClassifier(**options).fit(X, y)
    found = model.predict_proba(new)
    assert log_loss(labels, found) < log_loss(labels, truth) + 0.05
    assert found.max(axis=1).mean() == pytest.approx(model.score(new, labels), abs=0.03)
    assert model.held_out_loss_ == pytest.approx(log_loss(labels, found), abs=0.06)
    assert model.held_out_error_ == pytest.approx(1 - model.score(new, labels), abs=0.04)


def test_class_weights_multiply_the_odds():
    X, y, _ = trees(200, 0)
    plain = KernelClassifier().fit(X, y).predict_proba(X)
    for class_weight, factors in (
        ({"cedar": 5, "ash": 0}, [0, 1, 5]),
        ("balanced", 1 / np.unique(y, return_counts=True)[1]),
    ):
        tilted = plain * factors
        found = KernelClassifier(class_weight=class_weight).fit(X, y).predict_proba(X)
        assert_allclose(found, tilted / tilted.sum(axis=1, keepdims=True), atol=1e-12)


def test_wrong_labels_are_set_aside():
    (X, y, _), (new, labels, _) = trees(1000, 0, sharpness=30), trees(3000, 1, sharpness=30)
    is_wrong = np.arange(len(y)) % 7 == 0
    noisy = np.where(is_wrong, NAMES[(np.searchsorted(NAMES, y) + 1 + np.arange(len(y)) % 2) % 3], y)
    plain, robust = (KernelClassifier(contamination=share).fit(X, noisy) for share in (None, 0.2))
    assert log_loss(labels, robust.predict_proba(new)) < 0.7 * log_loss(labels, plain.predict_proba(new))
    assert robust.score(new, labels) > 0.95
    assert robust.weights_[is_wrong].mean() < 0.15
    assert robust.weights_[~is_wrong].mean() > 0.95
    assert robust.report_["wrong_labels"] == pytest.approx(1 / 7, abs=0.04)
    assert KernelClassifier(contamination=0.05).fit(X, noisy).weights_.mean() >= 0.949


@pytest.mark.parametrize("kernel", [None, "linear", "rbf"])
@pytest.mark.parametrize("rows", [2, 6, 200])
def test_separable_classes_stay_finite(kernel, rows):
    y = np.arange(rows) % 2 == 1
    X = (10 * y + np.linspace(0, 1, rows))[:, None]
    model = KernelClassifier(kernel=kernel).fit(X, y)
    assert np.isfinite(model.decision_function(np.r_[X, [[1e6]]])).all()
    assert rows == 2 or (model.predict(X) == y).all()


def test_noise_is_warned_of(rng):
    with pytest.warns(gramian.DataWarning, match="no better than the classes' shares"):
        model = KernelClassifier().fit(rng.normal(size=(700, 3)), np.arange(700) % 4 == 0)
    assert_allclose(model.predict_proba(rng.normal(size=(200, 3))).mean(axis=0), [0.75, 0.25], atol=0.03)


@pytest.mark.parametrize(
    "labels", [NAMES, NAMES.astype(object), np.array([10, 2, -1]), np.array(["1", "2", "3"], object)], ids=str
)
def test_tables_and_files_keep_the_labels(labels, tmp_path):
    X, y, _ = trees(150, 0)
    table = pd.DataFrame(
        {
            "a": X[:, 0],
            "b": np.where(X[:, 2] > 1.5, np.nan, X[:, 1]),
            "soil": np.where(X[:, 2] > 0, "clay", "sand"),
        }
    )
    model = KernelClassifier(missing="impute", class_weight={labels[0]: 2})
    model.fit(table, labels[np.searchsorted(NAMES, y)]).save(tmp_path / "model")
    assert model.feature_importances_.argmin() == 2
    assert_allclose(model.effect("soil").predictions.sum(axis=1), 1)
    for copy in (gramian.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(table), model.predict_proba(table))
        assert copy.predict(table).tolist() == model.predict(table).tolist()
        assert copy.class_weight == model.class_weight


@pytest.mark.parametrize(
    ("y", "weights", "options", "message"),
    [
        (["a", "a", "a"], None, {}, 'of one class, "a"'),
        (["a", "b", "a"], [1, 0, 1], {}, 'of one class, "a"'),
        (["a", None, "b"], None, {}, "y is None at row 2"),
        ([0, 1, np.nan], None, {}, "y is nan at row 3"),
        (np.array(["a", 1, 2], object), None, {}, "mixes text"),
        ([0, 1], None, {}, "x has 3 rows, but there are 2 labels"),
        ([0, 1, 1], None, {"class_weight": {"1": 2}}, "'1' is not one of the labels"),
        ([0, 1, 1], None, {"class_weight": {1: -2}}, "class_weight = -2"),
        ([0, 1, 1], None, {"class_weight": "even"}, 'must be "balanced"'),
    ],
)
def test_refusals(y, weights, options, message):
    with pytest.raises(ValueError, match=message):
        KernelClassifier(**options).fit(np.eye(3), y, weights)


@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
def test_held_out_labels_cannot_be_read_from_the_intercept(rng):
    for _ in range(8):
        assert (
            KernelClassifier(kernel="linear")
            .fit(rng.normal(size=(200, 10)), rng.random(200) < 0.5)
            .held_out_error_
            > 0.33
        )
