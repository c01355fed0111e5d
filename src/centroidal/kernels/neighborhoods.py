"""A sweep in which each cluster's rows choose among its neighboring centers alone.

Rows choose by Hartigan's rule (`hartigan.py`), but all at once, so that threads can share the clusters.
Points are taken relative to the cluster's own center, where float32 blurs them least.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import CACHE_LINE, Array
from .cpu import SPAN, TILE_ROWS
from .distance_kinds import PRODUCTS
from .jit import inline, kernel
from .layout import Tile, fetch_ahead, fill_tile, place_row, weight_of
from .simd.memory import load, prefetch, store
from .simd.pairs import fold, score_tile
from .simd.vector import fill, fma, maximum, minimum, total, where

_GAIN = 1 - 1e-4  # a move must gain more than float32's rounding could pretend
# Hartigan's factors hold for one move at a time. Equal weights keep them within this. Beyond it, heavy rows
# would each take over the same light cluster from afar.
_MOST_FACTOR = 2.0
_ROWS_AHEAD = 4  # of a cluster's scattered rows, that are being fetched

Cheapest = tuple[Array, Array]  # for each lane: the least price of joining a neighbor, and its place


class Clusters(NamedTuple):
    members: Array  # the rows to sweep, cluster by cluster
    starts: Array  # (k + 1,) of each cluster in `members`
    means: Array  # (k, d)
    sizes: Array  # (k,) all the rows of each, swept or not
    weights: Array  # (k,)
    neighbors: Array  # (k, listed)


class Findings(NamedTuple):
    labels: Array  # (n,) which hold the old ones at first
    margins: (
        Array  # (n,) float32: what a row would add to its best neighbor, over what its leaving would save
    )
    costs: Array  # (k,) of the swept rows, before any moved


class Pulls(NamedTuple):
    rows: Array  # cluster by cluster
    starts: Array  # (k + 1,) of each cluster in `rows`
    shares: Array  # of its cluster's weight, for each of `rows`; negative for one that has left


class Neighbors(NamedTuple):
    """Scratch for those of one cluster."""

    points: Array  # (listed, d padded to whole spans) float32, times -2
    squares: Array  # their squared lengths, then infinities for `score_tile`
    factors: Array  # as many: the share of a row's cost that it would add to each


@inline
def _joining_factor(cluster_weight: float, weight: float) -> float:
    return maximum(cluster_weight / (cluster_weight + weight), 1 / _MOST_FACTOR)


@inline
def _leaving_factor(cluster_weight: float, weight: float) -> float:
    return 1 / maximum(1 - weight / cluster_weight, 1 / _MOST_FACTOR)


@inline
def _place_neighbors(j: int, clusters: Clusters, tile: Tile, near: Neighbors) -> None:
    """Center the tile on cluster j, and lay out its neighbors about that."""
    for f in range(clusters.means.shape[1]):
        tile.shift[f] = clusters.means[j, f]
    usual_weight = clusters.weights[j] / clusters.sizes[j]
    width = near.points.shape[1]
    for place in range(len(near.points)):
        other = clusters.neighbors[j, place]
        place_row(clusters.means, other, tile.shift, -2 * tile.scale, near.points[place])
        squares = fill(np.float32(0), SPAN)
        for f in range(0, width, SPAN):
            x = load(near.points, place * width + f, SPAN)
            squares = fma(x, x, squares)
        weight = clusters.weights[other]
        near.squares[place] = total(squares) / 4 if other != j and weight > 0 else np.inf
        near.factors[place] = _joining_factor(weight, usual_weight)


@inline
def _keep_cheaper(score: Array, place: int, cheapest: Cheapest, terms: tuple[Array, Array]) -> Cheapest:
    own_costs, factors = terms
    least_price, least_place = cheapest
    price = (score + own_costs) * factors[np.uint32(place)]
    return minimum(price, least_price), where(price < least_price, place, least_place)


@kernel
def sweep_neighborhoods(
    X: Array, weights: Array, clusters: Clusters, chosen: Array, tile: Tile, near: Neighbors, out: Findings
) -> None:
    """Relabel the rows of the chosen clusters. The tile has three lines beyond the neighbors' width."""
    values = tile.values
    cost_line = near.points.shape[1]  # and the next two: where a tile's results wait to be read lane by lane
    price_line = cost_line + 1
    place_line = cost_line + 2
    for j in chosen:
        start = clusters.starts[j]
        stop = clusters.starts[j + 1]
        _place_neighbors(j, clusters, tile, near)
        staying = clusters.sizes[j]
        cost = 0.0
        for at in range(start, stop, TILE_ROWS):
            fill_tile(X, clusters.members, at, stop, tile)
            fetch_ahead(X, clusters.members, minimum(at, stop - TILE_ROWS), len(clusters.members))
            own_costs = fill(np.float32(0), TILE_ROWS)
            for f in range(X.shape[1]):
                column = load(values, f * TILE_ROWS, TILE_ROWS)
                own_costs = fma(column, column, own_costs)

            cheapest = fill(np.float32(np.inf), TILE_ROWS), fill(np.int32(0), TILE_ROWS)
            first = 0
            while first < len(near.points):
                scores = score_tile(PRODUCTS, values, near.points, first, near.squares)
                cheapest = fold(_keep_cheaper, scores, first, cheapest, (own_costs, near.factors))
                first += len(scores)

            store(values, cost_line * TILE_ROWS, own_costs)
            store(values, price_line * TILE_ROWS, cheapest[0])
            store(values, place_line * TILE_ROWS, cheapest[1])
            for lane in range(minimum(stop - at, TILE_ROWS)):
                i = tile.rows[lane]
                weight = weight_of(weights, i)
                own_cost = values[cost_line, lane]
                cost += weight * own_cost
                place = int(values[place_line, lane])
                other = clusters.neighbors[j, place]
                # The neighbors were ranked for a row of the usual weight. Now this row's own is used.
                other_cost = maximum(values[price_line, lane], 0) / near.factors[place]
                price = other_cost * _joining_factor(clusters.weights[other], weight)
                saving = own_cost * _leaving_factor(clusters.weights[j], weight)
                margin = price / saving if saving > 0 else np.inf
                out.margins[i] = margin
                if staying > 1 and margin < _GAIN:
                    out.labels[i] = other
                    staying -= 1
        out.costs[j] = cost


@kernel
def pull_means(X: Array, pulls: Pulls, first: int, last: int, scratch: Array, means: Array) -> None:
    """Move each of some means toward its rows, by their shares. `scratch` is (3, padded d) float64 zeros."""
    rows, starts, shares = pulls
    mean, gap, offset = scratch[0], scratch[1], scratch[2]
    d = X.shape[1]
    for j in range(first, last):
        if starts[j] == starts[j + 1]:
            continue
        for f in range(d):
            mean[f] = means[j, f]
            offset[f] = 0
        for at in range(starts[j], starts[j + 1]):
            ahead = rows[minimum(at + _ROWS_AHEAD, len(rows) - 1)]
            for f in range(0, d, CACHE_LINE // X.itemsize):
                prefetch(X, ahead * d + f)
            place_row(X, rows[at], mean, shares[at], gap)
            for f in range(0, len(gap), SPAN):
                store(offset, f, load(offset, f, SPAN) + load(gap, f, SPAN))
        for f in range(d):
            means[j, f] = mean[f] + offset[f]
