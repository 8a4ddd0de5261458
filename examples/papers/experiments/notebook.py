"""Where an experiment leaves its pictures and its claims."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import SupportsFloat, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

T = TypeVar("T")


@dataclass
class Notebook:
    folder: Path
    small: bool
    failed: list[str] = field(default_factory=list)

    def pick(self, full: T, small: T) -> T:
        return small if self.small else full

    def record(self, name: str, measured: SupportsFloat) -> None:
        print(f"  {name:<62} {float(measured):9.3g}")

    def claim(self, name: str, measured: float, low: float = -np.inf, high: float = np.inf) -> None:
        holds = low <= measured <= high
        print(
            f"  {name:<62} {measured:9.3g}   expected {low:.3g} to {high:.3g}{'' if holds else '   FAILED'}"
        )
        if not holds:
            self.failed.append(name)

    def claim_slope(self, name: str, measured: float, predicted: float) -> None:
        margin = self.pick(0.1, 0.2)
        self.claim(
            f"{name}: slope (predicted {predicted:.3f})", measured, predicted - margin, predicted + margin
        )

    def save(self, figure: Figure, name: str) -> None:
        figure.savefig(self.folder / f"{name}.png", dpi=80)


def panels(rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(4.8 * columns, 3.5 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(rows * columns)]


def slope_of(sizes: ArrayLike, errors: ArrayLike) -> float:
    return float(np.polyfit(np.log(sizes), np.log(errors), 1)[0])
