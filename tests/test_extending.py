"""What docs/architecture.md says to write is all that a new metric, step or source needs."""

import json

import dask.array as da
import numpy as np
import pytest
from samples import B, y
from sklearn.metrics import adjusted_rand_score as ari

import centroidal
from centroidal import KMeans
from centroidal.algorithms.hard import complete_step
from centroidal.algorithms.lloyd import Step, lloyd
from centroidal.algorithms.options import Limits
from centroidal.algorithms.stopping import MovementStopRule
from centroidal.assign.kinds import kernel_assigner
from centroidal.assign.pairwise import PairwiseAssigner
from centroidal.blocks.dense import DenseBlock
from centroidal.centers.mean import Mean
from centroidal.centers.rule import CenterFinder, CenterRule, Sweep
from centroidal.data import steps
from centroidal.data.input_rows import InputRows
from centroidal.data.source import MemorySource, Source, merge_all
from centroidal.metrics import table
from centroidal.metrics.metric import Entry, RowKind
from centroidal.metrics.norms import Euclidean
from centroidal.metrics.pairwise import Pairwise

# k-modes (Huang 1998): the number of columns that differ, with each column's commonest value as the center.


class Mismatches(Pairwise):
    power = 1

    def measure(self, X, points, n_jobs):
        return (X[:, None] != points).sum(axis=2, dtype=np.float64)


class Modes(CenterFinder):
    def find(self, labels, weights, k):
        weights = np.broadcast_to(weights, len(labels))
        centers = np.empty((k, self.block.d))
        for f, column in enumerate(self.block.X.T):
            values, codes = np.unique(column, return_inverse=True)
            counts = np.bincount(labels * len(values) + codes, weights, k * len(values))
            centers[:, f] = values[counts.reshape(k, -1).argmax(axis=1)]
        return Sweep(centers, np.bincount(labels, weights, k))


class Mode(CenterRule):
    def finder(self, block):
        return Modes(block)


ENTRY = Entry("mismatches", Mismatches, PairwiseAssigner, Mode(), rows=RowKind.VECTORS)


class Logarithmic(Euclidean):
    """The straight line between the logarithms, whose center is the geometric mean."""

    def embed(self, X, n_jobs=1):
        return np.log(X)

    def unembed(self, centers):
        return np.exp(centers)


def test_a_change_of_coordinates_is_a_metric(monkeypatch):
    monkeypatch.setattr(table, "TABLE", [*table.TABLE, Entry("log", Logarithmic, kernel_assigner, Mean())])
    model = KMeans(2, metric="log", random_state=0).fit([[1], [2], [4], [1000], [4000]])
    np.testing.assert_allclose(model.cluster_centers_, [[2], [2000]])


RNG = np.random.default_rng(0)
MODES = RNG.integers(9, size=(3, 12)).astype(float)
ANSWERS = np.where(RNG.random((300, 12)) < 0.2, RNG.integers(9, size=(300, 12)), MODES[y])


@pytest.fixture
def mismatches(monkeypatch):
    monkeypatch.setattr(table, "TABLE", [*table.TABLE, ENTRY])


@pytest.mark.parametrize("name", ["KMeans", "SoftKMeans", "KMedoids"])
@pytest.mark.parametrize("rows", [ANSWERS, da.from_array(ANSWERS, (70, 12))], ids=["memory", "dask"])
def test_a_new_metric_serves_every_class(name, rows, mismatches, tmp_path):
    getattr(centroidal, name)(3, metric="mismatches", random_state=0).fit(rows).save(tmp_path / "model")
    model = centroidal.load(tmp_path / "model")
    assert sorted(model.cluster_centers_.tolist()) == sorted(MODES.tolist())
    assert ari(y, np.asarray(model.predict(rows))) == 1
    assert model.inertia_ == np.count_nonzero(MODES[y] - ANSWERS) == -model.score(rows)


def test_a_new_metric_serves_the_command_line(mismatches, cli):
    np.savetxt("in.csv", ANSWERS, delimiter=",", header=",".join("abcdefghijkl"), comments="")
    found = json.loads(cli("fit", "in.csv", "--metric", "mismatches", "--json").out)
    assert sorted(list(cluster["center"].values()) for cluster in found["clusters"]) == sorted(MODES.tolist())


class FirstCenterFixed(Step):
    def __init__(self, rows):
        self.rows = rows

    def __call__(self, centers):
        sweep = self.rows.reduce(steps.sweep, centers)
        sweep.centers[0] = centers[0]
        return complete_step(self.rows, centers, sweep.centers, sweep)


class ListSource(Source):
    """Rows in a list of arrays."""

    def __init__(self, arrays):
        super().__init__(arrays[0].shape[1], np.float64, None, 1)
        offsets = np.cumsum([0, *map(len, arrays)])
        self.blocks = [DenseBlock(X, offset=offset) for X, offset in zip(arrays, offsets, strict=False)]

    @property
    def n(self):
        return sum(block.n for block in self.blocks)

    def reduce(self, function):
        return merge_all(map(function, self.blocks))

    def map(self, function, each):
        return np.concatenate([function(block) for block in self.blocks])

    def keep(self, open_block):
        kept = [open_block(block) for block in self.blocks]
        return lambda function: merge_all(map(function, kept))


@pytest.mark.parametrize("source", [MemorySource(B, None, 1), ListSource(np.split(B, [7, 200]))])
def test_a_new_step_runs_on_any_source(source):
    rows = InputRows(source, table.EUCLIDEAN).load()
    run = lloyd(FirstCenterFixed(rows), MovementStopRule(rows, 0), B[:3], Limits(50, 0))
    assert run.converged
    np.testing.assert_allclose(run.centers, [B[0], B[y == 1].mean(axis=0), B[y == 2].mean(axis=0)])


def test_a_new_source_serves_every_method(monkeypatch):
    monkeypatch.setattr(
        "centroidal.estimators.predictor.choose_source", lambda arrays, *_: ListSource(arrays)
    )
    arrays = np.split(B, [7, 200])
    model = KMeans(3, random_state=0).fit(arrays)
    assert ari(y, model.labels_) == 1
    np.testing.assert_array_equal(model.predict(arrays), model.labels_)
    np.testing.assert_array_equal(model.transform(arrays).argmin(axis=1), model.labels_)
    assert model.score(arrays) == pytest.approx(-model.inertia_)
