"""Reading the recorded outputs of the release, and comparing others with them."""

import json
from pathlib import Path

import numpy as np

PINNED = Path(__file__).parent / "pinned_outputs.jsonl"
# The inverse magnifies the tolerance of catoni's root search. A kernel PCA's contributions come from
# pre-images, whose regression is fitted after loading, and magnifies the rounding of the processor's BLAS.
TOLERANCES = {"mahalanobis": 1e-4, "pca.contributions": 1e-4}


def differences(pinned, found, prefix=""):
    """Describe each pinned entry that `found` lacks, or has with another value beyond rounding."""
    for name, expected in pinned.items():
        if name not in found:
            yield f"{prefix}{name} is missing"
        elif isinstance(expected, dict):
            yield from differences(expected, found[name], f"{prefix}{name}.")
        elif not agree(expected, found[name], TOLERANCES.get(name) or TOLERANCES.get(prefix + name, 1e-6)):
            yield f"{prefix}{name} is {np.asarray(found[name]).tolist()}, but was {expected}"


def agree(expected, found, tolerance):
    expected, found = np.asarray(expected), np.asarray(found)
    if expected.shape != found.shape:
        return False
    if expected.dtype.kind not in "if" or found.dtype.kind not in "if":
        return expected.dtype.kind == found.dtype.kind and expected.tolist() == found.tolist()
    size = np.abs(expected).max(initial=0)
    return bool(np.all(np.abs(found - expected) <= (tolerance * size if size else 1e-12)))


def read_lines(path):
    """The objects of a file of JSON lines, by their id."""
    return {line.pop("id"): line for line in map(json.loads, path.read_text().splitlines())}
