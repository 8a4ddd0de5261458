"""Spectral embedding and clustering, against a dense NumPy graph and on shapes whose answer is known."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from sklearn.datasets import make_blobs, make_circles, make_moons, make_swiss_roll
from sklearn.metrics import adjusted_rand_score

import gramian
from gramian import SpectralClustering, SpectralEmbedding


def neighbour_shares(squares, count):
    last = np.sort(squares, axis=1)[:, [count - 1]]
    shares = np.where(squares <= last, 1.001 * last - squares, 0)
    return shares / shares.sum(axis=1, keepdims=True)


def test_the_embedding_is_that_of_the_dense_operator(rng):
    X, new = rng.normal(size=(300, 3)) * [3, 1, 1], rng.normal(size=(20, 3))
    weights = rng.uniform(1, 3, 300)
    P = neighbour_shares(cdist(X, X, "sqeuclidean") + np.diag(np.full(300, np.inf)), 12)
    K = np.sqrt(np.outer(weights, weights)) * (np.sqrt(P * P.T) + (P + P.T) / 20)
    degrees = K.sum(axis=1)
    values, vectors = np.linalg.eigh(K / np.sqrt(np.outer(degrees, degrees)))
    values, functions = values[-2:-5:-1], vectors[:, -2:-5:-1] / np.sqrt(degrees / degrees.sum())[:, None]
    functions *= np.sign(functions[np.abs(functions).argmax(axis=0), range(3)])
    step = neighbour_shares(cdist(new, X, "sqeuclidean"), 12) * weights
    model = SpectralEmbedding(3, diffusion_time=2.5, n_neighbors=12, scale="none", method="empirical")
    model.fit(X, sample_weight=weights)
    assert_allclose(model.eigenvalues_, values, atol=1e-10)
    assert_allclose(
        model.transform(new), step / step.sum(axis=1, keepdims=True) @ functions * values**1.5, atol=1e-4
    )
    assert_allclose(model.transform(X), model.embedding_, atol=1e-12)


def test_a_noisy_roll_is_unrolled_from_a_part_of_its_rows(rng):
    X, position = make_swiss_roll(4000, random_state=0)
    found = SpectralEmbedding(graph_rows=1500).fit_transform(X + 0.25 * rng.standard_t(3, X.shape))
    assert abs(spearmanr(found[:, 0], position)[0]) > 0.99


def test_parts_without_links_get_places_of_their_own():
    X, labels = make_blobs(500, centers=[[0, 0], [30, 0], [0, 30], [30, 30], [15, 15]], random_state=0)
    found = SpectralEmbedding().fit_transform(X)
    places = [found[labels == label].mean(axis=0) for label in range(5)]
    assert np.sort(cdist(places, places), axis=1)[:, 1].min() > 0.5


SHAPES = {
    "rings": make_circles(800, factor=0.4, noise=0.03, random_state=0),
    "moons": make_moons(800, noise=0.06, random_state=0),
    "uneven": make_blobs(
        [600, 150, 50], centers=[[0, 0], [25, 0], [0, 25]], cluster_std=[1, 3, 0.3], random_state=0
    ),
    "pairs": make_blobs(800, centers=[[0, 0], [6, 0], [30, 20], [30, 26]], random_state=0),
    "rare": make_blobs([760, 40], centers=[[0] * 6, [10] + [0] * 5], random_state=0),
    "a score": make_blobs([260, 260, 260, 20], centers=[[0, 0], [20, 0], [0, 20], [20, 20]], random_state=0),
    "one column each": make_blobs(800, centers=8 * np.eye(16), random_state=0),
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_number_of_clusters_is_found(name):
    X, labels = SHAPES[name]
    model = SpectralClustering().fit(X)
    assert model.n_clusters_ == len(set(labels))
    assert adjusted_rand_score(labels, model.labels_) > 0.97
    assert np.all(np.diff(np.bincount(model.labels_[model.labels_ >= 0])) <= 5)


@pytest.mark.parametrize("size", [5, 9, 12, 14, 15, 16])
def test_a_small_far_group_is_junk_or_a_cluster_and_joins_no_other(size):
    X, labels = make_blobs(
        [260, 260, 260, size], centers=[[0, 0], [20, 0], [0, 20], [20, 20]], random_state=0
    )
    assert set(SpectralClustering().fit_predict(X)[labels == 3]) <= {-1, 3}
    assert set(SpectralClustering(contamination=0).fit_predict(X)[labels == 3]) == {3} or size < 12


@pytest.mark.parametrize("name", ["rings", "moons", "one column each"])
def test_junk_is_labelled_and_joins_no_clusters(name, rng):
    X, labels = SHAPES[name]
    shares = []
    for _ in range(4):  # now and then, a chance clump of junk is a thin cluster of its own
        junk = X.mean(axis=0) + 5 * X.std(axis=0) * rng.uniform(-1, 1, (80, X.shape[1]))
        is_far = cdist(junk / X.std(axis=0), X / X.std(axis=0)).min(axis=1) > 1.5
        found = SpectralClustering().fit_predict(np.r_[X, junk])
        assert adjusted_rand_score(labels, found[:800]) > 0.97
        shares.append(np.mean(found[800:][is_far] == -1))
    assert min(shares) > 0.5
    assert np.mean(shares) > 0.8
    for options, most in (
        ({"contamination": 0.02}, 0.03),
        ({"contamination": 0}, 0),
        ({"method": "empirical"}, 0),
    ):
        assert np.mean(SpectralClustering(2, **options).fit_predict(np.r_[X, junk]) == -1) <= most


@pytest.mark.parametrize("columns", [2, 5, 20])
def test_one_blob_is_one_cluster_without_junk(columns, rng):
    model = SpectralClustering().fit(rng.normal(size=(1500, columns)))
    assert model.n_clusters_ == 1
    assert np.mean(model.labels_ == -1) < 0.01


def test_wild_cells_cost_no_row_its_cluster(rng):
    X, labels = make_blobs(600, 20, centers=5, cluster_std=2, random_state=0)
    X += 200 * rng.normal(size=X.shape) * (rng.random(X.shape) < 0.05)
    model = SpectralClustering(5, missing="impute").fit(np.where(rng.random(X.shape) < 0.03, np.nan, X)[:400])
    found = model.predict(X[400:])
    assert adjusted_rand_score(labels[400:][found >= 0], found[found >= 0]) > 0.97
    assert np.mean(found == -1) < 0.05


def test_a_longer_diffusion_finds_fewer_clusters():
    X, labels = SHAPES["pairs"]
    assert [SpectralClustering(diffusion_time=t).fit(X).n_clusters_ for t in (60, 1e9)] == [4, 2]
    assert adjusted_rand_score(labels // 2, SpectralClustering(2).fit_predict(X)) > 0.99


def test_parts_beyond_the_given_number_join_their_nearest():
    X, labels = make_blobs([200, 150, 50], centers=[[0, 0], [60, 60], [60, 80]], random_state=0)
    assert adjusted_rand_score(labels > 0, SpectralClustering(2).fit_predict(X)) > 0.99


def test_a_few_rows_many_times():
    X = np.repeat([[0.0, 0], [1, 5], [7, 2]], [50, 30, 20], axis=0)
    assert_array_equal(SpectralClustering(3).fit_predict(X), np.repeat([0, 1, 2], [50, 30, 20]))
    assert_array_equal(SpectralClustering().fit_predict(np.ones((30, 2))), 0)


def test_the_command_and_python_share_their_models(command, tmp_path):
    table = pd.DataFrame(SHAPES["moons"][0], columns=["a", "b"])
    table.loc[0] = 9
    table.to_csv(data := tmp_path / "rows.csv", index=False)

    def read(*arguments):
        return pd.read_csv(io.StringIO(command(*arguments)))

    clusters = read(
        "cluster", data, "--n-clusters", "auto", "--cell-weights", "--model", tmp_path / "clusters"
    )
    assert list(clusters) == ["cluster", "weight_a", "weight_b"]
    assert_array_equal(clusters.cluster, SpectralClustering().fit_predict(table))
    assert_array_equal(clusters.cluster, gramian.load(tmp_path / "clusters").predict(table))
    assert clusters.cluster[0] == -1
    for model in SpectralEmbedding(3, diffusion_time=4), gramian.CellRepair():
        model.fit(table).save(tmp_path / "model")
        assert_allclose(read("predict", tmp_path / "model", data), model.transform(table), atol=1e-9)
    expected = SpectralEmbedding(3, diffusion_time=4).fit_transform(table)
    assert_allclose(read("embed", data, "--n-components", 3, "--diffusion-time", 4), expected, atol=1e-5)


@pytest.mark.parametrize("points", [2, 4, 8])
def test_groups_of_a_few_different_rows(points):
    X, labels = make_blobs(3 * points, centers=[[0, 0], [20, 0], [0, 20]], cluster_std=0.3, random_state=0)
    for count in (3, "auto")[: 1 if points < 4 else 2]:
        found = SpectralClustering(count).fit_predict(np.repeat(X, 50, axis=0))
        assert adjusted_rand_score(np.repeat(labels, 50), found) == 1


def test_light_rows_count_unless_a_half_life_forgot_them():
    X, labels = make_blobs([200, 200], centers=[[0, 0], [30, 30]], shuffle=False, random_state=0)
    found = SpectralClustering(2, scale="none").fit(X, sample_weight=np.where(labels, 1, 1e-4)).labels_
    assert adjusted_rand_score(labels, found) > 0.97
    assert SpectralClustering(halflife=10).fit(X).report_["graph_rows"] <= 121


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_distances_beyond_a_double_are_refused(unit):
    with pytest.raises(ValueError, match="rescale"):
        SpectralClustering(scale="none").fit(unit * SHAPES["pairs"][0])
