"""Redraw every reproduction, print predicted beside measured numbers, and fail if a claim does not hold.

python examples/papers/reproduce.py                         # the pictures in docs/images
python examples/papers/reproduce.py --small --output DIR    # fewer trials and looser claims
"""

import argparse
import sys
from pathlib import Path

from experiments import blocks, intervals, mixture, rates
from experiments.notebook import Notebook

EXPERIMENTS = {
    "mixture": mixture.run,
    "rates": rates.at_best_regularization,
    "a-priori": rates.a_priori,
    "saturation": rates.saturation,
    "dependence": rates.weak_dependence,
    "lepski": rates.lepski,
    "blocks": blocks.run,
    "intervals": intervals.run,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--small", action="store_true", help="run in seconds; needs --output")
    parser.add_argument("--output", type=Path, help="the folder for the pictures (default: docs/images)")
    parser.add_argument("--only", choices=EXPERIMENTS, action="append", help="run just this; may be repeated")
    arguments = parser.parse_args()
    if arguments.small and arguments.output is None:
        parser.error("--small needs --output, so that it does not replace the pictures of the manual")

    folder = arguments.output or Path(__file__).resolve().parents[2] / "docs" / "images"
    folder.mkdir(parents=True, exist_ok=True)
    notebook = Notebook(folder, arguments.small)
    for name in arguments.only or EXPERIMENTS:
        print(f"\n{name}")
        EXPERIMENTS[name](notebook)
    for claim in notebook.failed:
        print(f"not reproduced: {claim}", file=sys.stderr)
    return 1 if notebook.failed else 0


if __name__ == "__main__":
    sys.exit(main())
