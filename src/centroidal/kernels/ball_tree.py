"""The screen for a few columns: rows sorted along a space-filling curve, in a tree of balls.

Every node is a tile of (d + 1, TILE_ROWS). A leaf holds rows, and a higher node holds the middles of
the TILE_ROWS nodes below it. The last line is each lane's *pad*: a center whose distance exceeds the
nearest one's by the pad is, for certain, farther from every row under that lane.

A row's pad covers the rounding of placing it and two centers in the frame, at most 8u |x| with
u = 2^-24; the part that grows with the distances is covered by a factor of 1 + 4e, with e from
`float_screen.rounding`. By the triangle inequality, a ball's pad is a child's plus twice their distance.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .cpu import POINTS_AT_ONCE, TILE_ROWS
from .distance_kinds import DistanceKind
from .float_screen import FLOOR
from .jit import inline, kernel
from .layout import Tile, fill_tile
from .simd.memory import load, store
from .simd.pairs import add_gap, is_squared, score_listed
from .simd.vector import (
    bits,
    cast,
    fill,
    first_bit,
    greatest,
    lane_numbers,
    least,
    maximum,
    minimum,
    root,
    where,
)

BRANCH = TILE_ROWS**3  # rows under a branch, which is what one thread takes


class Tree(NamedTuple):
    nodes: Array  # (leaves + twigs + branches + crowns, d + 1, TILE_ROWS) float32, in that order
    rows: Array  # the row in each lane of the leaves; the last repeats to fill a branch
    held: Array  # the label last written for each of those, or -1
    owners: Array  # for each twig, the label that all its rows hold, or -1
    error: float


class Lists(NamedTuple):
    """Scratch: the centers still in question for each lane of a crown, a branch and a twig."""

    centers: Array  # (3 TILE_ROWS + 1, k + POINTS_AT_ONCE); the last line lists every center
    counts: Array  # (3 TILE_ROWS + 1,)
    scores: Array  # (k + POINTS_AT_ONCE, TILE_ROWS)
    doubts: Array


@kernel
def find_keys(X: Array, start: int, stop: int, tile: Tile, depth: int, keys: Array) -> None:
    """Write each row's place on the Hilbert curve (Skilling 2004), above its number.

    The tile's frame maps the bulk of the rows into [0, 2^depth).
    """
    d, cells = X.shape[1], tile.values
    for at in range(start, stop, TILE_ROWS):
        fill_tile(X, tile.rows[:0], at, stop, tile)
        for f in range(d):
            store(
                cells,
                f * TILE_ROWS,
                minimum(maximum(load(cells, f * TILE_ROWS, TILE_ROWS), 0), (1 << depth) - 1),
            )
        key = _hilbert(cells, d, depth)
        store(
            keys,
            at,
            cast(key, np.int64) << 32 | cast(minimum(lane_numbers(TILE_ROWS) + at, stop - 1), np.int64),
        )


@inline
def _hilbert(cells: Array, d: int, depth: int) -> Array:
    key = parity = fill(np.int32(0), TILE_ROWS)
    first = cast(load(cells, 0, TILE_ROWS), np.int32)
    for level in range(depth - 1, -1, -1):
        bit = 1 << level
        for f in range(d):
            x = cast(load(cells, f * TILE_ROWS, TILE_ROWS), np.int32) if f else first
            clear = (x & bit) == 0
            swap = where(clear, (first ^ x) & bit - 1, 0)
            first = first ^ where(clear, swap, bit - 1)
            store(cells, f * TILE_ROWS, x ^ swap)
            parity = where(clear, parity, parity ^ 1)
            key = key << 1 | parity
    return key


@inline
def _distance(kind: DistanceKind, total: Array) -> Array:
    return root(total) if is_squared(kind) else total


@kernel
def grow_branches(kind: DistanceKind, X: Array, tile: Tile, tree: Tree, first: int, last: int) -> None:
    """Fill the nodes under the branches `first:last`, and their lanes in the crowns."""
    nodes, d, size = tree.nodes, X.shape[1], (X.shape[1] + 1) * TILE_ROWS
    below, count, span = 0, len(tree.rows) // TILE_ROWS, TILE_ROWS * TILE_ROWS
    while span:
        for child in range(first * span, last * span):
            at, parent, lane = (below + child) * size, below + count + child // TILE_ROWS, child % TILE_ROWS
            total = fill(np.float32(0), TILE_ROWS)
            if not below:
                fill_tile(X, tree.rows, child * TILE_ROWS, len(tree.rows), tile)
                for f in range(d):
                    x = load(tile.values, f * TILE_ROWS, TILE_ROWS)
                    store(nodes, at + f * TILE_ROWS, x)
                    total = add_gap(kind, total, x)
                store(nodes, at + d * TILE_ROWS, _distance(kind, total) * tree.error + FLOOR**0.5)
                total = fill(np.float32(0), TILE_ROWS)
            for f in range(d):
                x = load(nodes, at + f * TILE_ROWS, TILE_ROWS)
                middle = nodes[parent, f, lane] = (least(x) + greatest(x)) * np.float32(0.5)
                total = add_gap(kind, total, x - middle)
            pads = _distance(kind, total) * 2 + load(nodes, at + d * TILE_ROWS, TILE_ROWS)
            nodes[parent, d, lane] = greatest(pads) * (1 + tree.error)
        below, count, span = below + count, count // TILE_ROWS, span // TILE_ROWS


@inline
def _limit(kind: DistanceKind, best: Array, node: int, tree: Tree) -> Array:
    """The score above which a center is ruled out for a lane."""
    pads = load(tree.nodes, ((node + 1) * tree.nodes.shape[1] - 1) * TILE_ROWS, TILE_ROWS)
    limit = (_distance(kind, best) + pads) * (1 + 4 * tree.error)
    return limit * limit if is_squared(kind) else limit


@inline
def _sift(
    kind: DistanceKind, node: int, points: Array, line: int, into: int, tree: Tree, lists: Lists
) -> None:
    """Share the centers of list `line` among the lists of a node's lanes, from line `into` on."""
    centers, counts, scores = lists.centers, lists.counts, lists.scores
    best, j = fill(np.float32(np.inf), TILE_ROWS), 0
    while j < counts[line]:
        for score in score_listed(kind, tree.nodes, node, points, centers, line * centers.shape[1] + j):
            store(scores, j * TILE_ROWS, score)
            best = minimum(score, best)
            j += 1
    limit = _limit(kind, best, node, tree)
    store(counts, into, fill(np.int32(0), TILE_ROWS))
    for j in range(counts[line]):
        lanes, center = bits(load(scores, j * TILE_ROWS, TILE_ROWS) <= limit), centers[line, j]
        while lanes:
            child = np.uint32(into + first_bit(lanes))
            centers[child, np.uint32(counts[child])] = center
            counts[child] += 1
            lanes &= lanes - 1
    for child in range(into, into + TILE_ROWS):  # the last point lies far from everything
        store(
            centers, child * centers.shape[1] + counts[child], fill(np.int32(len(points) - 1), POINTS_AT_ONCE)
        )


