"""A messy table needs no option but its target, in any format; and no file is lost."""

import gzip
import json
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import feather, parquet

GRAM = "gram --method empirical -q"


@pytest.fixture
def messy(cli, frame):
    rows = len(frame)
    table = frame.assign(
        name=[f"house, {i}" for i in range(rows)],
        town=np.resize(["Köln", "Zug", "Zürich", None], rows),
        sold=pd.date_range("2024-01-01", periods=rows),
        lift=np.resize([True, False, None], rows),
        b=frame.b.where(frame.index % 11 > 0),
    )
    table["y"] += 3 * (table.town == "Zug")
    table.to_csv(cli.folder / "messy.csv", index=False)
    return table


def predictions(cli, data, *options, new="messy.csv"):
    cli.run("fit", data, "--target y --model m --report r.json", *options)
    return cli.table("predict m", new).y


def test_the_report_says_what_became_of_each_column(cli, messy):
    assert np.std(predictions(cli, "messy.csv") - messy.y) < 0.4
    columns = json.loads((cli.folder / "r.json").read_text())["columns"]
    assert columns["b"] == "numbers, 11 missing"
    assert columns["town"] == "category of 3 levels, 30 missing"
    assert columns["sold"] == "dates"
    assert columns["name"].startswith("left out")
    for command in ("gram", "pca --n-components 2", "embed", "cluster", "outliers"):
        assert b'"sold" was left out' in cli.run(command, "messy.csv -q").stderr


def test_python_and_the_command_make_the_same_model(cli, messy):
    gramian = pytest.importorskip("gramian")
    table = pd.read_csv(cli.folder / "messy.csv", float_precision="round_trip")
    with pytest.warns(gramian.DataWarning, match="id"):
        model = gramian.KernelRidge().fit(table.drop(columns="y"), table.y)
    assert_allclose(model.predict(table), predictions(cli, "messy.csv"), atol=1e-9)
    assert_allclose(gramian.load(cli.folder / "m").predict(table), model.predict(table), atol=1e-9)
    model.save(cli.folder / "m")
    assert_allclose(cli.table("predict m messy.csv").y, model.predict(table), atol=1e-9)


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as stream:
        stream.write_table(table, 50)


@pytest.mark.parametrize("write", [parquet.write_table, feather.write_feather, write_stream])
def test_arrow_formats_give_the_result_of_the_text(cli, messy, write):
    write(
        pa.Table.from_pandas(messy.set_axis(messy.index * 7 % 120).astype({"town": "category"})),
        cli.folder / "t",
    )
    assert_array_equal(predictions(cli, "t", new="t"), predictions(cli, "messy.csv"))


def test_a_column_that_is_left_out_changes_no_result(cli, messy):
    cli.write("t.csv", messy[["name", *messy.columns.drop("name")]].to_csv(index=False))
    cli.write("without.csv", messy.drop(columns="name").to_csv(index=False))
    assert_array_equal(predictions(cli, "without.csv"), predictions(cli, "t.csv"))
    assert cli.table("explain m").importance[0] == 0
    assert cli.table("outliers t.csv --contributions").equals(
        cli.table("outliers without.csv --contributions")
    )


def test_landmarks_leave_a_category_one_input(cli, messy):
    gramian = pytest.importorskip("gramian")
    table = pd.read_csv(cli.folder / "messy.csv", dtype={"lift": str})[["a", "town", "y"]]
    cli.write("t.csv", table.to_csv(index=False))
    model = gramian.KernelRidge(landmarks=list(range(9))).fit(table[["a", "town"]], table.y)
    assert_allclose(
        predictions(cli, "t.csv", "--landmarks 0,1,2,3,4,5,6,7,8"), model.predict(table), atol=1e-6
    )
    assert "landmarks" in cli.error("fit t.csv --target y --model m --landmarks t.csv")


