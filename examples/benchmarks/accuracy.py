"""Measures the accuracy of gramian's defaults against tuned scikit-learn peers.

Prints each figure beside its target, and exits with status 1 if one is missed.
docs/choosing-a-method.md explains the workloads and holds the results.
"""

import argparse
import warnings
from pathlib import Path

import accuracy_limits as limits
import accuracy_targets as targets
from accuracy_study import Figure, Part, Study
from joblib import Memory

import gramian

PARTS: dict[str, Part] = {
    "noise": targets.noise,
    "real": targets.real,
    "defaults": targets.defaults,
    "claims": targets.claims,
    "pca": targets.pca,
    "quadratic": targets.quadratic,
    "covariance": targets.covariance,
    "stars": targets.stars,
    "gross": limits.gross,
    "price": limits.price,
    "losses": limits.losses,
}
PANELS = {
    "noise": "Regression: excess risk",
    "pca": "Linear PCA: subspace error",
    "covariance": "Covariance: squared Frobenius error",
}


def draw(results: dict[str, list[Figure]], path: Path) -> None:
    """A panel for each comparison with several peers, a row for each workload, a mark for each method."""
    from matplotlib.figure import Figure as Canvas

    panels = {title: [f for f in results.get(part, []) if f.peers] for part, title in PANELS.items()}
    panels = {title: figures for title, figures in panels.items() if figures}
    heights = [len(figures) + 0.5 for figures in panels.values()]
    canvas = Canvas(figsize=(8, 1.2 + 0.4 * sum(heights)), layout="constrained")
    grid = canvas.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, figures) in zip(grid, panels.items(), strict=True):
        names = [figure.name.removesuffix(" / best peer") for figure in figures]
        errors = [figure.peers or {} for figure in figures]
        for peer, marker in zip(sorted(errors[0], key=str.lower), "s^v", strict=False):
            ratios = [row.get(peer, float("nan")) for row in errors]
            axes.plot(ratios, names, marker, markerfacecolor="none", markersize=8, label=peer)
        axes.plot([figure.value for figure in figures], names, "o", color="black", label="gramian")
        axes.axvline(1, color="grey", linewidth=0.8, zorder=0)
        axes.set(xscale="log", ylim=(len(names) - 0.5, -0.5))
        axes.set_title(title, loc="left")
        axes.grid(axis="y", alpha=0.3)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    grid[-1].xaxis.set_major_formatter("{x:g}")
    grid[-1].set_xlabel("mean error over that of the best peer (lower is better)")
    canvas.savefig(path, dpi=110)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=Path("../shared/data"), help="folder of the real data sets"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=30, help="cheap workloads take four times as many")
    parser.add_argument("--small", action="store_true", help="one small draw, held to loose claims only")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to measure")
    parser.add_argument("--cache", type=Path, help="folder that keeps the peers' results between runs")
    parser.add_argument("--plot", type=Path, help="image file to draw; needs matplotlib")
    arguments = parser.parse_args()
    if arguments.draws < 1 or arguments.seed < 0:
        parser.error("--draws must be at least 1, and --seed at least 0")
    if arguments.plot and not PANELS.keys() & arguments.only:
        parser.error(f"--plot needs one of the parts {', '.join(PANELS)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    draws = 1 if arguments.small else arguments.draws
    study = Study(arguments.seed, draws, arguments.small, arguments.data, Memory(arguments.cache, verbose=0))
    # The samples are meant to be awkward: ours warns of dominant rows, and MinCovDet of singular subsets.
    warnings.filterwarnings("ignore", category=gramian.DataWarning)
    warnings.filterwarnings("ignore", module="sklearn.covariance")

    results, status = study.run({name: PARTS[name] for name in arguments.only})
    if arguments.plot:
        draw(results, arguments.plot)
    return status


if __name__ == "__main__":
    raise SystemExit(main())
