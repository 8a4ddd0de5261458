"""Whatever holds a table, it gives the result of the same numbers and codes given by hand."""

import datetime as dt
import pickle
import unicodedata
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import csv as arrow_csv

import gramian

pytestmark = pytest.mark.filterwarnings("ignore::gramian.DataWarning")

ROWS = 150
RNG = np.random.default_rng(0)
X = RNG.normal(size=(ROWS, 2))
TOWN = RNG.choice(["Köln", "Zürich", "Zug"], ROWS)
DAY = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 300, ROWS), "D")
Y = X[:, 0] + 3 * (TOWN == "Zug") + DAY.day_of_year.to_numpy() / 100 + 0.1 * RNG.normal(size=ROWS)
CLEAN = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "town": pd.Categorical(TOWN), "day": DAY})
CLEAN = CLEAN.assign(b=CLEAN.b.where(CLEAN.index % 9 > 0), flag=1.0 * (X[:, 1] > 0))
MESSY = CLEAN.assign(town=TOWN, day=DAY.strftime("%m/%d/%Y"), flag=X[:, 1] > 0)
MESSY.insert(1, "name", [f"house {i}" for i in range(ROWS)])
MESSY.insert(0, "order_id", RNG.permutation(ROWS))

CONTAINERS = {
    "pandas": lambda table: table,
    "objects": lambda table: table.astype(object),
    "nullable": lambda table: table.convert_dtypes(),
    "arrow within pandas": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "batch": pa.RecordBatch.from_pandas,
    "views": lambda table: pa.table(pl.from_pandas(table)),
    "records": lambda table: table.to_records(index=False),
}
MODELS = [
    (gramian.KernelRidge, {}, "predict"),
    (gramian.KernelRidge, {"kernel": "rbf", "method": "catoni", "alpha": 1, "rank": 20}, "predict"),
    (gramian.KernelClassifier, {}, "predict_proba"),
    (gramian.KernelPCA, {"n_components": 2}, "transform"),
    (gramian.KernelFeatures, {"rank": 5}, "transform"),
    (gramian.RobustCovariance, {}, "mahalanobis"),
    (gramian.OutlierDetector, {}, "outlier_score"),
    (gramian.SpectralEmbedding, {}, "transform"),
]


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_clean_result(container):
    expected = gramian.KernelRidge(kernel="linear").fit(CLEAN, Y).predict(CLEAN)
    convert = CONTAINERS[container]
    model = gramian.KernelRidge(kernel="linear").fit(convert(MESSY), Y)
    for table in (convert(MESSY.iloc[:, ::-1]), CLEAN):
        assert_allclose(model.predict(table), expected)
    assert model.report_["columns"] == {
        "order_id": "left out: it looks like an id, or a saved index",
        "a": "numbers",
        "name": "left out: it looks like an id, or a saved index",
        "b": "numbers, 17 missing",
        "town": "category of 3 levels",
        "day": "dates",
        "flag": "numbers",
    }


@pytest.mark.parametrize(("make", "options", "method"), MODELS)
def test_every_model_takes_the_messy_table(make, options, method, tmp_path):
    y = Y > 2 if make is gramian.KernelClassifier else Y
    expected = getattr(make(**options).fit(CLEAN, y), method)(CLEAN)
    model = make(**options).fit(MESSY, y)
    found = getattr(model, method)(MESSY)
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.99
    model.save(tmp_path / "model")
    assert_array_equal(getattr(gramian.load(tmp_path / "model"), method)(MESSY.drop(columns="name")), found)


def test_a_column_that_was_left_out_keeps_its_place():
    with pytest.warns(gramian.DataWarning, match='"name" was left out'):
        shares = dict(zip(MESSY, gramian.KernelRidge().fit(MESSY, Y).feature_importances_, strict=True))
    assert shares["name"] + shares["order_id"] < 1e-20 < shares["a"] < shares["town"]
    for make, method in (gramian.KernelRidge, "predict"), (gramian.OutlierDetector, "outlier_score"):
        tables = MESSY, MESSY.drop(columns=["order_id", "name"])
        assert_array_equal(*(getattr(make().fit(table, Y), method)(table) for table in tables))
    assert (gramian.OutlierDetector().fit(MESSY).contributions(MESSY)[:, [0, 2, 5]] == 0).all()
    pca = gramian.KernelPCA(2).fit(MESSY)
    assert (pca.cell_weights(MESSY)[:, [0, 2, 5]] == 1).all()
    assert (pca.contributions(MESSY)[:, [0, 2, 5]] == 0).all()