def test_arrow_types_and_empty_rows(cli):
    cells = {
        "x": pa.array([0.1, None, 0.3, 0.7], pa.float32()),
        "code": pa.array([7, None, 9, 7]).dictionary_encode(),
    }
    feather.write_feather(pa.table(cells | {"parts": [[1], None, [], [2]]}), cli.folder / "t")
    assert '"parts" is of the type list' in cli.error(GRAM, "t")
    found = cli.table(GRAM, "t --ignore parts --missing drop")
    assert list(found) == ["x", "code=7", "code=9"]
    assert found.x[0] == pytest.approx(np.mean(np.float32([0.1, 0.3, 0.7]).astype(float) ** 2), rel=1e-12)
    assert len(cli.table("pca t --ignore parts --n-components 1")) == 4
    cli.write("cut", (cli.folder / "t").read_bytes()[:-20])
    assert "cannot read cut" in cli.error(GRAM, "cut")


def test_what_the_first_rows_do_not_show(cli):
    steps = np.arange(12_000)
    table = pd.DataFrame({"key": [f"k{i}" for i in steps], "x": steps % 5, "y": steps % 3})
    late = steps >= 500
    table = table.assign(word=np.where(late, np.where(steps % 2, "p", "q"), ""), more=table.x.where(late))
    cli.write("t.csv", table.to_csv(index=False))
    assert list(cli.table(GRAM, "t.csv")) == ["x", "y", "word=p", "word=q", "more"]
    cli.write("t.csv", table.assign(x=np.where(late, table.x, "unknown")).to_csv(index=False))
    assert 'line 2, column 2 ("x"): "unknown" is not' in cli.error(GRAM, "t.csv")


@pytest.mark.parametrize(
    "summaries",
    [["sum"], ["sum", "mean"], ["mean", "sum", "max"], ["count", "sum"], ["min", "median", "mean", "sum"]],
)
def test_totals_below_a_table_are_left_out(cli, frame, summaries):
    table = (frame + 9).round(2).set_axis(np.resize(["u", "v"], 120))
    cli.write("clean.csv", table.to_csv(index_label="kind"))
    cli.write("t.csv", pd.concat([table, table.agg(summaries).round(3)]).to_csv(index_label="kind"))
    done = cli.run(GRAM, "t.csv")
    assert done.stdout == cli.run(GRAM, "clean.csv").stdout
    assert b"left out as totals" in done.stderr
    assert b"dropped" not in done.stderr
    assert cli.run(GRAM, "t.csv --lines 1-200").stdout != done.stdout


def test_a_small_count_is_not_taken_for_a_total(cli):
    counts = np.zeros(40)
    counts[[3, 9, -4]] = 1, 1, 2
    cli.write("t.csv", pd.DataFrame({"x": np.sin(np.arange(40)), "n": counts}).to_csv(index=False))
    assert cli.table(GRAM, "t.csv").n[1] == pytest.approx(6 / 40)


def test_ids_are_judged_on_all_the_rows(cli):
    stores = [f"s{i}" for i in range(10_500)] * 3
    cli.write(
        "t.csv", pd.DataFrame({"store": stores, "x": 1, "y": np.arange(31_500) % 7}).to_csv(index=False)
    )
    assert "limit of 10000 levels" in cli.error("fit t.csv --target y --model m")


def test_a_model_means_the_same_in_every_format_and_in_python(cli, frame):
    gramian = pytest.importorskip("gramian")
    table = frame.assign(
        a=frame.a.where(frame.index % 5 > 0, -99.99), day=pd.to_datetime(frame.index % 8, unit="D")
    )
    table["y"] += frame.index % 8
    table.to_csv(cli.folder / "t.csv", index=False)
    table.set_axis(pd.Index(frame.index * 3 % 121, name="key")).to_parquet(cli.folder / "t")
    cli.run("fit t --target y --groups day --na-values -99.99 --model m")
    expected = cli.table("predict m t --groups day").y
    assert np.std(expected - table.y) < 0.7
    assert_allclose(cli.table("predict m t.csv --groups day").y, expected)
    assert_allclose(gramian.load(cli.folder / "m").predict(table, groups=table.day), expected)


def test_a_row_of_means_is_kept_and_named(cli):
    cli.write("t.csv", "a,b\n10,1\n10,3\n20,1\n20,3\n15,2\n")
    done = cli.run(GRAM, "t.csv")
    assert b"the last row is the sum or the mean" in done.stderr
    assert done.stdout.split()[1].startswith(b"245,")


