"""The commands for covariance, outliers and PCA's limits, from the file to the saved model."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose


def test_outliers_are_flagged_explained_and_scored_again(cli, frame):
    frame.loc[17, "y"] += 15
    frame.loc[30, "a"] = np.nan
    frame.to_csv(cli.folder / "data.csv", index_label="name")
    found = cli.table("outliers data.csv --id name --contributions --model m")
    assert list(found) == ["name", "outlier_score", "is_outlier", "share_a", "share_b", "share_c", "share_y"]
    assert found.outlier_score.idxmax() == 17
    assert found.is_outlier[17] == 1
    assert found.is_outlier.sum() <= 2
    assert found.filter(like="share").loc[17].idxmax() == "share_y"
    frame[["y", "c", "b", "a"]].to_csv(cli.folder / "new.csv", index_label="name")
    pd.testing.assert_frame_equal(cli.table("predict m new.csv --id name --contributions"), found)
    assert b"outlier detector" in cli.run("info m").stdout
    assert "needs a PCA model" in cli.error("predict m new.csv --distances", status=2)


def test_a_category_has_one_share_and_a_new_level_is_scored(cli, frame):
    frame["site"] = ["north", "south"] * (len(frame) // 2)
    frame.to_csv(cli.folder / "data.csv", index=False)
    cli.run("outliers data.csv --categorical site --model m")
    frame[:2].assign(site=["north", "east"]).to_csv(cli.folder / "new.csv", index=False)
    found = cli.table("predict m new.csv --contributions")
    assert found.outlier_score[1] > 3
    assert found.filter(like="share").loc[1].idxmax() == "share_site"
    assert b"were scored as rare" in cli.run("predict m new.csv").stderr


def test_pca_writes_distances_and_loadings(cli, frame):
    found = cli.table(
        "pca data.csv --kernel linear --method empirical --scale standard --n-components 0.7 --distances",
        "--contributions --loadings loadings.csv",
    )
    scores = found.filter(regex="^pc")
    assert_allclose(found.score_distance, np.linalg.norm(scores / scores.std(ddof=0), axis=1))
    loadings = pd.read_csv(cli.folder / "loadings.csv", index_col="column")
    assert_allclose(loadings.pc1, frame.corrwith(scores.pc1))
    assert_allclose(loadings.scale, frame.std(ddof=0))
    assert "--kernel linear" in cli.error("pca data.csv --loadings loadings.csv", status=2)
    under_rbf = cli.table("pca data.csv --n-components 2 --contributions")
    assert_allclose(under_rbf.filter(like="share_").sum(axis=1), 1)
    assert b"every component" in cli.run("pca data.csv --outlier-score").stderr


def test_gram_writes_a_factor_model(cli, frame):
    matrix = cli.table(
        "gram data.csv --center --method auto --n-factors 1 --halflife 60 --loadings loadings.csv"
    )
    factors = pd.read_csv(cli.folder / "loadings.csv", index_col="column")
    assert_allclose(matrix, np.outer(factors.factor1, factors.factor1) + np.diag(factors.specific_variance))
    assert "--n-factors" in cli.error("gram data.csv --loadings loadings.csv", status=2)
