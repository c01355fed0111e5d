"""What the batch classes share: the scikit-learn protocol, and predicting from centers."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from ..algorithms.lloyd import Clustering, Run
from ..arrays import Array
from ..metrics.metric import Metric
from ..rows import steps
from ..rows.block import UNWEIGHTED
from ..rows.frame import frame_of
from ..rows.opening import label_once, open_block
from ..rows.rows import Rows
from .dataset import Dataset
from .options import check_options


class BatchModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    n_clusters: int
    n_jobs: int | None
    cluster_centers_: Any
    labels_: Any
    n_features_in_: int
    _metric: Metric

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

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
            return label_once(
                self._metric.embed(data.X), self._embedded_centers(), self._metric, self.n_jobs
            )

    def transform(self, X: Any) -> Any:
        """The (rows, clusters) distances to the centers."""
        with self._read_new(X) as data:
            block = open_block(self._metric.embed(data.X), UNWEIGHTED, self._metric, self.n_jobs)
            return block.distances(self._embedded_centers()).astype(data.dtype, copy=False)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the cost of the rows at their nearest centers."""
        with self._read_new(X, sample_weight) as data:
            rows, centers = data.open(self._metric), self._embedded_centers()
            rows.widen(frame_of(centers))
            return -data.inertia(rows, rows.reduce(steps.tally, centers).costs.sum())

    def _embedded_centers(self) -> Array:
        return np.ascontiguousarray(self._metric.embed(self.cluster_centers_), np.float64)

    def _read_training(self, X: Any, sample_weight: Any) -> Dataset:
        check_options(vars(self))
        data = Dataset(X, sample_weight, self.n_jobs)
        self._check_count(data.n)
        return data

    def _check_count(self, n: int) -> None:
        if n < self.n_clusters:
            raise ValueError(
                f"n_samples={n} should be >= n_clusters={self.n_clusters}. Ask for fewer clusters, or give more rows."
            )

    def _read_new(self, X: Any, sample_weight: Any = None) -> Dataset:
        state = vars(self)
        if "_metric" not in state:
            check_is_fitted(self, "_metric")
        named = "feature_names_in_" in state or hasattr(X, "columns")
        if named and hasattr(X, "columns"):  # a wrong column is reported before its values are
            validate_data(self, X, skip_check_array=True, reset=False)
        data = Dataset(X, sample_weight, self.n_jobs)
        if not hasattr(X, "columns") and (named or data.d != self.n_features_in_):
            validate_data(self, data.X, skip_check_array=True, reset=False)
        return data

    def _describe(self, data: Dataset, rows: Rows, run: Run, result: Clustering) -> dict[str, Any]:
        """The fitted attributes that every class has."""
        labels = data.labels(rows, result.centers)
        return {
            "cluster_centers_": result.published,
            "labels_": labels,
            "inertia_": data.inertia(rows, result.tally.costs.sum()),
            "n_iter_": run.n_iter,
            "converged_": run.converged,
            "cluster_sizes_": data.sizes(rows, result.tally.weights, labels),
            "exemplars_": data.row_numbers(result.tally.exemplars),
            "n_features_in_": data.d,
            "feature_names_in_": data.names,
            "_metric": rows.metric,
        }

    def _warn_if_short(self, occupied: int) -> None:
        if occupied < self.n_clusters:
            message = (
                f"There are only {occupied} distinct rows, fewer than n_clusters={self.n_clusters}."
            )
            warnings.warn(
                f"{message} The other clusters are empty.", ConvergenceWarning, stacklevel=3
            )

    def _commit(self, fitted: dict[str, Any]) -> Self:
        """Replace the whole result at once, after everything that could raise."""
        state = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = state | {name: value for name, value in fitted.items() if value is not None}
        return self
