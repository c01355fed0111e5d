"""One-pass k-means in bounded memory."""

import struct
from collections.abc import Hashable
from math import hypot, inf
from typing import Any, Self

import numpy as np

from ..algorithms.stream.condense import Weighted
from ..algorithms.stream.stream import Stream
from ..algorithms.stream.summary import Summary
from ..arrays import Array
from ..assign.dense_labels import label_rows
from ..data.dataframes import is_dataframe
from ..data.features import Features, Row, batch_weights, like_batch, read_batch, read_row, read_weight
from ..kernels.distance_kinds import SQUARES
from ..kernels.online import step_packed
from ..kernels.reach import LIMIT
from ..slabs import slabs
from .options import check_options, generator, plain_number
from .river import Clusterer
from .saving import Saveable, is_table, require
from .scikit_learn import not_fitted

_FEW_ROWS = 64  # are labeled one by one, in less time than a screen takes to set up

# The size of the summary, where the user gives none.
_POINTS_A_CENTER = 100  # so that its cells are far smaller than the clusters
_LEAST_POINTS = 2048
_MOST_VALUES = 2**21  # which wide rows keep it to
_LEAST_POINTS_A_CENTER = 8  # but for this


class StreamKMeans(Saveable, Clusterer):
    """The best clusters of all the rows seen, in whatever order, from a small weighted summary.

    Its centers depend only on the rows learned and the seed. Cluster numbers stay steady as the
    stream goes on. An absent feature counts as 0. One that is NaN or None is left out of the
    distance, and the row is learned with its nearest center's value there.

    Parameters
    ----------
    n_clusters : int
        The number of clusters, k.
    summary_size : "auto" or int
        The points that the rows are condensed to. At most 15 times as many are held.
    random_state : None, int or NumPy generator
        For the search.

    Examples
    --------
    >>> model = StreamKMeans(2, random_state=0)
    >>> model.learn_many([[0, 0], [0, 2], [9, 0]])
    >>> model.learn_one({0: 9, 1: 2})
    >>> model.cluster_centers_.tolist(), model.predict_one({0: 8, 1: 1})
    ([[0.0, 1.0], [9.0, 1.0]], 1)
    """

    _saved_as = "StreamKMeans"

    def __init__(
        self, n_clusters: int = 8, *, summary_size: int | str = "auto", random_state: Any = None
    ) -> None:
        self.n_clusters = plain_number(n_clusters)
        self.summary_size = plain_number(summary_size)
        self.random_state = plain_number(random_state)
        check_options(vars(self))
        if not isinstance(summary_size, str) and self.summary_size < 2 * self.n_clusters:
            raise ValueError(f"summary_size must be at least twice n_clusters, not {summary_size}.")
        seed = int(generator(random_state).integers(2**53))
        self._features = Features()
        self._stream = Stream(Summary(self.n_clusters, 0, seed, np.empty((0, 0)), np.empty(0)))

    @property
    def cluster_centers_(self) -> Array:
        """The (k, features) centers. With fewer than k distinct rows, some repeat."""
        if not self._stream.summary.count:
            raise AttributeError("There are no centers until a row has been learned.")
        return self._stream.model().centers.copy()

    @property
    def centers(self) -> dict[int, dict[Any, float]]:
        """The centers, by number and feature."""
        table = self.cluster_centers_.tolist() if self._stream.summary.count else [[]] * self.n_clusters
        return {j: dict(zip(self._features.numbers, center, strict=True)) for j, center in enumerate(table)}

    def learn_one(self, x: Row, w: float = 1.0) -> None:
        """Learn a row, given as a dict, with weight `w`."""
        features = self._features
        if type(x) is dict and len(x) == features.whole:
            try:
                values = features.get(x)
                # `hypot` fails for anything but ordinary numbers.
                if 0.0 < w < inf and hypot(*values) < LIMIT and self._stream.store_one(values, w):
                    return
            except KeyError, TypeError, OverflowError:
                pass  # the slow way takes other features, and names what is wrong
        names, row = read_row(x)
        features.expect(len(names))
        self._learn(names, row, read_weight(w))

    def learn_many(self, X: Any, w: Any = None) -> None:
        """Learn the rows of an array or a frame, just as a loop over them would."""
        names, values = read_batch(X, self._features)
        self._learn(names, values, batch_weights(w, len(values)))

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """`learn_many`, in scikit-learn's terms: every batch must have the same columns."""
        names, values = self._read_whole(X)
        self._learn(names, values, batch_weights(sample_weight, len(values), "sample_weight"))
        return self

    def predict_one(self, x: Row) -> int:
        """The nearest center, or 0 before any row. Features never learned are ignored."""
        features = self._features
        if type(x) is dict and len(x) == features.whole:
            try:
                label: int = step_packed(self._stream.model().state, features.pack(*features.get(x)), 0.0)
                if label >= 0:
                    return label
            except KeyError, struct.error:
                pass  # the slow way takes other features, and names what is wrong
        names, values = read_row(x)
        features.expect(len(names))
        return int(self._label(names, values)[0])

    def predict_many(self, X: Any) -> Any:
        """`predict_one` for each row of an array or a frame."""
        return like_batch(self._label(*read_batch(X, self._features)), X)

    def predict(self, X: Any) -> Array:
        """The nearest center of each row, which must have the columns that were learned."""
        if not self._stream.summary.count:
            raise not_fitted("StreamKMeans has learned no rows yet. Call partial_fit first.")
        return self._label(*self._read_whole(X))

    def merge(self, other: StreamKMeans) -> Self:
        """Take in all that another model has learned, and return this one."""
        if not isinstance(other, StreamKMeans):
            raise TypeError(f"merge takes another StreamKMeans, not {type(other).__name__}.")
        theirs = other._stream.summary
        points, weights, lost = theirs.up_to(theirs.count)
        self._learn(list(other._features.numbers), points.copy(), weights.copy(), lost)
        return self

    def _read_whole(self, X: Any) -> tuple[list[Hashable], Array]:
        names, values = read_batch(X, self._features)
        known = self._features.numbers
        if not known or not len(values) or known.keys() == set(names):
            return names, values
        if not is_dataframe(X) and len(names) == len(known):
            return list(known), values
        columns = zip(names, values.T, strict=True)
        added = [name for name, column in columns if name not in known and not np.isnan(column).all()]
        odd = added + [name for name in known if name not in names]
        if odd:
            raise ValueError(
                f"X does not have the {len(known)} features that were learned: they differ in {odd[:5]}."
            )
        return names, values

    def _label(self, names: list[Hashable], X: Array) -> Array:
        if not self._stream.summary.count or not len(X):
            return np.zeros(len(X), np.int32)
        model = self._stream.model()
        X, numbers = self._features.select(names, X)
        if len(X) > _FEW_ROWS and np.array_equal(numbers, np.arange(model.d)) and not np.isnan(X.min()):
            return label_rows(X, model.centers.copy(), SQUARES, None)
        return model.run(X, numbers, np.zeros(len(X)))

    def _learn(self, names: list[Hashable], X: Array, weights: Array, lost: float | None = None) -> None:
        """Learn all the rows or, if anything is raised, none. `lost` is that of another stream's points."""
        features = self._features
        known = len(features.numbers)
        checkpoint = self._stream.summary.checkpoint(len(X))
        try:
            if all(map(features.numbers.__contains__, names)):
                self._store(names, X, weights)
            else:
                for new, part in features.stretches(names, X, weights):
                    self._add_features(new)
                    self._store(names, X[part], weights[part])
            if lost is not None:
                self._stream.add_loss(lost)
        except BaseException:
            self._stream = Stream(checkpoint.restore())
            self._features = Features(list(features.numbers)[:known])
            raise

    def _add_features(self, names: list[Hashable]) -> None:
        if names:
            summary = self._stream.summary
            self._features.add(names)
            self._stream.widen(len(names))
            summary.size = summary.size or self._size(len(names))

    def _store(self, names: list[Hashable], X: Array, weights: Array) -> None:
        """Rows that bring no new feature. Those of other columns are laid out a slab at a time."""
        d = len(self._features.numbers)
        if 0 < d == len(names) and names == list(self._features.numbers):
            self._stream.learn(X, weights)
            return
        for part in slabs(len(X), max(1, d, len(names))):
            given, numbers = self._features.select(names, X[part])
            if given.size:
                rows = np.zeros((len(given), d))
                rows[:, numbers] = given
                self._stream.learn(rows, weights[part])

    def _size(self, d: int) -> int:
        if not isinstance(self.summary_size, str):
            return self.summary_size
        wanted = max(_LEAST_POINTS, _POINTS_A_CENTER * self.n_clusters)
        return max(_LEAST_POINTS_A_CENTER * self.n_clusters, min(wanted, _MOST_VALUES // d))

    def __getstate__(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in ("n_clusters", "summary_size", "random_state")}
        features = list(self._features.numbers)
        return {"options": options, "features": features, "summary": self._stream.summary.export()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["options"])
        summary = Summary(**state["summary"])
        summary.points = summary.points.copy()
        summary.weights = summary.weights.copy()
        summary.snapshots = [Weighted(*rows) for rows in summary.snapshots]
        self._features = Features(state["features"])
        self._stream = Stream(summary)

    _export = __getstate__

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        model = cls(**saved["options"])
        model.__setstate__(saved)
        summary = model._stream.summary
        d = len(model._features.numbers)
        require(summary.k == model.n_clusters and d == len(saved["features"]), "summary")
        require(summary.is_consistent(), "summary")
        require(summary.origin is None or is_table(summary.origin, summary.k, d), "anchor")
        for points, weights, lost in [
            Weighted(summary.points, summary.weights, summary.lost),
            *summary.snapshots,
        ]:
            require(is_table(points, len(weights), d) and is_table(weights, len(points)), "summary")
            require(lost >= 0 and (weights > 0).all(), "summary")
            require(points.dtype == weights.dtype == np.float64, "summary")
        return model
