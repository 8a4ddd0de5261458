"""A program written against release 1.0.0, with the steps of docs/upgrading.md applied."""

import copy
import pickle
import tempfile
import warnings
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_raises
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import gramian
from gramian import KernelFeatures, KernelPCA, KernelRidge, RobustCovariance, SpectralRegressor, theory

random = np.random.RandomState(0)
n = 80
X = random.standard_t(5, (n, 3)) * [3, 2, 1]
y = 1 + X @ [1, -1, 0.5] + 0.1 * random.standard_t(3, n)
centred = X - X.mean(axis=0)
covariance = centred.T @ centred / n
variances = np.linalg.eigvalsh(covariance)[::-1]
ridge_coef = np.linalg.solve(covariance + 0.1 * np.eye(3), centred.T @ y / n)
grid = np.linspace(0, 1, 20)
curves = X @ [np.ones(20), grid, grid**2]


def close(found, expected, tol=1e-6):
    assert_allclose(found, expected, rtol=tol, atol=tol)


def quadratic(A, B):
    return (1 + A @ B.T) ** 2


def tikhonov(eigenvalues, regularization):
    return 1 / (eigenvalues + regularization)


def parameters():
    """Each estimator takes each of its parameters, keeps it as given, and fits with it."""
    shared = [
        {"kernel": "poly", "gamma": 0.1, "degree": 2, "coef0": 2, "scale": "standard"},
        {"kernel": "matern", "nu": 2.5, "projection": "nystrom", "rank": 8, "sampler": "uniform"},
        {"kernel": "rbf + 0.5 * linear", "tol": 0.1, "memory": "100MB", "n_jobs": 1, "random_state": 1},
        {"kernel": "laplacian", "landmarks": [0, 1, 2, 3], "contamination": 0.05, "verbose": True},
        {"kernel": "rbf", "projection": "fourier", "rank": 10, "scale": "robust"},
        {"kernel": "linear", "projection": "basis", "basis": "legendre", "grid": grid, "rank": 3},
    ]
    catoni = {"kernel": "linear", "method": "catoni", "epsilon": 0.05, "updates": 2}
    descent = {"rank": 8, "filter": "nu-method", "order": 2, "step_size": 0.5, "steps": 5}
    ridge = [
        catoni | {"alpha": 1, "fit_intercept": False},
        {"method": "reweighted", "regularization": [1, 0.1], "folds": 3, "fold_order": "consecutive"},
        {"method": "empirical", "projection": "exact", "alpha": 1, "solver_tol": 1e-8, "n_blocks": 2},
        {"method": "auto", "regularization": "lepski"},
    ]
    own = {
        KernelFeatures: [],
        RobustCovariance: [catoni, {"center": False, "shrinkage": 0.2}],
        KernelPCA: [
            catoni | {"n_components": 2, "center": False},
            descent,
            {"method": "spherical", "filter": tikhonov, "regularization": 0.1, "solver_tol": 1e-8},
        ],
        KernelRidge: ridge,
        SpectralRegressor: [*ridge, descent, {"filter": "cutoff", "n_components": 3}, {"filter": "cg"}],
    }
    for estimator, cases in own.items():
        for options in shared + cases:
            model = estimator(**options)
            assert all(model.get_params()[name] is value for name, value in options.items())
            rows = curves if "basis" in options else X
            assert model.fit(rows, y, sample_weight=1 + np.arange(n) % 2) is model
            assert model.n_features_in_ == rows.shape[1]
            assert {"kernel", "rank", "notes", "warnings"} <= model.report_.keys()