@inline
def _label_leaf(kind: DistanceKind, leaf: int, points: Array, line: int, tree: Tree, lists: Lists) -> Array:
    """The leaf's labels, with -1 for rows in doubt."""
    centers, count = lists.centers, lists.counts[line]
    nearest = fill(centers[line, 0], TILE_ROWS)
    if count == 1:
        return nearest
    best = second = fill(np.float32(np.inf), TILE_ROWS)
    j = 0
    while j < count:
        for score in score_listed(kind, tree.nodes, leaf, points, centers, line * centers.shape[1] + j):
            nearest = where(score < best, centers[line, np.uint32(j)], nearest)
            second = minimum(maximum(score, best), second)
            best = minimum(score, best)
            j += 1
    return where(_limit(kind, best, leaf, tree) < second, nearest, -1)


@kernel
def sift_branches(
    kind: DistanceKind, points: Array, tree: Tree, lists: Lists, first: int, last: int, labels: Array
) -> int:
    """Bring the labels under branches `first:last` up to date. Return the number of doubts."""
    twigs = len(tree.rows) // TILE_ROWS
    branches = twigs + twigs // TILE_ROWS
    crowns, doubts = branches + twigs // TILE_ROWS**2, 0
    for twig in range(first * TILE_ROWS, last * TILE_ROWS):
        branch, line = twig // TILE_ROWS, TILE_ROWS + twig % TILE_ROWS
        starts_crown = twig == first * TILE_ROWS or twig % TILE_ROWS**2 == 0
        for level in range(0 if starts_crown else 1 if line == TILE_ROWS else 2, 3):
            if level == 0:
                node, source = crowns + branch // TILE_ROWS, 3 * TILE_ROWS
            elif level == 1:
                node, source = branches + branch, branch % TILE_ROWS
            else:
                node, source = twigs + twig, line
                owner = lists.centers[line, 0] if lists.counts[line] == 1 else -1
                if owner >= 0 and owner == tree.owners[twig]:
                    break
                tree.owners[twig] = owner
            _sift(kind, node, points, source, level * TILE_ROWS, tree, lists)
        else:
            for leaf in range(twig * TILE_ROWS, twig * TILE_ROWS + TILE_ROWS):
                nearest = _label_leaf(kind, leaf, points, 2 * TILE_ROWS + leaf % TILE_ROWS, tree, lists)
                changed = bits((nearest != load(tree.held, leaf * TILE_ROWS, TILE_ROWS)) | (nearest < 0))
                if changed:
                    store(tree.held, leaf * TILE_ROWS, nearest)
                while changed:
                    place = leaf * TILE_ROWS + first_bit(changed)
                    row, label = tree.rows[place], tree.held[place]
                    labels[np.uint32(row)], lists.doubts[doubts] = label, row
                    doubts += label < 0
                    changed &= changed - 1
    return doubts
