import json
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import gramian
from gramian import theory


def gaussian(n, deviations, seed=0):
    return np.random.default_rng(seed).standard_normal((n, len(deviations))) * deviations


def test_certified_values_match_the_reference():
    file = Path(os.environ.get("GRAMIAN_SHARED", "../shared")) / "reference" / "values.json"
    if not file.exists():
        pytest.skip(f"{file} is absent")
    expected = json.loads(file.read_text())["certified"]
    i = np.arange(1, 200_001)
    X = np.c_[np.sqrt(8) * np.cos(i), np.sqrt(2) * np.sin(np.sqrt(2) * i)]
    energy = theory.certify_gram(X, kurtosis=3, s4=2.5, trace=5, epsilon=0.05)
    _, lower, upper = energy.intervals(np.eye(2))
    assert_allclose(np.c_[lower, upper], [expected["interval e1"], expected["interval e2"]], rtol=1e-6)
    certificate = energy.certificate
    assert_allclose(certificate.sharpness, expected["lambda"])
    assert_allclose(certificate.perturbation, expected["beta"])
    assert_allclose(certificate.relative_bound(4), expected["B*(t=4), trace=5"])
    assert_allclose(certificate.interval(X[:, 1] ** 2)[1:], expected["interval e2"], rtol=1e-6)


def test_a_certificate_needs_no_data():
    plan = theory.Certificate(10**6, theory.MomentBounds(3, 2.5, trace=5))
    robust = plan.relative_bound(4)
    assert robust < plan.empirical_bound_by_moment(4, 3) < plan.empirical_bound_by_radius(4, 10) < 2 * robust
    loss = theory.projection_loss([4, 1, 0], [0, 0.1, 0])
    assert plan.operator_bound(4, 0.01, loss) == pytest.approx(8 * robust + 0.35 + plan.threshold + 0.3)
    assert plan.rows_for_upper_bound() < plan.rows_for_lower_bound(1) < plan.rows_for_relative_bound(1)


def test_bounds_in_a_kernels_span_cover_the_energy_of_fresh_rows():
    X, fresh = np.random.default_rng(1).random((2, 20_000, 1))
    options = {"kernel": "sobolev", "rank": 30}
    bounds = theory.energy_bounds(X, n_components=2, **options)
    truth = np.mean(
        (gramian.KernelFeatures(**options).fit(X).transform(fresh) @ bounds.directions.T) ** 2, axis=0
    )
    assert np.all((bounds.lower > 0) & (bounds.lower < truth) & (truth < bounds.upper))
    assert_allclose(bounds.estimate, truth, rtol=0.05)
    assert bounds.report["moments"] == "estimated"


def test_too_few_rows_warn():
    with pytest.warns(gramian.DataWarning, match="too few rows"):
        bounds = theory.energy_bounds(gaussian(50, [2, 1]), kurtosis=3, s4=2.8)
    assert np.all(np.isinf(bounds.upper))
    assert bounds.report["rows_needed"] > 50


def test_covariance_and_matrices_in_both_forms():
    X = gaussian(20_000, [2, 1])
    assert theory.estimate_moments(X).kurtosis == pytest.approx(3, rel=0.05)
    matrices = np.einsum("ni,nj->nij", X, X)
    for energy in (
        theory.certify_covariance(X + 100, block_size=3, kurtosis=3, trace=5, largest_eigenvalue=4),
        theory.certify_mean(matrices, kurtosis=3, s4=2.8, frobenius_s4=2.8),
    ):
        _, lower, upper = energy.intervals([1, 0])
        assert 2 < lower[0] < 4 < upper[0] < 6
    assert_allclose(theory.block_covariance(X + 100), np.diag([4, 1]), atol=0.15)
    assert_allclose(theory.robust_mean(-matrices[:500]), -gramian.robust_gram(X[:500]), atol=1e-5)


def test_the_least_norm_operator_equals_a_general_solver():
    energy = theory.certify_gram(gaussian(20_000, [2, 1.5, 0.3]), kurtosis=3, trace=6.4)
    result = theory.least_norm_operator(energy, net_radius=0.3)
    _, lower, upper = energy.intervals(result.directions)
    forms = np.einsum("ni,nj->nij", result.directions, result.directions).reshape(-1, 9)
    within = {"type": "ineq", "fun": lambda q: np.r_[forms @ q - lower, upper - forms @ q]}
    solved = minimize(lambda q: q @ q, np.zeros(9), jac=lambda q: 2 * q, constraints=within, tol=1e-12)
    assert_allclose(result.matrix, solved.x.reshape(3, 3), atol=1e-5)
    assert_allclose(theory.least_norm_matrix(result.directions, lower, upper), result.matrix, atol=1e-7)
    assert theory.least_norm_operator(energy, directions=np.eye(3)).net_radius is None
    with pytest.raises(ValueError, match="infeasible"):
        theory.least_norm_matrix([[1, 0], [2, 0]], [1, 0], [np.inf, 1])