def covariances():
    model = RobustCovariance(method="empirical").fit(X)
    close(model.covariance_, covariance)
    close(model.location_, X.mean(axis=0))
    close(model.precision_ @ covariance, np.eye(3))
    close(model.weights_, np.ones(n))
    close(model.mahalanobis(X).mean(), 3)
    close(model.score_samples(X), -model.mahalanobis(X))
    close(model.score(X), -(np.log(2 * np.pi * variances).sum() + 3) / 2)
    close(gramian.robust_gram(X, "empirical"), X.T @ X / n)
    close(gramian.robust_gram(X, method="empirical", center=True, sample_weight=np.full(n, 2)), covariance)
    assert 0.5 < np.trace(gramian.robust_gram(X, epsilon=0.05)) / np.trace(X.T @ X / n) < 1.1
    spoiled = RobustCovariance(contamination=0.05).fit(np.r_[X, [[1e4, 1e4, 1e4]]])
    assert spoiled.weights_[-1] == 0
    assert spoiled.report_["trace_ratio"] > 0


def components():
    pca = KernelPCA(2, kernel="linear", method="empirical")
    scores = pca.fit_transform(X)
    assert pca.n_components_ == 2
    close(pca.explained_variance_, variances[:2])
    close(pca.empirical_variance_, variances[:2])
    close(pca.eigenvalues_, n * variances[:2])
    close(pca.weights_, np.ones(n))
    close(scores, (X - pca.mean_) @ pca.components_.T * pca.filter_weights_)
    close(pca.reconstruction_error(X), ((X - pca.inverse_transform(scores)) ** 2).sum(axis=1))
    close(pca.score_samples(X).mean(), -variances[2])
    assert list(pca.set_output(transform="pandas").transform(X)) == ["kernelpca0", "kernelpca1"]

    K = quadratic(X, X)
    given = KernelPCA(2, kernel="precomputed", method="empirical").fit(K)
    function = KernelPCA(n_components=2, kernel=quadratic, method="empirical").fit(X)
    close(given.transform(K), function.transform(X))
    close(given.reconstruction_error(K, diagonal=np.diag(K)), function.reconstruction_error(X))

    features = KernelFeatures(gamma=0.5, projection="exact", scale="standard").fit(X)
    Z = features.transform(X)
    assert Z.shape == (n, features.rank_) == (n, len(features.get_feature_names_out()))
    close(Z @ Z.T, gramian.kernel_matrix(X / features.scale_, gamma=features.gamma_))


def regressions():
    ridge = KernelRidge(0.1 * n, kernel="linear", method="empirical").fit(X, y)
    close(ridge.coef_, ridge_coef)
    close(ridge.predict(X), X @ ridge.coef_ + ridge.intercept_)
    close([ridge.alpha_, ridge.regularization_], [0.1 * n, 0.1])
    own = SpectralRegressor(kernel="linear", method="empirical", filter=tikhonov, regularization=0.1)
    close(own.fit(X, np.c_[y, 2 * y]).coef_, [ridge_coef, 2 * ridge_coef])
    assert own.weights_.shape == own.predict(X).shape == (n, 2)

    default = KernelRidge().fit(X, y)
    assert default.score(X, y) > 0.9
    assert default.gamma_ > 0
    assert default.weights_.shape == (n,)
    strengths, errors = default.regularization_path_
    assert len(strengths) == len(errors) == len(default.regularization_path_.error) > 1
    pipeline = make_pipeline(KernelPCA(3, kernel="linear"), KernelRidge(kernel="linear"))
    search = GridSearchCV(pipeline, {"kernelridge__alpha": [0.1, 1e4]}, cv=2).fit(X, y)
    assert search.best_params_ == {"kernelridge__alpha": 0.1}


def tables_and_files():
    table = pd.DataFrame({"age": X[:, 0], "region": pd.Categorical(np.where(X[:, 1] > 0, "north", "south"))})
    model = KernelRidge().fit(table, pd.Series(y, name="wage"))
    assert list(model.feature_names_in_) == ["age", "region"]
    assert list(model.column_names_) == ["age", "region=north", "region=south"]
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), clone(model).fit(table, y)):
        close(twin.predict(table), model.predict(table))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.safetensors"
        model.save(path)
        close(gramian.load(path).predict(table.assign(other=1).iloc[:, ::-1]), model.predict(table))
        features = KernelFeatures(kernel=quadratic, rank=5).fit(X)
        features.save(str(path))
        close(gramian.load(str(path), kernel=quadratic).transform(X), features.transform(X))


