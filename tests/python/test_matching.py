"""New rows, targets, labels and landmarks are matched to the fit's names, levels and units."""

import pickle
import unicodedata
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from messy_table import CLEAN, MESSY, ROWS, TOWN, X, Y
from numpy.testing import assert_allclose, assert_array_equal

import gramian

pytestmark = pytest.mark.filterwarnings("ignore::gramian.DataWarning")


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        (["Köln", "Zug"], [unicodedata.normalize("NFD", "Köln"), "Zug"]),
        (["TRUE", "false"], [True, False]),
        (["007", "1.50"], [7, 1.5]),
        ([1, 2], [1.0, 2.0]),
        (["2024-01-01", "2024-01-02"], pd.to_datetime(["2024-01-01", "2024-01-02"])),
        ([Decimal("1.10"), Decimal(2)], ["1.10", "2"]),
        (pd.cut([1, 3], [0, 2, 4]), pd.cut([1, 3, np.nan], [0, 2, 4])),
    ],
)
def test_a_level_is_found_however_it_was_read(fitted, given):
    table = pd.DataFrame({"level": pd.Categorical(list(fitted) * 10)})
    model = gramian.KernelRidge(1e-9, kernel="linear").fit(table, [0, 1] * 10)
    assert_allclose(model.predict(pd.DataFrame({"level": given}))[:2], [0, 1], atol=1e-6)


def test_spellings_of_one_level_are_merged_and_look_alikes_are_not():
    mixed = [unicodedata.normalize("NFD", town) if i % 2 else town for i, town in enumerate(TOWN)]
    expected = gramian.KernelRidge().fit(CLEAN, Y).predict(CLEAN)
    assert_array_equal(gramian.KernelRidge().fit(CLEAN.assign(town=mixed), Y).predict(CLEAN), expected)
    with pytest.warns(gramian.DataWarning, match="look alike"):
        gramian.KernelPCA(1).fit(CLEAN.assign(town=["zug", *TOWN[1:]]))
    with pytest.warns(gramian.DataWarning, match="look alike"):
        gramian.KernelClassifier().fit(X, ["zug", *TOWN[1:]])


def test_near_misses_of_names_and_levels_are_not_taken_in_silence():
    years = pd.DataFrame(X, columns=[2019, 2020])
    with pytest.raises(ValueError, match=r'lacks 1 column.*"2019"'):
        gramian.KernelPCA(1).fit(years).transform(years.set_axis([2020, 2021], axis=1))
    with pytest.raises(ValueError, match="two columns of one name"):
        gramian.KernelPCA(1).fit(years).transform(years.set_axis([2020, 2020], axis=1))
    table = pd.DataFrame({"level": pd.Categorical(["1.1", "$5"] * 10)})
    model = gramian.KernelRidge(kernel="linear", missing="error").fit(table, [0, 1] * 10)
    with pytest.warns(gramian.DataWarning, match='3 in column "level"'):
        model.predict(pd.DataFrame({"level": ["1.10", "€5", "NA"]}))


def test_a_pickle_that_has_its_labels_beside_its_model_finds_them():
    """As release 1.1 kept them."""
    model = gramian.KernelPCA(1).fit(X)
    model._origin.labels = ["400", "410"]
    found = pickle.loads(pickle.dumps(model)).transform(pd.DataFrame(X[:, ::-1], columns=[410, 400]))
    assert_allclose(found, model.transform(X))


def test_landmarks_are_matched_by_name():
    table = pd.DataFrame(X, columns=["a", "b"])
    found = gramian.KernelFeatures(landmarks=table.iloc[:9, ::-1]).fit_transform(table)
    assert_allclose(found, gramian.KernelFeatures(landmarks=X[:9]).fit_transform(X))


def test_targets_are_matched_by_name():
    both = pd.DataFrame({"up": X[:, 0], "down": -X[:, 0]})
    model = gramian.KernelRidge(1e-9, kernel="linear", method="empirical").partial_fit(X, both)
    assert model.partial_fit(X, both.iloc[:, ::-1]).score(X, both.iloc[:, ::-1]) == pytest.approx(1)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_per_cents_hold_into_predictions(container):
    ridge = gramian.KernelRidge(1e-9, kernel="linear").fit(container({"p": ["10%", "20%", "40%"]}), [1, 2, 4])
    for given in (["25%"], ["0.25"], [0.25]):
        assert_allclose(ridge.predict(container({"p": given})), 2.5)
    for given in (["25"], [25], [25.0]):
        with pytest.raises(ValueError, match="write 25% or 2500%"):
            ridge.predict(container({"p": given}))
    with pytest.raises(ValueError, match=r"row 3.*write 25%"):
        ridge.fit([[1], [2], [3]], ["10%", "20%", "25"])


