"""k-medoids. Small inputs get the whole table of distances; large ones get slices of it.

Those begin on a sample. Each later round tables the medoids, a shortlist of central rows from
every cluster, and some rows at random, against many rows, and swaps among them.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..rows import steps
from ..rows.block import Block, group_rows
from ..rows.rows import MemoryRows, Rows
from .lloyd import Run
from .sampling import sample_by
from .search import Plan
from .seeding import greedy_centers, random_centers
from .stopping import Limits
from .summary import summarize
from .swaps import swap


class Effort(NamedTuple):
    sample: int  # rows of the first table; all are used if there are few more
    shakes: int
    rounds: int
    candidates: int  # in a round: for each medoid,
    least_candidates: int  # and at the least
    judges: int  # members of a cluster that its shortlist is scored against
    rows: int  # the most in a round


EFFORTS = {
    "fast": Effort(800, 4, 2, 5, 160, 96, 20_000),
    "normal": Effort(1200, 70, 8, 24, 400, 128, 60_000),
    "best": Effort(3500, 1500, 30, 40, 2000, 512, 400_000),
}
_TABLE = 80_000_000  # float32 distances held at once


def find_medoids(rows: Rows, plan: Plan, limits: Limits, start: Array | None = None) -> tuple[Array, Run]:
    """The medoids' numbers among `rows`. From a given `start` there is no shaking."""
    effort = EFFORTS[plan.effort] if start is None else EFFORTS[plan.effort]._replace(shakes=0)
    size = min(effort.rows, _TABLE // max(effort.least_candidates, plan.k * effort.candidates))
    block = summarize(rows, plan.k, max(size, 8 * plan.k), plan.rng)
    results = [_search_once(block, plan, effort, limits, start) for _ in range(plan.restarts)]
    picks, run = (
        min(results, key=lambda result: loss_of(block, result[1].centers))
        if plan.restarts > 1
        else results[0]
    )
    return block.row_numbers(picks), run


def loss_of(block: Block, centers: Array) -> float:
    return steps.total_distance(block, centers).value


def _rows_at(block: Block, centers: Array) -> Array:
    """The row nearest each center."""
    parts = np.array_split(centers, 1 + len(centers) * block.n // 2**22)
    return np.concatenate([block.rough_costs(part).argmin(axis=1) for part in parts])


def _search_once(
    block: Block, plan: Plan, effort: Effort, limits: Limits, start: Array | None
) -> tuple[Array, Run]:
    k, rng = plan.k, plan.rng
    size = min(max(effort.sample, effort.candidates * k), int(_TABLE**0.5) // 2)
    whole = block.n <= 1.3 * size or (
        block.sweep_work(block.n) < 30 * effort.sample**2 and block.n**2 <= _TABLE
    )
    sample = block if whole else summarize(MemoryRows(block), k, max(min(size, block.n // 2 - 1), 2 * k), rng)
    while True:
        if start is not None:
            centers = start
        elif callable(plan.start):
            centers = plan.start()
        else:
            centers = (
                random_centers(sample, k, rng)
                if plan.start == "random"
                else greedy_centers(sample, k, rng, 2)
            )
        if not sample.sharpen_for(
            centers, sample.labels(centers, False), (sample.costs(centers, False) * sample.weights).sum()
        ):
            break
        block.sharpen()
    n_iter, converged = 1, True
    if sample.n**2 <= _TABLE and (whole or start is None):
        points = sample.points(np.arange(sample.n))
        # A shake takes time in step with the table, and few medoids have few ways to go wrong.
        shakes = (
            effort.shakes * min(1, (0.75 * effort.sample / sample.n) ** 3, (k + 1) / 9)
            if whole
            else effort.shakes / 8
        )
        found = swap(sample, points, _rows_at(sample, centers), int(shakes), limits, rng)
        picks, centers, n_iter, converged = found.picks, points[found.picks], found.passes, found.converged
    if not whole:
        picks, n_iter, converged = _refine(block, _rows_at(block, centers), effort, limits, rng)
    return picks, Run(block.points(picks), n_iter, converged)


def _refine(
    block: Block, picks: Array, effort: Effort, limits: Limits, rng: np.random.Generator
) -> tuple[Array, int, bool]:
    k, rounds = len(picks), min(effort.rounds, limits.max_iter)
    count = min(max(effort.least_candidates, k * effort.candidates), _TABLE // block.n)
    for done in range(1, rounds + 1):
        limits.progress("Refining", done, rounds)
        central = _shortlists(block, picks, max(1, count // (2 * k)), effort.judges, rng)
        if count < 2 * k:  # no room for a table: each medoid moves within its own cluster
            picks = np.array([rows[0] for rows in central])
            continue
        others = rng.integers(block.n, size=max(0, count // 2 - k))
        candidates = np.concatenate([picks, np.setdiff1d(np.concatenate([*central, others]), picks)])
        found = swap(block, block.points(candidates), np.arange(k), effort.shakes // 40, limits, rng)
        picks = candidates[found.picks]
        if found.loss >= found.first_loss * (1 - 2 * limits.tol):
            return picks, done, True
    return picks, rounds, False


def _shortlists(block: Block, picks: Array, count: int, judges: int, rng: np.random.Generator) -> list[Array]:
    """For each cluster, the `count` members nearest on average to a sample of its members."""
    lists = []
    for pick, members in zip(
        picks, group_rows(block.labels(block.points(picks), False), len(picks)), strict=True
    ):
        if len(members) <= 1:
            lists.append(np.array([pick]))
            continue
        cluster = block.subset(members, block.row_weights()[members])
        jury = cluster if cluster.n <= judges else sample_by(MemoryRows(cluster), None, judges, rng)
        table = cluster.fill_table(
            jury.points(np.arange(jury.n)), 1, 0, cluster.n, np.empty((jury.n, cluster.n), np.float32)
        )
        lists.append(members[np.einsum("i,ij->j", jury.weights.astype(np.float32), table).argsort()[:count]])
    return lists
