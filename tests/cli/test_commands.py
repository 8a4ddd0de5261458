import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from safetensors import safe_open
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

CLASSICAL = "--method empirical --projection exact --scale none"
RIDGE = "--method empirical --kernel linear --alpha 2 --model m"


def test_gram_centres_when_asked(cli, frame):
    gram = frame.T @ frame / len(frame)
    covariance = frame.cov(ddof=0)
    flags = {
        "--center": covariance,
        "--no-center": gram,
        "--center=false": gram,
        "--no-center --center": covariance,
    }
    for flag, expected in flags.items():
        assert_allclose(cli.table("gram data.csv --method empirical", flag), expected, rtol=1e-10)


def test_weights_count_as_repeated_rows(cli, frame):
    counts = np.arange(len(frame)) % 3
    frame.assign(w=counts).to_csv(cli.folder / "w.csv", index=False)
    result = cli.table("gram w.csv --method empirical --center --weights w")
    assert_allclose(result, frame.loc[frame.index.repeat(counts)].cov(ddof=0), rtol=1e-10)


def test_a_gram_model_predicts_mahalanobis_distances(cli, frame):
    cli.run("gram data.csv --method empirical --center --model m")
    centred = (frame - frame.mean()).to_numpy()
    expected = np.sum(centred @ np.linalg.inv(frame.cov(ddof=0)) * centred, axis=1)
    assert_allclose(cli.table("predict m data.csv").mahalanobis, expected, rtol=1e-8)


def test_pca_equals_scikit_learn_and_its_model_repeats_it(cli, frame):
    scores = cli.table("pca data.csv --gamma 0.2 --n-components 3 --model m", CLASSICAL)
    expected = KernelPCA(3, kernel="rbf", gamma=0.2).fit_transform(frame)
    assert_allclose(np.abs(scores), np.abs(expected), atol=1e-8)
    assert scores.equals(cli.table("predict m data.csv"))


def test_outlier_scores_and_pre_images(cli, frame):
    table = cli.table("pca data.csv --kernel linear --n-components 2 --outlier-score --pre-images", CLASSICAL)
    rebuilt = table[["pre_image_" + name for name in frame]].to_numpy()
    assert_allclose(table.outlier_score, np.sum((frame.to_numpy() - rebuilt) ** 2, axis=1), atol=1e-8)


def test_fit_equals_scikit_learn_for_two_targets(cli, frame):
    cli.run("fit data.csv --target y,c --gamma 0.3 --alpha 0.5 --no-fit-intercept --model m", CLASSICAL)
    frame[["b", "y", "a"]].rename(columns=str.upper).to_csv(cli.folder / "new.csv")
    predicted = cli.table("predict m new.csv")
    peer = KernelRidge(kernel="rbf", gamma=0.3, alpha=0.5).fit(frame[["a", "b"]], frame[["y", "c"]])
    assert list(predicted) == ["y", "c"]
    assert_allclose(predicted, peer.predict(frame[["a", "b"]]), atol=1e-7)
    assert 'lacks 2 column(s) of the model: "a", "b"' in cli.error("predict m -", input=b"c,y\n1,2\n")


def test_levels_are_stored(cli, frame):
    table = frame.assign(kind=np.resize(["v", "w", "u"], len(frame)))
    table.to_csv(cli.folder / "t.csv", index=False)
    cli.run("fit t.csv --target y --categorical kind", RIDGE)
    x = pd.get_dummies(table.drop(columns="y")).astype(float)
    expected = Ridge(alpha=2).fit(x, table.y).predict(x)
    assert_allclose(cli.table("predict m -", input=table[1:2].to_csv().encode()).y, expected[1:2])
    known = cli.table("predict m -", input=b"a,b,c,kind\n1,2,3,u\n1,2,3,v\n1,2,3,w\n")
    new = cli.run("predict m -", input=b"a,b,c,kind\n1,2,3,x\n")
    assert float(new.stdout.split()[1]) == pytest.approx(known.y.mean())
    assert '"x"' in new.stderr.decode()
    cli.run("pca t.csv --categorical kind --ignore y --n-components 1 --model p")
    assert b'"x" in standard input, line 2' in cli.run("predict p -", input=b"a,b,c,kind\n1,2,3,x\n").stderr
    assert '"u", "v", "w"' in cli.run("info m").stdout.decode()
    with safe_open(cli.folder / "m", "numpy") as file:
        stored = json.loads(file.metadata()["schema"])["columns"][3]
        assert stored == {"name": "kind", "levels": list("uvw"), "shares": [1 / 3] * 3}
        assert_allclose(file.get_tensor("regularization"), [2 / len(frame)])