def test_signs_spellings_and_marks(cli, messy):
    cli.write("t.csv", "a,b\n$1,5%\n2,3%\n€3,4%\n")
    assert 'line 4, column 1 ("a"): 3 is in €, another currency' in cli.error(GRAM, "t.csv")
    text = (cli.folder / "messy.csv").read_text()
    cli.write("t.csv", text.replace("Zürich", unicodedata.normalize("NFD", "Zürich"), 9))
    assert_array_equal(predictions(cli, "t.csv"), predictions(cli, "messy.csv"))
    cli.write("t.csv", text.replace("Zürich", '""""', 9))
    assert b"ditto" in cli.run(GRAM, "t.csv").stderr


def test_a_currency_holds_across_files_and_into_predictions(cli):
    cli.write("a.csv", "cost,y\n$1,1\n$2,2\n$4,4\n")
    cli.write("b.csv", "cost,y\n₹300,2\n")
    assert "b.csv, line 2" in cli.error("fit a.csv b.csv --target y --model m")
    cli.run("fit a.csv --target y --model m")
    assert "another currency" in cli.error("predict m b.csv")


def test_a_header_of_numbers_is_not_taken_for_a_row(cli, frame):
    frame.set_axis([2019, 2020, 2021, "y"], axis=1).to_csv(cli.folder / "t.csv", index=False)
    cli.run("fit t.csv --target y --model m")
    cli.write("same.csv", frame[["c", "b", "a"]].to_csv(index=False, header=[2021.0, 2020.0, 2019.0]))
    assert_array_equal(cli.table("predict m same.csv").y, cli.table("predict m t.csv").y)
    cli.write("later.csv", frame[["a", "b", "c"]].to_csv(index=False, header=[2020, 2021, 2022]))
    assert "lacks 1 column" in cli.error("predict m later.csv")


def test_parquet_has_nulls_and_types_of_its_own(cli, frame):
    frame.assign(
        y=np.resize(["NA", "EU"], 120), month=pd.period_range("2024-01", periods=120, freq="M")
    ).to_parquet(cli.folder / "t")
    assert "pandas.period" in cli.error("classify t --target y --model m")
    cli.run("classify t --target y --ignore month --model m")
    assert "probability_NA" in cli.table("predict m t")


def test_a_bare_quote_is_text_beside_a_quoted_field(cli):
    cli.write("t.csv", 'n,size,a\n"x, y",5" disk,1\nz,5" disk,2\n"w",a"b"c,3\n')
    assert list(cli.table("pca t.csv --id size --columns a --n-components 1")["size"]) == ['5" disk'] * 2 + [
        'a"b"c'
    ]


def test_nothing_after_a_gzip_member_is_dropped(cli):
    first, second = gzip.compress(b"a,b\n" + b"1,2\n3,5\n" * 50), gzip.compress(b"7,1\n9,0\n" * 50)
    whole = cli.run(GRAM, cli.write("t.gz", first + second)).stdout
    assert cli.run(GRAM, "-", input=first + bytes(512) + second + bytes(9)).stdout == whole
    for rest in (b"\x1e" + second[1:], b"7,1\n9,0\n", second[:1], second[:-3], bytes(3) + b"x"):
        assert "truncated or damaged" in cli.error(GRAM, cli.write("t.gz", first + rest))


def test_no_output_replaces_data_unasked(cli, frame):
    before = (cli.folder / "data.csv").read_bytes()
    cli.write("other.csv", before)
    assert "is not a model" in cli.error("fit --target y --model data.csv other.csv", status=2)
    with (cli.folder / "data.csv").open() as source:
        assert "would be overwritten" in cli.error("gram - -o data.csv", stdin=source, status=2)
    assert (cli.folder / "data.csv").read_bytes() == before
    cli.run("gram data.csv --model", cli.write("empty", ""))
    cli.run("gram data.csv --model empty")
    cli.run("gram data.csv -o data.csv --model other.csv --overwrite")
    assert pd.read_csv(cli.folder / "data.csv").shape == (4, 4)
    assert b"Gram matrix" in cli.run("info other.csv").stdout


