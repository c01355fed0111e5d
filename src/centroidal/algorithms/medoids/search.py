"""The search for medoids. Small inputs get the whole table of distances; large ones get slices of it.

Those begin on a sample. Each later round tables the medoids, a shortlist of central rows from
every cluster, and some rows at random, against many rows, and swaps among them.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...assign.assigner import Quantity
from ...blocks.members import group_rows
from ...blocks.sampling import draw_uniformly
from ...data import steps
from ...data.rows import MemoryRows, Rows
from ..lloyd import Run
from ..options import Limits, SearchOptions
from ..seeding import initial_centers
from ..sensitivity import sensitivity_sample
from .plan import EFFORTS, first_shakes, fits_in_a_table, held_rows, plan_medoids
from .swaps import swap

_SEED_TRIALS = 2  # for each medoid: swaps mend a start quickly


class MedoidRun(NamedTuple):
    numbers: Array
    run: Run  # whose centers are those rows


def find_medoids(rows: Rows, options: SearchOptions, limits: Limits, start: Array | None = None) -> MedoidRun:
    """The medoids, by the user's numbers for them. From a given `start` there is no shaking."""
    size = held_rows(rows.n, options.k, EFFORTS[options.effort])
    held = sensitivity_sample(rows, options.k, size, options.rng)
    search = _Search(held, options, limits, start)
    results = [search.run() for _ in range(options.restarts)]
    best = results[0]
    if len(results) > 1:
        best = min(results, key=lambda result: steps.total_distance(held, result.run.centers).value)
    return best._replace(numbers=held.block.row_numbers(best.numbers))


class _Search:
    def __init__(self, rows: MemoryRows, options: SearchOptions, limits: Limits, start: Array | None) -> None:
        self._rows = rows
        self._options = options
        self._limits = limits
        self._start = start
        self._effort = EFFORTS[options.effort]
        if start is not None:
            self._effort = self._effort._replace(shakes=0)
        self._plan = plan_medoids(rows.n, options.k, rows.assigner.sweep_work(rows.n), self._effort)

    def run(self) -> MedoidRun:
        """The medoids, by their places among the held rows."""
        rows = self._rows
        if self._plan.sample_size is None:
            return self._swap_among_all(rows, self._seed(rows), is_whole=True)
        sample = sensitivity_sample(rows, self._options.k, self._plan.sample_size, self._options.rng)
        centers = self._seed(sample)
        if self._start is None and fits_in_a_table(sample.n):
            centers = self._swap_among_all(sample, centers, is_whole=False).run.centers
        return self._swap_in_rounds(_rows_at(rows, centers))

    def _seed(self, sample: MemoryRows) -> Array:
        """A start. If float32 proves too coarse for the rows, it is drawn again in float64."""
        while True:
            centers = self._start
            if centers is None:
                centers = initial_centers(sample, self._options, _SEED_TRIALS)
            labels = sample.assigner.labels(centers, False)
            if not sample.assigner.use_float64_for(centers, labels, steps.total_cost(sample, centers).value):
                return centers
            self._rows.assigner.use_float64()

    def _swap_among_all(self, rows: MemoryRows, centers: Array, is_whole: bool) -> MedoidRun:
        shakes = first_shakes(rows.n, len(centers), self._effort, is_whole)
        found = swap(
            rows, np.arange(rows.n), _rows_at(rows, centers), shakes, self._limits, self._options.rng
        )
        return MedoidRun(found.picks, Run(rows.block.points(found.picks), found.passes, found.converged))

    def _swap_in_rounds(self, picks: Array) -> MedoidRun:
        rounds = min(self._plan.rounds, self._limits.max_iter)
        for done in range(1, rounds + 1):
            self._limits.progress("Refining", done, rounds)
            picks, converged = self._make_round(picks)
            if converged:
                break
        return MedoidRun(picks, Run(self._rows.block.points(picks), done, converged))

    def _make_round(self, picks: Array) -> tuple[Array, bool]:
        """Better medoids, and whether they gained too little to go on. Half the candidates are central."""
        rows = self._rows
        rng = self._options.rng
        k = len(picks)
        count = self._plan.candidates
        shortlists = self._shortlists(picks, max(1, count // (2 * k)))
        if count < 2 * k:  # no room for a table: each medoid moves within its own cluster
            return np.array([shortlist[0] for shortlist in shortlists]), False
        at_random = draw_uniformly(rows.n, max(0, count // 2 - k), rng)
        others = np.setdiff1d(np.concatenate([*shortlists, at_random]), picks)
        candidates = np.concatenate([picks, others])
        found = swap(rows, candidates, np.arange(k), self._plan.round_shakes, self._limits, rng)
        return candidates[found.picks], found.loss >= found.first_loss * (1 - 2 * self._limits.tol)

    def _shortlists(self, picks: Array, count: int) -> list[Array]:
        """For each cluster, its `count` most central members."""
        labels = self._rows.assigner.labels(self._rows.block.points(picks), False)
        return [
            self._most_central(members)[:count] if len(members) > 1 else np.array([pick])
            for pick, members in zip(picks, group_rows(labels, len(picks)), strict=True)
        ]

    def _most_central(self, members: Array) -> Array:
        """A cluster's members, in order of their mean distance to a sample of them."""
        cluster = self._rows.subset(members, self._rows.block.row_weights(members))
        judges = cluster
        if cluster.n > self._plan.judges:
            judges = cluster.sample(self._plan.judges, self._options.rng)
        weights = judges.block.weights.astype(np.float32)
        slabs = cluster.assigner.slabs(judges.block.points(np.arange(judges.n)), Quantity.DISTANCE)
        totals = [np.einsum("i,ij->j", weights, table.astype(np.float32, copy=False)) for _, table in slabs]
        return members[np.concatenate(totals).argsort()]


def _rows_at(rows: MemoryRows, centers: Array) -> Array:
    """The row nearest each center."""
    nearest = np.zeros(len(centers), np.intp)
    lowest = np.full(len(centers), np.inf)
    for part, table in rows.assigner.slabs(centers, Quantity.COST):
        places = table.argmin(axis=1)
        costs = table[np.arange(len(centers)), places]
        nearest = np.where(costs < lowest, part.start + places, nearest)
        lowest = np.minimum(costs, lowest)
    return nearest
