"""Running a contender in a process of its own, and printing the comparison."""

import contextlib
import importlib.util
import multiprocessing
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

OURS = "centroidal"
MODULES = {"scikit-learn": "sklearn", "minibatch": "sklearn", "intelex": "sklearnex"}


class Result(NamedTuple):
    seconds: float
    cost: float = np.nan
    megabytes: float = np.nan  # peak resident memory beyond what the process held at the start


def installed(contender: str) -> bool:
    name = contender.split()[0]
    return importlib.util.find_spec(MODULES.get(name, name)) is not None


def isolated(function, *args):
    """Call a function in a new process, where no other library's idle threads spin."""
    flags = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    if "avx2" in flags:  # some wheels' OpenBLAS mistakes a new CPU for a very old one
        os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX" if "avx512bw" in flags else "Haswell")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def resident(field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def timed(job, patience: float = 1.5):
    """The least time over calls repeated for `patience` seconds, the peak memory, and the result.

    A first call that may have compiled or loaded something is never the only one.
    """
    before, times = np.nan, []
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
        before = resident("VmRSS")
    while len(times) < 2 or (sum(times[1:]) < patience and len(times) < 2000):
        result = None
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), resident("VmHWM") - before if before == before else np.nan, result


def report(title: str, results: dict[str, Result], target: float | None = None) -> float:
    """Print one comparison. Returns how many times faster we are than the fastest peer."""
    ours = results[OURS]
    ratio = min(r.seconds for name, r in results.items() if name != OURS) / ours.seconds
    verdict = "" if target is None else f" (target {target:g}x: {'met' if ratio >= target else 'MISSED'})"
    print(f"{title}: {ratio:.2f}x{verdict}")
    for name, r in results.items():
        line = f"    {name:<26}{r.seconds:>11.4g} s {r.seconds / ours.seconds:>7.2f}x"
        if r.cost == r.cost:
            line += f"   cost {r.cost:<12.6g} {r.cost / (ours.cost or 1):.4f}"
        if r.megabytes == r.megabytes:
            line += f" {r.megabytes:>7.0f} MB"
        print(line, flush=True)
    return ratio
