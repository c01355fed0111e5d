"""What the batch classes share: reading input, holding a result, and predicting from centers."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ..algorithms.finishing import Clustering
from ..algorithms.lloyd import Run
from ..algorithms.search import Plan
from ..arrays import Array, is_dask, is_sparse, to_host
from ..metrics.metric import Metric
from ..metrics.table import restore_metric
from ..rows import steps
from ..rows.frame import frame_of
from ..rows.opening import label_once, measure_once
from ..rows.rows import Rows
from .dataset import Dataset
from .inputs import read_centers
from .options import check_options, generator
from .placement import read_dataset
from .saving import Saveable, is_table, require

_SAVED = {
    *("cluster_centers_", "labels_", "inertia_", "n_iter_", "converged_", "cluster_sizes_", "exemplars_"),
    *("n_features_in_", "feature_names_in_", "medoid_indices_", "beta_", "_width"),
}


def warn(message: str, stacklevel: int) -> None:
    from sklearn.exceptions import ConvergenceWarning

    warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)


class BatchModel(Saveable):
    n_clusters: int
    metric: Any
    metric_params: dict[str, Any] | None
    effort: str
    init: Any
    n_init: int | str
    random_state: Any
    n_jobs: int | None
    cluster_centers_: Any
    labels_: Any
    n_features_in_: int
    _metric: Metric
    fit: Callable[..., Self]

    def _takes_sparse(self) -> bool:
        return False

    def _check_columns(self, X: Any) -> None:
        """Raise if the names or the number of the columns are not those of the fit."""

    def _check_fitted(self) -> None:
        if "_metric" not in vars(self):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call fit first.")

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return each row's distance to each center."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Any:
        """The number of each row's nearest center, the lowest on a tie."""
        with self._read_new(X) as data:
            return data.give(data.apply(label_once, self._aim(data), np.int32))

    def transform(self, X: Any) -> Any:
        """The (rows, clusters) distances to the centers."""
        with self._read_new(X) as data:
            return data.give(data.apply(measure_once, self._aim(data), data.dtype, self._n_features_out))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus what `inertia_` would be for these rows."""
        with self._read_new(X, sample_weight) as data:
            metric, centers = self._aim(data)
            rows = data.open(metric)
            rows.widen(frame_of(centers))
            return -self._inertia(data, rows, centers, rows.reduce(steps.tally, centers))

    def _aim(self, data: Dataset) -> tuple[Metric, Array]:
        """The metric for new rows, and the centers in its coordinates."""
        centers = to_host(self.cluster_centers_)
        if centers.shape[1:] != (data.d,) or not len(centers):  # the user may have replaced them
            raise ValueError(
                f"cluster_centers_ has shape {centers.shape}, but the rows have {data.d} columns."
            )
        return self._metric.for_job(data.rough_count() * len(centers)), self._metric.embed_centers(centers)

    def _inertia(self, data: Dataset, rows: Rows, centers: Array, tally: steps.Tally) -> float:
        return data.inertia(rows, tally.costs.sum())

    def _open(self, data: Dataset, needs_center: bool = True) -> Rows:
        metric = data.learn_metric(self.metric, self.metric_params, needs_center)
        return data.open(metric.for_job(20 * data.rough_count() * self.n_clusters))

    def _read_init(self, centers: Any, data: Dataset, rows: Rows) -> Array:
        return rows.metric.embed_centers(read_centers(centers, "init", (self.n_clusters, data.d)))

    def _array_start(self, data: Dataset, rows: Rows) -> Array | None:
        is_array = not isinstance(self.init, str) and not callable(self.init)
        return self._read_init(self.init, data, rows) if is_array else None

    def _plan(self, data: Dataset, rows: Rows) -> Plan:
        rng, start = generator(self.random_state), self.init

        def call_init() -> Array:
            X = data.glimpse().X
            X = X.copy() if is_sparse(X) else np.broadcast_to(X, X.shape)  # read-only
            state = np.random.RandomState(rng.integers(2**32))
            return self._read_init(start(X, self.n_clusters, random_state=state), data, rows)

        restarts = 1 if isinstance(self.n_init, str) else self.n_init
        return Plan(self.n_clusters, self.effort, call_init if callable(start) else start, restarts, rng)

    def _read(self, X: Any, sample_weight: Any) -> Dataset:
        if is_sparse(X) and not self._takes_sparse():
            raise ValueError(
                'Sparse rows work with KMeans, and metric "euclidean" or "cosine". '
                "Otherwise pass X.toarray()."
            )
        if callable(self.metric) and isinstance(X, list) and X and isinstance(X[0], str | bytes | set | dict):
            raise ValueError("Only KMedoids clusters objects. The others need rows of numbers, to average.")
        return read_dataset(X, sample_weight, self.n_jobs, getattr(self, "device", "cpu"), self.metric)

    def _read_training(self, X: Any, sample_weight: Any) -> Dataset:
        check_options(vars(self))
        data = self._read(X, sample_weight)
        self._check_count(data.n)
        return data

    def _check_count(self, n: int) -> None:
        if n < self.n_clusters:
            raise ValueError(
                f"n_samples={n} should be >= n_clusters={self.n_clusters}. "
                "Ask for fewer clusters, or give more rows."
            )

    def _read_new(self, X: Any, sample_weight: Any = None) -> Dataset:
        self._check_fitted()
        # A wrong column is reported before its values are.
        if hasattr(X, "columns") and list(X.columns) != list(getattr(self, "feature_names_in_", [None])):
            self._check_columns(X._meta_nonempty if is_dask(X) else X)
        data = self._read(X, sample_weight)
        if hasattr(X, "columns"):
            return data
        if data.names is not None:
            self._check_names(data.names)
        if data.d != self.n_features_in_ or ("feature_names_in_" in vars(self) and data.names is None):
            self._check_columns(data.X)
        return data

    def _check_names(self, names: Array) -> None:
        if list(names) != list(known := getattr(self, "feature_names_in_", names)):
            raise ValueError(
                f"The columns must be those of the fit, in order: {list(known)}, not {list(names)}."
            )

    def _describe(self, data: Dataset, rows: Rows, run: Run, result: Clustering) -> dict[str, Any]:
        """The fitted attributes that every class has."""
        self._warn_if_short(int(np.count_nonzero(result.tally.weights)))
        return {
            "cluster_centers_": result.published,
            "labels_": data.labels(rows, result.centers),
            "inertia_": self._inertia(data, rows, result.centers, result.tally),
            "n_iter_": run.n_iter,
            "converged_": run.converged,
            "cluster_sizes_": data.sizes(result.tally.weights),
            "exemplars_": result.tally.exemplars,
            "n_features_in_": data.d,
            "feature_names_in_": data.names,
            "_metric": rows.metric.for_job(0),
        }

    def _warn_if_short(self, occupied: int) -> None:
        if occupied < self.n_clusters:
            message = f"There are only {occupied} distinct rows, fewer than n_clusters={self.n_clusters}."
            warn(f"{message} The other clusters are empty.", 4)

    def _commit(self, fitted: dict[str, Any], data: Dataset | None = None) -> Self:
        """Replace the whole result at once, after everything that could raise."""
        state = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = state | {
            name: data.give(value) if data else value for name, value in fitted.items() if value is not None
        }
        return self

    def _export(self) -> dict[str, Any]:
        self._check_fitted()
        fitted = {name: to_host(value) for name, value in vars(self).items() if name in _SAVED}
        return {
            "options": {name: getattr(self, name) for name in inspect.signature(type(self)).parameters},
            "fitted": fitted,
            "metric": [self._metric.name, self._metric.state()],
        }

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        model, fitted = cls(**saved["options"]), saved["fitted"]
        check_options(vars(model))
        require(set(fitted) <= _SAVED, "list of attributes")
        model._commit(fitted)._check_restored()
        name, state = saved["metric"]
        model._metric = restore_metric(
            name, state, model.metric, model.metric_params, fitted.get("n_features_in_")
        )
        return model

    def _check_restored(self) -> None:
        centers = self.cluster_centers_
        require(is_table(centers, len(centers), self.n_features_in_) and centers.size, "table of centers")
        require(len(getattr(self, "feature_names_in_", centers.T)) == self.n_features_in_, "list of names")