@pytest.mark.parametrize(("step", "rows"), [("h", 400), ("min", 18_000)])
@pytest.mark.parametrize("form", ["%m/%d/%Y %H:%M", "%d-%m-%Y %H:%M"])
def test_a_late_row_settles_the_form_of_dates(cli, step, rows, form):
    when = pd.date_range("2024-03-01", periods=rows, freq=step)
    table = pd.DataFrame({"when": when, "x": np.sin(np.arange(rows)), "y": when.hour + when.day})
    cli.write("iso.csv", table.to_csv(index=False))
    cli.write("t.csv", table.to_csv(index=False, date_format=form))
    linear = "--kernel linear --alpha 1"
    assert_array_equal(*(predictions(cli, name, linear, new=name) for name in ("t.csv", "iso.csv")))
    if step == "h":
        assert_array_equal(*(cli.table("outliers --time when", name) for name in ("t.csv", "iso.csv")))
        cli.write("t.csv", table[:250].to_csv(index=False, date_format=form))
        assert "--date-format" in cli.error("fit t.csv --target y --model m")


@pytest.mark.parametrize("options", ["--time when", "--time when --ignore when", "--time step"])
def test_a_row_without_its_time_is_left_out(cli, frame, options):
    table = frame.assign(when=pd.date_range("2024-01-01", periods=len(frame)), step=frame.index)
    table.loc[5, ["a", "when", "step"]] = None
    cli.write("t.csv", table.to_csv(index=False))
    cli.write("less.csv", table.drop(index=5).to_csv(index=False))
    assert b"dropped 1 of 120" in cli.run("fit t.csv --target y --model m", options).stderr
    assert_array_equal(*(predictions(cli, name, options, new="less.csv") for name in ("t.csv", "less.csv")))


@pytest.mark.parametrize("role", ["--target y", "--target share"])
def test_a_bare_number_among_per_cents_is_named(cli, role):
    cli.write("t.csv", "share,y\n10%,1\n20%,2\n0,0\n40%,4\n" + "50%,5\n" * 300 + "30,3\n")
    assert 'line 306, column 1 ("share"): 30 lacks' in cli.error("fit t.csv --model m", role)


@pytest.mark.parametrize("are_bare", [slice(0, 120), slice(0, None, 2), slice(100, None), slice(0, 250)])
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_per_cents_and_bare_numbers_do_not_mix_in_any_order(cli, are_bare, name):
    table = pd.DataFrame({"p": [f"{10 + i % 50}%" for i in range(300)], "y": np.arange(300)})
    table.iloc[are_bare, 0] = table.p[are_bare].str.rstrip("%")
    table.to_csv(cli.folder / "t.csv", index=False)
    table.to_parquet(cli.folder / "t.parquet")
    assert "lacks the column's per cent sign" in cli.error(GRAM, name)


def test_a_bare_number_among_rows_that_were_read_ahead_is_found(cli):
    cli.write("t.csv", "p,y\n" + "0.1,1\n" * 300 + "25,1\n" + "0.2,2\n" * 300 + "5%,1\n6%,2\n")
    assert "25, higher up, lacks" in cli.error(GRAM, "t.csv")


def test_a_models_thousands_separator_puts_new_cells_in_doubt(cli):
    table = pd.DataFrame({"a": ["1.000", "2.000", "4.000"], "y": [1, 2, 4]})
    table.to_csv(cli.folder / "t.csv", index=False)
    table.to_parquet(cli.folder / "t.parquet")
    cli.run("fit t.csv --target y --model m --kernel linear --alpha 1e-6 --thousands .")
    for name in ("t.csv", "t.parquet"):
        assert '"1.000" is ambiguous' in cli.error("predict m", name)
        assert_allclose(cli.table("predict m --thousands .", name).y, table.y)
    with pytest.raises(ValueError, match=r'row 1, column "a": "1.000" is ambiguous'):
        pytest.importorskip("gramian").load(cli.folder / "m").predict(table)
    assert_allclose(cli.table("predict m", cli.write("plain.csv", "a\n1500.0\n")).y, 1.5)


