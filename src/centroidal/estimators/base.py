"""What the batch classes share: the course of a fit, and predicting from its result."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..algorithms.finishing import Clustering
from ..algorithms.lloyd import Run
from ..algorithms.options import Limits, SearchOptions
from ..arrays import Array, is_dask, is_sparse, is_tensor, to_host
from ..blocks.block import Storage
from ..data import steps
from ..data.choose_source import choose_source
from ..data.input_rows import InputRows
from ..data.inputs import like_input, read_centers
from ..data.rows import PerRow
from ..data.source import Source
from ..data.stores import is_store
from ..metrics.metric import Entry, Metric, RowKind
from ..metrics.table import FUNCTION, entry_for, make_metric, names_for, restore_metric
from ..progress import progress_bar
from .options import check_options, generator
from .saving import SaveableFit, is_table, require
from .scikit_learn import Transformer, clusterer_tags, not_fitted, warn_of_convergence

_SAVED = {
    *("cluster_centers_", "labels_", "inertia_", "n_iter_", "converged_", "cluster_sizes_", "exemplars_"),
    *("n_features_in_", "feature_names_in_", "medoid_indices_", "beta_", "_width"),
}
_SWEEPS_A_FIT = 20  # a guess, for a metric that prepares itself if the job is large


class Found(NamedTuple):
    """What a class's algorithm found."""

    run: Run
    clustering: Clustering
    attributes: dict[str, Any]  # its own, and any that differ from the usual; None for one that it lacks


