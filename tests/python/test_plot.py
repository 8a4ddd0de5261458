"""Each figure renders, and draws the numbers that it claims to."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import gramian
from gramian import KernelClassifier, KernelPCA, KernelRidge, OutlierDetector, RobustCovariance, plot


@pytest.fixture(autouse=True)
def render_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).savefig(io.BytesIO(), format="png", dpi=30)
    plt.close("all")


def test_spectrum(sample):
    X, _ = sample
    pca = KernelPCA(5, kernel="linear").fit(X)
    robust, plain = plot.spectrum(pca).lines
    assert_array_equal(robust.get_ydata(), pca.explained_variance_[:3])  # zeros have no logarithm
    assert_allclose(plain.get_ydata(), np.mean(pca.transform(X) ** 2, axis=0)[:3])

    _, given = plt.subplots()
    assert (
        plot.spectrum(RobustCovariance().fit(X), RobustCovariance(method="empirical").fit(X), ax=given)
        is given
    )
    assert_allclose(given.lines[1].get_ydata(), np.linalg.eigvalsh(np.cov(X.T, bias=True))[::-1])
    with pytest.raises(NotFittedError):
        plot.spectrum(KernelPCA())


def test_scores(sample):
    X, _ = sample
    X[7, 2] += 5
    model = KernelPCA(2, kernel="linear", contamination=0.05).set_output(transform="pandas").fit(X)
    points = model.transform(X).to_numpy()
    ordinary, marked = plot.scores(model, X, outliers=0.01).collections
    assert len(ordinary.get_offsets()) == 79
    assert_array_equal(marked.get_offsets(), points[[7]])
    _, marked = plot.scores(model, X, components=(1, 0), outliers=np.arange(80) < 3).collections
    assert_array_equal(marked.get_offsets(), points[:3, ::-1])
    for options in ({"outliers": 2}, {"outliers": [1, 2]}, {"components": (1, 2)}):
        with pytest.raises(ValueError, match=next(iter(options))):
            plot.scores(model, X, **options)


def test_regularization_path(sample):
    X, y = sample
    model = KernelRidge(kernel="linear", method="empirical", regularization=[0, 0.01, 1, 100])
    curve, chosen = plot.regularization_path(model.fit(X, np.column_stack([y, X[:, 0]])), target=1).lines
    assert_array_equal(curve.get_xdata(), [100, 1, 0.01, 0])
    assert chosen.get_xdata()[0] == curve.get_xdata()[np.argmin(curve.get_ydata())] == 0
    with pytest.raises(ValueError, match="no path"):
        plot.regularization_path(KernelRidge(1.0).fit(X, y))


def test_filters():
    values, residuals = plot.filters({"ridge": "tikhonov", "own": lambda t, strength: 0.5 / t}, 0.1)
    t = values.lines[0].get_xdata()
    assert_allclose(values.lines[0].get_ydata(), 1 / (t + 0.1))
    assert_allclose(residuals.lines[0].get_ydata(), 0.1 / (t + 0.1))
    assert_allclose(residuals.lines[1].get_ydata(), 0.5)


def test_residuals(sample):
    X, y = sample
    y[7] += 100
    model = KernelRidge(contamination=0.05).fit(X, y)
    (points,) = plot.residuals(model, X, y).collections
    assert_allclose(points.get_offsets(), np.column_stack([model.predict(X), y - model.predict(X)]))
    assert points.get_array()[7] < 0.05 < np.ma.median(points.get_array())
    with pytest.raises(ValueError, match="80 training rows"):
        plot.residuals(model, X[:9], y[:9])


def test_importances_and_effects_show_the_models_own(sample):
    model = KernelRidge().fit(*sample)
    widths = [bar.get_width() for bar in plot.importances(model).patches]
    assert widths == sorted(model.feature_importances_, reverse=True)
    (ax,) = plot.effects(model, columns=[1])
    assert np.array_equal(ax.lines[0].get_xydata().T, model.effect(1))


def test_the_spectrum_goes_beyond_the_components(sample):
    X, _ = sample
    _, later = plot.spectrum(KernelPCA(1, kernel="linear", method="empirical").fit(X)).lines
    assert_array_equal(later.get_xdata(), [2, 3])
    assert_allclose(later.get_ydata(), np.linalg.eigvalsh(np.cov(X.T, bias=True))[1::-1])


def test_outlier_figures(sample):
    X, _ = sample
    X[7, 2] += 50
    pca, detector = KernelPCA(2, kernel="linear", contamination=0.05).fit(X), OutlierDetector().fit(X)
    ax = plot.outlier_map(pca, X, named=1)
    assert_array_equal(ax.collections[1].get_offsets(), pca.distances(X)[pca.is_outlier(X)])
    assert [text.get_text() for text in ax.texts] == ["7"]
    assert [ax.lines[0].get_xdata()[0], ax.lines[1].get_ydata()[0]] == list(pca.limits_)
    assert 7 in plot.outlier_scores(detector, X).collections[1].get_offsets()[:, 0]
    assert plot.contributions(detector, X[[7]]).get_yticklabels()[0].get_text() == "column 2"


def test_a_legend_covers_neither_title_nor_label(sample):
    ax = plot.scores(KernelPCA(2).fit(sample[0]), sample[0])
    ax.set_title("title")
    ax.figure.canvas.draw()
    for other in (ax.title, ax.xaxis.label, ax):
        assert not ax.get_legend().get_window_extent().overlaps(other.get_window_extent())


def test_band(sample):
    X, y = sample
    for rows in (X, X[:, :1]):
        model = KernelRidge(intervals=True).fit(rows, y)
        lower, upper = model.predict_interval(rows, 0.5).T
        shade, _, outside = plot.band(model, rows, y, coverage=0.5).collections
        assert_array_equal(outside.get_offsets()[:, 1], y[(y < lower) | (y > upper)])
        assert shade.get_paths()[0].vertices[:, 1].max() == upper.max()


def test_actual_vs_expected(sample):
    X, y = sample
    exposure = np.tile([1.0, 3.0], 40)
    totals = np.exp(y) * exposure
    model = KernelRidge(loss="gamma", kernel="linear").fit(X, totals, exposure=exposure)
    ax = plot.actual_vs_expected(model, X, totals, exposure=exposure, groups=2)
    order = np.argsort(model.predict(X))
    low = order[np.cumsum(exposure[order]) - exposure[order] / 2 < 80]
    assert_allclose(ax.lines[0].get_ydata()[0], totals[low].sum() / exposure[low].sum())
    assert_allclose(ax.lines[-1].get_ydata()[0], np.average(model.predict(X)[low], weights=exposure[low]))
    with pytest.raises(ValueError, match="fitted with an exposure"):
        plot.actual_vs_expected(model, X, totals)


def test_calibration(sample):
    X, y = sample
    labels = np.where(y > 0, "up", "down")
    model = KernelClassifier().fit(X, labels)
    curve = plot.calibration(model, X, labels, groups=4).lines[1]
    chances = model.predict_proba(X)[:, 1]
    order = np.argsort(chances).reshape(4, -1)
    assert_allclose(curve.get_xdata().astype(float), chances[order].mean(axis=1))
    assert_allclose(curve.get_ydata().astype(float), (labels == "up")[order].mean(axis=1))


def test_the_cell_map_shows_the_wild_cell(rng):
    X = rng.normal(size=(200, 1)) + 0.2 * rng.normal(size=(200, 5))
    X[77, 3] = 50
    ax = plot.cell_map(gramian.KernelPCA(2).fit(X), X, most=4)
    row, column = np.unravel_index(ax.images[0].get_array().argmin(), (4, 4))
    assert (ax.get_yticklabels()[row].get_text(), ax.get_xticklabels()[column].get_text()) == (
        "77",
        "column 3",
    )


def test_clusters_their_gap_and_an_embedding(rng):
    X = np.r_[rng.normal(size=(150, 2)), 15 + rng.normal(size=(100, 2)), [[-40, 60]]]
    model, mapped = gramian.SpectralClustering().fit(X), gramian.SpectralEmbedding().fit(X)
    for ax in plot.clusters(model, X), plot.embedding(mapped, X, colour=model.labels_):
        assert {each.get_label(): len(each.get_offsets()) for each in ax.collections} == {
            "junk": 1,
            "0": 150,
            "1": 100,
        }
    assert np.allclose(
        plot.embedding(mapped, X, colour=X[:, 0]).collections[0].get_offsets(), mapped.embedding_
    )
    assert np.count_nonzero(plot.eigengap(model).lines[0].get_ydata() == 0) == 2