@pytest.mark.parametrize("place", [0, 2])
def test_saved_row_names_are_left_out_in_any_place_and_format(cli, frame, place):
    frame.insert(place, "rownames", frame.index * 3)
    frame.to_csv(cli.folder / "t.csv", index=False)
    frame.to_parquet(cli.folder / "t.parquet")
    assert list(cli.table(GRAM, "t.csv")) == list(cli.table(GRAM, "t.parquet")) == list("abcy")


def test_a_per_cent_sign_is_taken_only_where_the_fit_saw_one(cli):
    rows = "".join(f"{f'{100 + i}%' if i > 250 else ''},{i % 9},{i % 7}\n" for i in range(300))
    cli.write("t.csv", "late,bare,y\n" + rows)
    cli.run("fit t.csv --target y --model m --kernel linear")
    assert "write 5 or 0.05" in cli.error("predict m", cli.write("new.csv", "late,bare\n360%,5%\n"))
    assert "write 360% or" in cli.error("predict m", cli.write("new.csv", "late,bare\n360,5\n"))


def test_per_cents_hold_into_predictions(cli):
    cli.write("t.csv", "share,y\n10%,1\n20%,2\n40%,4\n")
    cli.run("fit t.csv --target y --model m --kernel linear --alpha 1e-9")
    assert_allclose(cli.table("predict m", cli.write("new.csv", "share\n25%\n0.25\n")).y, 2.5)
    assert "write 25% or 2500%" in cli.error("predict m", cli.write("new.csv", "share\n0.25\n25\n"))
    np.save(cli.folder / "new.npy", [[25.0]])
    assert "write 25% or 2500%" in cli.error("predict m new.npy")


@pytest.mark.parametrize("order", [[1, 0], [0, 1], [2, 0, 1]])
def test_a_header_that_only_numbers_the_models_columns_is_asked_about(cli, frame, order):
    table = frame.iloc[:, : len(order)].set_axis(range(len(order)), axis=1).round()
    cli.run(GRAM, cli.write("t.csv", table.to_csv(index=False)), "--header --model m")
    cli.write("new.csv", table[order].astype(int).to_csv(index=False))
    assert "--header or --no-header" in cli.error("predict m new.csv")
    assert_array_equal(cli.table("predict m new.csv --header"), cli.table("predict m t.csv --header"))


def test_a_doubtful_name_is_an_id_only_if_it_counts_the_rows(cli, frame):
    steps = np.arange(len(frame))
    table = frame[["a"]].assign(
        index=steps, rowid=steps[::-1] + 1, bid=7 * steps + 100, paid=np.where(steps % 3, np.nan, steps)
    )
    assert list(cli.table(GRAM, cli.write("t.csv", table.to_csv(index=False)))) == ["a", "bid", "paid"]


def test_numbers_that_parquet_holds_as_text_take_the_commands_marks(cli):
    pd.DataFrame({"a": ["1.234,5", "2,5"], "b": [1.5, 2.5]}).to_parquet(cli.folder / "t.parquet")
    assert '--thousands "."' in cli.error(GRAM, "t.parquet")
    x = np.array([[1234.5, 1.5], [2.5, 2.5]])
    assert_allclose(cli.table(GRAM, "t.parquet --thousands ."), x.T @ x / 2)


