"""The choice of k: a range is scored without the far rows, and the best is finished on all the rows."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..data import steps
from ..data.input_rows import InputRows
from .far_rows import FarRows
from .finishing import Clustering, Numbering, finish_centers
from .focus import cluster_in_focus
from .hard import as_start, hard_lloyd
from .k_range import KRange, Scores, best_of
from .lloyd import Run
from .options import Limits, SearchOptions
from .search.optimal_1d import optimal_centers
from .search.search import Search


class _Fit(NamedTuple):
    run: Run
    clustering: Clustering


class Finished(NamedTuple):
    """A clustering of all the rows, as a model holds it."""

    rows: InputRows  # in the focus that it was found in
    run: Run
    clustering: Clustering
    far_clusters: Array  # the numbers of those that are mostly far rows


class KChoice:
    """Only `ks`, `best_k` and the table count the far rows' centers. The `k` of the options is not used."""

    def __init__(
        self, rows: InputRows, far: FarRows, ks: list[int] | None, options: SearchOptions, limits: Limits
    ) -> None:
        self.far = far
        self._rows = rows
        self._options = options
        self._limits = limits
        self._ks = ks
        self._score(ks)
        best = best_of(self._scores.values()).k
        self._far_centers = far.centers_beside(best)
        if ks and len(self._far_centers):  # they must come out of each k
            self._far_centers = self._farthest_centers(max(1, ks[-1] - best))
            self._score([k - len(self._far_centers) for k in ks if k > len(self._far_centers)])
        self._k, self.finished = self._finish_the_best()
        self.best_k = int(self._k) + len(self._far_centers)
        self.is_last_tried = len(self._scores) > 1 and self._k == max(self._scores)
        score = self._scores[self._k].silhouette
        self.is_clear = bool(score > 0 and self._range.silhouette.is_clear(score, self._k, options.rng))

    @property
    def smallest_share(self) -> float:
        """Of the weight, that a cluster has."""
        weights = self.finished.clustering.tally.weights
        return float(weights.min() / weights.sum())

    def _score(self, ks: list[int] | None) -> None:
        """Score the rows that are not far, at these numbers of clusters for them."""
        rest = self.far.rest
        self._range = KRange(rest, self._options.effort, self._limits, self._options.rng)
        if ks and len(self.far.numbers):
            ks = sorted({min(k, rest.n) for k in ks})
        scored = self._range.score(ks) if ks else self._range.widen_to_the_best()
        self._scores = {scores.k: scores for scores in scored}

    def _farthest_centers(self, most: int) -> Array:
        gaps = np.abs(self._far_centers - self.far.rest.frame.shift).max(axis=1)
        return self._far_centers[np.sort(np.argsort(-gaps, kind="stable")[:most])]

    def table(self, inertia: float) -> dict[str, Array]:
        """`inertia` is that of all the rows. What the scored rows leave of it is the far rows' cost."""
        found = [scores._replace(cost=self.far.rest.inertia(scores.cost)) for scores in self._scores.values()]
        spare = len(self._far_centers)
        unscored = [Scores(k - spare, *[np.nan] * 4) for k in self._ks or () if k <= spare]
        found = unscored + found
        table = {name: np.array([getattr(scores, name) for scores in found]) for name in Scores._fields}
        is_best = table["k"] == self._k
        if len(self.far.numbers):
            table["cost"] += max(0.0, inertia - table["cost"][is_best].item())
        table["cost"][is_best] = inertia
        table["k"] += spare
        return table

    def _finish_the_best(self) -> tuple[int, Finished]:
        """Finishing moves the centers, and so the silhouette. If another k then leads, it is finished too."""
        finished: dict[int, Finished] = {}
        while (k := best_of(self._scores.values()).k) not in finished:
            finished[k] = self._finish(k)
        return k, finished[k]

    def _finish(self, k: int) -> Finished:
        """Run Lloyd's loop on all the rows, and put the scores of its result in the place of those for k."""
        metric = self._rows.metric
        start = as_start(self._rows, np.concatenate([self._best_start(k), self._far_centers]))
        rows, (run, clustering) = cluster_in_focus(self._rows, lambda rows: self._sweep(rows, start))
        centers = clustering.centers if rows is self._rows else metric.embed_centers(clustering.published)
        is_near = self._range.can_label(centers)
        near = centers[is_near]
        self._scores[k] = self._range.scores_of(near)._replace(k=k)
        scored_weights = np.zeros(len(start))
        scored_weights[is_near] = self._range.rows.reduce(steps.tally, near).weights
        return Finished(rows, run, clustering, np.flatnonzero(2 * scored_weights < clustering.tally.weights))

    def _sweep(self, rows: InputRows, start: Array) -> _Fit:
        """`rows` may be in a closer focus than `start` is."""
        stand_in = None if len(self.far.numbers) else self._range.stand_in
        if rows is not self._rows:
            start = as_start(rows, rows.metric.embed_centers(self._rows.metric.unembed(start)))
            stand_in = None
        run = hard_lloyd(rows, start, self._limits, accelerate=True, stand_in=stand_in)
        return _Fit(
            run, finish_centers(rows, run.centers, rows.source.center_type, Numbering.BY_SIZE_AND_CENTER)
        )

    def _best_start(self, k: int) -> Array:
        """The range's centers, unless the optimum is known or a search that was asked for does better."""
        rows = self._range.rows
        optimum = optimal_centers(rows, k)
        if optimum is not None:
            return optimum
        grown = self._range.centers[k]
        if self._options.restarts == 1 and self._options.init == "k-means++":
            return grown
        searched = Search(rows, self._options._replace(k=k), self._limits).run().centers
        return min(grown, searched, key=lambda centers: rows.reduce(steps.tally, centers).cost)
