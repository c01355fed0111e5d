"""k-medoids."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..algorithms.finishing import finish_medoids, numbering_for
from ..algorithms.medoids.search import find_medoids
from ..algorithms.options import Limits
from ..arrays import Array, to_host
from ..data import steps
from ..data.columns import Columns, check_columns
from ..data.distances import read_distances
from ..data.input_rows import InputRows
from ..data.inputs import read_table
from ..data.items import ItemSource, as_items, as_rows, as_series, read_objects, read_other_lengths
from ..data.source import Source
from ..metrics.function import ObjectFunction, UserFunction
from ..metrics.metric import Entry, Metric, RowKind
from ..metrics.precomputed import Precomputed
from ..metrics.table import OBJECTS, PRECOMPUTED, resolve
from .base import BatchModel, Found
from .options import plain_number
from .predictor import name_attributes
from .saving import require


class KMedoids(BatchModel):
    """Clusters whose centers are rows, chosen for the least sum of distances.

    Parameters
    ----------
    metric : str or function
        Any metric of `KMeans`, any other name of `scipy.spatial.distance`, or "precomputed"
        (square, one triangle of that, or condensed). With a function, `X` may be any sequence of
        objects, or a frame with columns that are not numbers, whose rows come as arrays of their cells.
    init : "k-means++", "random", k row numbers, an array of shape (k, d), or function
        Numbers or an array mean swaps from those rows, or the nearest ones, with no search.
    max_iter : int
        The most passes over the candidates, and the most rounds on large data.
    tol : float
        On large data, stop once a round lowers the loss by less than this share.

    The other parameters and the attributes are those of `KMeans`, but `inertia_` sums plain
    distances. It adds `medoid_indices_`. With "precomputed" there is no `cluster_centers_`, and
    new rows are given as their distances to all the rows of the fit.

    Examples
    --------
    >>> words = ["a", "to", "tea", "tiramisu", "tortillas"]
    >>> model = KMedoids(2, metric=lambda a, b: abs(len(a) - len(b)), random_state=0).fit(words)
    >>> model.cluster_centers_[0], model.predict(["I", "elephant"]).tolist()
    ('to', [0, 1])
    """

    _saved_as = "KMedoids"
    _needs_center = False
    _sums_distances = True

    medoid_indices_: Array

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str | Callable[..., float] = "euclidean",
        metric_params: dict[str, Any] | None = None,
        effort: str = "normal",
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.effort = effort
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    # Fitting

    def _read_items(self, X: Any, sample_weight: Any, entry: Entry) -> Source:
        if entry.rows is RowKind.DISTANCES:
            matrix, (n, _), names = read_distances(X)
            return self._items(n, Precomputed(PRECOMPUTED, matrix, n), sample_weight, names)
        rows = as_rows(X) if callable(self.metric) else X
        if rows is None and callable(self.metric):
            objects, names = read_objects(X)
            return self._items(len(objects), self._object_metric(objects), sample_weight, names)
        return self._read_rows(rows, sample_weight, entry)

    def _items(self, n: int, metric: Metric, sample_weight: Any, names: Array | None = None) -> ItemSource:
        return ItemSource(n, metric, sample_weight, plain_number(self.n_jobs), names)

    def _object_metric(self, objects: list[Any]) -> ObjectFunction:
        _, params = resolve(self.metric, self.metric_params)
        return ObjectFunction(OBJECTS, params["function"], objects)

    def _load(self, source: Source) -> InputRows:
        if isinstance(source, ItemSource):
            return InputRows(source, source.metric).load()
        return super()._load(source)

    def _read_start(self, centers: Any, rows: InputRows) -> Array:
        source = rows.source
        if isinstance(source, ItemSource) or read_table(centers, "init").values.ndim == 1:
            numbers = np.asarray(centers)
            are_numbers = numbers.shape == (self.n_clusters,) and numbers.dtype.kind in "iu"
            if not are_numbers or numbers.min() < 0 or numbers.max() >= source.n:
                raise ValueError(
                    f"init must hold {self.n_clusters} row numbers, each from 0 to {source.n - 1}."
                )
            centers = source.fetch(numbers)
        return super()._read_start(centers, rows)

    def _cluster(self, rows: InputRows, limits: Limits) -> Found:
        start = self._given_start(rows)
        numbers, run = find_medoids(rows, self._search_options(rows), limits, start)
        clustering = finish_medoids(rows, numbers, rows.source.fetch, numbering_for(start))
        return Found(run, clustering, {})

    def _describe_centers(self, rows: InputRows, published: Array) -> dict[str, Any]:
        numbers = published
        attributes: dict[str, Any] = {"medoid_indices_": numbers}
        names = rows.source.item_names if isinstance(rows.source, ItemSource) else None
        match rows.metric:
            case Precomputed(n=n):
                # Its columns are rows of the fit, and not features.
                attributes |= {"cluster_centers_": None, "n_features_in_": n}
                attributes |= {"_other_names": Columns.of(n, names).names}
            case ObjectFunction(objects=objects):
                attributes |= {"cluster_centers_": [objects[i] for i in numbers], **name_attributes(names)}
                attributes |= {"n_features_in_": None if names is None else len(names)}
            case _:
                attributes |= {"cluster_centers_": rows.source.fetch(numbers)}
        return attributes

    def _inertia(self, rows: InputRows, centers: Array, tally: steps.Tally) -> float:
        return rows.total_distance(rows.reduce(steps.total_distance, centers).value)

    # Predicting

    def _open_new(self, X: Any, sample_weight: Any = None) -> tuple[InputRows, Array]:
        self._check_fitted()
        match self._metric:
            case Precomputed():
                return self._open_distances(X, sample_weight)
            case ObjectFunction(function=function):
                objects, names = read_objects(X)
                if names is not None and hasattr(self, "n_features_in_"):
                    check_columns(self._columns(), Columns.of(len(names), names), type(self).__name__)
                return self._open_objects(objects, list(self.cluster_centers_), function, sample_weight)
            case UserFunction(function=function) if series := read_other_lengths(X, self.n_features_in_):
                medoids = list(map(as_series, self._checked_centers()))
                return self._open_objects(series, medoids, function, sample_weight)
        return super()._open_new(X, sample_weight)

    def _open_distances(self, X: Any, sample_weight: Any) -> tuple[InputRows, Array]:
        """The medoids keep their numbers, as columns of the matrix."""
        matrix, (n, width), names = read_distances(X, are_new=True)
        if width != self.n_features_in_:
            raise ValueError(
                f"X must hold each row's distances to the {self.n_features_in_} rows of the fit, "
                f"not to {width}."
            )
        given = Columns.of(width, names)._replace(are_features=False)
        check_columns(self._columns(), given, type(self).__name__)
        source = self._items(n, Precomputed(PRECOMPUTED, matrix, width), sample_weight)
        return InputRows(source, source.metric), as_items(to_host(self.medoid_indices_))

    def _open_objects(
        self, objects: list[Any], medoids: list[Any], function: Callable[..., float], sample_weight: Any
    ) -> tuple[InputRows, Array]:
        """The medoids are numbered after the new objects."""
        metric = ObjectFunction(OBJECTS, function, objects + medoids)
        source = self._items(len(objects), metric, sample_weight)
        return InputRows(source, metric), as_items(np.arange(len(objects), len(metric.objects)))

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    # Saving

    def _finish_restoring(self, metric_name: str, metric_state: dict[str, Any]) -> None:
        """A fit of distances or of objects is told by its centers, and not by its metric's name."""
        numbers = self.medoid_indices_
        require(numbers.ndim == 1 and numbers.dtype.kind == "i" and numbers.min() >= 0, "list of medoids")
        if not hasattr(self, "cluster_centers_"):
            require(numbers.max() < self.n_features_in_, "list of medoids")
            self._metric = Precomputed(PRECOMPUTED)
        elif isinstance(self.cluster_centers_, list):
            require(len(self.cluster_centers_) == len(numbers) and callable(self.metric), "list of medoids")
            self._metric = self._object_metric([])
        else:
            super()._finish_restoring(metric_name, metric_state)
