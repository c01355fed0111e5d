"""Starting centers: greedy k-means++ (Arthur and Vassilvitskii 2007), or rows at random."""

import math

import numpy as np

from ..arrays import Array
from ..assign.assigner import Quantity
from ..blocks import sampling
from ..data.rows import MemoryRows
from ..kernels.seeding import pick_greedily
from ..slabs import SLAB_VALUES, runs
from .options import SearchOptions

_ROUND_DIVISOR = 3  # a round adds at most a third of the centers so far, and of those still to come
_LEAST_TRIALS = 2  # for each center, however many rows there are


def usual_trials(k: int) -> int:
    """The candidates for each center, as the paper's authors chose them."""
    return 2 + int(math.log(k))


def initial_centers(rows: MemoryRows, options: SearchOptions, trials: int, doubles: bool = False) -> Array:
    """The start that the user's `init` asks for."""
    if callable(options.init):
        return options.init()
    if options.init == "random":
        return random_centers(rows, options.k, options.rng)
    return greedy_centers(rows, options.k, options.rng, trials, doubles)


def random_centers(rows: MemoryRows, k: int, rng: np.random.Generator) -> Array:
    return rows.block.points(sampling.draw_distinct(rows.block.weights, rows.n, k, rng))


def greedy_centers(
    rows: MemoryRows, k: int, rng: np.random.Generator, trials: int, doubles: bool = False
) -> Array:
    """Greedy k-means++. Away from its start and end it adds several centers a round.

    One wide table then replaces many thin ones, and the candidates are pooled. If it `doubles` the centers in
    every round, it is quicker still, but may put two in one cluster.
    """
    centers = [random_centers(rows, 1, rng)]
    costs = nearest_costs(rows, centers[0])
    placed = 1
    while placed < k:
        count = min(placed, k - placed) if doubles else round_size(placed, k)
        centers.append(add_centers(rows, costs, min(count, _most_at_once(rows, trials)), trials, rng))
        placed += len(centers[-1])
    return np.concatenate(centers)


def round_size(placed: int, k: int) -> int:
    """The centers to add in one round. The first few and the last few matter most, and come one by one."""
    return max(1, min(placed, k - placed) // _ROUND_DIVISOR)


def add_centers(rows: MemoryRows, costs: Array, count: int, trials: int, rng: np.random.Generator) -> Array:
    """Draw `trials` candidates a center by cost, and keep the best. Lowers `costs` in place."""
    trials = min(trials, max(_LEAST_TRIALS, SLAB_VALUES // rows.n))
    at_once = _most_at_once(rows, trials)
    if count > at_once:
        counts = [part.stop - part.start for part in runs(0, count, at_once)]
        return np.concatenate([add_centers(rows, costs, fewer, trials, rng) for fewer in counts])
    candidates = costly_points(rows, costs, count * trials, rng)
    return pick_best(rows, candidates, rows.assigner.rough_weights, costs, count)


def _most_at_once(rows: MemoryRows, trials: int) -> int:
    """The centers whose candidates fit in a slab, both as points and as a table."""
    return max(1, SLAB_VALUES // (trials * max(rows.n, rows.d)))


def costly_points(rows: MemoryRows, costs: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows drawn by their weighted cost."""
    return rows.block.points(sampling.draw_by_cost(rows.assigner.rough_weights, costs, count, rng))


def pick_best(rows: MemoryRows, candidates: Array, weights: Array, costs: Array, count: int) -> Array:
    """The `count` candidates that, taken one by one, lower the rows' `costs` most. Lowers them in place.

    It needs the whole table from the candidates to the rows, so the caller must keep that to a slab.
    """
    table: Array = np.empty((len(candidates), rows.n), rows.assigner.rough_type)
    rows.assigner.fill_table(table, candidates, Quantity.COST)
    picks = np.empty(count, np.intp)
    pick_greedily(table, weights, costs, np.empty(len(candidates)), picks)
    return candidates[picks]


def nearest_costs(rows: MemoryRows, centers: Array) -> Array:
    """Roughly each row's cost at its nearest center, in the type that the search computes in."""
    return np.concatenate([table.min(axis=0) for _, table in rows.assigner.slabs(centers, Quantity.COST)])