def functions():
    close(gramian.psi([-0.5, 3]), np.log([0.625, 2]))
    squares = X[:, 0] ** 2
    close(gramian.psi(0.3 * (squares / gramian.energy(squares, sharpness=0.3) - 1)).sum(), 0, 1e-5)
    energy = gramian.tuned_energy(squares, epsilon=0.05)
    close(gramian.directional_energy(X, direction=[1, 0, 0], epsilon=0.05), energy)
    close(gramian.polarize(X, epsilon=0.05, n_jobs=1)[0, 0], energy)
    K = gramian.kernel_matrix(X, X[:5], kernel="poly", gamma=1, degree=2, coef0=1, memory="10MB", n_jobs=1)
    close(K, quadratic(X, X[:5]))
    close(gramian.kernel_matrix([[0]], Y=[[1]], kernel="matern", nu=0.5, gamma=2), [[np.exp(-2)]])
    close(gramian.filter_values("iterated-tikhonov", [1], regularization=1, order=3), [0.875])
    close(gramian.filter_values("landweber", [1], steps=2, step_size=0.5), [0.75])
    version, simd, blas_core, threads, memory = gramian.platform()
    assert version == gramian.platform().version == gramian.__version__
    assert all([simd, blas_core, threads, memory])


def errors():
    assert_raises(ValueError, KernelPCA(kernel="unknown").fit, X)
    assert_raises(ValueError, KernelRidge().fit, X, np.full(n, np.nan))
    assert_raises(NotFittedError, KernelRidge().predict, X)
    many = random.standard_normal((2000, 20))
    assert_raises(MemoryError, KernelPCA(projection="exact", memory="1MB").fit, many)
    with warnings.catch_warnings(record=True, action="always") as caught:
        KernelFeatures(projection="nystrom", memory="1MB").fit(many[:300])
        RobustCovariance(method="catoni").fit(np.r_[X, 1e4 + X[:3]])
    assert {ConvergenceWarning, gramian.DataWarning} <= {warning.category for warning in caught}


def certificates():
    moments = theory.MomentBounds(kurtosis=3, s4=2.5, trace=5, frobenius_s4=None)
    plan = theory.Certificate(200_000, moments, epsilon=0.05, threshold=None)
    close(plan.relative_bound(4), 0.069, 1e-3)
    assert len(plan.sharpness) == len(plan.perturbation)
    assert (plan.n_rows, plan.moments, plan.epsilon) == (200_000, moments, 0.05)
    loss = theory.projection_loss([4, 1, 0], [0.01, 0.01, 0])
    bounds = [plan.empirical_bound_by_radius(4, 10), plan.empirical_bound_by_moment(4, 3), plan.threshold]
    rows = [plan.rows_for_upper_bound(), plan.rows_for_lower_bound(4), plan.rows_for_relative_bound(4)]
    assert min(*bounds, *rows, plan.operator_bound(4, 0.02, loss)) > 0

    sample = random.standard_normal((10_000, 2)) * [2, 1]
    outer = sample[:, :, None] * sample[:, None, :]
    given = {"kurtosis": 3, "s4": 2.8, "epsilon": 0.05}
    energy = theory.certify_gram(sample, **given)
    for certified in (
        energy,
        theory.certify_covariance(sample, block_size=2, **given),
        theory.certify_mean(outer, semidefinite=True, **given),
    ):
        assert isinstance(certified, theory.CertifiedEnergy)
        assert certified.report["moments"] == "given"
        estimate, lower, upper = certified.intervals([[1, 0]])
        assert lower[0] < 4 < upper[0]
    estimate, lower, upper = energy.certificate.interval(sample[:, 0] ** 2)
    assert lower < estimate < upper
    leading = theory.energy_bounds(sample, n_components=1, center=False, **given)
    assert leading.lower[0] < leading.estimate[0] < leading.upper[0]
    close(np.abs(leading.directions), [[1, 0]], 0.05)
    close(theory.estimate_moments(sample).kurtosis, 3, 0.1)
    operator = theory.least_norm_operator(energy, directions=np.eye(2))
    close(operator.matrix[0, 0], lower)
    assert operator.positive_part.shape == (2, 2)
    close(theory.least_norm_matrix(np.eye(2), [1, 2], [3, 4]), np.diag([1, 2]))
    close(theory.robust_mean(outer[:2000], updates=1), np.diag([4, 1]), 0.3)
    close(theory.block_covariance(sample[:2000] + 5, block_size=2), np.diag([4, 1]), 0.3)


