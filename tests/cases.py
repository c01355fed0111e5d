"""Every class, metric, source of rows and effort that the manual's table marks "yes"."""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import centroidal

EFFORTS = "fast", "normal", "best"
BATCH_CLASSES = "KMeans", "SoftKMeans", "KMedoids"
NAMES = ["a", "b"]
CHUNK_ROWS = 50


def combinations():
    """Each cell of the manual's tables, as (class, row, answer)."""
    page = (Path(__file__).parent.parent / "docs/choosing.md").read_text()
    for table in re.findall(r"^\| \| .*?\n\n", page, re.M | re.S):
        header, _, *rows = (
            [cell.strip() for cell in line.split("|")[1:-1]] for line in table.strip().split("\n")
        )
        for case, *answers in rows:
            yield from ((name, case, answer) for name, answer in zip(header[1:], answers, strict=True))


def taxi(x, y):
    return abs(x[0] - y[0]) + abs(x[1] - y[1])


def taxi_of_records(x, y):
    return abs(x["a"] - y["a"]) + abs(x["b"] - y["b"])


def _npy(X, path):
    np.save(path.with_suffix(".npy"), X)
    return path.with_suffix(".npy")


def _parquet(X, path):
    pd.DataFrame(X, columns=NAMES).to_parquet(path.with_suffix(".parquet"), row_group_size=CHUNK_ROWS)
    return path.with_suffix(".parquet")


# Each makes the user's input from a (rows, 2) array, and a path that it may write to.
TABLES = {
    "array": lambda X, path: X,
    "pandas": lambda X, path: pd.DataFrame(X, columns=NAMES),
    "polars": lambda X, path: pl.DataFrame(X, NAMES, orient="row"),
    "arrow": lambda X, path: pa.table(dict(zip(NAMES, X.T, strict=True))),
    "npy": _npy,
    "parquet": _parquet,
    "dask array": lambda X, path: da.from_array(X, (CHUNK_ROWS, 2)),
    "dask frame": lambda X, path: dd.from_array(X, CHUNK_ROWS, NAMES),
}
SOURCES = TABLES | {
    "sparse": lambda X, path: csr_array(X),
    "distances": lambda X, path: cdist(X, X, "cityblock"),
    "objects": lambda X, path: [dict(zip(NAMES, row, strict=True)) for row in X.tolist()],
}

# The metrics and the sources that a row of the table stands for. Any other row is a metric's name.
_ROWS = {
    "a function": (["function"], TABLES),
    "chebyshev, and SciPy's other names": (["chebyshev", "seuclidean"], TABLES),
    "precomputed": (["precomputed"], ["distances"]),
    "objects, with a function": (["function"], ["objects"]),
    "sparse, with euclidean or cosine": (["euclidean", "cosine"], ["sparse"]),
}


class Case(NamedTuple):
    name: str
    metric: str
    source: str
    effort: str

    @property
    def functions(self):
        """The options that a saved model must be given again."""
        if self.metric != "function":
            return {}
        return {"metric": taxi_of_records if self.source == "objects" else taxi}

    def model(self, k, **options):
        usual = {"metric": self.metric, "effort": self.effort, "random_state": 0, **self.functions}
        return getattr(centroidal, self.name)(k, **usual | options)


def every_case():
    """The usual run has one effort for each class, metric and source, in turn. The others are `slow`."""
    cells = [(name, row) for name, row, answer in combinations() if name in BATCH_CLASSES and answer == "yes"]
    for turn, (name, row) in enumerate(cells):
        metrics, sources = _ROWS.get(row, ([row], TABLES))
        for place, (metric, source) in enumerate(itertools.product(metrics, sources)):
            for number, effort in enumerate(EFFORTS):
                is_usual = len(sources) == 1 or (turn + place) % len(EFFORTS) == number
                case = Case(name, metric, source, effort)
                yield pytest.param(case, id="-".join(case), marks=() if is_usual else pytest.mark.slow)
