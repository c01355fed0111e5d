"""Starting centers: greedy k-means++ (Arthur and Vassilvitskii 2007), or rows at random."""

import math

import numpy as np

from ..arrays import Array
from ..kernels.sampling import draw_by_mass
from ..kernels.seeding import pick_greedily
from ..rows.block import Block

_ONE_LABEL, _NOTHING = np.zeros(1, np.int32), np.zeros(1)
_TABLE = 2**22  # entries in one round's table of candidates against rows


def costly_points(block: Block, costs: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows drawn by their weighted cost."""
    rows, places = np.empty(count, np.intp), rng.random(count)
    places.sort()
    draw_by_mass(block.rough_weights(), costs, _ONE_LABEL, 1.0, _NOTHING, None, places, rows)
    return block.points(rows)


def add_centers(block: Block, costs: Array, count: int, trials: int, rng: np.random.Generator) -> Array:
    """Draw `trials` candidates a center by cost, and keep the best. Lowers `costs` in place."""
    points, picks = costly_points(block, costs, count * trials, rng), np.empty(count, np.intp)
    pick_greedily(block.rough_costs(points), block.rough_weights(), costs, np.empty(len(points)), picks)
    return points[picks]


def greedy_centers(block: Block, k: int, rng: np.random.Generator, trials: int | None = None) -> Array:
    """Greedy k-means++. Away from its start and end it adds several centers a round.

    One wide table then replaces many thin ones, and the candidates are pooled.
    """
    trials = trials or 2 + int(math.log(k))
    centers = [random_centers(block, 1, rng)]
    costs, placed = block.rough_costs(centers[0])[0], 1
    while placed < k:
        count = max(1, min(placed // 3, (k - placed) // 3, _TABLE // (trials * max(block.n, block.d))))
        centers.append(add_centers(block, costs, count, trials, rng))
        placed += count
    return np.concatenate(centers)


def random_centers(block: Block, k: int, rng: np.random.Generator) -> Array:
    """Different rows, drawn by weight (Efraimidis and Spirakis 2006), as far as there are k."""
    keys = rng.standard_exponential(block.n) / block.weights
    return block.points(np.resize(np.argpartition(keys, min(k, block.n) - 1)[:k], k))
