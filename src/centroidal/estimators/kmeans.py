"""Hard k-means."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ..algorithms.lloyd import Run, finish, lloyd
from ..algorithms.search import Plan, search
from ..algorithms.stopping import Limits
from ..arrays import Array
from ..metrics.table import make_metric
from ..progress import progress_bar
from ..rows.block import UNWEIGHTED
from ..rows.rows import Rows
from .base import BatchModel
from .dataset import Dataset
from .inputs import column_names, read_centers
from .options import check_options, generator


class CenterModel(BatchModel):
    """A model whose centers are free to lie anywhere, and so can start from an `init`."""

    effort: str
    init: Any
    n_init: int | str
    random_state: Any

    @property
    def _starts_from_array(self) -> bool:
        return not isinstance(self.init, str) and not callable(self.init)

    def _read_init(self, centers: Any, data: Dataset, rows: Rows) -> Array:
        centers = read_centers(centers, "init", (self.n_clusters, data.d))
        return np.asarray(rows.metric.embed(centers), np.float64)

    def _plan(self, data: Dataset, rows: Rows) -> Plan:
        rng, start = generator(self.random_state), self.init

        def call_init() -> Array:
            X = data.X.view() if isinstance(data.X, np.ndarray) else data.X.copy()
            if isinstance(X, np.ndarray):
                X.flags.writeable = False
            state = np.random.RandomState(rng.integers(2**32))
            return self._read_init(self.init(X, self.n_clusters, random_state=state), data, rows)

        restarts = 1 if isinstance(self.n_init, str) else self.n_init
        return Plan(
            self.n_clusters, self.effort, call_init if callable(start) else start, restarts, rng
        )

    def _fit_hard(self, data: Dataset, rows: Rows, limits: Limits) -> Run:
        if self._starts_from_array:
            return lloyd(rows, self._read_init(self.init, data, rows), limits)
        return search(rows, self._plan(data, rows), limits)


class KMeans(CenterModel):
    """k-means with exact labels.

    Parameters
    ----------
    n_clusters : int
        The number of clusters, k.
    metric : str or function
        "euclidean", "cosine", "manhattan", "mahalanobis", "haversine", or `distance(x, y)`.
    metric_params : dict
        `{"VI": matrix}` for "mahalanobis", or keyword arguments for a function.
    effort : "fast", "normal" or "best"
        How much work goes into the search for a lower cost.
    init : "k-means++", "random", array of shape (k, d), or function
        An array means plain Lloyd iterations from those centers, in that order, with no search.
        A function is called as `init(X, n_clusters, random_state=...)`.
    n_init : "auto" or int
        Independent searches, of which the one of lowest cost is kept. "auto" is one.
    max_iter : int
        The most sweeps over all the rows.
    tol : float
        Stop once moving the centers lowers the cost by less than this share of a cost that
        leaves out the costliest rows. 0 runs to a fixed point.
    random_state : None, int or NumPy generator
        One seed gives the same bits on one machine, with any number of threads.
    n_jobs : None or int
        Threads. None uses the cores that the process may use; -1 is all of them.
    device : None or "cpu"
        Where the fit runs.
    verbose : int
        If positive, show a progress bar on standard error.
    copy_x, algorithm
        Accepted for scikit-learn's sake. They change nothing.

    Attributes
    ----------
    cluster_centers_ : array of shape (k, d)
        From the largest cluster down, unless `init` is an array.
    labels_ : array of shape (n,)
        Always equal to `predict(X)`.
    inertia_ : float
        The weighted cost of all the rows.
    n_iter_, converged_ : int, bool
        The sweeps over all the rows, and whether they ended before `max_iter` cut them off.
    cluster_sizes_ : array of shape (k,)
        Each cluster's number of rows, or their total weight if weights were given.
    exemplars_ : array of shape (k,)
        The number of each cluster's member row nearest its center; -1 for an empty cluster.

    Examples
    --------
    >>> model = KMeans(2, random_state=0).fit([[0, 0], [0, 2], [0, 1], [9, 0], [9, 2]])
    >>> model.cluster_centers_.tolist()
    [[0.0, 1.0], [9.0, 1.0]]
    >>> model.predict([[1, 1], [8, 3]]).tolist()
    [0, 1]
    """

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
        device: str | None = None,
        verbose: int = 0,
        copy_x: bool = True,
        algorithm: str = "lloyd",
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
        self.device = device
        self.verbose = verbose
        self.copy_x = copy_x
        self.algorithm = algorithm

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`. `y` is ignored."""
        with self._read_training(X, sample_weight) as data, progress_bar(self.verbose) as progress:
            rows = data.open(make_metric(self.metric, self.metric_params, data.X, data.weights))
            run = self._fit_hard(data, rows, Limits(self.max_iter, self.tol, progress))
            result = finish(rows, run.centers, data.dtype, by_size=not self._starts_from_array)
            fitted = self._describe(data, rows, run, result)
        self._warn_if_short(np.count_nonzero(result.tally.weights))
        return self._commit(fitted)

    @classmethod
    def from_centers(cls, centers: Any, **options: Any) -> Self:
        """A model that predicts with the given centers, and whose `fit` would start from them.

        >>> KMeans.from_centers([[0.0], [10.0]]).predict([[4], [6]]).tolist()
        [0, 1]
        """
        names, centers = column_names(centers), read_centers(centers, "centers")
        model = cls(**{"n_clusters": len(centers), "init": centers.copy(), **options})
        check_options(vars(model))
        metric = make_metric(model.metric, model.metric_params, None, UNWEIGHTED)
        metric.embed(centers)  # refuses centers that the metric cannot take
        fitted = {
            "cluster_centers_": centers,
            "n_features_in_": centers.shape[1],
            "feature_names_in_": names,
        }
        return model._commit(fitted | {"_metric": metric})