def test_predictions_of_the_theory():
    regularity = theory.Regularity(smoothness=1, decay=0.5, radius=2, noise=0.2)
    assert theory.a_priori_regularization(100, regularity) == pytest.approx(1e-4 ** (1 / 3.5))
    assert theory.predicted_error(100, regularity, "prediction", 1) == pytest.approx(4 * 1e-4**0.8)
    assert theory.max_blocks(128, regularity) == round(128 ** theory.block_exponent(regularity)) == 16
    assert theory.fit_decay(3.0 / np.arange(1, 50) ** 4) == pytest.approx((0.25, 3))
    assert theory.effective_dimension([3, 1], 1) == 1.25
    assert theory.bernstein_bound(100, 2, 3, 1 - 2 / np.e) == pytest.approx(0.64)
    assert theory.caponnetto_de_vito_bounds(
        100, [0.25, 0.25], 0.25, 3, 5, 1 - 12 * np.exp(-4)
    ) == pytest.approx((4, 1.12))
    assert theory.effective_sample_size(1000, lambda lag: lag < 10, 1, 1) == 100


def test_a_python_filter_gets_the_results_of_the_built_in_one():
    def twice(t, strength):
        return (t + 2 * strength) / (t + strength) ** 2

    assert theory.filter_constants(twice) == pytest.approx((1, 2, 2), rel=0.01)
    assert theory.filter_constants("iterated-tikhonov", order=4) == pytest.approx((1, 4, 4), rel=0.01)
    assert theory.residual_bound(twice, 1) == pytest.approx(0.25)
    problem = theory.SyntheticProblem("rough", dimension=40)
    options = {"sizes": np.array([200, 800]), "repeats": 3}
    built_in = theory.measure_rate(problem, "iterated-tikhonov", "hilbert", **options)
    assert_allclose(theory.measure_rate(problem, twice, "hilbert", **options).error, built_in.error)


def test_exact_errors_equal_quadrature():
    problem = theory.SyntheticProblem(
        theory.Regularity(1, 0.4), noise=0.01, dimension=30, noise_law="lognormal"
    )
    sample = problem.sample(300, random_state=5)
    features = problem.features(sample.x)
    estimate = np.linalg.solve(features.T @ features / 300 + 1e-3 * np.eye(30), features.T @ sample.y / 300)
    grid = (np.arange(1000) + 0.5) / 1000
    risk = np.mean((problem.features(grid) @ estimate - problem.target(grid)) ** 2)
    assert_allclose(problem.error(estimate, "prediction"), risk)
    assert_allclose(problem.error_path(sample, "tikhonov", 1e-3, "prediction").total, [risk])
    assert_allclose(problem.error(estimate, "hilbert"), np.sum((estimate - problem.coefficients) ** 2))


def test_consecutive_folds_choose_better_on_a_time_series():
    problem = theory.SyntheticProblem("rough", noise=0.1, dimension=60, correlation=0.995)

    def error(sample, fold_order):
        model = gramian.SpectralRegressor(
            kernel="linear", method="empirical", fit_intercept=False, fold_order=fold_order
        )
        return problem.error(model.fit(problem.features(sample.x), sample.y).coef_, "prediction")

    samples = [problem.sample(2000, seed) for seed in range(20)]
    assert sum(error(s, "consecutive") for s in samples) < 0.9 * sum(error(s, "random") for s in samples)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.SyntheticProblem("smooth"), "must be one of rough, supersmooth"),
        (lambda: theory.SyntheticProblem("rough", correlation=1), "correlation = 1"),
        (lambda: theory.SyntheticProblem("rough").sample(5, -1), "random_state = -1"),
        (lambda: theory.SyntheticProblem("rough").features([0.5, 2]), "2 at row 2"),
        (lambda: theory.predicted_slope(theory.Regularity(), "L2"), "norm = 'L2'"),
        (lambda: theory.filter_constants("cg"), "depends on y"),
        (lambda: theory.robust_mean(np.eye(3)), r"shape \(3, 3\)"),
        (lambda: theory.certify_mean(np.ones((5, 2, 3))), "matrix 1 is 2 x 3"),
        (lambda: theory.certify_gram([[1, 2], [3, np.nan]]), "row 2, column 2"),
        (lambda: theory.energy_bounds(np.eye(3), kurtosys=3), "kurtosys"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