@pytest.mark.parametrize("target", [0, 1, 3])
def test_arrays_go_by_position(cli, frame, target):
    table = np.ascontiguousarray(frame)
    x = np.delete(table, target, axis=1)
    for name, array in [("t", table), ("x", x), ("wide", np.hstack([x, x]))]:
        np.save(cli.folder / f"{name}.npy", array)
    cli.run(f"fit t.npy --target {target + 1}", RIDGE)
    expected = Ridge(alpha=2).fit(x, table[:, target]).predict(x)
    for source in ["t.npy", "x.npy", "wide.npy --columns 4-6"]:
        assert_allclose(cli.table("predict m", source).prediction, expected, atol=1e-9)
    assert "gives 6 columns, and the model takes 3" in cli.error("predict m wide.npy")


def test_prediction_streams_across_blocks(cli, frame):
    cli.run("fit data.csv --target y", RIDGE)
    x = np.random.default_rng(1).standard_normal((140_000, 3))
    expected = Ridge(alpha=2).fit(frame.to_numpy()[:, :3], frame.y).predict(x)
    x[[0, 65_535, 65_536, -1], 1] = expected[[0, 65_535, 65_536, -1]] = np.nan
    np.save(cli.folder / "x.npy", x)
    assert_allclose(cli.table("predict m x.npy --missing drop").y, expected, atol=1e-9)


def test_row_weights_show_the_outliers(cli, frame):
    frame.loc[[5, 50], "y"] += 1000
    frame.to_csv(cli.folder / "t.csv")
    cli.run("fit t.csv --target y --contamination 0.05 --id 1 --row-weights w.csv --model m")
    weights = pd.read_csv(cli.folder / "w.csv", index_col="id").weight
    assert weights[[5, 50]].max() < 0.05
    assert weights.median() > 0.8


def test_landmarks_and_grid_from_files(cli, frame):
    frame.iloc[[3, 7, 11, 20], ::-1].to_csv(cli.folder / "l.csv", index=False)
    pca = "pca data.csv --method empirical --n-components 2"
    assert_allclose(cli.table(pca, "--landmarks l.csv"), cli.table(pca, "--landmarks 3,7,11,20"), atol=1e-10)
    curves = pca + " --kernel linear --projection basis --basis legendre --rank 3"
    from_file = cli.table(curves, "--grid", cli.write("g.csv", "t\n0\n0.1\n0.5\n1\n"))
    assert from_file.equals(cli.table(curves, "--grid 0,0.1,0.5,1"))
    assert not from_file.equals(cli.table(curves))


def test_bounds_hold_the_true_energy(cli):
    np.save(cli.folder / "x.npy", np.random.default_rng(0).standard_normal((200_000, 2)) * [1, 2])
    bounds = cli.table("bounds x.npy --kurtosis 3 --s4 2.8 --report r.json")
    assert list(bounds) == ["estimate", "lower", "upper"]
    assert np.all(bounds.lower < [4, 1])
    assert np.all(bounds.upper > [4, 1])
    assert np.all(np.isfinite(bounds))
    assert json.loads((cli.folder / "r.json").read_text())["moments"] == "given"


def test_report_and_warnings(cli, frame):
    done = cli.run(
        "pca data.csv --n-components 2 --gamma 0.25 --degree 2 -q -o s.csv --model m --report r.json"
    )
    assert done.stdout == b""
    assert b"warning: --degree has no effect" in done.stderr
    assert json.loads((cli.folder / "r.json").read_text())["gamma"] == 0.25
    assert json.loads(cli.run("info m --report -").stdout)["gamma"] == 0.25


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "a command is required"),
        ("pca data.csv --n-blocks 2", "--n-blocks"),
        ("fit data.csv --model m", "--target"),
        ("gram absent.csv --epsilon much", "epsilon"),
        ("gram data.csv --epsilon 2", "epsilon"),
        ("pca data.csv --filter cg", "cg"),
        ("gram data.csv --center=maybe", "true or false"),
        ("gram data.csv --encoding klingon", "klingon"),
        ("gram data.csv -o ./data.csv", "would be overwritten"),
        ("pca data.csv -o m --model m", "would be overwritten"),
        ("fit data.csv --target y --ignore y --model m", "both --target and --ignore"),
    ],
)
def test_bad_usage(cli, frame, arguments, message):
    assert message in cli.error(arguments, status=2)
    assert cli.files() == ["data.csv"]


def test_help_and_version(cli):
    assert b"OpenBLAS core" in cli.run("--version").stdout
    for command in ["", "gram", "pca", "fit", "predict", "bounds", "info"]:
        assert f"Examples:\n  gramian {command}" in cli.run(command, "--help").stdout.decode()


