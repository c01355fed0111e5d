"""Hard k-means."""

from collections.abc import Callable
from typing import Any, Self

from ..algorithms.finishing import finish_centers, numbering_for
from ..algorithms.hard import hard_lloyd
from ..algorithms.lloyd import Run
from ..algorithms.options import Limits
from ..algorithms.search.search import Search
from ..algorithms.shelf import shelve
from ..data.coordinates import may_be_radians, warn_of_radians
from ..data.input_rows import InputRows
from ..data.inputs import read_centers
from ..metrics.metric import Training
from ..metrics.table import make_metric
from .base import BatchModel, Found
from .options import check_options
from .predictor import name_attributes


class KMeans(BatchModel):
    """k-means with exact labels.

    Parameters
    ----------
    n_clusters : int
        The number of clusters, k.
    metric : str or function
        "euclidean", "cosine", "manhattan", "mahalanobis", "haversine", or `distance(x, y)`.
        "haversine" takes latitude and longitude in degrees: in that order, or in the one that a
        frame's names give, which is then the order of the centers too.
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
    device : None, "cpu", "cuda" or "cuda:N"
        Where the work runs. None is the CPU, or the device of a CUDA tensor.
    verbose : int
        If positive, show a progress bar on standard error.
    copy_x, algorithm
        Accepted for scikit-learn's sake. They change nothing.

    Attributes
    ----------
    cluster_centers_ : array of shape (k, d)
        From the largest cluster down, and equal ones by their centers, unless `init` is an array.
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

    _saved_as = "KMeans"
    _takes_sparse = True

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

    def _cluster(self, rows: InputRows, limits: Limits) -> Found:
        start: Any = self._given_start(rows)
        if start is None:
            centers, n_iter, converged = Search(rows, self._search_options(rows), limits).run()
        else:
            start = shelve(start)
            centers, n_iter, converged = hard_lloyd(rows, start, limits)
        found = shelve(centers)
        del centers
        clustering = finish_centers(rows, found, rows.source.center_type, numbering_for(start))
        return Found(Run(clustering.centers, n_iter, converged), clustering, {})

    @classmethod
    def from_centers(cls, centers: Any, **options: Any) -> Self:
        """A model that predicts with the given centers, and whose `fit` would start from them.

        >>> KMeans.from_centers([[0.0], [10.0]]).predict([[4], [6]]).tolist()
        [0, 1]
        """
        table = read_centers(centers, "centers")
        centers = table.values
        k, d = centers.shape
        model = cls(**{"n_clusters": k, "init": centers.copy(), **options})
        check_options(vars(model))
        training = Training(d, lambda: (centers, None), table.names)
        metric = make_metric(model.metric, model.metric_params, training)
        metric.embed(centers)  # refuses centers that the metric cannot take
        fitted = {"cluster_centers_": centers, "n_features_in_": d, "_metric": metric}
        model._commit(fitted | name_attributes(table.names))
        if model._is_geographic and may_be_radians(centers):
            warn_of_radians()
        return model
