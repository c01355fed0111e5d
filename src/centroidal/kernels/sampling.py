"""Drawing rows in proportion to a mass, by walking along its running total (inverse transform sampling)."""

import numpy as np

from ..arrays import Array
from .jit import inline, kernel


@inline
def _mass(i: int, weights: Array, costs: Array, labels: Array, per_cost: float, per_cluster: Array) -> float:
    """Row i's mass. Multiplying the index by 0 or 1 picks a single value with no branch."""
    weight = weights[np.uint64(i * (len(weights) > 1))]
    cost = costs[np.uint64(i * (len(costs) > 1))]
    label = labels[np.uint64(i * (len(labels) > 1))]
    return np.float64(weight) * (cost * per_cost + per_cluster[np.uint32(label)])


@kernel
def draw_by_mass(
    weights: Array,
    costs: Array,
    labels: Array,
    per_cost: float,
    per_cluster: Array,
    total: float | None,
    places: Array,
    rows: Array,
) -> float:
    """Write the rows that lie at sorted `places` in [0, 1) along the total mass, and return that total.

    A row's mass is `weight * (cost * per_cost + per_cluster[label])`. Each of `weights`, `costs` and
    `labels` may have a single value, which stands for every row. A `total` of None is summed here.
    """
    n = len(weights) if len(weights) > len(costs) else len(costs)
    if total is None:
        whole = 0.0
        for i in range(n):
            whole += _mass(i, weights, costs, labels, per_cost, per_cluster)
    else:
        whole = total
    passed = np.intp(0)
    running = 0.0
    for p in range(len(places)):
        mark = places[p] * whole
        while running <= mark and passed < n:
            running += _mass(passed, weights, costs, labels, per_cost, per_cluster)
            passed += 1
        rows[p] = passed - 1
    return whole
