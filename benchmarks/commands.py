"""Whole processes, and the start of a script."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SMALL_FIT = "import numpy; from {} import KMeans; KMeans(3).fit(numpy.random.rand(150, 4))"
FIRST_FIT = "import numpy, centroidal; centroidal.KMeans({2}).fit(numpy.random.rand({0}, {1}))"
FIRST_SHAPES = (150, 4, 3), (300_000, 3, 64), (50_000, 16, 30), (20_000, 256, 100)
COMMAND = "-m", "centroidal"


def seconds(*args, runs: int = 3, stdin: Path | str = os.devnull, **environment: str) -> float:
    times = []
    for _ in range(runs):
        with open(stdin) as file:
            start = time.perf_counter()
            command = [sys.executable, *map(str, args)]
            subprocess.run(command, stdin=file, capture_output=True, check=True, env=os.environ | environment)
            times.append(time.perf_counter() - start)
    return min(times)


def cold_seconds(source: Path, *args) -> float:
    """One run that finds no compiled kernel: on a copy of the package in `source`, with an empty home."""
    with tempfile.TemporaryDirectory() as folder:
        compiled = shutil.ignore_patterns("centroidal-kernels")
        shutil.copytree(source / "centroidal", Path(folder, "centroidal"), ignore=compiled)
        places = "PYTHONPATH", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"
        return seconds(*args, runs=1, **dict.fromkeys(places, folder))


def startup(_: list[str]) -> None:
    """Import and fit in a new process: the first time, which compiles, and later."""
    source = Path(importlib.util.find_spec("centroidal").origin).parent.parent
    for shape in FIRST_SHAPES:
        taken = cold_seconds(source, "-c", FIRST_FIT.format(*shape))
        print(f"first fit, (n, d, k) = {shape}: {taken:.1f} s (target 10)")
    ours, theirs = (
        seconds("-c", SMALL_FIT.format(name), runs=5) for name in ("centroidal", "sklearn.cluster")
    )
    print(f"later: {ours:.2f} s, and scikit-learn {theirs:.2f} s (target: at most 0.6 s more)")


SUITES = [startup]