def test_many_ids_are_left_out_and_as_many_dates_are_not():
    steps = np.arange(30_000)
    times = pd.to_datetime(steps, unit="h").strftime("%d/%m/%Y %H:%M")
    table = pd.DataFrame({"key": [f"k{i}" for i in steps], "at": times, "customer_id": steps % 7})
    model = gramian.KernelRidge(1, kernel="linear", method="empirical").fit(table, steps)
    assert [each[:5] for each in model.report_["columns"].values()] == ["left ", "dates", "numbe"]
    assert_allclose(model.predict(table[::999]), steps[::999], atol=1)


@pytest.mark.parametrize("container", ["pandas", "polars", "batch"])
@pytest.mark.parametrize(
    ("cell", "name"),
    [
        (dt.timedelta(1), "durations"),
        (b"x", "bytes"),
        ([1.0], "list"),
        ({"k": 1}, "dict"),
    ],
)
def test_other_types_are_refused_by_name(container, cell, name):
    table = CONTAINERS[container](CLEAN.assign(odd=[cell] * ROWS))
    with pytest.raises(ValueError, match=f'"odd" holds .*{name}'):
        gramian.KernelRidge().fit(table, Y)


@pytest.mark.parametrize("role", ["y", "sample_weight", "exposure"])
@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pl.Series, pa.array, np.ndarray.tolist])
def test_a_duration_or_a_date_is_no_number_in_any_role(role, wrap):
    model = gramian.KernelRidge(loss="poisson", kernel="linear")
    for unit, name in (("m8[us]", "durations"), ("M8[us]", "dates")):
        with pytest.raises(ValueError, match=f'"{role}" holds {name}'):
            model.fit(X, **{"y": np.ones(ROWS), role: wrap(np.arange(1, ROWS + 1).astype(unit))})


@pytest.mark.parametrize("role", ["y", "sample_weight", "exposure", "groups", "time"])
def test_a_masked_cell_is_a_gap_in_any_role(role):
    values = np.ma.masked_equal(np.arange(ROWS) % 10 + 1, 4)
    with pytest.raises(ValueError, match="row 4"):
        gramian.KernelRidge(loss="poisson").fit(X, **{"y": np.ones(ROWS), role: values})


@pytest.mark.parametrize("dtype", [float, np.float32, int])
def test_masked_cells_are_imputed(dtype):
    masked = np.ma.masked_greater((10 * X).astype(dtype), 12)
    expected = gramian.RobustCovariance().fit(masked.astype(float).filled(np.nan)).covariance_
    for given in (masked, list(masked)):
        assert_allclose(gramian.RobustCovariance().fit(given).covariance_, expected)
    with pytest.raises(ValueError, match="NaN"):
        gramian.kernel_matrix(masked)


@pytest.mark.parametrize("container", ["pandas", "objects", "polars"])
@pytest.mark.parametrize(
    ("cells", "odd", "message"),
    [
        (X[:, 0].astype(str), "broken", '"broken" is not a plain number'),
        (np.resize(["1", "2"], ROWS), "x", '"x" is not a plain number'),
        (DAY.strftime("%Y-%m-%d"), "soon", '"soon" is not a date'),
        ([f"${k}" for k in range(ROWS)], "¥5", "5 is in ¥, another currency"),
    ],
)
def test_a_stray_cell_is_named(container, cells, odd, message):
    table = CLEAN.assign(c=[*cells[:-1], odd])
    with pytest.raises(ValueError, match=f'row {ROWS}, column "c": {message}'):
        gramian.KernelRidge().fit(CONTAINERS[container](table), Y)


@pytest.mark.parametrize("cells", [["1/2/2024", "3/4/2024"], ["1/20/55", "3/4/99"]])
def test_dates_in_doubt_are_refused(cells):
    with pytest.raises(ValueError, match=r'"day" holds dates.*in doubt'):
        gramian.KernelRidge().fit(CLEAN.assign(day=np.resize(cells, ROWS)), Y)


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


def test_summer_time_is_read_alike_from_text_and_from_objects():
    texts = pd.DataFrame({"at": [f"2024-01-01 {hour:02}:00+01:00" for hour in range(24)]})
    model = gramian.KernelRidge(1e-9, kernel="linear").fit(texts, np.arange(24))
    new = ["2024-01-01 09:00+02:00", "2024-01-01 09:00+00:00"]
    for cells in (new, [dt.datetime.fromisoformat(each) for each in new]):
        assert_allclose(model.predict(pd.DataFrame({"at": cells}, dtype=object)), [9, 10], atol=0.01)


