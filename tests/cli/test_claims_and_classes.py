"""Exposure, losses and classes through the command."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

FIT = "fit book.csv --target claims --exposure years --categorical zone --loss poisson --model m"


@pytest.fixture
def book(cli):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"zone": rng.choice(["city", "town"], 200), "years": rng.uniform(0.1, 2, 200)})
    table["claims"] = rng.poisson(table.years * np.where(table.zone == "city", 2, 1))
    table.to_csv(cli.folder / "book.csv", index=False)
    return table


def test_rates_totals_and_relativities(cli, book):
    cli.run(FIT, "--kernel linear --alpha 0")
    sums = book.groupby("zone").sum()
    rates = sums.claims / sums.years
    assert_allclose(cli.table("predict m book.csv").claims_rate, rates[book.zone])
    assert_allclose(
        cli.table("predict m book.csv --exposure years").claims, rates[book.zone] * book.years.values
    )
    cli.run("explain m book.csv --effects effects.csv")
    assert_allclose(pd.read_csv(cli.folder / "effects.csv").claims_rate, rates)


def test_a_book_as_a_spreadsheet_saves_it(cli, book):
    cli.run(FIT, "--intervals")
    clean = cli.table("predict m book.csv --exposure years")
    assert list(clean) == ["claims", "claims_lower", "claims_upper"]
    assert clean.claims.sum() == pytest.approx(book.claims.sum())
    cli.write(
        "book.csv",
        "Motor book\n\n" + book.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False),
    )
    assert_allclose(cli.table("predict m book.csv --exposure years"), clean)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("city,1,-1", '"claims"): the value is -1, and under loss = poisson it cannot be negative'),
        ("city,0,2", "exposure is 0"),
        ("city,-1,0", '"years"): the value is -1, and an exposure cannot be negative'),
    ],
)
def test_a_bad_row_is_named_by_its_line(cli, row, message):
    cli.write("book.csv", f"zone,years,claims\ncity,,1\n\ntown,1,1\n{row}\n")
    error = cli.error(FIT, "--missing drop")
    assert message in error
    assert "line 5" in error


def test_quantiles_have_a_column_each(cli, frame):
    cli.run(
        "fit data.csv --target y --loss quantile --quantile 0.1,0.9 --kernel linear --model m --row-weights w"
    )
    found = cli.table("predict m data.csv")
    assert list(found) == ["y_q0.1", "y_q0.9"]
    assert_allclose(found.ge(frame.y, axis=0).mean(), [0.1, 0.9], atol=0.05)
    frame.assign(years=1).to_csv(cli.folder / "more.csv", index=False)
    assert "not rates" in cli.error("predict m more.csv --exposure years", status=2)


def test_classes(cli, frame):
    frame["y"] = np.where(frame.y > 1, "=high", np.where(frame.y > -1, "so, so", "low"))
    frame.to_csv(cli.folder / "data.csv", index=False)
    cli.run("classify data.csv --target y --model m")
    found = cli.table("predict m data.csv")
    assert list(found) == ["y", "probability_=high", "probability_low", "probability_so, so"]
    assert (found.y == frame.y.replace("=high", "'=high")).mean() > 0.9
    assert_allclose(found.iloc[:, 1:].sum(axis=1), 1)
    assert b"classifier" in cli.run("info m").stdout
    assert cli.table("explain m").set_index("column").iloc[:, 0].idxmax() == "b"

    cli.run("classify data.csv --target y --model m --class-weight low=3")
    tilted = found.iloc[:, 1:] * [1, 3, 1]
    assert_allclose(cli.table("predict m data.csv").iloc[:, 1:], tilted.div(tilted.sum(axis=1), axis=0))
    assert "the labels are" in cli.error(
        "classify data.csv --target y --model m --class-weight lo=3", status=2
    )
    assert "regression model" in cli.error("predict m data.csv --exposure a", status=2)


def test_labels_that_are_numbers_missing_or_all_alike(cli):
    cli.write("data.csv", "x,y\n1,10\n2,2\n3,\n4,10\n5,2\n")
    assert "line 4" in cli.error("classify data.csv --target y --model m --missing error")
    assert b"dropped 1 of 5" in cli.run("classify data.csv --target y --model m").stderr
    assert list(cli.table("predict m data.csv")) == ["y", "probability_2", "probability_10"]
    cli.write("data.csv", "x,y\n1,a\n2,a\n")
    assert 'one class, "a"' in cli.error("classify data.csv --target y --model m")
