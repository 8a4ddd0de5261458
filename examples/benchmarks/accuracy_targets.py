"""The comparisons with scikit-learn that have a target. A ratio is one of mean errors over the draws."""

from collections.abc import Iterator
from statistics import geometric_mean

import accuracy_peers as peers
import accuracy_workloads as work
import numpy as np
from accuracy_study import Figure, Study, averages, listed
from accuracy_workloads import GAMMA, Array, Task
from sklearn.covariance import EmpiricalCovariance, LedoitWolf
from sklearn.decomposition import PCA, KernelPCA

import gramian

REAL_SETS = ("abalone", "california", "concrete", "cps1988", "mcycle")
GAMMA_FACTORS = (0.03, 0.1, 0.3, 1, 3)  # of 1 / columns, where KernelRidge chooses its own bandwidth
GIANTS = [10, 19, 29, 33]  # rows of starsCYG, counted from 0


def predict(task: Task, gamma: float | None = GAMMA, contamination: float | None = None) -> Array:
    """With the peers' kernel or, if `gamma` is None, with the default scaling and bandwidth."""
    scale = None if gamma is None else "none"
    model = gramian.SpectralRegressor(gamma=gamma, scale=scale, contamination=contamination)
    return np.asarray(model.fit(task.x, task.y).predict(task.x_test))


def against_best(name: str, errors: dict[str, float], most: float) -> Figure:
    """Our error over the least of the others. For the plot, a peer's tunings count as the best of them."""
    others = {peer: error for peer, error in errors.items() if peer != "gramian"}
    best = min(others.values())
    ranked = sorted(others.items(), key=lambda item: -item[1])
    families = {peer.split(",")[0]: error / best for peer, error in ranked}
    return Figure(
        f"{name} / best peer", errors["gramian"] / best, most=most, detail=listed(errors), peers=families
    )


def noise(study: Study) -> Iterator[Figure]:
    """Regression under five noise laws: excess risk"""
    against_ridge = {"gaussian": 1.1, "t2.1": 0.5, "lognormal": 0.5, "contaminated": 0.15}
    ratios, wider = [], {}
    for law in ("gaussian", "contaminated") if study.small else work.NOISE_LAWS:
        draws = []
        for rng in study.repeat(law):
            task = work.noisy_surface(law, rng, study.rows(600))
            ridge = study.cached(peers.kernel_ridge)(task, [GAMMA])
            draws.append(
                {"gramian": task.error(predict(task)), "KernelRidge": task.error(ridge)}
                | study.cached(peers.svr)(task)
                | study.cached(peers.huber)(task)
            )
        errors = averages(draws)
        figure = against_best(law, {name: e for name, e in errors.items() if not name.endswith("+")}, 1.5)
        ratios.append(figure.value)
        wider[law] = against_best(law, errors, 1.5).value
        yield figure
        yield Figure(
            f"{law} / KernelRidge",
            errors["gramian"] / errors["KernelRidge"],
            most=against_ridge.get(law, np.inf),
            loose_most=0.7 if law == "contaminated" else 2,
        )
    yield Figure("geometric mean / best peer", geometric_mean(ratios), most=0.85)
    yield Figure(
        f"the same, if SVR may also take epsilon = {peers.SVR_EXTRA_TUBE}",
        geometric_mean(wider.values()),
        detail=listed(wider),
    )


def real_errors(study: Study, name: str, table: Array, same_kernel: bool) -> dict[str, float]:
    draws = []
    for rng in study.repeat(name):
        task = work.split(table, rng, study.rows(500))
        columns = task.x.shape[1]
        gamma = 1 / columns if same_kernel else None
        gammas = [1 / columns] if same_kernel else [factor / columns for factor in GAMMA_FACTORS]
        spoilt = task.y.copy()
        spoilt[: round(0.05 * len(spoilt))] *= 100
        predictions = predict(task, gamma)
        draws.append(
            {
                "clean": task.error(predictions),
                "spoilt": task.error(predict(task._replace(y=spoilt), gamma, contamination=0.05)),
                "ridge": task.error(study.cached(peers.kernel_ridge)(task, gammas)),
                "total": predictions.mean(),
                "true total": task.truth.mean(),
            }
        )
    return averages(draws)


def real_figures(study: Study, same_kernel: bool) -> Iterator[Figure]:
    for name, table in study.tables(*REAL_SETS[-1:] if study.small else REAL_SETS):
        means = real_errors(study, name, table, same_kernel)
        yield Figure(f"{name} / KernelRidge", means["clean"] / means["ridge"], most=1.03, loose_most=2)
        yield Figure(
            f"{name}, 5% of y times 100 / our clean error", means["spoilt"] / means["clean"], most=1.15
        )
        if name == "cps1988":
            yield Figure(f"{name}, predicted / true total", means["total"] / means["true total"], 0.97, 1.03)


def real(study: Study) -> Iterator[Figure]:
    """Regression on real data, both with gamma = 1 / columns: test error"""
    return real_figures(study, same_kernel=True)


def defaults(study: Study) -> Iterator[Figure]:
    """The same, with all our defaults against a cross-validated gamma"""
    return real_figures(study, same_kernel=False)


