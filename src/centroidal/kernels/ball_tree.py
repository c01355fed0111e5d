"""The screen for a few columns: rows sorted along a space-filling curve, in a tree of balls.

A center that is ruled out for a ball is dropped for all below it, as in the filtering algorithm
(Kanungo et al. 2002). The tree has four levels. From the bottom, they are *leaves*, *twigs*,
*branches* and *crowns*, and there may be several crowns.

Every node is a tile of (d + 1, TILE_ROWS). A leaf holds rows, and a higher node holds the middles
of the TILE_ROWS nodes below it. The last line is each lane's *pad*: a center whose distance exceeds
the nearest one's by the pad is, for certain, farther from every row under that lane.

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
_CROWN, _BRANCH, _TWIG = range(3)  # the levels that have lists of centers, from the top
_ALL_CENTERS = 3 * TILE_ROWS  # the list that a crown starts from
_ROW_BITS = 32  # the low half of a key, which holds the row's number


class Tree(NamedTuple):
    nodes: Array  # (leaves + twigs + branches + crowns, d + 1, TILE_ROWS) float32, in that order
    rows: Array  # the row in each lane of the leaves; the last repeats to fill a branch
    held: Array  # the label last written for each of those, or -1
    owners: Array  # for each twig, the label that all its rows hold, or -1
    error: float


class Lists(NamedTuple):
    """Scratch: the centers still in question for each lane of a crown, a branch and a twig.

    The list for a lane is line `level * TILE_ROWS + lane`.
    """

    centers: Array  # (3 TILE_ROWS + 1, k + POINTS_AT_ONCE); the last line lists every center
    counts: Array  # (3 TILE_ROWS + 1,)
    scores: Array  # (k + POINTS_AT_ONCE, TILE_ROWS)
    doubts: Array


@kernel
def find_keys(X: Array, start: int, stop: int, tile: Tile, depth: int, keys: Array) -> None:
    """Write each row's place on the Hilbert curve (Skilling 2004), above its number.

    The tile's frame maps the bulk of the rows into [0, 2^depth).
    """
    d = X.shape[1]
    cells = tile.values
    last_cell = (1 << depth) - 1
    for at in range(start, stop, TILE_ROWS):
        fill_tile(X, tile.rows[:0], at, stop, tile)
        for f in range(d):
            x = load(cells, f * TILE_ROWS, TILE_ROWS)
            store(cells, f * TILE_ROWS, minimum(maximum(x, 0), last_cell))
        places = cast(_hilbert(cells, d, depth), np.int64)
        rows = cast(minimum(lane_numbers(TILE_ROWS) + at, stop - 1), np.int64)
        store(keys, at, (places << _ROW_BITS) | rows)


@inline
def _hilbert(cells: Array, d: int, depth: int) -> Array:
    """The places of a tile of cells along the curve, from the highest bit down. Overwrites `cells`."""
    key = parity = fill(np.int32(0), TILE_ROWS)
    first = cast(load(cells, 0, TILE_ROWS), np.int32)
    for level in range(depth - 1, -1, -1):
        bit = 1 << level
        low_bits = bit - 1
        for f in range(d):
            x = cast(load(cells, f * TILE_ROWS, TILE_ROWS), np.int32) if f else first
            # Where the bit is clear, swap the low bits with the first column's; elsewhere invert those.
            is_clear = (x & bit) == 0
            swap = where(is_clear, (first ^ x) & low_bits, 0)
            first = first ^ where(is_clear, swap, low_bits)
            store(cells, f * TILE_ROWS, x ^ swap)
            parity = where(is_clear, parity, parity ^ 1)  # decodes the Gray code
            key = (key << 1) | parity
    return key


@inline
def _distance(kind: DistanceKind, score: Array) -> Array:
    return root(score) if is_squared(kind) else score


@kernel
def grow_branches(kind: DistanceKind, X: Array, tile: Tile, tree: Tree, first: int, last: int) -> None:
    """Fill the nodes under the branches `first:last`, and their lanes in the crowns."""
    nodes = tree.nodes
    d = X.shape[1]
    node_size = (d + 1) * TILE_ROWS
    # The level of the children, from the leaves up: its first node, its nodes, and those in a branch.
    level_start = 0
    level_size = len(tree.rows) // TILE_ROWS
    per_branch = TILE_ROWS * TILE_ROWS
    while per_branch:
        for child in range(first * per_branch, last * per_branch):
            at = (level_start + child) * node_size
            pads_at = at + d * TILE_ROWS
            if level_start == 0:  # a leaf, which must first be given its rows
                fill_tile(X, tree.rows, child * TILE_ROWS, len(tree.rows), tile)
                from_origin = fill(np.float32(0), TILE_ROWS)
                for f in range(d):
                    x = load(tile.values, f * TILE_ROWS, TILE_ROWS)
                    store(nodes, at + f * TILE_ROWS, x)
                    from_origin = add_gap(kind, from_origin, x)
                store(nodes, pads_at, _distance(kind, from_origin) * tree.error + FLOOR**0.5)

            parent = level_start + level_size + child // TILE_ROWS
            lane = child % TILE_ROWS
            from_middle = fill(np.float32(0), TILE_ROWS)
            for f in range(d):
                x = load(nodes, at + f * TILE_ROWS, TILE_ROWS)
                middle = (least(x) + greatest(x)) * np.float32(0.5)
                nodes[parent, f, lane] = middle
                from_middle = add_gap(kind, from_middle, x - middle)
            pads = _distance(kind, from_middle) * 2 + load(nodes, pads_at, TILE_ROWS)
            nodes[parent, d, lane] = greatest(pads) * (1 + tree.error)
        level_start += level_size
        level_size //= TILE_ROWS
        per_branch //= TILE_ROWS


@inline
def _limit(kind: DistanceKind, best: Array, node: int, tree: Tree) -> Array:
    """The score above which a center is ruled out for a lane."""
    last_line = (node + 1) * tree.nodes.shape[1] - 1
    pads = load(tree.nodes, last_line * TILE_ROWS, TILE_ROWS)
    limit = (_distance(kind, best) + pads) * (1 + 4 * tree.error)
    return limit * limit if is_squared(kind) else limit


@inline
def _sift(
    kind: DistanceKind, node: int, points: Array, line: int, into: int, tree: Tree, lists: Lists
) -> None:
    """Share the centers of list `line` among the lists of a node's lanes, from line `into` on."""
    centers, counts, scores, _ = lists
    width = centers.shape[1]
    best = fill(np.float32(np.inf), TILE_ROWS)
    j = 0
    while j < counts[line]:
        for score in score_listed(kind, tree.nodes, node, points, centers, line * width + j):
            store(scores, j * TILE_ROWS, score)
            best = minimum(score, best)
            j += 1
    limit = _limit(kind, best, node, tree)

    store(counts, into, fill(np.int32(0), TILE_ROWS))
    for j in range(counts[line]):
        center = centers[line, j]
        lanes = bits(load(scores, j * TILE_ROWS, TILE_ROWS) <= limit)
        while lanes:
            child = np.uint32(into + first_bit(lanes))
            centers[child, np.uint32(counts[child])] = center
            counts[child] += 1
            lanes &= lanes - 1

    # Lists are read several centers at a time, so each is padded with the last point, which is far away.
    padding = fill(np.int32(len(points) - 1), POINTS_AT_ONCE)
    for child in range(into, into + TILE_ROWS):
        store(centers, child * width + counts[child], padding)