def test_landmarks_are_matched_by_name():
    table = pd.DataFrame(X, columns=["a", "b"])
    found = gramian.KernelFeatures(landmarks=table.iloc[:9, ::-1]).fit_transform(table)
    assert_allclose(found, gramian.KernelFeatures(landmarks=X[:9]).fit_transform(X))


def test_targets_are_matched_by_name():
    both = pd.DataFrame({"up": X[:, 0], "down": -X[:, 0]})
    model = gramian.KernelRidge(1e-9, kernel="linear", method="empirical").partial_fit(X, both)
    assert model.partial_fit(X, both.iloc[:, ::-1]).score(X, both.iloc[:, ::-1]) == pytest.approx(1)


def test_a_fit_without_gaps_imputes_new_ones_as_the_true_law_would():
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(3000, 1)) + 0.3 * rng.normal(size=(3000, 5))
    model = gramian.KernelRidge(1e-9, kernel="linear", method="empirical").fit(rows[:2000], rows[:2000, 0])
    new = np.c_[np.full(1000, np.nan), rows[2000:, 1:]]
    best = np.std(new[:, 1:].sum(axis=1) / 4.09 - rows[2000:, 0])
    assert np.std(model.predict(new) - rows[2000:, 0]) < 1.1 * best


def test_saving_spares_a_file_that_is_no_model(tmp_path):
    model, path = gramian.KernelPCA(1).fit(X), tmp_path / "table.csv"
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="is not a model"):
        model.save(path)
    assert path.read_text() == "a,b\n1,2\n"
    model.save(path, overwrite=True)
    model.save(path)
    assert gramian.load(path).n_components_ == 1


@pytest.mark.parametrize("make", [gramian.KernelRidge, gramian.KernelPCA, gramian.RobustCovariance])
def test_showing_a_model_computes_nothing_costly(make):
    model = make().fit(X, Y)
    before = set(vars(model))
    assert "report_" in dir(model)
    assert make.__name__ in model._repr_html_()
    assert set(vars(model)) - before <= {"kernel_"}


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


@pytest.mark.parametrize("dtype", ["float64", "Int64"])
def test_an_id_is_neither_an_input_nor_repaired_even_if_one_is_missing(dtype):
    plain = CLEAN[["a", "b"]]
    table = plain.assign(id=pd.Series(range(ROWS), dtype=dtype).where(CLEAN.index != 7))[["a", "id", "b"]]
    repaired = gramian.CellRepair().fit(table).transform(table.assign(id=5000))
    assert (repaired[:, 1] == 5000).all()
    assert_array_equal(repaired[:, [0, 2]], gramian.CellRepair().fit_transform(plain))
    ours, theirs = (gramian.KernelRidge().fit(each, Y).kernel_ for each in (table, plain))
    assert_array_equal(ours.length_scales, np.insert(theirs.length_scales, 1, np.inf))
    assert_array_equal(ours.warp(2, [0, 1]), theirs.warp("b", [0, 1]))
    points = table.dropna()[:9].to_numpy(float)
    model = gramian.KernelRidge(kernel="rbf", landmarks=points).fit(table, Y)
    assert_allclose(np.sort(model.landmarks_, axis=0), np.sort(points[:, [0, 2]], axis=0))


@pytest.mark.parametrize("width", [1, 3])
def test_landmarks_without_names_must_be_as_wide_as_the_table(width):
    points = pd.DataFrame(np.ones((4, width)))
    with pytest.raises(ValueError, match=f"landmarks has {width} columns, but X has 2"):
        gramian.KernelPCA(1, landmarks=points).fit(CLEAN[["a", "town"]].to_numpy())


def test_a_masked_landmark_is_refused():
    masked = np.ma.masked_array(X, np.eye(ROWS, 2))
    with pytest.raises(ValueError, match="landmarks"):
        gramian.KernelRidge(kernel="rbf", landmarks=masked[:5]).fit(masked, Y)


@pytest.mark.parametrize(
    ("form", "is_amount"), [("{} kg", True), ("R${}", True), ("L{}", False), ("Shop {}", False)]
)
def test_amounts_with_a_unit_that_is_not_read_draw_a_warning(form, is_amount):
    model = gramian.RobustCovariance().fit(CLEAN[["a"]].assign(c=[form.format(i % 20) for i in range(ROWS)]))
    assert any("amounts" in each["message"] for each in model.report_["warnings"]) == is_amount