def test_times_of_day_beside_their_dates_need_no_option(cli):
    when = pd.date_range("2024-03-01", periods=300, freq="95min")
    table = pd.DataFrame({"day": when.date, "at": when.time, "y": np.sin(when.hour / 4) + when.day / 10})
    table.to_csv(cli.folder / "t.csv", index=False)
    table.to_parquet(cli.folder / "t.parquet")
    found = predictions(cli, "t.csv", new="t.parquet")
    assert np.std(found - table.y) < 0.1
    assert_array_equal(predictions(cli, "t.parquet", new="t.csv"), found)
    cli.run("explain m --effects e.csv")
    assert pd.read_csv(cli.folder / "e.csv").query("column == 'at'").value.str.fullmatch("..:..:..").all()
    assert "turn dates and times into numbers" in cli.error("fit t.csv --target at --model m")
    for words in (
        "fit t.csv --target y --model m",
        "outliers t.csv",
        "outliers t.csv --date-format %H:%M:%S",
    ):
        assert "which day is later" in cli.error(words, "--time at", status=2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("command", "method"),
    [
        ("fit --target y --alpha 0.5 --projection fourier --rank 40 --random-state 3", "predict"),
        ("fit --target y --kernel rbf --regularization 0.1,1 --folds 3 --no-fit-intercept", "predict"),
        ("fit --target y --loss quantile --quantile 0.1,0.9 --kernel rbf --landmarks 0,5,9", "predict"),
        ("classify --target y --class-weight 1=9", "predict_proba"),
        ("pca --n-components 0.8 --kernel rbf+linear --n-jobs 1", "transform"),
        ("gram", "mahalanobis"),
        ("gram --estimator shrunk --center", "mahalanobis"),
    ],
)
def test_a_model_of_the_command_refits_alike_in_python(cli, frame, command, method):
    gramian = pytest.importorskip("gramian")
    X, y = frame.drop(columns="y"), 1 * (frame.y > 0) if "classify" in command else frame.y
    cli.write("t.csv", (X.assign(y=y) if "--target" in command else X).to_csv(index=False))
    cli.run(command, "t.csv --model m")
    model = gramian.load(cli.folder / "m")
    again = type(model)(**model.get_params()).fit(X, y)
    assert_allclose(getattr(again, method)(X), getattr(model, method)(X), atol=1e-9)
    assert model.n_jobs is None


def test_a_model_keeps_no_path(cli, frame):
    cli.write("t.csv", frame.to_csv(index=False))
    cli.run("pca t.csv --model m --landmarks", cli.write("private.csv", frame[:9].to_csv(index=False)))
    assert b"private" not in (cli.folder / "m").read_bytes()


def test_a_fraction_of_a_second_follows_any_form(cli):
    at = pd.Timestamp("2024-03-01") + pd.to_timedelta(1.25 * np.arange(60), "s")
    for name, form in {"log.csv": "%d/%b/%Y:%H:%M:%S.%f", "iso.csv": "%Y-%m-%d %H:%M:%S.%f"}.items():
        cli.write(name, pd.DataFrame({"at": at.strftime(form), "y": np.arange(60) % 7}).to_csv(index=False))
    found = predictions(cli, "log.csv", "--date-format %d/%b/%Y:%T", new="log.csv")
    assert_allclose(found, predictions(cli, "iso.csv", new="iso.csv"))


@pytest.mark.parametrize(
    "summaries",
    [["count", "mean"], ["mean", "count"], ["count", "mean", "std", "min", "median", "max", "var"]],
)
def test_a_mean_among_other_summaries_draws_a_warning(cli, frame, summaries):
    cli.write("t.csv", pd.concat([frame + 9, (frame + 9).agg(summaries)]).to_csv(index=False))
    assert b"the sum or the mean of those above" in cli.run(GRAM, "t.csv").stderr


def test_the_targets_name_shows_a_header_of_numbers(cli, frame):
    cli.write("t.csv", frame.set_axis([0, 1, 2, "y"], axis=1).to_csv(index=False))
    assert len(predictions(cli, "t.csv", "--header", new="t.csv")) == len(frame)


@pytest.mark.parametrize("names", [["0.0", "1.0"], ["-1", "+1"], ["1.0", "a.0"]])
def test_labels_of_the_command_load_as_pandas_reads_them(cli, frame, names):
    gramian = pytest.importorskip("gramian")
    cli.write("t.csv", frame.assign(y=np.where(frame.a > 0, *names)).to_csv(index=False))
    cli.run("classify t.csv --target y --model m")
    table = pd.read_csv(cli.folder / "t.csv")
    assert np.mean(gramian.load(cli.folder / "m").predict(table) == table.y) > 0.9


@pytest.mark.parametrize("header", [",a", ",Unnamed: 0"])
def test_an_index_without_a_name_can_be_chosen_by_number(cli, header):
    cli.write("t.csv", f"{header}\n1,2\n2,5\n3,1\n4,7\n")
    assert_allclose(cli.table(GRAM, "t.csv --columns 1,2"), [[7.5, 10.75], [10.75, 19.75]])
