"""--groups, --time and dates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose


@pytest.fixture
def sales(cli):
    random = np.random.default_rng(0)
    dates = pd.date_range("2024-01-01 06:30", periods=150)
    table = pd.DataFrame(
        {"date": dates, "shop": [f"s{i % 10}" for i in range(150)], "price": random.normal(size=150)}
    )
    table["units"] = (
        3 * (dates.day_of_week == 5) - table.price + np.arange(150) % 10 + 0.1 * random.normal(size=150)
    )
    table.to_csv(cli.folder / "sales.csv", index=False)
    return table


def test_a_known_group_adds_its_effect(cli, sales):
    cli.run("fit sales.csv --target units --groups shop --model m")
    new, known = (cli.table("predict m sales.csv --return-std", flag) for flag in ("", "--groups shop"))
    assert np.std(known.units - sales.units) < 0.3 < 2 < np.std(new.units - sales.units)
    assert (known.units_std < new.units_std).all()
    assert "new groups" in cli.run("info m").stdout.decode()


@pytest.mark.parametrize(
    ("form", "flag"),
    [
        ("%Y-%m-%dT%H:%M:%S.000", ""),
        ("%d.%m.%Y %H:%M", ""),
        ("%Y/%m/%d %I:%M %p", ""),
        ("%m/%d/%Y %H:%M", "--date-format %m/%d/%Y"),
    ],
)
def test_dates_in_any_form_give_one_result(cli, sales, form, flag):
    sales.to_csv(cli.folder / "other.csv", index=False, date_format=form)
    fit = "fit --target units --time date --ignore shop --kernel linear --model"
    cli.run(fit, "plain sales.csv")
    cli.run(fit, "other other.csv", flag)
    assert_allclose(cli.table("predict other other.csv", flag), cli.table("predict plain sales.csv"))


def test_an_offset_is_brought_to_the_models_clock(cli, sales):
    dates = sales.date.dt.tz_localize("Asia/Tokyo")
    sales.assign(date=dates).to_csv(cli.folder / "local.csv", index=False)
    sales.assign(date=dates.dt.tz_convert("UTC")).to_csv(
        cli.folder / "utc.csv", index=False, date_format="%Y-%m-%dT%H:%M:%SZ"
    )
    cli.run("fit local.csv --target units --time date --ignore shop --model m")
    assert_allclose(cli.table("predict m utc.csv"), cli.table("predict m sales.csv"))


def test_summer_time_keeps_the_daily_cycle(cli):
    dates = pd.date_range("2024-03-26", periods=240, freq="h", tz="Europe/Paris")
    pd.DataFrame({"at": dates, "y": np.sin(2 * np.pi * dates.hour / 24)}).to_csv(
        cli.folder / "d.csv", index=False
    )
    cli.run("fit d.csv --target y --kernel linear --alpha 1e-6 --model m")
    assert_allclose(cli.table("predict m d.csv").y, np.sin(2 * np.pi * dates.hour / 24), atol=1e-3)


def test_a_time_that_is_ignored_is_no_feature(cli, sales):
    cli.run("fit sales.csv --target units --time date --ignore date,shop --model m")
    sales[["price"]].to_csv(cli.folder / "bare.csv", index=False)
    assert len(cli.table("predict m bare.csv")) == len(cli.table("predict m sales.csv --time date")) == 150


def test_doubtful_and_bad_dates_are_named(cli, sales):
    sales[:12].to_csv(cli.folder / "doubt.csv", index=False, date_format="%m/%d/%Y")
    assert "--date-format" in cli.error("fit doubt.csv --target units --ignore shop --model m")
    cli.write("bad.csv", (cli.folder / "sales.csv").read_text().replace("2024-02-28", "2024-02-30"))
    assert "line 60, column 1" in cli.error("fit bad.csv --target units --ignore shop --model m")


@pytest.mark.parametrize("command", ["outliers", "pca --n-components 1 --distances"])
def test_a_monitor_takes_no_time_or_group_as_input(cli, sales, command):
    cli.run(command, "sales.csv --time date --groups shop --model m")
    sales[["price", "units"]].to_csv(cli.folder / "bare.csv", index=False)
    assert cli.table("predict m bare.csv", "--distances" * command.startswith("pca")).is_outlier.mean() < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "Australia/Sydney"])
def test_a_parquet_files_zone_is_kept_through_summer_time(cli, zone):
    dates = pd.Series(pd.date_range("2023-01-01", periods=600, freq="13h", tz=zone))
    table = pd.DataFrame({"at": dates, "y": np.sin(2 * np.pi * dates.dt.hour / 24)})
    table.to_parquet(cli.folder / "local.parquet")
    cli.run("fit local.parquet --target y --kernel linear --alpha 1e-6 --model m")
    for other in (zone, "UTC", "Europe/Helsinki", "+03:00"):
        pd.DataFrame({"AT": dates.dt.tz_convert(other)}).to_parquet(cli.folder / "new.parquet")
        assert_allclose(cli.table("predict m new.parquet").y, table.y, atol=1e-3)


def test_an_index_of_dates_is_not_left_out_in_silence(cli, sales):
    sales.set_index("date").rename_axis(None).to_csv(cli.folder / "t.csv")
    assert b"--time 1 uses them" in cli.run("fit t.csv --target units --model m -q").stderr
    assert b"as an index" not in cli.run("fit t.csv --target units --model m -q --time 1").stderr
    cli.run("fit sales.csv --target units --model named --time date")
    assert_allclose(cli.table("predict m t.csv"), cli.table("predict named sales.csv"))
