"""The search's budgets, as a pure function of the shape and the effort.

Every budget counts work and never time, so that a seed repeats.
"""

from typing import NamedTuple

from ..seeding import usual_trials


class Shape(NamedTuple):
    n: int
    d: int
    k: int
    is_resident: bool = True  # whether the rows are in memory
    has_means: bool = True  # whether the centers merge across blocks

    @property
    def is_thin(self) -> bool:
        """Whether clusters have few rows for their columns, so that each row drags its own mean."""
        return self.n < self.k * (self.d + 16)


class Effort(NamedTuple):
    rows_a_center: int  # in the sample, for rows of 32 columns; narrower rows are cheaper
    least_sample: int
    seed_rows_a_center: int
    sweeps: float  # the work of relocation, in plain sweeps over all the rows
    least_work: float  # and in cycles, for small data
    patience: float  # times the usual number of failed trials
    polishes: int  # rounds of Hartigan's moves over all the rows, where clusters are thin
    starts: int = 1  # the most fresh starts on the sample, while the work lasts


EFFORTS = {
    "fast": Effort(16, 1024, 3, 0.3, 2.5e6, 0.2, 0),
    "stream": Effort(48, 1536, 6, 2, 8e6, 0.3, 1),  # for a summary, which is clustered again and again
    "normal": Effort(64, 2048, 6, 5, 1.6e8, 3, 3),
    "best": Effort(400, 30_000, 48, 100, 3e9, 6, 10, 16),
}


class Plan(NamedTuple):
    stand_in_size: int | None
    sample_size: int
    seed_sample_size: int | None
    seed_trials: int
    starts: int
    relocation_sweeps: float
    relocation_cycles: float
    patience: int
    polishes: int
    most_sweeps: int | None  # over all the rows, if they were sampled


def is_worth_sampling(n: int, size: int) -> bool:
    return n > 2 * size


def sample_size(shape: Shape, effort: str) -> int:
    budget = EFFORTS[effort]
    return int(max(budget.least_sample, shape.k * budget.rows_a_center * min(max(32 / shape.d, 0.45), 2)))


def stand_in_size(shape: Shape, least: int) -> int | None:
    n, d, k = shape[:3]
    if shape.is_resident and (n < 20 * max(least, 2000 * k) or d > 2000):
        return None
    size = min(n, 2 * 2**24 // d) if shape.is_thin else 2**24 // d
    if shape.has_means and not shape.is_thin:
        size = min(size, n // 10)
    return max(least, min(size, max(2000 * k, n // 40)))


def small_gains(d: int) -> float:
    return 3 if d < 64 else 1


def splits_first(d: int) -> bool:
    return d >= 16


def plan_search(shape: Shape, effort: str) -> Plan:
    n, d, k = shape[:3]
    budget = EFFORTS[effort]
    is_fast = effort == "fast"
    size = sample_size(shape, effort)
    most_sweeps = None
    if is_fast:
        most_sweeps = 0 if size >= 24 * k else 1 if n < 20 * size else 3
    share = 0.4 if is_worth_sampling(n, size) else 1
    return Plan(
        stand_in_size=None if is_fast and shape.is_resident else stand_in_size(shape, size),
        sample_size=size,
        seed_sample_size=max(1024, k * budget.seed_rows_a_center) if d > 16 else None,
        seed_trials=3 if is_fast and k * d > 2**16 else usual_trials(k),
        starts=budget.starts,
        relocation_sweeps=budget.sweeps * min(max(n / (k * d * 16), 0.15), 1),
        relocation_cycles=budget.least_work,
        patience=3 + int(budget.patience * min(8 * k - 8, 20 + 3 * k) * share),
        polishes=budget.polishes if shape.is_thin else 0,
        most_sweeps=most_sweeps,
    )