@inline
def _label_leaf(kind: DistanceKind, leaf: int, points: Array, line: int, tree: Tree, lists: Lists) -> Array:
    """The leaf's labels, with -1 for rows in doubt."""
    centers = lists.centers
    count = lists.counts[line]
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
    leaves = len(tree.rows) // TILE_ROWS
    twigs_start = leaves
    branches_start = twigs_start + leaves // TILE_ROWS
    crowns_start = branches_start + leaves // TILE_ROWS**2
    doubts = 0
    for twig in range(first * TILE_ROWS, last * TILE_ROWS):
        # Sift down from the highest node that the twig before this one did not share.
        branch = twig // TILE_ROWS
        if twig == first * TILE_ROWS or twig % TILE_ROWS**2 == 0:
            top = _CROWN
        elif twig % TILE_ROWS == 0:
            top = _BRANCH
        else:
            top = _TWIG
        is_settled = False
        for level in range(top, _TWIG + 1):  # a loop, so that `_sift` is compiled in only once
            if level == _CROWN:
                node = crowns_start + branch // TILE_ROWS
                line = _ALL_CENTERS
            elif level == _BRANCH:
                node = branches_start + branch
                line = _CROWN * TILE_ROWS + branch % TILE_ROWS
            else:
                node = twigs_start + twig
                line = _BRANCH * TILE_ROWS + twig % TILE_ROWS
                owner = lists.centers[line, 0] if lists.counts[line] == 1 else -1
                is_settled = owner >= 0 and owner == tree.owners[twig]
                if is_settled:
                    break
                tree.owners[twig] = owner
            _sift(kind, node, points, line, level * TILE_ROWS, tree, lists)
        if is_settled:
            continue

        for leaf in range(twig * TILE_ROWS, (twig + 1) * TILE_ROWS):
            line = _TWIG * TILE_ROWS + leaf % TILE_ROWS
            nearest = _label_leaf(kind, leaf, points, line, tree, lists)
            held = load(tree.held, leaf * TILE_ROWS, TILE_ROWS)
            changed = bits((nearest != held) | (nearest < 0))
            if changed:
                store(tree.held, leaf * TILE_ROWS, nearest)
            while changed:
                place = leaf * TILE_ROWS + first_bit(changed)
                row = tree.rows[place]
                label = tree.held[place]
                labels[np.uint32(row)] = label
                lists.doubts[doubts] = row  # with no branch: it stays only if it is counted
                doubts += label < 0
                changed &= changed - 1
    return doubts
