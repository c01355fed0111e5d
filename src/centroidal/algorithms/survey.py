"""Fits over a range of k, each grown from the one before on a shared sample."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..progress import silent
from ..rows import steps
from ..rows.rows import Rows
from .lloyd import lloyd, rounded
from .relocation import Budget, relocate
from .scores import Silhouette, calinski_harabasz, davies_bouldin
from .search import sample_size
from .seeding import add_centers
from .stopping import Limits
from .summary import hold, summarize

_PATIENCE = {"fast": 2, "normal": 5, "best": 60}  # failed trials at each k
_HELD_FOR = 100  # rows that are not in memory are scored on a sample that suits so many clusters
_SWEEPS = 8  # the most over all the rows at each k, after a start that is already good


class Scores(NamedTuple):
    k: int
    cost: float
    silhouette: float
    calinski_harabasz: float
    davies_bouldin: float


class Survey:
    def __init__(self, rows: Rows, effort: str, limits: Limits, rng: np.random.Generator) -> None:
        self._n, rows = rows.n, hold(rows, _HELD_FOR, 20_000, rng)
        self.rows, self._effort, self._limits, self._rng = rows, effort, limits, rng
        self.silhouette = Silhouette(rows)
        self._centers = lloyd(rows, self.silhouette.block.points(np.arange(1)), Limits(2, 0)).centers
        self._whole = rows.reduce(steps.tally, self._centers).costs.sum()

    def visit(self, ks: Sequence[int]) -> Iterator[Scores]:
        """Score each k, in rising order and above any visited before. Costs are in the frame."""
        rows, rng = self.rows, self._rng
        sample = summarize(rows, ks[-1], sample_size(rows, ks[-1], self._effort), rng)
        limits = Limits(_SWEEPS, 1e-3) if sample is not rows.block else Limits(self._limits.max_iter, 0)
        sample = sample.for_search()
        for k in ks:
            self._limits.progress("Choosing k", k, ks[-1])
            centers = self._centers
            costs: Array = sample.costs(centers, False).astype(sample.rough_type)
            while len(centers) < k:
                count = max(1, min(len(centers), k - len(centers)) // 3)
                centers = np.concatenate([centers, add_centers(sample, costs, count, 8, rng)])
            valley = relocate(sample, centers, Budget(np.inf, _PATIENCE[self._effort]), rng, silent)
            sample.sharpen_for(valley.centers, valley.labels, valley.cost)
            centers = self._centers = lloyd(
                rows, rounded(rows, rows.metric.center(valley.centers, valley.centers)), limits
            ).centers
            tally = rows.reduce(steps.tally, centers)
            separation = (
                calinski_harabasz(self._whole, tally, self._n),
                davies_bouldin(rows, sample, centers, tally),
            )
            yield Scores(k, tally.costs.sum(), self.silhouette.of(centers), *separation)
