"""The budgets of the search among many clusters, as a pure function of the shape and the effort.

They take the place of a `Plan`'s sample, seeding, relocation and polishes.
"""

from typing import NamedTuple

from .plan import Shape, tapered_size
from .ramps import between, ramp


class TopDownPlan(NamedTuple):
    """In the order in which it is carried out."""

    sample_size: int
    groups: int
    group_effort: str
    least_cohesion: float  # of the rows in those groups, without which the flat plan is followed
    neighbors: int  # of a cluster, that its rows choose among
    rounds: int  # of merges and splits
    sweeps: int  # of the neighborhoods, after those
    most_steps: int | None  # of Lloyd's, for a fit that makes them only if rows have strayed
    sweeps_a_step: int  # of the neighborhoods, between two steps


class _Effort(NamedTuple):
    # For narrow rows and for wide ones. There the two plans take about the same time to about the same cost,
    # but for "best", which keeps to the flat one until that takes minutes.
    least_k: tuple[int, int]
    group_effort: str
    neighbors: int
    rounds: int
    sweeps: int
    sweeps_a_step: int
    is_hurried: bool = False


_EFFORTS = {
    "fast": _Effort(
        (1280, 512), "fast group", neighbors=128, rounds=1, sweeps=3, sweeps_a_step=2, is_hurried=True
    ),
    "normal": _Effort((1536, 512), "group", neighbors=128, rounds=4, sweeps=6, sweeps_a_step=4),
    "best": _Effort((8192, 4096), "fast", neighbors=256, rounds=30, sweeps=40, sweeps_a_step=16),
}

_NARROW_TO_WIDE = 4, 64  # columns
_LEAST_ROWS = 4096  # with fewer, a sweep of the neighborhoods is hardly quicker than one of all the centers
_MOST_COLUMNS = 2**13  # wider rows leave no room for the samples that neighbors are found by
_NARROW_SWEEPS = 4  # times as many as wide rows get, since each is so quick

_HURRIED_ROWS_A_CENTER = 200  # a mean of so many misses the least cost by about one part in as many
# In cycles. With the first, the usual sweeps take less time than Python spends on searching the groups.
_SWEEP_WORK_FOR_HASTE = 2e6, 3e7
_ROWS_A_TILE = 32  # which are scored in the time of one
_HURRIED_STEPS = 2  # the first brings strays home, and the second labels the rows after another search

_LEAST_COHESION = 0.7, 0.4  # with less than the first, the cost comes out a percent or more too high
_K_FOR_ANY_COHESION = 2**13, 2**16  # between which the flat plan grows too slow to be worth that

# Laying out a cluster's neighbors takes as long as sweeping 30 rows, so a small cluster gets fewer.
_NEIGHBORS_SHARE = 0.25, 1
_ROWS_FOR_ALL_NEIGHBORS = 8, 64
_NEIGHBORS_A_COLUMN = 8  # at most: in few columns a cluster touches few others, about six in two


def plan_top_down(shape: Shape, effort_name: str) -> TopDownPlan | None:
    """None where the clusters are few enough to be searched all together."""
    effort = _EFFORTS.get(effort_name)
    wideness = ramp(shape.d, _NARROW_TO_WIDE)
    if effort is None or shape.k < round(between(effort.least_k, wideness)):
        return None
    if shape.n < _LEAST_ROWS or shape.d > _MOST_COLUMNS:
        return None
    n = tapered_size(shape.n, _HURRIED_ROWS_A_CENTER * shape.k) if effort.is_hurried else shape.n
    neighbors = effort.neighbors * between(_NEIGHBORS_SHARE, ramp(n / shape.k, _ROWS_FOR_ALL_NEIGHBORS))
    neighbors = min(neighbors, _NEIGHBORS_A_COLUMN * shape.d)
    sweep_work = (shape.k + n / _ROWS_A_TILE) * neighbors * shape.d
    haste = ramp(sweep_work, _SWEEP_WORK_FOR_HASTE) if effort.is_hurried else 1
    usual = _EFFORTS["normal"]
    sweeps = between((usual.sweeps, effort.sweeps), haste) * between((_NARROW_SWEEPS, 1), wideness)
    return TopDownPlan(
        sample_size=n,
        groups=round(shape.k**0.5),
        group_effort=effort.group_effort,
        least_cohesion=between(_LEAST_COHESION, ramp(shape.k, _K_FOR_ANY_COHESION)),
        neighbors=round(neighbors),
        rounds=round(between((usual.rounds, effort.rounds), haste)),
        sweeps=round(sweeps),
        most_steps=_HURRIED_STEPS if effort.is_hurried else None,
        sweeps_a_step=effort.sweeps_a_step,
    )
