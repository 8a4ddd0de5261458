"""Default covariance and outlier detection against their peers on real files.

Prints each figure beside its target, and exits with status 1 if one is missed.
docs/covariance.md and docs/outliers.md explain the workloads and hold the results.
"""

import argparse
import warnings
from pathlib import Path

from accuracy_study import Study
from detectors import false_alarms, known_faults, other_sets, ranking, scoring_speed
from joblib import Memory
from portfolios import narrow, speed, wide

import gramian

PARTS = {
    part.__name__: part
    for part in (wide, narrow, speed, ranking, other_sets, scoring_speed, false_alarms, known_faults)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="folder of the data sets")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--small", action="store_true", help="one small draw, held to loose claims only")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to measure")
    parser.add_argument("--cache", type=Path, help="folder that keeps the peers' outlier scores between runs")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", category=gramian.DataWarning)
    draws = 1 if arguments.small else 10
    study = Study(arguments.seed, draws, arguments.small, arguments.data, Memory(arguments.cache, verbose=0))
    return study.run({name: PARTS[name] for name in arguments.only})[1]


if __name__ == "__main__":
    raise SystemExit(main())
