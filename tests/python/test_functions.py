"""The free functions, against closed forms and the reference values."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gramian


def test_psi_keeps_the_shape_of_its_argument():
    t = np.array([[-3, -0.5], [0, 0.25]])
    clipped = np.minimum(np.abs(t), 1)
    assert_allclose(gramian.psi(t), -np.sign(t) * np.log(1 - clipped + clipped**2 / 2))
    assert isinstance(gramian.psi(2), float)
    assert gramian.psi(2) == pytest.approx(np.log(2))


def test_energies_solve_their_equation(rng):
    X = rng.standard_t(3, size=(200, 2))
    squares = (X @ [1, 2]) ** 2
    assert gramian.psi(0.3 * (squares / gramian.energy(squares, 0.3) - 1)).sum() == pytest.approx(0, abs=1e-6)
    share = 2 * np.log(1 / 0.05) / 200
    sharpness = squares.mean() * np.sqrt(share * (1 - share) / squares.var(ddof=1))
    assert gramian.tuned_energy(squares, 0.05) == pytest.approx(gramian.energy(squares, sharpness))
    assert gramian.directional_energy(X, [1, 2], 0.05) == pytest.approx(gramian.energy(squares, sharpness))


def test_one_update_polarizes_in_the_empirical_eigenbasis(rng):
    X = rng.standard_t(4, size=(300, 3)) * [3, 2, 1]
    plus, minus = (gramian.directional_energy(X, [1, sign, 0]) for sign in (1, -1))
    assert gramian.polarize(X)[0, 1] == pytest.approx((plus - minus) / 4, rel=1e-5)
    basis = np.linalg.eigh(X.T @ X).eigenvectors
    assert_allclose(
        gramian.robust_gram(X, updates=1), basis @ gramian.polarize(X @ basis) @ basis.T, atol=1e-6
    )


def test_robust_gram_centres_only_when_asked(sample):
    X, _ = sample
    gram = gramian.robust_gram(X, "empirical")
    assert_allclose(gram, X.T @ X / len(X))
    assert gram.flags.writeable
    weights = np.arange(len(X)) % 3
    assert_allclose(
        gramian.robust_gram(X, "empirical", center=True, sample_weight=weights),
        np.cov(X.T, fweights=weights, bias=True),
    )


def test_robust_gram_matches_the_reference(shared):
    reference = json.loads((shared / "reference/values.json").read_text())["gram"]
    assert_allclose(gramian.robust_gram(reference["x"]), reference["updates=4"], rtol=1e-6)


def test_filter_values():
    t = np.array([1, 0.1, 0.01])
    assert_allclose(gramian.filter_values("tikhonov", t, 0.05), 1 / (t + 0.05))
    assert_allclose(gramian.filter_values("cutoff", t, 0.05), [1, 10, 0])
    assert_allclose(
        gramian.filter_values("iterated-tikhonov", t, 0.05, order=3), (1 - (0.05 / (t + 0.05)) ** 3) / t
    )
    assert_allclose(
        gramian.filter_values("landweber", t, steps=7, step_size=0.5), (1 - (1 - 0.5 * t) ** 7) / t
    )
    assert_allclose(gramian.filter_values(np.add, t, 0.05), t + 0.05)
    for strength in ({}, {"regularization": 0.1, "steps": 3}):
        with pytest.raises(ValueError, match="give one"):
            gramian.filter_values("landweber", t, **strength)


def test_kernel_matrix_of_a_sum_is_the_sum(sample):
    X, _ = sample
    expected = gramian.kernel_matrix(X, gamma=0.3) + 0.5 * X @ X.T
    assert_allclose(gramian.kernel_matrix(X, kernel="rbf + 0.5 * linear", gamma=0.3), expected, atol=1e-12)
