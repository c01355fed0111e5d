"""Online k-means, with River's interface."""

import struct
from collections.abc import Hashable, Mapping
from math import inf
from typing import Any, Self

import numpy as np

from ..algorithms.stream.sequential import Checkpoint, Sequential
from ..algorithms.stream.starts import Position, RandomStarts
from ..arrays import Array, to_host
from ..data.features import Features, Row, batch_weights, like_batch, read_batch, read_row, read_weight
from ..data.inputs import read_centers
from ..kernels.online import step_packed
from ..metrics.table import TABLE
from ..slabs import SLAB_VALUES, runs
from .base import BatchModel
from .options import check_options, plain_number
from .river import Clusterer
from .saving import Saveable, is_table, require

_OPTIONS = "n_clusters", "halflife", "mu", "sigma", "p", "seed", "revive"


class OnlineKMeans(Saveable, Clusterer):
    """Each row moves its nearest center toward itself. It follows a stream that drifts.

    A row is a dict from feature to number. An absent feature counts as 0 and is not moved. One
    that is NaN or None is left out of both the distance and the move.

    Parameters
    ----------
    n_clusters : int
        The number of centers.
    halflife : float from 0 to 1, or None
        The share of the way that a center moves. None keeps each at the running mean of its
        rows. It may be changed at any time.
    mu, sigma : float
        A center's coordinate for a new feature is drawn from this normal distribution.
    p : float
        The power of the Minkowski distance: 1 is Manhattan and 2 is Euclidean.
    seed : int or None
        For those draws.
    revive : bool
        Move a center that its random start has stranded to a badly served row or, if it is
        stranded again, into a crowded cluster. It is then the running mean of its rows, until that
        would move it less than `halflife` does.

    Examples
    --------
    >>> model = OnlineKMeans(n_clusters=2, halflife=0.1, sigma=3, seed=42)
    >>> for x, y in [1, 2], [1, 4], [1, 0], [-4, 2], [-4, 4], [-4, 0]:
    ...     model.learn_one({"x": x, "y": y})
    >>> model.predict_one({"x": 0, "y": 0}), model.predict_one({"x": 4, "y": 4})
    (0, 1)
    """

    _saved_as = "OnlineKMeans"

    def __init__(
        self,
        n_clusters: int = 5,
        halflife: float | None = 0.5,
        mu: float = 0,
        sigma: float = 1,
        p: float = 2,
        seed: int | None = None,
        *,
        revive: bool = True,
    ) -> None:
        self.n_clusters = plain_number(n_clusters)
        self.mu = plain_number(mu)
        self.sigma = plain_number(sigma)
        self.p = plain_number(p)
        self.seed = plain_number(seed)
        self.revive = plain_number(revive)
        check_options(vars(self))
        self._starts = RandomStarts(self.seed)
        self._features = Features()
        self._model = Sequential(self.n_clusters, None, self.p, self.revive)
        self.halflife = halflife

    @property
    def halflife(self) -> float | None:
        return self._halflife

    @halflife.setter
    def halflife(self, value: float | None) -> None:
        check_options({"halflife": value})
        self._halflife: float | None = plain_number(value)
        self._model.set_rate(value)

    @property
    def centers(self) -> dict[int, dict[Any, float]]:
        """A copy of the centers, by number and feature. Assign to it to put them elsewhere."""
        names = self._features.numbers
        return {
            j: dict(zip(names, center, strict=True)) for j, center in enumerate(self._model.centers.tolist())
        }

    @centers.setter
    def centers(self, centers: Mapping[int, Row]) -> None:
        if not isinstance(centers, Mapping) or set(centers) != set(range(self.n_clusters)):
            raise ValueError(f"centers must be a dict of dicts, with the keys 0 to {self.n_clusters - 1}.")
        names = list({name: None for j in range(self.n_clusters) for name in centers[j]})
        table = np.concatenate(
            [read_row({name: centers[j].get(name, 0) for name in names})[1] for j in range(self.n_clusters)]
        )
        if np.isnan(table).any():
            raise ValueError(
                f"Feature {names[np.isnan(table).any(axis=0).argmax()]!r} of a center is NaN or None."
            )
        self._place(names, table, np.ones(self.n_clusters))

    def _place(self, names: list[Hashable], centers: Array, sizes: Array) -> None:
        self._model.place(centers, sizes)
        self._features = Features(names)

    @classmethod
    def from_model(cls, fitted: Any, **options: Any) -> Self:
        """Carry on from a batch fit, with its centers, feature names and cluster sizes.

        `halflife` defaults to None here, so that the centers stay the means of all the rows.

        >>> from centroidal import KMeans
        >>> model = OnlineKMeans.from_model(KMeans(2, init=[[0], [9]]).fit([[0], [2], [9]]))
        >>> model.learn_predict_one({0: 4}), model.centers
        (0, {0: {0: 2.0}, 1: {0: 9.0}})
        """
        is_ours = isinstance(fitted, BatchModel) and fitted.__sklearn_is_fitted__()
        p = fitted._metric.entry.minkowski_p if is_ours else 2  # another library's is Euclidean
        if p is None or not hasattr(fitted, "cluster_centers_"):
            names = " or ".join(f'"{entry.name}"' for entry in TABLE if entry.minkowski_p)
            raise ValueError(f"from_model takes a fitted model whose metric is {names}.")
        centers = (
            fitted._checked_centers()
            if is_ours
            else read_centers(fitted.cluster_centers_, "cluster_centers_").values
        )
        k, d = centers.shape
        sizes = to_host(getattr(fitted, "cluster_sizes_", None))
        if sizes is None and hasattr(fitted, "labels_"):
            sizes = np.bincount(fitted.labels_, minlength=k)
        if sizes is None or len(sizes) != k:  # the centers were given, or replaced
            sizes = np.ones(k)
        model = cls(k, **{"halflife": None, "p": p, **options})
        model._place(_features_of(fitted, d), centers, sizes)
        return model

    def learn_predict_one(self, x: Row, w: float = 1.0) -> int:
        """Learn a row of weight `w`, and return the cluster that it moved."""
        features = self._features
        if type(x) is dict and len(x) == features.whole:
            try:
                if 0.0 <= w < inf:
                    weight = w if type(w) is float else float(w)
                    label: int = step_packed(self._model.state, features.pack(*features.get(x)), weight)
                    if label >= 0:
                        return label
            except KeyError, TypeError, OverflowError, struct.error:
                pass  # the slow way takes other features, and names what is wrong
        names, values = read_row(x)
        weights = read_weight(w)
        features.expect(len(names))
        if not w or all(map(features.numbers.__contains__, names)):
            return int(self._model.run(*features.select(names, values), weights)[0])
        # One row is learned in one atomic step, so only its new features can need undoing.
        return int(self._learn(names, values, weights, self._model.checkpoint(0))[0])

    def learn_one(self, x: Row, w: float = 1.0) -> None:
        """Learn a row. A weight of 2 is like the row twice."""
        self.learn_predict_one(x, w)

    def predict_one(self, x: Row) -> int:
        """The nearest center, the lowest on a tie. Features never learned are ignored."""
        return self.learn_predict_one(x, 0.0)

    def learn_many(self, X: Any, w: Any = None) -> None:
        """Learn the rows of an array or a frame, just as a loop over them would."""
        names, values = read_batch(X, self._features)
        self._learn(names, values, batch_weights(w, len(values)), self._model.checkpoint(len(values)))

    def predict_many(self, X: Any) -> Any:
        """The nearest center of each row of an array or a frame."""
        names, values = read_batch(X, self._features)
        return like_batch(self._model.run(*self._features.select(names, values), np.zeros(len(values))), X)

    def _learn(self, names: list[Hashable], X: Array, weights: Array, checkpoint: Checkpoint) -> Array:
        """Learn and label all the rows or, if anything is raised, go back to the checkpoint."""
        features = self._features
        known = len(features.numbers)
        position = self._starts.position
        try:
            if all(map(features.numbers.__contains__, names)):
                return self._model.run(*features.select(names, X), weights, checkpoint.journal)
            labels = np.empty(len(X), np.int32)
            for new, part in features.stretches(names, X, weights):
                if new:
                    self._add_features(new)
                # Leaving out the columns that are yet to come makes a copy.
                for slab in runs(part.start, part.stop, 1 + SLAB_VALUES // len(names)):
                    rows, numbers = features.select(names, X[slab])
                    labels[slab] = self._model.run(rows, numbers, weights[slab], checkpoint.journal)
            return labels
        except BaseException:
            if self._model.can_roll_back(checkpoint):
                self._model.roll_back(checkpoint)
                self._features = Features(list(features.numbers)[:known])
                self._starts.go_to(position)
            raise

    def _add_features(self, names: list[Hashable]) -> None:
        draws = self._starts.draw(self.n_clusters * len(names), self.mu, self.sigma)
        self._model.widen(draws.reshape(self.n_clusters, -1))
        self._features.add(names)

    def __getstate__(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in _OPTIONS}
        return {
            "options": options,
            "features": list(self._features.numbers),
            "rng": self._starts.state(),
            **self._model.export(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        OnlineKMeans.__init__(self, **state["options"])
        self._starts.go_to(Position(state["rng"], 0))
        self._features.add(state["features"])
        self._model.restore(state)

    _export = __getstate__

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        k = saved["options"]["n_clusters"]
        d = len(set(saved["features"]))
        shapes = {"centers": (k, d), "weights": (k, d), "progress": (2, k), "watch": (4,)}
        require(all(is_table(saved[name], *shape) for name, shape in shapes.items()), "table of centers")
        require(d == len(saved["features"]), "list of features")
        model = cls.__new__(cls)
        model.__setstate__(saved)
        return model

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"halflife"}

    def _unit_test_skips(self) -> set[str]:
        return {"check_shuffle_features_no_impact"}  # new features are drawn in the row's order


def _features_of(fitted: Any, d: int) -> list[Hashable]:
    """A batch model keeps names of other types as text, from which only whole numbers can be had again."""
    as_text = getattr(fitted, "_other_names", None)
    if as_text is None:
        return list(getattr(fitted, "feature_names_in_", range(d)))
    return [int(name) if name.removeprefix("-").isdecimal() else name for name in as_text]