@pytest.mark.parametrize("role", ["groups", "time"])
def test_the_kernel_of_dependent_rows_takes_their_missing_values(role):
    model = gramian.KernelRidge().fit(MESSY, Y, **{role: np.arange(ROWS) // 5})
    values = model.kernel_(MESSY)
    assert_allclose(values, values.T)
    assert np.linalg.eigvalsh(values).min() > -1e-9


def test_a_frames_reset_index_is_left_out():
    model = gramian.RobustCovariance().fit(
        CLEAN[["a", "flag"]].sample(frac=0.8, random_state=0).reset_index()
    )
    assert list(model.column_names_) == ["a", "flag"]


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


def test_rows_over_a_day_apart_show_the_time_of_day():
    when = pd.date_range("2024-01-01", periods=300, freq="31h")
    table, y = pd.DataFrame({"when": when}), np.sin(2 * np.pi * when.hour.to_numpy() / 24)
    assert gramian.KernelRidge(kernel="linear").fit(table[:200], y[:200]).score(table[200:], y[200:]) > 0.99


MINUTES = pd.to_datetime(np.arange(ROWS) * 75 % (24 * 60), unit="m")
HOURS = (MINUTES.hour + MINUTES.minute / 60).to_numpy()
TIMES = pd.DataFrame({"a": X[:, 0], "at": MINUTES.time})


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("form", [None, "%H:%M", "%-I:%M:%S %p", "%-I:%M\u202f%p"])
def test_a_time_of_day_goes_round_the_clock(container, form):
    table = TIMES if form is None else TIMES.assign(at=MINUTES.strftime(form))
    y = X[:, 0] + np.cos(2 * np.pi * HOURS / 24)
    model = gramian.KernelRidge(1e-8, kernel="linear").fit(CONTAINERS[container](table[:100]), y[:100])
    assert model.report_["columns"]["at"] == "times of day"
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(TIMES[100:]), y[100:], atol=1e-4)


def test_a_time_of_day_shows_its_effect_by_the_hour():
    model = gramian.KernelRidge().fit(TIMES, X[:, 0] + np.exp(-((HOURS - 17) ** 2) / 8))
    hours, means = model.effect("at")
    assert hours[np.argmax(means)] == pytest.approx(17, abs=1)


def test_a_time_of_day_is_no_date():
    model = gramian.KernelRidge(kernel="linear").fit(TIMES, Y)
    for cells in (DAY, DAY.astype(str), "25:10"):
        with pytest.raises(ValueError, match=r'row 1, column "at": .* is not a time of day'):
            model.predict(TIMES.assign(at=cells))
    with pytest.raises(ValueError, match="is not a date"):
        model.fit(TIMES.assign(at=DAY), Y).predict(TIMES)
    for time in ("at", TIMES["at"]):
        with pytest.raises(ValueError, match="which day is later"):
            model.fit(TIMES, Y, time=time)
    scores = TIMES.assign(at=np.resize(["3:1", "0:0", "1:2"], ROWS))
    assert model.fit(scores, Y).report_["columns"]["at"] == "category of 3 levels"


def test_a_time_of_day_is_the_same_in_any_spelling_and_zone():
    y = np.cos(2 * np.pi * HOURS / 24)
    model = gramian.KernelRidge().fit(pd.DataFrame({"at": MINUTES.strftime("%H:%MZ")}), y)
    eastern = (MINUTES + pd.Timedelta("9h")).strftime("%H:%M+09:00")
    dotted = MINUTES.strftime("%I:%M %p").str.replace("AM", "a.m.").str.replace("PM", "p.m.")
    for cells in (eastern, dotted):
        assert_allclose(model.predict(pd.DataFrame({"at": cells})), y, atol=0.05)
    grouped = gramian.KernelRidge().fit(X, y, groups=MINUTES.time)
    assert_allclose(grouped.predict(X, groups=MINUTES.strftime("%H:%M")), y, atol=0.05)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["15:00", "1:30:00"], 'row 2, .* not a time of day of the same form as "15:00"'),
        (["38:31:00", "41:02:00"], "holds durations"),
        (["0 days 15:17:00", "2 days 01:00:00"], "holds durations"),
        (["1:21.500", "1:22.000"], "holds durations"),
        (["44:55.2", "59:01"], "holds durations"),
    ],
)
def test_durations_as_text_are_refused(cells, message):
    with pytest.raises(ValueError, match=message):
        gramian.KernelRidge().fit(TIMES.assign(at=np.resize(cells, ROWS)), Y)


@pytest.mark.parametrize("name", ["No.", "#", "S.No", "obs", "RowNumber"])
def test_a_counter_of_rows_is_left_out(name):
    for cells, columns in ((np.arange(1, ROWS + 1), ["a"]), (np.arange(ROWS) % 7, ["a", name])):
        assert (
            list(gramian.RobustCovariance().fit(CLEAN[["a"]].assign(**{name: cells})).column_names_)
            == columns
        )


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