def test_a_model_of_large_per_cents_takes_its_own_output():
    table = pd.DataFrame({"a": X[:, 0], "p": [f"{100 + 30 * each:.0f}%" for each in X[:, 1]]})
    pca = gramian.KernelPCA(2, kernel="linear").fit(table)
    assert_allclose(pca.transform(pca.inverse_transform(pca.transform(table))), pca.transform(table))


def test_a_frame_that_is_only_numbered_goes_by_position():
    model = gramian.KernelRidge(kernel="rbf", landmarks=pd.DataFrame(X[:9]))
    model.fit(pd.DataFrame(X, columns=["a", "b"]), Y)
    assert_array_equal(model.predict(pd.DataFrame(X)), model.predict(pd.DataFrame(X, columns=["a", "b"])))
    assert_allclose(np.sort(model.landmarks_, axis=0), np.sort(X[:9], axis=0))


def test_a_score_and_class_weights_take_any_spelling_of_a_label():
    labels = np.where(X[:, 0] > 0, np.resize(["TRUE", "true"], ROWS), "false")
    model = gramian.KernelClassifier().fit(X, labels)
    assert model.score(X, labels) == np.mean((model.predict(X) == "TRUE") == (X[:, 0] > 0)) > 0.9
    weighted = [
        model.set_params(class_weight={key: 9}).fit(X, labels).predict_proba(X) for key in ("true", "TRUE")
    ]
    assert_array_equal(*weighted)


@pytest.mark.parametrize("width", [1, 3])
def test_landmarks_without_names_must_be_as_wide_as_the_table(width):
    points = pd.DataFrame(np.ones((4, width)))
    with pytest.raises(ValueError, match=f"landmarks has {width} columns, but X has 2"):
        gramian.KernelPCA(1, landmarks=points).fit(CLEAN[["a", "town"]].to_numpy())


def test_a_masked_landmark_is_refused():
    masked = np.ma.masked_array(X, np.eye(ROWS, 2))
    with pytest.raises(ValueError, match="landmarks"):
        gramian.KernelRidge(kernel="rbf", landmarks=masked[:5]).fit(masked, Y)


def test_spellings_of_one_label_are_one_class():
    spelled = [unicodedata.normalize("NFD", town) if i % 2 else town for i, town in enumerate(TOWN)]
    with pytest.warns(gramian.DataWarning, match="another spelling of the class"):
        mixed, clean = (gramian.KernelClassifier().fit(np.c_[X, Y], labels) for labels in (spelled, TOWN))
    composed = [unicodedata.normalize("NFC", label) for label in mixed.classes_]
    assert sorted(composed) == list(clean.classes_)
    assert_allclose(
        mixed.predict_proba(np.c_[X, Y])[:, np.argsort(composed)], clean.predict_proba(np.c_[X, Y]), atol=1e-6
    )


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_landmarks_may_be_rows_of_a_messy_table(method, tmp_path):
    table = MESSY.drop(columns="b")
    options = {"kernel": "rbf", "gamma": 0.1, "alpha": 1, "method": "empirical"}
    by_rows = gramian.KernelRidge(**options, landmarks=list(range(20))).fit(table, Y)
    model = getattr(gramian.KernelRidge(**options, landmarks=table[:20].iloc[:, ::-1]), method)(table, Y)
    model.save(tmp_path / "m")
    assert_allclose(gramian.load(tmp_path / "m").predict(table), by_rows.predict(table), atol=1e-6)
    if method == "partial_fit":
        assert model.partial_fit(table, Y).report_["rank"] == 20
    with pytest.raises(ValueError, match="landmarks have levels that X lacks"):
        model.set_params(landmarks=table[:20].assign(town="Bern")).fit(table, Y)


def test_a_new_per_cent_is_in_doubt_where_the_fit_saw_large_bare_numbers():
    new = pd.DataFrame({"p": ["25%"]})
    shares, points = (
        gramian.KernelRidge(1e-9, kernel="linear").fit(pd.DataFrame({"p": cells}), [1, 2, 4])
        for cells in ([0.1, 0.2, 0.4], [10, 20, 40])
    )
    assert_allclose(shares.predict(new), 2.5)
    with pytest.raises(ValueError, match=r"write 25 or 0\.25"):
        pickle.loads(pickle.dumps(points)).predict(new)


def test_large_bare_numbers_count_in_any_row():
    cells = np.r_[np.linspace(0, 1, 20_000), 30]
    model = gramian.RobustCovariance().fit(pd.DataFrame({"p": cells}))
    with pytest.raises(ValueError, match="has a per cent sign"):
        model.mahalanobis(pd.DataFrame({"p": ["25%"]}))
