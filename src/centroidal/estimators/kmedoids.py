"""k-medoids."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ..algorithms.finishing import finish_medoids
from ..algorithms.medoids import find_medoids
from ..algorithms.stopping import Limits
from ..arrays import Array, to_host
from ..metrics.function import ObjectFunction
from ..metrics.metric import EUCLIDEAN, Metric
from ..metrics.pairwise import Precomputed
from ..progress import progress_bar
from ..rows import steps
from ..rows.rows import Rows
from .base import BatchModel
from .dataset import Dataset
from .indexed import are_objects, numbered, read_objects, read_precomputed
from .options import check_options
from .saving import require


class _Items(Dataset):
    """Rows that are only numbers, with the metric that knows what they stand for."""

    def __init__(self, n: int, metric: Metric, sample_weight: Any, n_jobs: int | None) -> None:
        super().__init__(numbered(n), sample_weight, n_jobs)
        self.metric = metric

    def learn_metric(self, metric: Any, params: Any, needs_center: bool = True) -> Metric:
        return self.metric


class KMedoids(BatchModel):
    """Clusters whose centers are rows, chosen for the least sum of distances.

    Parameters
    ----------
    metric : str or function
        Any metric of `KMeans`, any other name of `scipy.spatial.distance`, or "precomputed"
        (square or condensed). With a function, `X` may be any sequence of objects.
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

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows or objects of `X`. `y` is ignored."""
        with self._read_training(X, sample_weight) as data, progress_bar(self.verbose) as progress:
            rows, limits = self._open(data, needs_center=False), Limits(self.max_iter, self.tol, progress)
            start = self._array_start(data, rows)
            numbers, run = find_medoids(rows, self._plan(data, rows), limits, start)
            result = finish_medoids(rows, numbers, data.fetch, by_size=start is None)
            fitted = self._describe(data, rows, run, result)
        fitted |= {"medoid_indices_": result.published, "cluster_centers_": data.fetch(result.published)}
        if isinstance(metric := rows.metric, Precomputed):
            fitted |= {"cluster_centers_": None, "n_features_in_": data.n, "_metric": EUCLIDEAN}
        elif isinstance(metric, ObjectFunction):
            medoids = [metric.objects[i] for i in result.published]
            fitted |= {"cluster_centers_": medoids, "n_features_in_": None, "_metric": EUCLIDEAN}
        return self._commit(fitted, data)

    def _read_training(self, X: Any, sample_weight: Any) -> Dataset:
        check_options(vars(self))
        if self.metric == "precomputed":
            metric = read_precomputed(X)
            data = _Items(metric.n, metric, sample_weight, self.n_jobs)
        elif callable(self.metric) and are_objects(X):
            objects = read_objects(X)
            data = _Items(
                len(objects),
                ObjectFunction(self.metric, self.metric_params or {}, objects),
                sample_weight,
                self.n_jobs,
            )
        else:
            return super()._read_training(X, sample_weight)
        self._check_count(data.n)
        return data

    def _read_init(self, centers: Any, data: Dataset, rows: Rows) -> Array:
        if np.ndim(centers) == 1 or isinstance(data, _Items):
            numbers = np.asarray(centers)
            if (
                numbers.shape != (self.n_clusters,)
                or numbers.dtype.kind not in "iu"
                or not ((numbers >= 0) & (numbers < data.n)).all()
            ):
                raise ValueError(
                    f"init must hold {self.n_clusters} row numbers, each from 0 to {data.n - 1}."
                )
            centers = data.fetch(numbers)
        return super()._read_init(centers, data, rows)

    def _read_new(self, X: Any, sample_weight: Any = None) -> Dataset:
        """New items come first in their metric's numbering, and the medoids follow."""
        self._check_fitted()
        if not hasattr(self, "cluster_centers_"):
            known = read_precomputed(X, square=False)
            if known.n != self.n_features_in_:
                raise ValueError(
                    f"X must hold each row's distances to the {self.n_features_in_} rows of the fit, "
                    f"not to {known.n}."
                )
            return _Items(
                len(known.matrix) if known.matrix.ndim == 2 else known.n, known, sample_weight, self.n_jobs
            )
        if isinstance(self.cluster_centers_, list) and callable(self.metric):
            objects = read_objects(X)
            metric = ObjectFunction(self.metric, self.metric_params or {}, objects + self.cluster_centers_)
            return _Items(len(objects), metric, sample_weight, self.n_jobs)
        return super()._read_new(X, sample_weight)

    def _aim(self, data: Dataset) -> tuple[Metric, Array]:
        if not isinstance(data, _Items):
            return super()._aim(data)
        if isinstance(data.metric, Precomputed):
            return data.metric, to_host(self.medoid_indices_)[:, None].astype(np.float64)
        return data.metric, numbered(data.n + len(self.medoid_indices_), data.n)

    def _inertia(self, data: Dataset, rows: Rows, centers: Array, tally: steps.Tally) -> float:
        return rows.reduce(steps.total_distance, centers).value * data.weight_unit + data.blank_weight()

    def _check_restored(self) -> None:
        numbers = self.medoid_indices_
        require(numbers.ndim == 1 and numbers.dtype.kind == "i" and numbers.min() >= 0, "list of medoids")
        if not hasattr(self, "cluster_centers_"):
            require(numbers.max() < self.n_features_in_, "list of medoids")
        elif isinstance(self.cluster_centers_, list):
            require(len(self.cluster_centers_) == len(numbers) and callable(self.metric), "list of medoids")
        else:
            super()._check_restored()
