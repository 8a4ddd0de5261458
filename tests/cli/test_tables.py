"""Every way of writing a table gives the clean file's numbers, or a message that names the cause."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

GRAM = "gram --method empirical"
X = np.array([[1.5, -2, 1234.5], [0.25, 4, 6], [7, 8.5, 9], [1, 0, 2]])
ROWS = "1.5,-2,1234.5\n0.25,4,6\n7,8.5,9\n1,0,2\n"
CLEAN = "a,b,c\n" + ROWS
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.DataFrame(X, columns=list("abc"))


def assert_gram(table, x):
    x = np.asarray(x, dtype=float)
    assert_allclose(table.to_numpy(), x.T @ x / len(x), rtol=1e-12, atol=1e-12)


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": FRAME.to_string(index=False),
    "space after commas": CLEAN.replace(",", ", "),
    "decimal commas": EUROPEAN,
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "decimal commas in quotes": FRAME.to_csv(index=False, decimal=","),
    "decimal commas, no header": EUROPEAN[6:],
    "quotes": FRAME.to_csv(index=False, quoting=1),
    "line end in a name": '"a\nx",b,c\n' + ROWS,
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "empty rows": "\n" + CLEAN.replace("\n7", "\n\n  \n,,\n7") + ",,\n\n",
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "trailing commas below the header": "a,b,c\n" + ROWS.replace("\n", ",\n"),
    "title": "Sales of 2024; draft\n\n" + CLEAN,
    "title with commas": "Sales,,\nRows,4,\n,,\n" + CLEAN,
    "title, no header": "Sales\n" + ROWS,
    "sep line": "sep=;\n" + EUROPEAN,
    "no header": ROWS,
    "numpy header": "# a b c\n" + ROWS.replace(",", " "),
    "pandas index": FRAME.to_csv(),
    "pandas without names": pd.DataFrame(X).to_csv(),
    "R write.csv": FRAME.set_axis(list("wxyz")).to_csv(quoting=2),
    "R write.table": FRAME.set_axis(list("1234")).to_csv(sep=" ", quoting=2, index_label=False),
    "signs and exponents": CLEAN.replace("1.5", "+15E-1").replace("-2", "\u22122"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table(cli, form):
    assert_gram(cli.table(GRAM, cli.write("t.csv", FORMS[form])), X)


@pytest.mark.parametrize(
    ("content", "advice", "options"),
    [
        (CLEAN.encode("utf-16"), "--encoding utf-16", "--encoding utf-16"),
        (("é" + CLEAN).encode("cp1252"), "--encoding windows-1252", "--encoding windows-1252"),
        (CLEAN.replace("1234.5", '"1,234.5"'), '--thousands ","', "--thousands ,"),
        (EUROPEAN.replace("1234,5", "1.234,5"), '--thousands "."', "--thousands ."),
        (EUROPEAN.replace("1234,5", "1\u00a0234,5"), '--thousands " "', "--thousands space"),
        ("p,q,r\n" + CLEAN, "--skip 1", "--skip 1"),
        ("0,1,2\n" + ROWS, "--header", "--header"),
        ("a,2023,2024\n" + ROWS, "--header", "--header"),
    ],
)
def test_the_advice_in_a_refusal_works(cli, content, advice, options):
    assert advice in cli.error(GRAM, cli.write("t.csv", content))
    assert_gram(cli.table(GRAM, "t.csv", options), X)


def test_ambiguous_numbers_are_not_guessed(cli):
    cli.write("t.csv", "a;b\n1,234;2\n5,678;3\n")
    assert 'line 2, column 1: "1,234" is ambiguous' in cli.error(GRAM, "t.csv")
    assert_gram(cli.table(GRAM, "t.csv --decimal ,"), [[1.234, 2], [5.678, 3]])
    assert_gram(cli.table(GRAM, "t.csv --thousands ,"), [[1234, 2], [5678, 3]])
    cli.write("one.csv", "a\n1,5\n2,25\n7,5\n")
    assert "--decimal ," in cli.error(GRAM, "one.csv")
    assert_gram(cli.table(GRAM, "one.csv --decimal ,"), [[1.5], [2.25], [7.5]])


REFUSALS = {
    "word": (CLEAN.replace("8.5", "8.5kg"), 't.csv, line 4, column 2 ("b"): "8.5kg" is not a number'),
    "word in the first row": (CLEAN.replace("1.5", "ca. 1.5"), "line 2, column 1"),
    "word in the first row, no header": (ROWS.replace("1.5", "x"), "line 1, column 1"),
    "infinity": (CLEAN.replace("8.5", "-inf"), 'line 4, column 2 ("b"): "-inf" is not finite'),
    "overflow": (CLEAN.replace("8.5", "1e999"), "not finite"),
    "nan": (CLEAN.replace("8.5", "NaN"), 'line 4, column 2 ("b"): the value is missing'),
    "missing first row, no header": ("NA,NA,3\n" + ROWS, "line 1, column 1: the value is missing"),
    "lines count as an editor's": ('"a\r\n",b,c\r\n\r\n1,2,3\r\n4,,6\r\n', "line 5, column 2"),
    "short row": (CLEAN + "1,2\n", "line 6: 2 field(s)"),
    "long row": (CLEAN + "1,2,3,4\n", "line 6: 4 field(s)"),
    "short first row, no header": ("1\n" + ROWS, "line 1: 1 field(s)"),
    "open quote": (CLEAN + '1,"2,3\n4,5,6\n', "line 6, column 2: the quote is never closed"),
    "stray quote": (CLEAN + '1,"2"x,3\n', "line 6, column 2: a quote is out of place"),
    "accounting": ("a,b\n1,(2)\n3,(4)\n", '"(2)" is not a number'),
    "last minus": ("a,b\n1,2-\n3,4-\n5,6\n", '"2-" is not a number'),
    "empty": ("", "t.csv is empty"),
    "header only": ("a,b,c\n", "no rows"),
    "repeated name": ("a,b,a\n" + ROWS, 'columns 1 and 3 are both called "a"'),
    "long line": ("1" * 17_000_000, "limit of 16777216 bytes"),
    "many columns": ("1," * 100_001 + "1\n", "limit of 100000 columns"),
    "truncated array": (npy(X)[:-1], "truncated"),
    "two arrays": (npy(X) + npy(X), "more after the array"),
    "huge shape": (npy(X).replace(b"(4, 3), }" + b" " * 15, b"(4" + b"0" * 15 + b", 3), }"), "truncated"),
    "three dimensions": (npy(np.zeros((2, 2, 2))), "3 dimensions"),
    "complex": (npy(X.astype(complex)), "<c16"),
    "objects": (npy(X.astype(object)), "|O"),
    "nan in an array": (npy(np.where(X == 9, np.nan, X)), "row 3, column 3: the value is missing"),
    "infinity in an array": (npy(np.where(X == 9, np.inf, X)), "row 3, column 3: inf is not finite"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals_say_where_and_why(cli, case):
    content, message = REFUSALS[case]
    assert message in cli.error(GRAM, cli.write("t.csv", content), "--missing error")


@pytest.mark.parametrize(
    "kind", ["<f8", ">f8", "<f4", "i1", ">i2", "<i4", "<i8", "u1", "<u2", "<u4", "<u8", "?"]
)
@pytest.mark.parametrize("order", "CF")
def test_npy(cli, kind, order):
    x = (np.arange(15).reshape(5, 3) - (0 if "u" in kind else 4)).astype(kind, order=order)
    assert_gram(cli.table(GRAM, cli.write("x.npy", npy(x))), x)


@pytest.mark.parametrize("columns", [[0, 1], [1, 2], [2, 0]])
def test_npy_columns(cli, columns):
    chosen = ",".join(str(column + 1) for column in columns)
    assert_gram(cli.table(GRAM, cli.write("x.npy", npy(X)), "--columns", chosen), X[:, columns])


def test_standard_input(cli):
    assert_gram(cli.table(GRAM, "-", input=npy(X)), X)
    assert_gram(cli.table(GRAM, "-", input=npy(X[:, 0])), X[:, :1])
    x = np.random.default_rng(0).standard_normal((30_000, 3))  # long enough to span many reads
    text = pd.DataFrame(x, columns=["α", "β", "γ"]).to_csv(index=False, lineterminator="\r\n")
    assert_gram(cli.table(GRAM, "- --encoding utf-16", input=text.encode("utf-16")), x)
    assert "line 30002," in cli.error(GRAM, "-", input=(text + "1,x,3").encode())


def test_choosing_columns(cli):
    cli.write("t.csv", 'Größe,ЦЕНА,"x,y"\n' + ROWS)
    table = cli.table(GRAM, "t.csv --columns цена,GRÖßE")
    assert list(table) == ["ЦЕНА", "Größe"]
    assert_gram(table, X[:, [1, 0]])
    assert list(cli.table(GRAM, "t.csv --ignore 1-2")) == ["x,y"]
    assert_gram(cli.table(GRAM, "--ignore x,y --ignore 1 t.csv"), X[:, 1:2])
    assert 'It has "Größe"' in cli.error(GRAM, "t.csv --columns size", status=2)


def test_text_columns(cli):
    table = FRAME.assign(kind=["v", "u", "v", "w"], note=list("pqrs"))
    cli.write("t.csv", table.to_csv(index=False))
    result = cli.table(GRAM, "t.csv --ignore note")
    expected = pd.get_dummies(table.drop(columns="note"), prefix_sep="=")
    assert list(result) == list(expected)
    assert_gram(result, expected)


def test_levels_that_look_alike_draw_a_warning(cli):
    cli.write("t.csv", FRAME.assign(kind=["north", "North.", "south", "south"]).to_csv())
    assert b'"North." and "north" look alike' in cli.run(GRAM, "t.csv --categorical kind").stderr


@pytest.mark.parametrize("label", ["--id name", "--categorical name"])
def test_a_row_of_totals_draws_a_warning(cli, label):
    rows = "name,a,b\nw,1,2.5\nx,4,-1\ny,2,7\nz,3,0.25\n"
    cli.write("summed.csv", rows + "Total,10,8.75\n")
    cli.write("plain.csv", rows + "v,9,3\n")
    for files in ("summed.csv plain.csv", "plain.csv summed.csv"):
        warnings = cli.run("gram", files, label, "-q").stderr
        assert b'"summed.csv": the last row is the sum' in warnings
        assert b"plain.csv" not in warnings


def test_dropped_rows_keep_their_place(cli):
    cli.write("t.csv", 'name,a,b\n=1+1,,1\n"x, y",1,2\n\n-5,3,NA\n@z,2,7\nw,4,1\n-x,?,0\n')
    options = "--kernel linear --method empirical --n-components 1 --report r.json"
    scores = cli.table("pca t.csv --id name --line-numbers --missing drop", options)
    assert list(scores.name) == ["'=1+1", "x, y", "-5", "'@z", "w", "'-x"]
    assert list(scores.line) == [2, 3, 5, 6, 7, 8]
    assert list(scores.pc1.isna()) == [True, False, True, False, False, True]
    assert json.loads((cli.folder / "r.json").read_text())["rows_dropped"] == 3


def test_several_files_are_matched_by_name(cli):
    cli.write("1.csv", FRAME[:2].to_csv(index=False))
    cli.write("2.csv", FRAME[2:][["c", "a", "b"]].to_csv(sep=";"))
    assert_gram(cli.table(GRAM, "1.csv 2.csv"), X)
    assert 'lacks 1 column(s) of 1.csv: "b"' in cli.error(GRAM, "1.csv", cli.write("3.csv", "a,c\n1,2\n"))
    assert 'has a column "d"' in cli.error(GRAM, "1.csv", cli.write("4.csv", "a,b,c,d\n1,2,3,4\n"))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_large_file_with_odd_lines_among_the_plain_ones(cli, ending):
    values = np.random.default_rng(0).normal(size=(60_000, 2))
    forms = ["{},{}"] * 400 + ['"{}",{}', " {} ,\t{}", "{},{},,", ",\n{},{}"]
    lines = "\n".join(["a,b", *(forms[i % len(forms)].format(*row) for i, row in enumerate(values))]).split(
        "\n"
    )
    cli.write("large.csv", ending.join(lines))
    assert np.allclose(
        cli.table("gram large.csv --method empirical"),
        values.T @ values / len(values),
        rtol=1e-12,
        atol=1e-14,
    )
    for bad, message in (
        ("1,2x", "is not a number"),
        ("1,1e999", "is not finite"),
        ("1,2,3", "3 field(s)"),
        ("1,", "missing"),
    ):
        cli.write("large.csv", ending.join([*lines[:50_000], bad, *lines[50_000:]]))
        error = cli.error("gram large.csv --missing error")
        assert "line 50001" in error
        assert message in error
