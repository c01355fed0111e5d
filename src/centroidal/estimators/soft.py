"""Soft k-means."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..algorithms.finishing import finish_centers, finish_medoids, numbering_for
from ..algorithms.hard import hard_lloyd
from ..algorithms.lloyd import Run
from ..algorithms.options import Limits
from ..algorithms.search.search import Search
from ..algorithms.shelf import shelve, unshelve
from ..algorithms.soft.fit import soft_centers
from ..algorithms.soft.medoids import soft_medoids
from ..algorithms.soft.memberships import Responsibility, new_memberships
from ..algorithms.soft.width import auto_width, have_merged
from ..arrays import Array
from ..data import steps
from ..data.input_rows import InputRows
from ..data.inputs import like_input
from ..data.rows import PerRow, Rows
from .base import BatchModel, Found
from .saving import require

_HARD_TOL = 1e-3  # the hard fit only has to give a start and a spread


class SoftKMeans(BatchModel):
    """k-means in which every row belongs to every cluster, in shares that sum to 1.

    Parameters
    ----------
    responsibility : "gaussian", "exponential", "fuzzy" or function
        Before normalizing, the share of a center at distance d is exp(-beta d^2), exp(-beta d),
        d^(-2 / (m - 1)) as in fuzzy c-means, or `f(beta, d)`.
    beta : "auto" or float
        The stiffness. "auto" matches the spread of a hard fit, in any units.
    m : float
        The fuzzy exponent, above 1. Lower is harder.
    medoids : bool
        Make each center the row of least membership-weighted distance.
    tol : float
        Stop once the centers move less than this share of a typical row's distance.

    The other parameters and the attributes are those of `KMeans`; `labels_` and `inertia_` go by
    the nearest center. It adds `beta_`, and `medoid_indices_` if `medoids` is set.

    Examples
    --------
    >>> model = SoftKMeans(2, random_state=0).fit([[0], [1], [2], [8], [10]])
    >>> model.predict_proba([[1], [5]]).round(2).tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    """

    _saved_as = "SoftKMeans"

    _width: float

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        responsibility: str | Callable[[float, float], float] = "gaussian",
        beta: float | str = "auto",
        m: float = 2.0,
        medoids: bool = False,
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
        self.responsibility = responsibility
        self.beta = beta
        self.m = m
        self.medoids = medoids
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

    def _cluster(self, rows: InputRows, limits: Limits) -> Found:
        """From a hard fit, or from an `init` array."""
        options = self._search_options(rows)
        rng = options.rng
        hard_limits = limits._replace(tol=_HARD_TOL)
        search = Search(rows, options, hard_limits)
        centers = self._given_start(rows)
        searches = centers is None
        numbering = numbering_for(centers)
        if centers is None:
            centers = search.run().centers
        responsibility = self._choose_responsibility(rows, centers, None if searches else hard_limits)
        attributes = {"_width": responsibility.width, "beta_": self._beta_of(responsibility)}
        # With too few distinct rows the hard fit is exact, and every center stays on its row.
        is_exact = searches and not rows.reduce(steps.tally, centers).weights.all()
        start = shelve(centers)
        del centers
        rows.make_room(self.n_clusters)
        if self.medoids:
            numbers, run = soft_medoids(rows, unshelve(start), responsibility, limits, rng)
        elif is_exact:
            run = Run(unshelve(start), 1, True)
        else:
            run = soft_centers(rows, start, responsibility, limits, rng, searches, search.stand_in)
        warning = None
        if not is_exact and have_merged(rows, start, run.centers):
            advice = "Lower m" if responsibility.is_fuzzy else "Raise beta"
            warning = f"Some centers have merged. {advice}, or ask for fewer clusters."
        del start
        if self.medoids:
            clustering = finish_medoids(rows, numbers, rows.source.fetch, numbering)
        else:
            clustering = finish_centers(rows, run.centers, rows.source.center_type, numbering)
        return Found(run._replace(centers=clustering.centers), clustering, attributes, warning)

    def _describe_centers(self, rows: InputRows, published: Array) -> dict[str, Any]:
        if not self.medoids:
            return {}
        return {"medoid_indices_": published, "cluster_centers_": rows.source.fetch(published)}

    def _choose_responsibility(self, rows: Rows, start: Array, hard_limits: Limits | None) -> Responsibility:
        """`hard_limits` are for a `start` that is not yet a hard fit."""
        responsibility = self._responsibility(width=1.0)
        if responsibility.is_fuzzy:
            return responsibility
        if not isinstance(self.beta, str):
            return self._responsibility(self.beta ** (-1 / responsibility.power))
        if hard_limits is not None:
            start = hard_lloyd(rows, start, hard_limits).centers
        return self._responsibility(auto_width(rows, start, responsibility.power))

    def _responsibility(self, width: float) -> Responsibility:
        return Responsibility(self.responsibility, width, float(self.m))

    def _beta_of(self, responsibility: Responsibility) -> Any:
        if responsibility.is_fuzzy:
            return None
        if not isinstance(self.beta, str):
            return float(self.beta)
        with np.errstate(all="ignore"):
            return float(np.float64(responsibility.width) ** -responsibility.power)

    def predict_proba(self, X: Any) -> Any:
        """The (rows, clusters) memberships. Each row sums to 1."""
        rows, centers = self._open_new(X)
        each = PerRow(np.float64, (len(centers),), blank=1 / len(centers))
        return like_input(rows.map(new_memberships, centers, self._responsibility(self._width), each=each), X)

    def _finish_restoring(self, metric_name: str, metric_state: dict[str, Any]) -> None:
        super()._finish_restoring(metric_name, metric_state)
        require(self._width > 0, "beta")