def rates():
    regularity = theory.Regularity(smoothness=1, decay=0.5, radius=1, noise=0.1)
    close(theory.effective_dimension([9, 4, 1], 1), 2.2)
    close(theory.fit_decay(np.arange(1, 65) ** -2.0), theory.Decay(0.5, 1))
    close(theory.a_priori_regularization(100, regularity), 1e-4 ** (1 / 3.5))
    close(theory.predicted_slope(regularity, "prediction"), -3 / 3.5)
    close(theory.predicted_error(100, regularity, "hilbert"), 1e4 ** (-2 / 3.5))
    close(theory.block_exponent(regularity), 2 / 3.5)
    assert theory.max_blocks(1000, regularity) == 51
    close(theory.filter_constants("tikhonov"), theory.FilterConstants(1, 1, 1), 0.05)
    close(theory.residual_bound(tikhonov, 1), 1, 0.05)
    close(theory.bernstein_bound(100, 1, 1), 2 * np.log(40) * 0.11)
    assert theory.effective_sample_size(100, lambda lag: 0, 1, 1) == 100
    close(theory.caponnetto_de_vito_bounds(100, [1], 1, 1, 1).gram, 2 * np.log(240) * (0.005**0.5 + 0.02))

    problem = theory.SyntheticProblem(
        regularity, dimension=10, noise_law="student", freedom=4, correlation=0.5
    )
    sample = problem.sample(100, random_state=1)
    close(problem.features(sample.x) @ problem.coefficients, problem.target(sample.x))
    close(problem.eigenvalues, (np.pi * np.arange(1, 11)) ** -2)
    model = KernelRidge(1, kernel="linear", method="empirical", fit_intercept=False)
    error = problem.error(model.fit(problem.features(sample.x), sample.y).coef_, "hilbert")
    close(problem.error_path(sample, "tikhonov", [0.01], "hilbert").total / error, [1])
    rough = theory.SyntheticProblem("rough", noise=0.05, dimension=50)
    assert theory.measure_rate(rough, "tikhonov", "prediction", sizes=[100, 1000], repeats=3).slope < 0


def figures():
    matplotlib.use("Agg")
    pca, ridge = KernelPCA(2, kernel="linear").fit(X), KernelRidge().fit(X, y)
    ax = gramian.plot.spectrum(pca, KernelPCA(2, kernel="linear", method="empirical").fit(X))
    assert gramian.plot.scores(pca, X, components=(0, 1), outliers=0.05, ax=ax) is ax
    assert gramian.plot.regularization_path(ridge, target=0).has_data()
    assert gramian.plot.residuals(ridge, X, y).has_data()
    assert len(gramian.plot.filters(["tikhonov", "landweber"], regularization=0.01)) == 2


if __name__ == "__main__":
    parameters()
    covariances()
    components()
    regressions()
    tables_and_files()
    functions()
    errors()
    certificates()
    rates()
    figures()
