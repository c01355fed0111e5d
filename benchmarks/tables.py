"""`centroidal fit` from file to file, beside the script that a user would write in its place."""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from . import data
from .commands import COMMAND, seconds
from .harness import OURS, Result, isolated, report

CSV_SCRIPT = """
import sys, pandas
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
table = pandas.read_csv(sys.argv[1])
X = StandardScaler().fit_transform(table.fillna(table.median()))
table["cluster"] = KMeans(int(sys.argv[3]), random_state=0).fit_predict(X)
table.to_csv(sys.argv[2], index=False)
"""
PARQUET_SCRIPT = """
import sys, pyarrow, pyarrow.parquet
from sklearn.cluster import KMeans
table = pyarrow.parquet.read_table(sys.argv[1])
X = table["embedding"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
labels = KMeans(int(sys.argv[3]), random_state=0).fit_predict(X)
pyarrow.parquet.write_table(table.append_column("cluster", pyarrow.array(labels)), sys.argv[2])
"""
WIDTHS = 500, 5000, 50_000
WIDEST_FOR_SCRIPT = 5000  # it takes minutes on more
SENTENCE_NOISE = 0.02  # beside an element's usual 0.05, so that a million rows are no mere copies


def process(*args, runs: int = 3, fails_with: str = "") -> Result:
    """The least time of a whole process, and its peak memory."""
    results = []
    for _ in range(runs):
        start = time.perf_counter()
        command = [sys.executable, *map(str, args)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as child:
            messages = child.stderr.read()
            _, status, usage = os.wait4(child.pid, 0)
        if bool(status) != bool(fails_with) or fails_with not in messages:
            raise RuntimeError(messages)
        results.append(Result(time.perf_counter() - start, megabytes=usage.ru_maxrss / 1024))
    return min(results)


def _race(script: str, path: Path, k: int, runs: int = 3) -> dict[str, Result]:
    out = path.with_stem("out")
    ours = process(*COMMAND, "fit", path, "-k", k, "-o", out, runs=max(2, runs))  # the first may compile
    return {OURS: ours, "script": process("-c", script, path, out, k, runs=runs)}


# A child's peak memory starts from its parent's, so the files are written by other processes.
def _write_csv(name: str, path: Path) -> tuple[int, int]:
    import pandas as pd

    X, k = data.load(name)
    pd.DataFrame(X.round(5)).add_prefix("x").to_csv(path, index=False)
    return len(X), k


def table(names: list[str]) -> None:
    """`centroidal fit`, CSV to CSV, beside a pandas and scikit-learn script; `stream`; `--help`."""
    print(f"--help: {seconds(*COMMAND, '--help'):.2f} s (target 0.3)")
    for name in names or ["blobs-300x4x3", "blobs-1000000x10x20"]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "in.csv")
            n, k = isolated(_write_csv, name, path)
            report(name, _race(CSV_SCRIPT, path, k), 4 if n >= 1e6 else None)
            for options in [(), ("--halflife", 0.1)] * (n >= 1e5):
                rate = n / seconds(*COMMAND, "stream", "-k", k, *options, runs=2, stdin=path)
                print("stream", *options, f"{rate:,.0f} rows a second (target 50,000)")


def wide(_: list[str]) -> None:
    """The same on 20 rows of more and more columns."""
    narrower = None
    for width in WIDTHS:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "in.csv")
            isolated(_write_csv, f"blobs-20x{width}x3", path)
            if width <= WIDEST_FOR_SCRIPT:
                results = _race(CSV_SCRIPT, path, 3)
                report(f"20 x {width:,}", results, 0.5)
                ours = results[OURS]
            else:
                ours = process(*COMMAND, "fit", path, "-k", 3, "-o", path.with_stem("out"))
                print(f"20 x {width:,}: {ours.seconds:.1f} s, {ours.megabytes:.0f} MB")
        if narrower:
            time_growth = ours.seconds / narrower.seconds
            memory_growth = ours.megabytes / narrower.megabytes
            print(f"    {time_growth:.1f} times the time and {memory_growth:.1f} the memory (target 12)")
        narrower = ours


def _write_embeddings(path: Path, n: int) -> None:
    """Sentences, each many times over with noise of its own."""
    import pyarrow as pa
    import pyarrow.parquet

    sentences, _ = data.load("sentences", "float32")
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, sentences.shape[1]), np.float32)
    X *= SENTENCE_NOISE
    X += sentences[rng.integers(len(sentences), size=n)]
    texts = [f"Document {row}. " + "Some words. " * (row % 20) for row in range(n)]
    vectors = pa.ListArray.from_arrays(np.arange(n + 1) * X.shape[1], X.ravel())
    pyarrow.parquet.write_table(pa.table({"id": np.arange(n), "text": texts, "embedding": vectors}), path)


def embeddings(sizes: list[str]) -> None:
    """Parquet to Parquet, with texts and their embeddings, beside a pyarrow and scikit-learn script."""
    for n in map(int, sizes or ["1000000"]):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "in.parquet")
            isolated(_write_embeddings, path, n)
            report(f"{n:,} embeddings (target: under 1,500 MB)", _race(PARQUET_SCRIPT, path, 100, runs=1), 5)


def _write_oversized(folder: Path) -> None:
    import openpyxl

    (folder / "line.csv").write_bytes(b"a,b\n1," + b"2" * 200_000_000)
    (folder / "columns.csv").write_bytes((b"1," * 3_000_000 + b"1\n") * 5)
    (folder / "zeros.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 25_000_000) * 50)
    for name, corner in {"stray": "T1048576", "cells": "XFD5000"}.items():
        book = openpyxl.Workbook()
        for row in np.random.default_rng(0).normal(size=(2000, 20)).tolist():
            book.active.append(row)
        book.active[corner] = "x"
        book.save(folder / f"{name}.xlsx")


def limits(_: list[str]) -> None:
    """How soon a file that is past a limit is refused, and what a sheet's stray cell costs."""
    with tempfile.TemporaryDirectory() as folder:
        isolated(_write_oversized, Path(folder))
        for path in sorted(Path(folder).iterdir()):
            result = process(
                *COMMAND, "fit", path, "-k", 2, fails_with="" if path.stem == "stray" else "limit"
            )
            print(f"{path.name}: {result.seconds:.2f} s, {result.megabytes:.0f} MB (target 2 s, 500 MB)")


SUITES = [table, wide, embeddings, limits]
