"""The budgets of a search for medoids, as pure functions of the shape and the effort."""

import math
from typing import NamedTuple

from ..search.plan import tapered_size

TABLE_VALUES = 80_000_000  # float32 distances held at once: a third of the memory promise


class Effort(NamedTuple):
    sample: int  # rows of the first table
    shakes: int  # that may fail in a row, on a table of all the rows
    rounds: int
    candidates: int  # in a round: for each medoid,
    least_candidates: int  # and at the least
    judges: int  # members of a cluster that its shortlist is scored against
    rows: int  # the most in a round


EFFORTS = {
    "fast": Effort(800, 4, 2, 5, 160, 96, 20_000),
    "normal": Effort(1200, 70, 8, 24, 400, 128, 60_000),
    "best": Effort(3500, 1500, 30, 40, 2000, 512, 400_000),
}

_LEAST_ROWS_A_MEDOID = 8  # in a round, even if the table must then hold fewer candidates
_LEAST_SAMPLED_A_MEDOID = 2  # in the first table

# All the rows are tabled if they are few more than the sample, or if their table is quick to fill.
_FEW_MORE = 1.3
_SWAP_WORK = 30  # cycles that the swaps spend on each entry of the sample's table

# A shake takes time in step with the table, and few medoids have few ways to go wrong.
_FULLY_SHAKEN_SHARE = 0.75  # of the usual sample: a larger table gets fewer shakes, by the cube
_FULLY_SHAKEN_MEDOIDS = 8
_SAMPLE_SHAKES_DIVISOR = 8  # a sample's best medoids are only a start
_ROUND_SHAKES_DIVISOR = 40  # a round's table is far larger


class Plan(NamedTuple):
    sample_size: int | None  # of the first table; None for all the rows, and then no rounds follow
    rounds: int
    candidates: int  # in a round
    judges: int
    round_shakes: int


def held_rows(n: int, k: int, effort: Effort) -> int:
    """The rows that the search works on."""
    fitting = TABLE_VALUES // _wanted_candidates(k, effort)
    return tapered_size(n, max(min(effort.rows, fitting), _LEAST_ROWS_A_MEDOID * k))


def plan_medoids(n: int, k: int, table_work: float, effort: Effort) -> Plan:
    """For `n` held rows, all of whose distances take `table_work` cycles."""
    size = min(max(effort.sample, effort.candidates * k), math.isqrt(TABLE_VALUES) // 2)
    is_quick = table_work < _SWAP_WORK * effort.sample**2 and fits_in_a_table(n)
    is_whole = n <= _FEW_MORE * size or is_quick
    size = max(min(size, n // 2), _LEAST_SAMPLED_A_MEDOID * k)  # more than half would save little
    return Plan(
        sample_size=None if is_whole else size,
        rounds=effort.rounds,
        candidates=min(_wanted_candidates(k, effort), TABLE_VALUES // n),
        judges=effort.judges,
        round_shakes=effort.shakes // _ROUND_SHAKES_DIVISOR,
    )


def fits_in_a_table(n: int) -> bool:
    return n**2 <= TABLE_VALUES


def first_shakes(n: int, k: int, effort: Effort, is_whole: bool) -> int:
    """For the first table, of `n` rows."""
    if not is_whole:
        return effort.shakes // _SAMPLE_SHAKES_DIVISOR
    for_rows = (_FULLY_SHAKEN_SHARE * effort.sample / n) ** 3
    for_medoids = (k + 1) / (_FULLY_SHAKEN_MEDOIDS + 1)
    return int(effort.shakes * min(1, for_rows, for_medoids))


def _wanted_candidates(k: int, effort: Effort) -> int:
    return max(effort.least_candidates, k * effort.candidates)
