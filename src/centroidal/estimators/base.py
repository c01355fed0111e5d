"""The course of a fit, which the batch classes share."""

import functools
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..algorithms.finishing import Clustering
from ..algorithms.focus import cluster_in_focus
from ..algorithms.lloyd import Run
from ..algorithms.options import Limits, SearchOptions
from ..arrays import Array, is_sparse, is_tensor
from ..data import coordinates
from ..data.columns import Columns
from ..data.input_rows import InputRows
from ..data.inputs import like_input
from ..data.source import Source
from ..metrics.metric import Entry, RowKind
from ..metrics.table import entry_for, make_metric
from ..progress import progress_bar
from .options import check_options, generator
from .predictor import Predictor, name_attributes, read_centers_like
from .scikit_learn import warn_of_convergence

_SWEEPS_A_FIT = 20  # a guess, for a metric that prepares itself if the job is large


class Found(NamedTuple):
    """What a class's algorithm found."""

    run: Run
    clustering: Clustering
    attributes: dict[str, Any]  # its own, and any that differ from the usual; None for one that it lacks
    warning: str | None = None  # for the user, if this result is the one that is kept


class BatchModel(Predictor, ABC):
    """A subclass stores its options, and writes `_cluster`."""

    _needs_center: ClassVar[bool] = True  # whether its metric must have a center rule
    _sums_distances: ClassVar[bool] = False  # whether it lowers their sum, and not the metric's cost

    n_clusters: int
    effort: str
    init: Any
    n_init: int | str
    max_iter: int
    tol: float
    random_state: Any
    verbose: int

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`. `y` is ignored."""
        model = self._with_plain_options()
        source = model._read_training(X, sample_weight)
        with progress_bar(model.verbose) as progress:
            limits = Limits(model.max_iter, model.tol, progress)
            cluster = functools.partial(model._cluster, limits=limits)
            rows, found = cluster_in_focus(model._load(source), cluster, self._sums_distances)
            fitted = model._describe(rows, found)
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
        source = rows.source
        centers = read_centers_like(centers, "init", Columns.of(source.d, source.names), rows.metric)
        shape = self.n_clusters, source.d
        if centers.shape != shape:
            raise ValueError(
                f"The shape of init is {centers.shape}, "
                f"which does not match the number of clusters and of features, {shape}."
            )
        return rows.metric.embed_centers(centers)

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
        published, centers, tally, _ = found.clustering
        attributes = found.attributes | self._describe_centers(rows, published)
        if found.warning is not None:
            warn_of_convergence(found.warning, stacklevel=3)
        if tally.occupied < self.n_clusters:
            shortage = f"only {tally.occupied} distinct rows, fewer than n_clusters={self.n_clusters}"
            warn_of_convergence(f"There are {shortage}. The other clusters are empty.", stacklevel=3)
        if rows.metric.entry.rows is RowKind.COORDINATES:
            coordinates.check_fit_is_in_degrees(rows.source, rows.metric.unembed(centers))
        return {
            "cluster_centers_": published,
            "inertia_": self._inertia(rows, centers, tally),
            "labels_": rows.labels(centers, attributes.get("cluster_centers_", published)),
            "n_iter_": found.run.n_iter,
            "converged_": found.run.converged,
            "cluster_sizes_": rows.sizes(tally.weights),
            "exemplars_": tally.exemplars,
            "n_features_in_": rows.source.d,
            **name_attributes(rows.source.names),
            "_metric": rows.metric.for_model(),
            **attributes,
        }

    def _describe_centers(self, rows: InputRows, published: Array) -> dict[str, Any]:
        """Attributes that follow from the centers in their final order, as in `Found.attributes`."""
        return {}
