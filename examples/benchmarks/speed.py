"""Times gramian and each peer in separate processes, on the same data and threads, and compares answers.

python examples/benchmarks/speed.py [CASE ...] [--data FOLDER] [--threads N]

Each side keeps the best of a few runs. Our runs on one thread alternate with those on all, so that both meet
the same load on the machine; the heading gives the same ratio for a plain dgemm. Memory is the peak
resident size of the whole process, and in brackets what the work added to it.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from speed_cases import CASES, Array, Source
from threadpoolctl import threadpool_info, threadpool_limits

MOST_RUNS = 15


@dataclass(frozen=True)
class Measure:
    seconds: float
    peak: float
    added: float
    answer: Array
    thread_gain: float


def peak_bytes() -> float:
    found = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return 1024.0 * int(found[1]) if found else float("nan")


def timed(work: Callable[[], Any], threads: int | None = None) -> tuple[float, Any]:
    with threadpool_limits(threads):
        start = time.perf_counter()
        result = work()
        return time.perf_counter() - start, result


def thread_gain(work: Callable[[], Any], budget: float) -> tuple[float, float]:
    """The best time on all threads, and how many times longer the best on one thread is."""
    pairs: list[tuple[float, float]] = []
    while len(pairs) < 2 or (len(pairs) < MOST_RUNS and np.sum(pairs) < 2 * budget):
        pairs.append((timed(work, 1)[0], timed(work)[0]))
    serial, parallel = np.min(pairs, axis=0)
    return parallel, serial / parallel


def measure_here(case: str, peer: str | None, source: Source, budget: float) -> Measure:
    """Repeats the work for about `budget` seconds. Memory is that of the first run."""
    solver = CASES[case].peers[peer].solver if peer else CASES[case].ours
    work, answer_of = solver(CASES[case].data(source))
    before = peak_bytes()
    first, result = timed(work)
    peak, answer = peak_bytes(), answer_of(result).copy()
    del result
    times, gain = [first], float("nan")
    if peer:
        while sum(times) < budget and len(times) < MOST_RUNS:
            times.append(timed(work)[0])
    else:
        best, gain = thread_gain(work, budget)
        times.append(best)
    return Measure(min(times), peak, peak - before, answer, gain)


def measure(case: str, peer: str | None, source: Source, threads: int, budget: float) -> Measure:
    os.environ.update(OMP_NUM_THREADS=str(threads), OPENBLAS_NUM_THREADS=str(threads))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure_here, case, peer, source, budget).result()


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def memory_text(side: Measure) -> str:
    return f"{side.peak / 1e6:.0f} MB ({side.added / 1e6:.0f})"


def run_case(name: str, source: Source, threads: int, budget: float, with_peers: bool) -> bool:
    """Prints one case. True if the answers agree."""
    case = CASES[name]
    data = case.data(source)
    ours = measure(name, None, source, threads, budget)
    line = f"{case.title}\n  {'gramian':18}{ours.seconds:8.3f} s {memory_text(ours):>16}"
    if threads > 1:
        line += f"   {ours.thread_gain:.2f} x one thread (target 1.7: {verdict(ours.thread_gain >= 1.7)})"
    if case.memory_limit:
        line += f"; within {case.memory_limit / 1e6:.0f} MB: {verdict(ours.added <= case.memory_limit)}"
    print(line, flush=True)
    agreed = True
    for label, peer in case.peers.items() if with_peers else ():
        theirs = measure(name, label, source, threads, budget)
        agrees, detail = case.check(ours.answer, theirs.answer, data)
        speedup, memory = theirs.seconds / ours.seconds, ours.peak / theirs.peak
        line = f"  {label:18}{theirs.seconds:8.3f} s {memory_text(theirs):>16}"
        line += f"   {speedup:.1f} x faster (target {peer.speedup:g}: {verdict(speedup >= peer.speedup)})"
        line += f", {memory:.2f} of the memory"
        if peer.memory_ratio:
            line += f" (target {peer.memory_ratio:g}: {verdict(memory <= peer.memory_ratio)})"
        print(f"{line}, {detail}{'' if agrees else ': DISAGREE'}", flush=True)
        agreed &= agrees
    return agreed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"default: all of {', '.join(CASES)}")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of real data")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--share", type=float, default=1, help="use this share of the rows, for a quick trial"
    )
    parser.add_argument("--budget", type=float, default=10, help="seconds for which to repeat each side")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    # A forced BLAS kernel would slow whichever side it does not suit.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)

    import gramian

    cores = {
        f"{Path(pool['filepath']).name}: {pool['architecture']}"
        for pool in threadpool_info()
        if "architecture" in pool
    }
    print(f"{options.threads} threads; {gramian.platform()}\nBLAS kernels: {'; '.join(sorted(cores))}")
    square = np.ones((int(2000 * options.share) + 1,) * 2)
    with threadpool_limits(options.threads):
        seconds, gain = thread_gain(lambda: square @ square, options.budget)
    print(f"NumPy's dgemm: {2 * len(square) ** 3 / seconds / 1e9:.0f} GFLOP/s, {gain:.2f} x one thread\n")
    source = Source(options.data, options.seed, options.share)
    agreed = True
    for name in options.cases or CASES:
        try:
            agreed &= run_case(name, source, options.threads, options.budget, not options.no_peers)
        except FileNotFoundError as error:
            print(f"{CASES[name].title}\n  SKIPPED: {error}")
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
