"""Whether sketches repay on some rows, and at what width: a forecast from a few of them."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..blocks.frame import Frame
from ..blocks.matrices import product
from ..blocks.sampling import evenly_spread
from ..blocks.values import BadValueError
from ..kernels.cpu import SPAN
from ..kernels.distance_kinds import SQUARES
from ..kernels.int_screen import int16_loss
from ..kernels.pruning import BOX_WIDTH
from ..slabs import round_up
from .ranking import rank_all
from .sketch_index import group_size
from .sketch_plan import SketchPlan
from .sketches import Sketcher, axes_work, principal_sketcher, whole_width
from .work import indexing_work, measuring_work, scoring_work, selecting_work, sketching_work

TRIAL_ROWS = 64
_TRIAL_CENTERS = 2048  # enough to count a share of a thousandth, below which the share hardly matters
_COLUMNS_AN_AXIS = 32, 16, 8, 6, 4, 3, 2  # at each width that is tried
_MOST_WHOLE_COLUMNS = 32  # up to which a sketch that loses nothing is tried too: its boxes may still repay
_MOST_SETUP_SHARE = 0.15  # of the rival's work, that the axes may take before they are known to repay

# Of a row's cost at any center. Where its nearest costs this much, as in noise, half the columns cannot tell.
_LEAST_CONTRAST = 0.6
_MEASURES_A_SURVIVOR = 3  # among boxes, where a row's limit starts high, and falls only as centers are found


class Need(NamedTuple):
    m: int  # nearest centers for each row
    has_guesses: bool  # whether rows will come with a center that is likely to be the nearest
    rival_work: float  # the cycles for a row that sketches must take less than


def plan_sketches(
    X: Array, centers: Array, frame: Frame, need: Need, n_jobs: int | None
) -> SketchPlan | None:
    """None unless some width is forecast to beat the rival."""
    m, has_guesses, rival_work = need
    n, d = X.shape
    k = len(centers)
    widths = [width for width in _widths(d) if axes_work(d, width) < _MOST_SETUP_SHARE * n * rival_work]
    if not widths:
        return None
    rows = np.ascontiguousarray(evenly_spread(X, TRIAL_ROWS))
    few = np.ascontiguousarray(evenly_spread(centers, _TRIAL_CENTERS))
    with np.errstate(all="ignore"):  # a value that overflows leaves no forecast below the rival's
        limits = _final_costs(rows, centers, m, frame, n_jobs)
        if limits is None or not _has_contrast(rows, few, limits, frame):
            return None
        widest = principal_sketcher(centers, frame, widths[-1], n_jobs)
        scored = k * _scored_share(widest.narrowed(BOX_WIDTH), rows, few, limits, k)
        boxing = sketching_work(d, BOX_WIDTH) + k / group_size(k)  # a box takes about a cycle
        best = None
        least_work = rival_work
        for width in widths:
            sketcher = widest.narrowed(width)
            measuring = k * _surviving_share(sketcher, rows, few, limits, n_jobs) * measuring_work(d)
            by_boxes = boxing + scored * scoring_work(width) + indexing_work(d, k, width) / n
            by_boxes += measuring * (1 if has_guesses else _MEASURES_A_SURVIVOR)
            by_table = k * scoring_work(width) + selecting_work(k, m) + measuring
            work = sketcher.row_work + min(by_boxes, by_table)
            if work < least_work:
                best = SketchPlan(sketcher, is_boxed=by_boxes <= by_table)
                least_work = work
            elif best is not None:  # wider ones only take longer
                break
    return best


def _widths(d: int) -> list[int]:
    widths = {round_up(d // columns + 1, SPAN) for columns in _COLUMNS_AN_AXIS}
    if d <= _MOST_WHOLE_COLUMNS:
        widths.add(whole_width(d))
    return sorted(widths)


def _final_costs(rows: Array, centers: Array, m: int, frame: Frame, n_jobs: int | None) -> Array | None:
    """Each row's cost at its m-th nearest center."""
    try:
        ranking = rank_all(rows, centers, SQUARES, m, n_jobs)
    except BadValueError:  # it is found again, with its true row
        return None
    return np.asarray((ranking.lengths[:, -1] * frame.scale) ** 2)


def _has_contrast(rows: Array, centers: Array, limits: Array, frame: Frame) -> bool:
    gaps = (rows - centers[np.arange(len(rows)) % len(centers)]) * frame.scale
    return bool(np.median(limits / np.einsum("ij,ij->i", gaps, gaps)) < _LEAST_CONTRAST)


def _scored_share(narrow: Sketcher, rows: Array, few: Array, limits: Array, k: int) -> float:
    """The share of the k centers whose boxes a row cannot rule out.

    A box near a row is about as wide as the smallest ball about that row which holds as many centers.
    """
    gaps = np.sqrt(_table(narrow.sketch(rows), narrow.sketch(few)))
    rank = max(1, group_size(k) * len(few) // k)
    radii = np.partition(gaps, rank, axis=1)[:, rank]
    return float((gaps <= (np.sqrt(limits) + radii)[:, None]).mean())


def _surviving_share(sketcher: Sketcher, rows: Array, few: Array, limits: Array, n_jobs: int | None) -> float:
    """The share of the centers whose codes a row cannot rule out."""
    sketches = sketcher.sketch(rows)
    blur = 3 * sketcher.error + 4 * int16_loss(sketcher.width)  # each point's slack is twice its loss
    blurred = limits + blur * np.einsum("ij,ij->i", sketches, sketches)
    is_ruled_out = _table(sketches, sketcher.sketch(few, n_jobs=n_jobs)) > blurred[:, None]
    return float(1 - is_ruled_out.mean())


def _table(rows: Array, points: Array) -> Array:
    """Roughly the squared distances between some sketches."""
    row_squares = np.einsum("ij,ij->i", rows, rows, dtype=np.float64)
    squares = np.einsum("ij,ij->i", points, points, dtype=np.float64)
    products = product(points, rows.T.astype(np.float64), 1).T
    return np.asarray(np.maximum(row_squares[:, None] + squares - 2 * products, 0))