@pytest.mark.parametrize("arrange", [np.array, np.sort])
def test_times_of_day_do_not_make_rows_seem_dependent(arrange, rng):
    at = pd.to_datetime(arrange(rng.integers(0, 86_400, 600)), unit="s")
    model = gramian.KernelRidge().fit(pd.DataFrame({"at": at.time}), np.sin(2 * (at.hour + at.minute / 60)))
    assert not any("dependent" in each["message"] for each in model.report_["warnings"])


def test_codes_that_start_like_a_duration_are_levels():
    model = gramian.KernelRidge().fit(pd.DataFrame({"verse": np.resize(["3:16.a", "3:16.b"], ROWS)}), Y)
    assert model.report_["columns"]["verse"] == "category of 2 levels"


def test_repair_refuses_ids_that_it_would_round():
    with pytest.raises(ValueError, match='"id" has ids with more digits'):
        gramian.CellRepair().fit_transform(CLEAN[["a", "b"]].assign(id=10**17 + 1001 * np.arange(ROWS)))


@pytest.mark.parametrize("dtype", ["datetime64[D]", "datetime64[ns]", "timedelta64[s]"])
def test_labels_keep_their_type_in_a_file(dtype, tmp_path):
    model = gramian.KernelClassifier().fit(X, np.where(X[:, 0] > 0, 5, 9).astype(dtype))
    model.save(tmp_path / "m")
    assert_array_equal(gramian.load(tmp_path / "m").predict(X), model.predict(X), strict=True)


@pytest.mark.parametrize(("dtype", "kind"), [("boolean", "b"), ("Int64", "i"), ("int8[pyarrow]", "i")])
def test_labels_of_a_type_with_gaps_do_not_become_floats(dtype, kind):
    labels = pd.Series(X[:, 0] > 0).astype(dtype)
    assert gramian.KernelClassifier().fit(X, labels).predict(X).dtype.kind == kind


def test_labels_of_an_unknown_type_are_refused_by_name():
    with pytest.raises(ValueError, match="y holds Interval"):
        gramian.KernelClassifier().fit(X, pd.qcut(pd.Series(Y), 3))


@pytest.mark.parametrize("index", [DAY, DAY.strftime("%Y-%m-%d"), TOWN])
def test_a_saved_index_is_left_out_whatever_it_holds(index):
    model = gramian.KernelRidge().fit(pd.DataFrame({"Unnamed: 0": index, "a": X[:, 0]}), Y)
    assert model.report_["columns"]["Unnamed: 0"].startswith("left out")


@pytest.mark.parametrize("levels", [1, 3])
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, arrow_csv.read_csv])
def test_a_saved_index_is_left_out_whoever_reads_the_file(read, levels, tmp_path):
    plain = pd.DataFrame(X, columns=["a", "b"])
    ranks = np.argsort(np.argsort(Y))  # as in a file sorted by its target
    plain.set_index([ranks // (1 + k) for k in range(levels)]).to_csv(tmp_path / "t.csv")
    table = read(tmp_path / "t.csv")
    model = gramian.KernelRidge().fit(table, Y)
    model.save(tmp_path / "m")
    expected = gramian.KernelRidge().fit(plain, Y).predict(plain)
    assert_allclose(model.predict(table), expected, atol=1e-3)
    assert_allclose(gramian.load(tmp_path / "m").predict(plain), expected, atol=1e-3)


@pytest.mark.parametrize("names", [[""], ["a", ""], ["a", "Unnamed: 1"]])
def test_a_column_without_a_name_is_no_index_alone_or_after_others(names):
    table = pd.DataFrame(X[:, : len(names)], columns=names)
    model = gramian.KernelRidge().fit(table, table[names[-1]].to_numpy())
    assert model.score(table, table[names[-1]].to_numpy()) > 0.99


@pytest.mark.parametrize("form", ["%b %Y", "%B %Y", "%b-%Y", "%Y %b", "%Y-%b", "%A, %B %d, %Y"])
def test_months_and_long_dates_are_dates(form):
    months = DAY.to_period("M").to_timestamp()
    typed, text = (pd.DataFrame({"day": each}) for each in (months, months.strftime(form)))
    assert_allclose(*(gramian.KernelRidge().fit(each, Y).predict(each) for each in (typed, text)))


@pytest.mark.parametrize("form", ["%d-%b-%y", "%b-%y"])
def test_a_named_month_does_not_settle_a_short_year(form):
    with pytest.raises(ValueError, match="dates whose form is in doubt"):
        gramian.KernelRidge().fit(pd.DataFrame({"day": DAY.strftime(form)}), Y)
