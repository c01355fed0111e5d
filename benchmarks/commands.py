"""Whole processes: the command line, and the start of a script."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import data
from .harness import OURS, Result, report

SCRIPT = """
import sys, pandas
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
table = pandas.read_csv(sys.argv[1])
X = StandardScaler().fit_transform(table.fillna(table.median()))
table["cluster"] = KMeans(int(sys.argv[3]), random_state=0).fit_predict(X)
table.to_csv(sys.argv[2], index=False)
"""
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


def table(names: list[str]) -> None:
    """`centroidal fit`, CSV to CSV, beside a pandas and scikit-learn script; `stream`; `--help`."""
    import pandas as pd

    print(f"--help: {seconds(*COMMAND, '--help'):.2f} s (target 0.3)")
    for name in names or ["blobs-300x4x3", "blobs-1000000x10x20"]:
        X, k = data.load(name)
        with tempfile.TemporaryDirectory() as folder:
            path, out = Path(folder, "in.csv"), Path(folder, "out.csv")
            pd.DataFrame(X.round(5)).add_prefix("x").to_csv(path, index=False)
            ours, theirs = (
                seconds(*COMMAND, "fit", path, "-k", k, "-o", out),
                seconds("-c", SCRIPT, path, out, k),
            )
            report(name, {OURS: Result(ours), "script": Result(theirs)}, 3 if len(X) >= 1e6 else None)
            for options in [(), ("--halflife", 0.1)] * (len(X) >= 1e5):
                rate = len(X) / seconds(*COMMAND, "stream", "-k", k, *options, runs=2, stdin=path)
                print("stream", *options, f"{rate:,.0f} rows a second (target 50,000)")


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


SUITES = [table, startup]
