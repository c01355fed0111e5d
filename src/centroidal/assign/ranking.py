"""Each dense row's m nearest centers, straight from the definition in `kernels/nearest.py`.

The second is the nearest once the first is taken away, and so on.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Array, plain
from ..blocks.frame import frame_of
from ..blocks.tiles import make_tile
from ..kernels.cpu import TILE_ROWS
from ..kernels.distance_kinds import PLAIN_SQUARES, DistanceKind, Squares
from ..kernels.distances import tabulate
from ..kernels.layout import Tile
from ..kernels.nearest import Leaders, Ranking, rank_exactly, record_leaders
from ..slabs import ceil_div, slabs
from ..threads import spread
from .nearest import Labeling
from .work import defining_work

MOST_INSERTED = 512  # nearest centers: more are sorted in less time than they are kept in order

_BATCH_VALUES = 2**18  # of the rows in a batch, which are read twice and stay in the cache between
_VALUES_A_LEADER = 4  # about its size, in float32

# A table of sparse rows, which is the least exact, keeps about nine digits of a distance.
_TABLE_TIE = 1 - 1e-8

# It gets the places in X of a batch of rows, their leaders, and the places in X of those in doubt.
type Consumer = Callable[[Array, Leaders, Array], None]


def count_batch_rows(d: int, m: int) -> int:
    """The rows that an index takes at a time."""
    return ceil_div(_BATCH_VALUES, d + _VALUES_A_LEADER * m)


def empty_ranking(n: int, m: int) -> Ranking:
    return Ranking(np.empty((n, m), np.int32), np.empty((n, m)))


def empty_leaders(n: int, count: int) -> Leaders:
    return Leaders(np.zeros((n, count), np.int32), np.full((n, count), np.inf))


def lowest_in_rows(table: Array, m: int) -> tuple[Array, Array, Array]:
    """The places and values of each row's m lowest, in order, and whether rounding may have decided that."""
    count = min(m + 1, table.shape[1])
    places = np.argpartition(table, count - 1, axis=1)[:, :count]
    places = np.take_along_axis(places, np.take_along_axis(table, places, 1).argsort(axis=1), 1)
    values = np.take_along_axis(table, places, 1)
    is_clear = values[:, :-1] < values[:, 1:] * _TABLE_TIE
    return places[:, :m], values[:, :m], ~is_clear.all(axis=1) | (values[:, -1] == 0)


def rank_all(X: Array, centers: Array, kind: DistanceKind, m: int, n_jobs: int | None) -> Ranking:
    ranking = empty_ranking(len(X), m)
    rank_by_definition(X, np.arange(len(X), dtype=np.int32), centers, kind, ranking, n_jobs)
    return ranking


def rank_by_definition(
    X: Array, picks: Array, centers: Array, kind: DistanceKind, out: Ranking, n_jobs: int | None
) -> None:
    """Write the picked rows of `out`."""
    picks = _rank_at_scale(X, picks, centers, kind, 1.0, out, n_jobs)
    if not len(picks):
        return
    known = {row: out.labels[row, : np.isnan(out.lengths[row]).argmax()].tolist() for row in picks}
    # All the values may be huge or tiny, and then one scale serves them all.
    scale = frame_of(X, n_jobs).merge(frame_of(centers)).scale
    for row in _rank_at_scale(X, picks, centers, kind, scale, out, n_jobs):
        out.labels[row] = _rank_one_by_one(X[row : row + 1], centers, kind, known[row], out.labels.shape[1])
        out.lengths[row] = np.nan


def _rank_at_scale(
    X: Array, picks: Array, centers: Array, kind: DistanceKind, scale: float, out: Ranking, n_jobs: int | None
) -> Array:
    """With all the values times a power of two. Returns the picks whose costs cannot be trusted there."""
    d = X.shape[1]
    m = out.labels.shape[1]
    exact_kind = PLAIN_SQUARES if isinstance(kind, Squares) else kind
    with np.errstate(over="ignore"):
        points = centers if scale == 1 else centers * scale
    is_trusted = np.empty(len(picks), bool)

    def job(start: int, stop: int) -> None:
        tile = make_tile(np.zeros(d), d, np.float64, scale, stop - start)
        rows = picks[start:stop]
        leaders = empty_leaders(len(rows), m)
        if m <= MOST_INSERTED:
            rank_exactly(exact_kind, plain(X), rows, points, tile, leaders)
        else:
            _rank_by_sorting(exact_kind, X, rows, points, tile, leaders)
        record_leaders(exact_kind, plain(X), rows, centers, scale, leaders, out)
        is_trusted[start:stop] = ~np.isnan(out.lengths[rows]).any(axis=1)

    spread(job, len(picks), len(picks) * defining_work(d, len(centers), m), n_jobs, TILE_ROWS)
    return picks[~is_trusted]


def _rank_by_sorting(
    kind: DistanceKind, X: Array, rows: Array, centers: Array, tile: Tile, out: Leaders
) -> None:
    """What `rank_exactly` does, through slabs of scores."""
    for part in slabs(len(rows), max(centers.shape)):
        scores = np.empty((part.stop - part.start, len(centers)))
        tabulate(kind, plain(X[rows[part]]), (0, len(scores)), centers, tile, 1.0, False, True, scores)
        scores[np.isnan(scores)] = np.inf
        out.centers[part] = scores.argsort(axis=1, kind="stable")[:, : out.centers.shape[1]]
        out.costs[part] = np.take_along_axis(scores, out.centers[part], 1)


def _rank_one_by_one(row: Array, centers: Array, kind: DistanceKind, ranked: list[int], m: int) -> list[int]:
    """Extend the centers `ranked` so far, for a row whose distances no one scale can show."""
    labeling = Labeling(row, kind, 1)
    left = sorted(set(range(len(centers))) - set(ranked))
    while len(ranked) < m:
        labeling.settle_all(centers[left])
        ranked.append(left.pop(labeling.labels[0]))
    return ranked
