"""What every part of the accuracy benchmark is given, and what it gives back."""

import argparse
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
from accuracy_workloads import Array, generators
from joblib import Memory
from numpy.random import Generator

import gramian

Peer = TypeVar("Peer", bound=Callable[..., object])


@dataclass(frozen=True)
class Study:
    seed: int
    draws: int
    small: bool
    data: Path
    memory: Memory

    def repeat(self, name: str, times: float = 1) -> Iterator[Generator]:
        """A generator for each draw. Cheap workloads ask for several `times` as many."""
        return generators(self.seed, name, math.ceil(times * self.draws))

    def rows(self, full: int) -> int:
        return min(full, 200) if self.small else full

    def cached(self, peer: Peer) -> Peer:
        return cast(Peer, self.memory.cache(peer))

    def tables(self, *names: str) -> Iterator[tuple[str, Array]]:
        for name in names:
            path = self.data / f"{name}.csv"
            if path.exists():
                yield name, np.loadtxt(path, delimiter=",", skiprows=1)
            else:
                print(f"  SKIPPED {name}: there is no {path}")

    def run(self, parts: dict[str, "Part"]) -> tuple[dict[str, list["Figure"]], int]:
        """Prints each figure as it comes. Returns those of each part, and the program's exit status."""
        results: dict[str, list[Figure]] = {}
        for name, part in parts.items():
            print(f"{part.__doc__} [{name}]")
            for figure in part(self):
                print(figure.line(self.small), flush=True)
                results.setdefault(name, []).append(figure)
        missed = sum(not figure.holds(self.small) for figures in results.values() for figure in figures)
        print(f"{missed} missed")
        return results, 1 if missed else 0


@dataclass(frozen=True)
class Figure:
    """A measured value. Without `least` or `most` it has no target, and is only shown."""

    name: str
    value: float
    least: float = -math.inf
    most: float = math.inf
    detail: str = ""
    loose_most: float = math.inf  # what even the few small draws of --small must reach
    peers: dict[str, float] | None = None  # for the plot: each peer's error, on the scale of `value`

    def holds(self, small: bool) -> bool:
        within = self.value <= self.loose_most if small else self.least <= self.value <= self.most
        return math.isfinite(self.value) and within

    def line(self, small: bool) -> str:
        least, most = (-math.inf, self.loose_most) if small else (self.least, self.most)
        target = ", ".join(f"{s} {b:g}" for s, b in ((">=", least), ("<=", most)) if math.isfinite(b))
        verdict = "MISSED" if not self.holds(small) else "met" if target else ""
        return f"  {self.name:58}{self.value:8.3f}  {target:17}{verdict:7}{self.detail}".rstrip()


Part = Callable[[Study], Iterator[Figure]]


def run_on_tables(description: str | None, parts: Mapping[str, Part], draws: int) -> int:
    """The command line of a benchmark on the shared tables. Returns its exit status."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="folder of the tables")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument(
        "--small", action="store_true", help="a little of one table, held to loose claims only"
    )
    parser.add_argument("--cache", type=Path, help="folder that keeps the peers' results between runs")
    given = parser.parse_args()
    warnings.filterwarnings("ignore", category=gramian.DataWarning)
    study = Study(
        given.seed, 1 if given.small else draws, given.small, given.data, Memory(given.cache, verbose=0)
    )
    return study.run({name: parts[name] for name in given.only})[1]


def averages(draws: list[dict[str, float]]) -> dict[str, float]:
    """Means by name, over the draws that have that name."""
    names = dict.fromkeys(name for draw in draws for name in draw)
    return {name: float(np.mean([draw[name] for draw in draws if name in draw])) for name in names}


def listed(values: dict[str, float]) -> str:
    return "; ".join(f"{name} {value:.3g}" for name, value in values.items())
