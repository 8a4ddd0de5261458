"""Regression on DNA strings, with the spectrum kernel: how many substrings of three letters two share.

A kernel sees rows of numbers, so each string is passed as the codes of its letters, padded with zeros. The
model then predicts new strings, and is saved, like any other.
"""

import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import gramian

Array = NDArray[np.float64]
LONGEST = 60


def encode(strings: list[str]) -> Array:
    return np.array([[" ACGT".index(letter) for letter in text.ljust(LONGEST)] for text in strings], float)


def spectrum_kernel(a: Array, b: Array) -> Array:
    def counts(rows: Array) -> Array:
        triples = np.lib.stride_tricks.sliding_window_view(rows.astype(int), 3, axis=1)
        found = zip(triples @ [25, 5, 1], triples.min(axis=2) > 0, strict=True)
        return np.array([np.bincount(codes[whole], minlength=125) for codes, whole in found], float)

    return counts(a) @ counts(b).T


rng = np.random.default_rng(0)
strings = ["".join(rng.choice(list("ACGT"), rng.integers(30, LONGEST))) for _ in range(700)]
binding = np.array([2 * text.count("GAT") - text.count("CCA") for text in strings])
measured = binding + 0.3 * rng.standard_t(2, len(strings))

model = gramian.KernelRidge(kernel=spectrum_kernel).fit(encode(strings[:500]), measured[:500])
with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder) / "binding.safetensors")
    loaded = gramian.load(Path(folder) / "binding.safetensors", kernel=spectrum_kernel)  # files hold no code
score = loaded.score(encode(strings[500:]), binding[500:])
print(f"rank {model.report_['rank']}, R² on new strings {score:.3f}")
