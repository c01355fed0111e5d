"""The search for a low cost: sample, seed, relocate, then refine on all the rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..rows import steps
from ..rows.block import Block
from ..rows.dense import DenseBlock
from ..rows.rows import MemoryRows, Rows
from .descent import can_transfer, descend
from .line import optimal_centers
from .lloyd import Run, lloyd, rounded
from .relocation import Budget, relocate
from .seeding import greedy_centers, random_centers
from .stopping import Limits
from .summary import hold, summarize


class Effort(NamedTuple):
    """Every budget counts work and never time, so that a seed repeats."""

    rows_a_center: int  # in the sample, for rows of 32 columns; narrower rows are cheaper
    least_sample: int
    seed_rows_a_center: int
    sweeps: float  # the work of relocation, in plain sweeps over all the rows
    least_work: float  # and in cycles, for small data
    patience: float  # times the usual number of failed trials
    polishes: int  # rounds of Hartigan's moves over all the rows, where clusters are thin
    starts: int = 1  # the most fresh starts on the sample, while the work lasts


EFFORTS = {
    "fast": Effort(16, 1024, 3, 0.3, 2.5e6, 0.2, 0),
    "stream": Effort(48, 1536, 6, 2, 8e6, 0.3, 1),  # for a summary, which is clustered again and again
    "normal": Effort(64, 2048, 6, 5, 1.6e8, 3, 3),
    "best": Effort(400, 30_000, 48, 100, 3e9, 6, 10, 16),
}
_HOST_WORK = 5e9  # rows x columns x centers: past this, a GPU would mostly wait for the polish
_SPARSE = 20  # rows for each sampled one, from which a fast fit that sweeps does so thrice
_AMPLE = 24  # sampled rows a center, from which a fast fit gains little by sweeping


class Plan(NamedTuple):
    k: int
    effort: str
    start: str | Callable[[], Array]  # "k-means++", "random", or a function that gives centers
    restarts: int
    rng: np.random.Generator


def search(rows: Rows, plan: Plan, limits: Limits) -> Run:
    """The best of `plan.restarts` searches, or the optimum itself for a single column in memory."""
    column = rows.block.on_host() if rows.block and rows.d == 1 and rows.metric.name == "euclidean" else None
    if isinstance(column, DenseBlock):
        return lloyd(rows, rounded(rows, optimal_centers(column, plan.k)), limits)
    runs = (_search_once(rows, plan, limits) for _ in range(plan.restarts))
    if plan.restarts == 1:
        return next(runs)
    return min(runs, key=lambda run: rows.reduce(steps.tally, run.centers).costs.sum())


def _search_once(rows: Rows, plan: Plan, limits: Limits) -> Run:
    effort = EFFORTS[plan.effort]
    limits.progress("Sampling", 0, 1)
    size = sample_size(rows, plan.k, plan.effort)
    held = rows if rows.block and plan.effort == "fast" else hold(rows, plan.k, size, plan.rng)
    block, sample = held.block, summarize(held, plan.k, size, plan.rng)
    centers = explore(sample.for_search(), rows.n, plan, limits)
    is_thin = rows.n < plan.k * (rows.d + 16)
    if block and is_thin and can_transfer(host := block.on_host(_HOST_WORK / plan.k)):
        if sample.rough_type is np.float64:
            host.sharpen()
        centers = _polish(host, centers, effort.polishes - (sample is host), limits)
    centers = rounded(rows, rows.metric.center(centers, centers))
    if plan.effort == "fast" and limits.tol and sample is not block:
        if size >= _AMPLE * plan.k:
            return Run(centers, 1, False)  # the one sweep is that which labels the rows
        limits = limits._replace(max_iter=min(limits.max_iter, 1 if rows.n < _SPARSE * size else 3))
    limits = limits._replace(hurry=True)
    if held is not rows:
        centers = lloyd(held, centers, limits._replace(tol=limits.tol / 2)).centers
    return lloyd(rows, centers, limits)


def sample_size(rows: Rows, k: int, effort: str) -> int:
    least, each = EFFORTS[effort].least_sample, EFFORTS[effort].rows_a_center
    return int(max(least, k * each * min(max(32 / rows.d, 0.45), 2)))


def explore(sample: Block, n: int, plan: Plan, limits: Limits) -> Array:
    """Seed and relocate centers on a sample that stands for `n` rows."""
    effort, k = EFFORTS[plan.effort], plan.k
    # Where clusters are thin for their columns, relocation mostly fits the sample's noise.
    sweeps = effort.sweeps * min(max(n / (k * sample.d * 16), 0.15), 1)
    work = sweeps * sample.sweep_work(k) * n / sample.n
    work += effort.least_work * min(1, 600 / sample.n)
    # The last few parts in ten thousand are only worth chasing on the rows themselves.
    patience = 3 + int(effort.patience * min(8 * k - 8, 20 + 3 * k) * (1 if sample.n == n else 0.4))
    found: list[tuple[float, Array]] = []
    while not found or (len(found) < effort.starts and work > 0):
        limits.progress("Seeding", 0, 1)
        valley = relocate(sample, _seed(sample, plan), Budget(work, patience), plan.rng, limits.progress)
        if sample.sharpen_for(valley.centers, valley.labels, valley.cost):
            found.clear()
        else:
            found.append((valley.cost, valley.centers))
            work -= 1.1 * valley.work  # the last tenth would buy too little
    return min(found, key=lambda result: result[0])[1]


def _seed(sample: Block, plan: Plan) -> Array:
    if callable(plan.start):
        return plan.start()
    if plan.start == "random":
        return random_centers(sample, plan.k, plan.rng)
    size = max(1024, plan.k * EFFORTS[plan.effort].seed_rows_a_center)
    few = summarize(MemoryRows(sample), plan.k, size, plan.rng) if sample.d > 16 else sample
    return greedy_centers(
        few, plan.k, plan.rng, 3 if plan.effort == "fast" and plan.k * few.d > 2**16 else None
    )


def _polish(block: Block, centers: Array, rounds: int, limits: Limits) -> Array:
    """With few rows to a cluster, each drags its own mean, and Lloyd's iteration sticks early."""
    cost = np.inf
    for done in range(rounds):
        limits.progress("Refining", done, rounds)
        valley = descend(block, centers, 6)
        if valley.cost > cost * (1 - 20 * limits.tol):
            return valley.centers
        centers, cost = valley.centers, valley.cost
    return centers