def test_stock_returns(cli, shared_data):
    robust = cli.table("gram", shared_data / "sp500_20.csv", "--center")
    empirical = pd.read_csv(shared_data / "sp500_20.csv").cov()
    assert np.linalg.eigvalsh(robust).min() > 0
    assert np.linalg.norm(robust.to_numpy() - empirical) < 0.25 * np.linalg.norm(empirical)


def test_spambase(cli, shared_data):
    scores = cli.table("pca", shared_data / "spambase.csv", "--kernel poly --degree 2 --n-components 5")
    assert scores.shape == (4601, 5)
    assert np.all(np.isfinite(scores))
    assert np.all(scores.std() > 0)


@pytest.mark.slow
def test_california(cli, shared_data):
    table = pd.read_csv(shared_data / "california.csv")
    held_out = table[4::5]
    table.drop(held_out.index).to_csv(cli.folder / "train.csv", index=False)
    cli.run("fit train.csv --target MedHouseVal --model m")
    predicted = cli.table("predict m -", input=held_out.to_csv(index=False).encode())
    assert r2_score(held_out.MedHouseVal, predicted) >= 0.75


@pytest.mark.parametrize("name", ["abalone.csv", "cps1988.csv", "exchange_rates.csv", "housing.csv"])
def test_files_as_found(cli, shared_data, name):
    path, options = shared_data / "as-found" / name, "--method empirical --missing drop"
    table = pd.read_csv(path, header=None if name == "abalone.csv" else 0).dropna()
    table = table.drop(columns="rownames", errors="ignore")
    x = pd.concat([pd.get_dummies(table[[column]]) for column in table], axis=1).to_numpy(float)
    assert_allclose(cli.table("gram", path, options), x.T @ x / len(x), rtol=1e-9, atol=1e-9)


def test_a_table_with_gaps_is_fitted_and_explained(cli, frame):
    table = frame.assign(kind=np.resize(["v", "w", "u"], len(frame)))
    table["y"] += 3 * (table.kind == "w")
    table.loc[:5, "c"] = np.nan
    table.loc[6, "y"] = np.nan
    table.to_csv(cli.folder / "t.csv", index=False)
    fit = "fit t.csv --target y --model m"
    assert 'line 2, column 3 ("c"): the value is missing' in cli.error(fit, "--missing error")
    cli.run(fit)
    assert np.nanmax(np.abs(cli.table("predict m t.csv").y - table.y)) < 0.6
    shares = cli.table("explain m --effects e.csv").set_index("column").iloc[:, 0]
    assert shares["c"] < 0.01 < shares["a"] < min(shares["b"], shares["kind"])
    effects = pd.read_csv(cli.folder / "e.csv").query("column == 'kind'").set_index("value").iloc[:, -1]
    assert effects["w"] - effects["u"] == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize("command", ["predict", "explain"])
def test_rows_that_are_dropped_pooled_or_left_unread_draw_a_warning(cli, frame, command):
    table = frame.assign(kind=np.resize(["v", "w"], len(frame)))
    table.to_csv(cli.folder / "t.csv", index=False)
    cli.run("fit t.csv --target y --categorical kind --model m")
    assert not cli.run(command, "m t.csv --quiet").stderr
    table.loc[3, "kind"], table.loc[5, "a"] = "u", np.nan
    cli.write("new.csv", table.to_csv(index=False) + "\nBy year\nyear,total\n2020,4\n2021,5\n")
    said = cli.run(command, "m new.csv --missing drop --quiet").stderr.decode()
    assert f"dropped 1 of {len(table)} rows" in said
    assert "1 cell(s) hold a level that the fit did not see" in said
    assert said.count("warning:") == 3


def test_a_table_read_in_one_go_may_have_empty_lines(cli, frame):
    cli.run("fit data.csv --target y --kernel linear --model m")
    cli.write("spaced.csv", frame.to_csv(index=False).replace("\n", "\n\n", 5))
    assert_allclose(cli.table("explain m spaced.csv").importance, cli.table("explain m data.csv").importance)


def test_a_whole_number_is_one_level_with_or_without_decimals(cli, frame):
    frame["zone"] = np.where(frame.a > 0, 10, 20)
    frame.to_csv(cli.folder / "whole.csv", index=False)
    frame.astype(float).to_csv(cli.folder / "decimal.csv", index=False)
    for name in ("whole.csv", "decimal.csv"):
        cli.run("fit", name, "--target y --categorical zone --kernel linear --model m")
        assert cli.run("predict m whole.csv").stdout == cli.run("predict m decimal.csv").stdout
