"""Fits over a range of k, each grown from the one before on a shared sample."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..data import steps
from ..data.rows import MemoryRows, Rows
from ..progress import silent
from .hard import as_start, hard_lloyd
from .options import Limits
from .search.plan import sample_size
from .search.relocation import Budget, relocate
from .seeding import add_centers, round_size
from .sensitivity import draw_stand_in, sensitivity_sample, shape_of
from .shelf import unshelve
from .validity import Silhouette, calinski_harabasz, davies_bouldin

_PATIENCE = {"fast": 2, "normal": 5, "best": 60}  # failed trials at each k
_TRIALS = 8  # candidates for each new center
_SAMPLED_LIMITS = Limits(8, 1e-3)  # over all the rows at each k, after a start that is already good
_ONE_CLUSTER_LIMITS = Limits(2, 0)

# Very many rows, or rows that are not in memory, are scored on a stand-in.
_STAND_IN_K = 100  # the clusters that it suits
_LEAST_STAND_IN = 20_000

# The range of k, where the user gives none.
_FIRST_RANGE = 20
_WIDEST_RANGE = 320
_NEAR_THE_END = 0.75  # of the last k
_CLIMB = 0.012  # in the silhouette over the range's upper half: more than its jitter from one k to the next


class Scores(NamedTuple):
    k: int
    cost: float  # in the frame
    silhouette: float
    calinski_harabasz: float
    davies_bouldin: float


def best_of(found: Iterable[Scores]) -> Scores:
    return max(found, key=lambda scores: np.nan_to_num(scores.silhouette, nan=-np.inf))


def _may_lie_beyond(found: list[Scores]) -> bool:
    """Whether the best k is near the end, or the silhouette is still climbing there."""
    near_the_end = _NEAR_THE_END * found[-1].k
    upper_half = found[len(found) // 2 :]
    peak = best_of(upper_half)
    is_climbing = peak.k > near_the_end and peak.silhouette > upper_half[0].silhouette + _CLIMB
    return best_of(found).k > near_the_end or is_climbing


class KRange:
    def __init__(self, rows: Rows, effort: str, limits: Limits, rng: np.random.Generator) -> None:
        self._n = rows.n
        self.stand_in = draw_stand_in(rows, _STAND_IN_K, _LEAST_STAND_IN, rng)
        self.rows = rows = self.stand_in or rows.in_memory()  # those that are scored
        self.centers: dict[int, Array] = {}  # for each k that was scored
        self._effort = effort
        self._limits = limits
        self._rng = rng
        self.silhouette = Silhouette(rows)
        first_row = self.silhouette.sample.block.points(np.arange(1))
        self._centers = hard_lloyd(rows, first_row, _ONE_CLUSTER_LIMITS).centers
        self._one_cluster_cost = rows.reduce(steps.tally, self._centers).cost

    def widen_to_the_best(self) -> list[Scores]:
        """Score each k from 2, and double the range while the best may lie beyond it."""
        most = max(2, min(_WIDEST_RANGE, int(2 * self._n**0.5), self._n // 2))
        found = list(self.score(range(2, min(_FIRST_RANGE, most) + 1)))
        while found[-1].k < most and found[-1].cost and _may_lie_beyond(found):
            last = found[-1].k
            found += self.score(range(last + 1, min(2 * last, most) + 1))
        return found

    def score(self, ks: Sequence[int]) -> Iterator[Scores]:
        """Score each k, in rising order and above any that was scored before."""
        rows = self.rows
        size = sample_size(shape_of(rows, ks[-1]), self._effort)
        sample = sensitivity_sample(rows, ks[-1], size, self._rng)
        limits = Limits(self._limits.max_iter, 0) if sample is rows.resident else _SAMPLED_LIMITS
        sample = sample.for_search()
        for k in ks:
            self._limits.progress("Choosing k", k, ks[-1])
            self._centers = hard_lloyd(rows, as_start(rows, self._grow(sample, k)), limits).centers
            self.centers[k] = self._centers
            yield self.scores_of(self._centers)

    def can_label(self, centers: Array) -> Array:
        """Which centers may be nearest to one of the rows. The others might overflow their frame."""
        frame = self.rows.frame
        diameter = 2 * frame.reach * self.rows.d  # no length within the frame is greater
        gaps = np.abs(centers - frame.shift).max(axis=1)
        return gaps <= max(frame.reach + diameter, gaps.min())

    def scores_of(self, centers: Array) -> Scores:
        tally = self.rows.reduce(steps.tally, centers)
        return Scores(
            k=len(centers),
            cost=tally.cost,
            silhouette=self.silhouette.of(centers),
            calinski_harabasz=calinski_harabasz(self._one_cluster_cost, tally, self._n),
            davies_bouldin=davies_bouldin(self.rows, self.silhouette.sample, centers, tally),
        )

    def _grow(self, sample: MemoryRows, k: int) -> Array:
        """Add to the last centers until there are k, and relocate them."""
        centers = self._centers
        costs: Array = sample.assigner.costs(centers, False).astype(sample.assigner.rough_type)
        while len(centers) < k:
            count = round_size(len(centers), k)
            centers = np.concatenate([centers, add_centers(sample, costs, count, _TRIALS, self._rng)])
        best = relocate(sample, centers, Budget(np.inf, _PATIENCE[self._effort]), self._rng, silent)
        centers = unshelve(best.centers)
        sample.assigner.use_float64_for(centers, best.labels, best.cost)
        return centers
