"""Soft k-means."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ..algorithms.finishing import finish_centers, finish_medoids
from ..algorithms.lloyd import Run, lloyd
from ..algorithms.search import search
from ..algorithms.soft import auto_width, have_merged, soft_centers, soft_medoids
from ..algorithms.stopping import Limits
from ..arrays import Array
from ..progress import progress_bar
from ..rows import soft, steps
from ..rows.rows import Rows
from ..rows.soft import Rule
from .base import BatchModel, warn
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

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`, from a hard fit or from an `init` array. `y` is ignored."""
        with self._read_training(X, sample_weight) as data, progress_bar(self.verbose) as progress:
            rows, limits = self._open(data), Limits(self.max_iter, self.tol, progress)
            plan, start = self._plan(data, rows), self._array_start(data, rows)
            by_size, hard = start is None, Limits(self.max_iter, _HARD_TOL, progress)
            limits = limits._replace(hurry=by_size)
            start = search(rows, plan, hard).centers if start is None else start
            rule = self._choose_rule(rows, start, None if by_size else hard)
            # With too few distinct rows the hard fit is exact, and every center stays on its row.
            exact = by_size and not rows.reduce(steps.tally, start).weights.all()
            if self.medoids:
                numbers, run = soft_medoids(rows, start, rule, limits, plan.rng)
                result = finish_medoids(rows, numbers, data.fetch, by_size)
            else:
                run = Run(start, 1, True) if exact else soft_centers(rows, start, rule, limits, plan.rng)
                result = finish_centers(rows, run.centers, data.dtype, by_size)
            if not exact and have_merged(rows, start, run.centers):
                advice = "Lower m" if rule.kind == "fuzzy" else "Raise beta"
                warn(f"Some centers have merged. {advice}, or ask for fewer clusters.", 2)
            fitted = self._describe(data, rows, run, result)
        if self.medoids:
            fitted |= {"medoid_indices_": result.published, "cluster_centers_": data.fetch(result.published)}
        with np.errstate(all="ignore"):
            beta = np.float64(rule.width) ** -rule.power if self.beta == "auto" else self.beta
        return self._commit(
            fitted | {"_width": rule.width, "beta_": None if rule.kind == "fuzzy" else float(beta)}, data
        )

    def _choose_rule(self, rows: Rows, start: Array, hard: Limits | None) -> Rule:
        """`hard` is for a `start` that is not yet a hard fit."""
        rule = Rule(self.responsibility, 1.0, float(self.m))
        if rule.kind == "fuzzy":
            return rule
        if not isinstance(self.beta, str):
            return rule._replace(width=self.beta ** (-1 / rule.power))
        return rule._replace(
            width=auto_width(rows, lloyd(rows, start, hard).centers if hard else start, rule.power)
        )

    def predict_proba(self, X: Any) -> Any:
        """The (rows, clusters) memberships. Each row sums to 1."""
        with self._read_new(X) as data:
            rule = Rule(self.responsibility, self._width, float(self.m))
            return data.give(
                data.apply(soft.share_once, (*self._aim(data), rule), np.float64, self._n_features_out)
            )

    def _check_restored(self) -> None:
        super()._check_restored()
        require(self._width > 0, "beta")