def claims(study: Study) -> Iterator[Figure]:
    """Insurance claims, 93% of them zero"""
    draws = []
    for rng in study.repeat("claims"):
        task = work.claims(rng, study.rows(2000))
        ours, ridge = predict(task), study.cached(peers.kernel_ridge)(task, [GAMMA], peers.CLAIMS_ALPHAS)
        draws.append([task.error(ours), task.error(ridge), ours.mean(), ridge.mean(), task.truth.mean()])
    error, ridge_error, total, ridge_total, true_total = np.mean(draws, axis=0)
    yield Figure("excess risk / KernelRidge", error / ridge_error, most=1.1)
    yield Figure(
        "predicted / true total",
        total / true_total,
        0.9,
        1.1,
        listed({"KernelRidge": ridge_total / true_total}),
    )


def pca(study: Study) -> Iterator[Figure]:
    """Linear PCA under six laws: subspace error"""
    ratios = []
    for law in work.PCA_LAWS:
        draws = []
        for rng in study.repeat(law, times=4):
            x = work.spiked(law, rng)
            axes = {
                "gramian": gramian.KernelPCA(3, kernel="linear").fit(x).components_.T,
                "PCA": PCA(3, svd_solver="full").fit(x).components_.T,
                "spherical PCA": peers.spherical_axes(x),
                "MinCovDet": work.leading(study.cached(peers.min_cov_det)(x))[1],
            }
            draws.append({name: work.subspace_error(work.PCA_AXES, found) for name, found in axes.items()})
        errors = averages(draws)
        figure = against_best(law, errors, 1.1 if law == "gaussian" else 1.5)
        ratios.append(figure.value)
        yield figure
        if law == "multivariate-t3":
            yield Figure(f"{law} / PCA", errors["gramian"] / errors["PCA"], loose_most=0.7)
    yield Figure("geometric mean / best peer", geometric_mean(ratios), most=1, loose_most=1.5)


def quadratic(study: Study) -> Iterator[Figure]:
    """PCA with the kernel (x.x' + 1)^2, against KernelPCA"""
    kernel = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}
    for law in ("gaussian", "t10"):
        parts = (work.quadratic_inputs(law, rng, 50_000) for rng in work.generators(study.seed, "truth", 20))
        values, axes = work.leading(np.mean([np.cov(work.quadratic_map(x).T) for x in parts], axis=0))
        draws = []
        for rng in study.repeat(f"quadratic {law}", times=4):
            x, fresh = (work.quadratic_inputs(law, rng, study.rows(rows)) for rows in (500, 2000))
            truth = work.quadratic_map(fresh) @ axes
            errors = []
            for model in (gramian.KernelPCA(3).set_params(**kernel), KernelPCA(3, random_state=0, **kernel)):
                scores = model.fit(x).transform(fresh)
                subspace = work.subspace_error(truth - truth.mean(axis=0), scores - scores.mean(axis=0))
                errors.append([subspace, np.mean((model.eigenvalues_ / len(x) / values - 1) ** 2)])
            draws.append(errors)
        ours, theirs = np.mean(draws, axis=0)
        yield Figure(f"{law}, subspace error", ours[0] / theirs[0], most=1.15)
        yield Figure(
            f"{law}, squared relative error of eigenvalues",
            ours[1] / theirs[1],
            most=1 if law == "t10" else np.inf,
        )


def covariance(study: Study) -> Iterator[Figure]:
    """Covariance of 250 resampled rows against the whole file: squared Frobenius error"""
    for name, table in study.tables("sp500_20", "spambase"):
        truth = np.corrcoef(table.T)
        draws = []
        for rng in study.repeat(name, times=4):
            x = work.resample(table, 250, rng)
            matrices = {
                "gramian": gramian.RobustCovariance().fit(x).covariance_,
                "empirical": EmpiricalCovariance(store_precision=False).fit(x).covariance_,
                "LedoitWolf": LedoitWolf(store_precision=False).fit(x).covariance_,
            }
            if np.isfinite(robust := study.cached(peers.min_cov_det)(x)).all():
                matrices["MinCovDet"] = robust
            draws.append({peer: np.sum((matrix - truth) ** 2) for peer, matrix in matrices.items()})
        errors = averages(draws)
        yield Figure(f"{name} / empirical", errors["gramian"] / errors["empirical"], most=0.7)
        yield against_best(name, errors, 1.1)


def stars(study: Study) -> Iterator[Figure]:
    """starsCYG with a linear kernel and contamination = 0.15"""
    for _, table in study.tables("starsCYG"):
        model = gramian.SpectralRegressor(kernel="linear", contamination=0.15).fit(table[:, :1], table[:, 1])
        yield Figure(
            "slope",
            model.coef_[0],
            least=0,
            detail=listed({"least squares": np.polyfit(table[:, 0], table[:, 1], 1)[0]}),
        )
        yield Figure(
            "largest weight of the four giants",
            model.weights_[GIANTS].max(),
            most=0.1,
            loose_most=0.1,
            detail=listed({"mean of the others": np.delete(model.weights_, GIANTS).mean()}),
        )
