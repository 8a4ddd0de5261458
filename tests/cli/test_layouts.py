"""Headers, footers and cells as other programs write them."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from test_tables import CLEAN, EUROPEAN, FRAME, GRAM, ROWS, X, assert_gram, npy

TABS = CLEAN.replace(",", "\t")
DATED = "".join(f"2024-01-0{i + 1},{row}\n" for i, row in enumerate(ROWS.splitlines()))
LONG = "a,b,c\n" + ROWS * 100

SAME_TABLE = {
    "pipes": CLEAN.replace(",", "|"),
    "pipes and decimal commas": EUROPEAN.replace(";", "|"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title with a comma above tabs": "Sensor export, March\n\n" + TABS,
    "title with a comma above commas": "Sensor export, March\n\n" + CLEAN,
    "title with a comma above semicolons": "Sensor export, March\n\n" + EUROPEAN,
    "units": "a,b,c\nm,kg,°C\n" + ROWS,
    "units in brackets": "a,b,c\n[furlong],[],[x]\n" + ROWS,
    "units after an empty line": "a,b,c\n\nm,kg,s\n" + ROWS,
    "a rule under the names": "a,b,c\n---,-,-\n" + ROWS,
    "a database's table": " a | b | c\n---+---+---\n" + ROWS.replace(",", " | ") + "(4 rows)\n",
    "a comment as wide as the names": "# sample A, run 2, m/s\n" + CLEAN,
    "markdown": "| | a | b | c |\n|---:|---:|---:|---:|\n"
    + "".join(f"| {i} | {row.replace(',', ' | ')} |\n" for i, row in enumerate(ROWS.splitlines())),
    "units below a commented header": "# a,b,c\nm,kg,s\n" + ROWS,
    "boxed": "+---+---+---+\n| a | b | c |\n+---+---+---+\n"
    + "".join(f"| {row.replace(',', ' | ')} |\n" for row in ROWS.splitlines())
    + "+---+---+---+\n",
    "few units": "a,b,c\n,m/s,\n" + ROWS,
    "source": CLEAN + "Source: the office\n",
    "source with commas": CLEAN + "\nSource: the office, 2020, table 3\nAll rights reserved\n",
    "source padded by a spreadsheet": CLEAN + ",,\nFigures are rounded,,\n",
    "source below many rows": LONG + "Source: the office\n",
    "source below semicolons": EUROPEAN + "\nQuelle: das Amt, 2020\n",
    "second table": CLEAN + "\nBy year\nyear,total\n" + "2020,5\n" * 9,
    "second table of the same shape": LONG + "\na,b,c\n9,9,9\n",
    "absent comments": "a,b,c,Comment\n" + ROWS,
    "absent comments in many rows": "a,b,c,Comment\n" + ROWS * 100,
    "empty comments": "a,b,c,Comment\n" + ROWS.replace("\n", ",\n"),
    "saved twice": pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(),
    "saved thrice": ",Unnamed: 0.1,Unnamed: 0,a,b,c\n"
    + "".join(f"7,7,7,{row}\n" for row in ROWS.splitlines()),
    "per cent and money": CLEAN.replace("0.25", "25%").replace("-2", "-$2").replace("8.5", "8.5 $"),
    "true and false": CLEAN.replace("\n1,0,", "\nTRUE,false,"),
    "space within quotes": CLEAN.replace("8.5", '" 8.5 "'),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_forms_of_one_table(cli, form):
    result = cli.table(GRAM, cli.write("t.csv", SAME_TABLE[form]))
    assert list(result) == ["a", "b", "c"]
    assert_gram(result, X)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Price,Close,Open,Low\nTicker,X,X,X\nDate,,,\n", ["Close", "Open", "Low"]),
        ("Price,Close,Close,Low\nTicker,X,Y,X\nDate,,,\n", ["Close_X", "Close_Y", "Low_X"]),
    ],
)
def test_price_downloads(cli, header, names):
    result = cli.table(GRAM, cli.write("t.csv", header + DATED), "--id Date")
    assert list(result) == names
    assert_gram(result, X)


def test_two_lines_of_plain_names_need_an_option(cli):
    assert "--header-lines 2" in cli.error(GRAM, cli.write("t.csv", "a,b,c\nfirst,second,third\n" + ROWS))
    assert list(cli.table(GRAM, "t.csv --header-lines 2")) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "axis", [range(900, 930, 10), range(900, 1100, 10), np.geomspace(4000, 400, 12).round(1)]
)
def test_wavelengths_are_names(cli, axis):
    spectra = pd.DataFrame(np.random.default_rng(0).random((6, len(axis))), list("uvwxyz"), list(axis))
    cli.write("t.csv", spectra.to_csv(index_label="sample"))
    result = cli.table(GRAM, "t.csv --id 1")
    assert list(result) == [str(name) for name in spectra]
    assert_gram(result, spectra)
    assert "--header or --no-header" in cli.error(GRAM, cli.write("bare.csv", spectra.to_csv(index=False)))


def test_a_first_row_that_merely_increases_is_data(cli):
    curves = np.random.default_rng(0).random((9, 12)).cumsum(axis=1)
    assert_gram(
        cli.table(GRAM, cli.write("t.csv", pd.DataFrame(curves).to_csv(header=False, index=False))), curves
    )
    assert_gram(
        cli.table(GRAM, cli.write("t.csv", "u,1,2,3\nv,4,0,1\nw,0,5,2\n"), "--id 1"),
        [[1, 2, 3], [4, 0, 1], [0, 5, 2]],
    )


def test_what_is_left_below_is_told(cli):
    cli.write("t.csv", SAME_TABLE["second table"])
    assert b"the 11 line(s) of another table" in cli.run(GRAM, "t.csv -q").stderr
    assert_gram(cli.table(GRAM, "t.csv --lines 8-9"), [[2020, 5]])
    assert b'starting "Source: the office"' in cli.run(GRAM, cli.write("t.csv", SAME_TABLE["source"])).stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "Note: the sensor was reset\n" + ROWS, "line 6: text, starting"),
        (CLEAN + "\nsensor was reset\n" + ROWS, "--lines 1-6"),
        (CLEAN + "err,err,err\n", 'line 6, column 1 ("a"): "err" is not a number'),
        (CLEAN + "\n1,2\n", "line 7: 2 field(s)"),
        ("a,b,c\nmass,size,span\n" + ROWS, "--header-lines 2"),
        (CLEAN.replace("1234.5", '"$1,234.5"'), '--thousands ","'),
        (b"PAR1\x15\x04" + bytes(20), "not a parquet file"),
        (b"PK\x03\x04" + bytes(20), "xlsx"),
        (gzip.compress(LONG.encode(), mtime=0)[:-9], "truncated or damaged"),
    ],
)
def test_refusals(cli, content, message):
    assert message in cli.error(GRAM, cli.write("t.csv", content))


def test_as_found(cli, shared_data):
    factors = shared_data / "as-found/factors.csv"
    assert_gram(cli.table(GRAM, factors), pd.read_csv(factors, skiprows=3, nrows=1182, index_col=0))
    ames = pd.read_csv(shared_data / "as-found/ames.csv", index_col=0, keep_default_na=False)
    assert (
        cli.table(GRAM, shared_data / "as-found/ames.csv", "--categorize-text").shape[1]
        == pd.get_dummies(ames).shape[1]
    )


@pytest.mark.parametrize("form", ["text", "decimal commas", "parquet", "f8", "f4"])
def test_a_gap_code_is_declared_once(cli, frame, form):
    frame.loc[::9, "b"] = -99.99
    forms = {
        "text": frame.to_csv(index=False, float_format="%.3f"),
        "parquet": frame.astype("f4").to_parquet(),
        "decimal commas": frame.to_csv(sep=";", decimal=",", index=False),
    }
    cli.write("t", forms.get(form) or npy(np.ascontiguousarray(frame, form)))
    assert (
        b"dropped 14 of 120"
        in cli.run("fit t --target 4 --alpha 1 --model m --na-values -99.99 --missing drop").stderr
    )
    assert "the value is missing" in cli.error("predict m t --missing error")


def test_quoted_text_is_kept_as_it_is(cli):
    cli.write("t.csv", 'id,kind,a\r\n"p\r\nq"," x ",1\r\nr,"x",2\r\ns, x ,4\r\n')
    assert list(cli.table(GRAM, "t.csv --id id --categorical kind")) == ["kind= x ", "kind=x", "a"]
    assert b'"p\r\nq"' in cli.run("pca t.csv --id id --ignore kind --n-components 1").stdout


@pytest.mark.parametrize("values", [[1, None, 4, 2], [None, 1, 4, 2], [1, 4, 2, None]])
def test_a_gap_in_a_single_column_keeps_its_row(cli, values):
    cli.write("t.csv", pd.DataFrame({"a": values}).to_csv(index=False))
    scores = cli.table("pca t.csv --kernel linear --missing drop --line-numbers")
    assert_allclose(scores.pc1, np.array(values, float) - 7 / 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("s0,100,200,300\ns1,9,11,10\ns2,12,8,9\ns3,10,10,11\n", "--header or --no-header"),
        ("id,a,b\ns0,<0.1,<0.1\ns1,5,9\ns2,6,8\n", "--na-values"),
        ("id,a,b\n#DIV/0!,#DIV/0!,#DIV/0!\ns1,5,9\ns2,6,8\n", "--na-values"),
        ("id,a,b\nRun 1: ok,5,9\nRun 2: ok,6,8\nRun 3: ok,,\n", "line 4, column 2"),
        (
            "id,a,b\nJan 4 2020 9:00 AM,5,9\nJan 5 2020 9:00 AM,6,8\nJan 6 2020 11:00 AM\n",
            "line 4: 1 field(s)",
        ),
        ("id,a,b\n1,5,9\n2,6,8\n3,1,1\nno data,no data,no data\n", '"no data" is not a number'),
    ],
)
def test_a_faulty_row_does_not_pass_for_a_header_or_a_footer(cli, content, message):
    assert message in cli.error(GRAM, cli.write("t.csv", content), "--id 1 --missing error")


@pytest.mark.parametrize(
    ("header", "labels", "options"),
    [
        ("country,2017,2018,2019", "ABC", "--id country"),
        (",400,410,425", "012", ""),
        ("id,1500,3,2000", "ABC", "--id id"),
    ],
)
def test_numbers_as_names(cli, header, labels, options):
    rows = np.array([[900, 4100, 2500], [3000, 1200, 700], [1500, 2600, 4800]])
    cli.write("t.csv", header + "\n" + pd.DataFrame(rows, list(labels)).to_csv(header=False))
    assert_gram(cli.table(GRAM, "t.csv --model m", options), rows)
    cli.write("new.csv", pd.DataFrame(rows, columns=header.split(",")[1:]).iloc[:, ::-1].to_csv(index=False))
    assert_allclose(cli.table("predict m new.csv").mahalanobis, 3)


@pytest.mark.parametrize("header", ["country,2017,2018,2019", "sample,40000,41000,47000"])
def test_a_first_row_that_is_unlike_the_others_is_asked_about(cli, header):
    cli.write("t.csv", header + "\nA,900,4100,2500\nB,3000,1200,700\nC,1500,2600,4800\n")
    assert "pass --header or --no-header" in cli.error(GRAM, "t.csv --id 1")
    assert list(cli.table(GRAM, "t.csv --id 1 --header")) == header.split(",")[1:]


def test_years_out_of_order_are_asked_about(cli, frame):
    cli.write(
        "t.csv",
        frame.set_axis([2021, 2019, 2020, 2022], axis=1).rename("s{}".format).to_csv(index_label="name"),
    )
    assert "pass --header or --no-header" in cli.error(GRAM, "t.csv")


@pytest.mark.parametrize("above", ["", "Sales report\n"])
@pytest.mark.parametrize("header", ["region,2024", "region,50%", "region,2.5%,97.5%"])
def test_a_first_row_that_stands_out_is_asked_about(cli, above, header):
    rows = "".join(f"{'ns'[i % 2]}{f',{i}.5' * header.count(',')}\n" for i in range(4))
    assert "pass --header or --no-header" in cli.error(GRAM, cli.write("t.csv", f"{above}{header}\n{rows}"))


@pytest.mark.parametrize(
    "names", ["1,2,3,4", "2001,2004,2010,2020", "0.5,1.0,1.5,2.0", "48213,11907,73322,20561"]
)
def test_numbers_of_a_form_that_no_row_has_are_asked_about(cli, frame, names):
    rows = frame.to_csv(index=False, header=False)
    assert "pass --header or --no-header" in cli.error(GRAM, cli.write("t.csv", f"{names}\n{rows}"))
    assert_gram(cli.table(GRAM, "t.csv --header"), frame)


@pytest.mark.parametrize("width", [3, 4])
def test_the_numbering_of_pandas_is_asked_about_whatever_the_rows_hold(cli, width):
    counts = pd.DataFrame(np.random.default_rng(0).poisson(2, (150, width)))
    counts.iloc[9] = range(width)
    assert "--header or --no-header" in cli.error(GRAM, cli.write("t.csv", counts.to_csv(index=False)))


def test_years_are_found_though_a_row_shares_their_form(cli):
    incomes = np.random.default_rng(0).integers(500, 9000, (140, 3))
    incomes[9] = 3000, 3500, 4000
    table = pd.DataFrame(incomes, [f"land {i}" for i in range(140)], [1997, 2002, 2007])
    assert "--header or --no-header" in cli.error(GRAM, cli.write("t.csv", table.to_csv(index_label="land")))
    assert_gram(cli.table(GRAM, "t.csv --columns 2007,1997"), table[[2007, 1997]])


def test_whole_numbers_are_a_row_for_a_model_without_a_header(cli, frame):
    rows = frame.to_csv(index=False, header=False)
    cli.run(GRAM, cli.write("t.csv", rows), "--model m")
    assert len(cli.table("predict m", cli.write("new.csv", "3,1,0,2\n" + rows))) == len(frame) + 1
    assert "--header or --no-header" in cli.error("predict m", cli.write("new.csv", "0,1,2,3\n" + rows))


@pytest.mark.parametrize("first", ["0,0,0,0", "950.5,-4000.25,730.1,812.9"])
def test_a_first_row_of_zeros_or_an_outlier_is_a_row(cli, frame, first):
    cli.write("t.csv", f"{first}\n{frame.to_csv(index=False, header=False)}")
    assert_gram(cli.table(GRAM, "t.csv"), np.loadtxt(cli.folder / "t.csv", delimiter=","))


@pytest.mark.parametrize(
    ("title", "rows"), [("Spectrum", "400,1\n410,2\n"), ("Sales, 2024", "u,2,1\nv,1,2\nu,4,0\n")]
)
def test_the_advice_for_a_doubtful_title_works(cli, title, rows):
    assert "pass --skip 1" in cli.error(GRAM, cli.write("t.csv", f"{title}\n{rows}"))
    assert cli.table(GRAM, "t.csv --skip 1").equals(cli.table(GRAM, cli.write("bare.csv", rows)))


def test_a_first_row_without_its_numbers_is_not_lost(cli):
    cli.write("t.csv", "2024-01-01,\n2024-01-02,5.1\n2024-01-03,4.7\n2024-01-04,6.2\n")
    assert len(cli.table("pca t.csv --kernel linear")) == 4
    assert len(cli.table("pca", cli.write("t.csv", ",0,,\n5,1,2,3\n7,0,4,1\n6,2,2,9\n"))) == 4
    cli.write("t.csv", "u,,\nv,48,215\nu,38,190\nv,50,220\n")
    assert "line 1: it has no numbers; if it is a row, pass --no-header" in cli.error("pca t.csv")
    assert len(cli.table("pca t.csv --no-header")) == 4


def test_dashes_among_the_rows_are_no_rule(cli):
    cli.write("t.csv", "a,b\n---,---\n1,2\n3,5\n---,-\n4,4\n")
    assert len(cli.table("pca t.csv --na-values=---")) == 5
    assert 'line 5, column 1 ("a"): "---" is not a number' in cli.error("pca t.csv")


def test_a_code_takes_no_real_value_that_single_precision_would_round_it_to(cli):
    cli.write("t.csv", "a,b\n100000000,1\n99999999,2\n5,4\n")
    assert b"dropped 1 of 3" in cli.run(GRAM, "t.csv --na-values 99999999 --missing drop").stderr


def test_a_count_of_rows_below_names_is_no_row(cli):
    assert len(cli.table("pca", cli.write("t.txt", "a|b\nx|1\ny|2\nx|3\n(3 rows)\n"))) == 3


def test_the_advice_for_a_long_preamble_works(cli, shared_data):
    assert "--lines 61-" in cli.error(GRAM, shared_data / "as-found/ENSO.dat")
    assert_gram(
        cli.table(GRAM, shared_data / "as-found/ENSO.dat", "--lines 61-"),
        np.loadtxt(shared_data / "as-found/ENSO.dat", skiprows=60),
    )
