"""The default fit on more and more threads, beside scikit-learn's on as many."""

import os
import time

from threadpoolctl import threadpool_limits

from . import data, peers
from .harness import OURS, Result, isolated, report

PATIENCE = 1.0  # seconds for which a fit is repeated; a longer one is timed once


def _thread_counts() -> list[int]:
    """The powers of two, up to the number of cores."""
    return [2**power for power in range(len(os.sched_getaffinity(0)).bit_length())]


def _time_fit(contender: str, X, k: int) -> Result:
    times = []
    while sum(times) < PATIENCE:
        start = time.perf_counter()
        fitted = peers.fit(contender, X, k)
        times.append(time.perf_counter() - start)
    return Result(min(times), data.cost(X, *fitted))


def _time_counts(contender: str, name: str) -> dict[int, Result]:
    X, k = data.load(name, "float32")
    # A first fit compiles or loads code. A slice of the rows is enough for the peer.
    peers.fit(contender, X if contender == OURS else X[:: max(1, len(X) // (8 * k))], k)
    results = {}
    for count in _thread_counts():
        with threadpool_limits(count):
            results[count] = _time_fit(contender, X, k)
    return results


def threads(names: list[str]) -> None:
    """The default fit on 1, 2, 4 and more threads, beside scikit-learn."""
    for name in map(data.resolve, names or data.SIX):
        results = {c: isolated(_time_counts, c, name) for c in (OURS, "scikit-learn")}
        for count in _thread_counts():
            gain = results[OURS][1].seconds / results[OURS][count].seconds
            title = f"{name} on {count}, {gain:.2f} times our speed on one"
            report(title, {c: by_count[count] for c, by_count in results.items()}, 2)


SUITES = [threads]