class BatchModel(SaveableFit, Transformer, ABC):
    """A subclass stores its options, and writes `_cluster`."""

    _needs_center: ClassVar[bool] = True  # whether its metric must have a center rule
    _takes_sparse: ClassVar[bool] = False  # if the metric does

    n_clusters: int
    metric: Any
    metric_params: dict[str, Any] | None
    effort: str
    init: Any
    n_init: int | str
    max_iter: int
    tol: float
    random_state: Any
    n_jobs: int | None
    verbose: int

    cluster_centers_: Any
    labels_: Any
    n_features_in_: int
    _metric: Metric  # of the fit, with what it learned

    # Fitting

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`. `y` is ignored."""
        source = self._read_training(X, sample_weight)
        with progress_bar(self.verbose) as progress:
            rows = self._load(source)
            found = self._cluster(rows, Limits(self.max_iter, self.tol, progress))
            fitted = self._describe(rows, found)
        if is_tensor(X):
            fitted = {name: like_input(value, X) for name, value in fitted.items()}
        return self._commit(fitted)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return each row's distance to each center."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    @abstractmethod
    def _cluster(self, rows: InputRows, limits: Limits) -> Found: ...

    def _read_training(self, X: Any, sample_weight: Any) -> Source:
        check_options(vars(self))
        source = self._read_items(X, sample_weight, entry_for(self.metric, self.metric_params))
        if source.n < self.n_clusters:
            raise ValueError(
                f"n_samples={source.n} should be >= n_clusters={self.n_clusters}. "
                "Ask for fewer clusters, or give more rows."
            )
        return source

    def _read_items(self, X: Any, sample_weight: Any, entry: Entry) -> Source:
        """What a fit takes. That is rows of numbers, unless a subclass takes more."""
        return self._read_rows(X, sample_weight, entry)

    def _read_rows(self, X: Any, sample_weight: Any, entry: Entry) -> Source:
        if is_sparse(X) and not (self._takes_sparse and Storage.SPARSE in entry.storages):
            raise ValueError(
                f"Sparse rows work with KMeans, and metric {names_for(Storage.SPARSE)}. "
                "Otherwise pass X.toarray()."
            )
        holds_objects = isinstance(X, list) and X and isinstance(X[0], str | bytes | set | dict)
        if callable(self.metric) and holds_objects and not is_store(X):
            raise ValueError("Only KMedoids clusters objects. The others need rows of numbers, to average.")
        return choose_source(X, sample_weight, self.n_jobs, getattr(self, "device", "cpu"), entry)

    def _load(self, source: Source) -> InputRows:
        metric = make_metric(self.metric, self.metric_params, source.training(), self._needs_center)
        pairs = _SWEEPS_A_FIT * source.rough_count() * self.n_clusters
        return InputRows(source, metric.for_job(pairs)).load()

    def _given_start(self, rows: InputRows) -> Array | None:
        """The centers that `init` holds, unless it asks for a search."""
        if isinstance(self.init, str) or callable(self.init):
            return None
        return self._read_start(self.init, rows)

    def _read_start(self, centers: Any, rows: InputRows) -> Array:
        return rows.metric.embed_centers(read_centers(centers, "init", (self.n_clusters, rows.source.d)))

    def _search_options(self, rows: InputRows) -> SearchOptions:
        rng = generator(self.random_state)

        def call_init() -> Array:
            X, _ = rows.source.glimpse()
            X = X.copy() if is_sparse(X) else np.broadcast_to(X, X.shape)  # so that it cannot be written
            state = np.random.RandomState(rng.integers(2**32))
            return self._read_start(self.init(X, self.n_clusters, random_state=state), rows)

        init = call_init if callable(self.init) else self.init
        restarts = 1 if isinstance(self.n_init, str) else self.n_init
        return SearchOptions(self.n_clusters, self.effort, rng, init, restarts)

    def _describe(self, rows: InputRows, found: Found) -> dict[str, Any]:
        """The fitted attributes."""
        published, centers, tally = found.clustering
        if tally.occupied < self.n_clusters:
            shortage = f"only {tally.occupied} distinct rows, fewer than n_clusters={self.n_clusters}"
            warn_of_convergence(f"There are {shortage}. The other clusters are empty.", stacklevel=3)
        return {
            "cluster_centers_": published,
            "inertia_": self._inertia(rows, centers, tally),
            "labels_": rows.map(steps.label, centers, each=steps.LABELS),
            "n_iter_": found.run.n_iter,
            "converged_": found.run.converged,
            "cluster_sizes_": rows.sizes(tally.weights),
            "exemplars_": tally.exemplars,
            "n_features_in_": rows.source.d,
            "feature_names_in_": rows.source.names,
            "_metric": rows.metric.for_model(),
            **found.attributes,
        }

    def _inertia(self, rows: InputRows, centers: Array, tally: steps.Tally) -> float:
        return rows.inertia(tally.cost)

    def _commit(self, fitted: dict[str, Any]) -> Self:
        """Replace the whole result at once, after everything that could raise."""
        kept = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = kept | {name: value for name, value in fitted.items() if value is not None}
        return self

    # Predicting

    def predict(self, X: Any) -> Any:
        """The number of each row's nearest center, the lowest on a tie."""
        rows, centers = self._open_new(X)
        return like_input(rows.map(steps.label, centers, each=steps.LABELS), X)

    def transform(self, X: Any) -> Any:
        """The (rows, clusters) distances to the centers."""
        rows, centers = self._open_new(X)
        each = PerRow(rows.source.center_type, (len(centers),), blank=1)
        return like_input(rows.map(steps.distances, centers, each=each), X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus what `inertia_` would be for these rows."""
        rows, centers = self._open_new(X, sample_weight)
        rows.load(centers)
        return -self._inertia(rows, centers, rows.reduce(steps.tally, centers))

    def _open_new(self, X: Any, sample_weight: Any = None) -> tuple[InputRows, Array]:
        """Rows to predict for, and the centers in their coordinates."""
        self._check_fitted()
        source = self._read_like_training(X, sample_weight)
        centers = np.asarray(to_host(self.cluster_centers_))
        if centers.shape[1:] != (source.d,) or not len(centers):  # the user may have replaced them
            raise ValueError(
                f"cluster_centers_ has shape {centers.shape}, but the rows have {source.d} columns."
            )
        metric = self._metric.for_job(source.rough_count() * len(centers))
        return InputRows(source, metric), metric.embed_centers(centers)

    def _read_like_training(self, X: Any, sample_weight: Any) -> Source:
        """Read rows that must have the columns of the fit."""
        if hasattr(X, "columns"):
            if not self._are_columns_known(list(X.columns)):  # it is reported before any value is
                self._check_columns(X._meta_nonempty if is_dask(X) else X)
            return self._read_rows(X, sample_weight, self._metric.entry)
        source = self._read_rows(X, sample_weight, self._metric.entry)
        known = getattr(self, "feature_names_in_", None)
        if known is not None and source.names is not None:
            if list(source.names) != list(known):
                raise ValueError(
                    "The columns must be those of the fit, in order: "
                    f"{list(known)}, not {list(source.names)}."
                )
        elif known is not None or source.d != self.n_features_in_:
            self._check_columns(np.zeros((1, source.d)))
        return source

    def _are_columns_known(self, columns: list[Any]) -> bool:
        """Whether a frame's columns plainly pass, which spares importing scikit-learn's check."""
        if hasattr(self, "feature_names_in_"):
            return columns == list(self.feature_names_in_)
        return columns == list(range(self.n_features_in_))

    @property
    def _is_geographic(self) -> bool:
        """Whether its rows are latitude and longitude, which a plot draws as a map."""
        return self._metric.entry.rows is RowKind.COORDINATES

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise not_fitted(f"This {type(self).__name__} instance is not fitted yet. Call fit first.")

    # For scikit-learn

    def __sklearn_is_fitted__(self) -> bool:
        return "_metric" in vars(self)

    def __sklearn_tags__(self) -> Any:
        """They are asked for before the options are checked, so a bad metric must not raise here."""
        is_usable = isinstance(self.metric, str) and isinstance(self.metric_params, dict | None)
        entry = entry_for(self.metric, self.metric_params) if is_usable else FUNCTION
        return clusterer_tags(
            takes_sparse=self._takes_sparse and Storage.SPARSE in entry.storages,
            takes_distances=entry.rows is RowKind.DISTANCES,
        )

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    # Saving

    def _export(self) -> dict[str, Any]:
        self._check_fitted()
        return {
            "options": self.get_params(deep=False),
            "fitted": {name: to_host(value) for name, value in vars(self).items() if name in _SAVED},
            "metric": [self._metric.entry.name, self._metric.state()],
        }

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        model = cls(**saved["options"])
        check_options(vars(model))
        require(set(saved["fitted"]) <= _SAVED, "list of attributes")
        model._commit(saved["fitted"])
        model._finish_restoring(*saved["metric"])
        return model

    def _finish_restoring(self, metric_name: str, metric_state: dict[str, Any]) -> None:
        """Check the attributes that a file gave, and rebuild the metric."""
        centers = self.cluster_centers_
        d = self.n_features_in_
        require(is_table(centers, len(centers), d) and centers.size, "table of centers")
        require(len(getattr(self, "feature_names_in_", centers.T)) == d, "list of names")
        self._metric = restore_metric(metric_name, metric_state, self.metric, self.metric_params, d)
