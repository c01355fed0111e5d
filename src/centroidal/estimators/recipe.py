"""`k_means`: the interface of Gabriel Synnaeve's ActiveState recipe 577734, over the classes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..rows.block import group_rows
from ..rows.frame import check_values
from .inputs import read_rows
from .kmeans import KMeans
from .kmedoids import KMedoids
from .options import check_options
from .soft import SoftKMeans


def k_means(
    t: Any,
    nbclusters: int = 2,
    nbiter: int = 3,
    medoids: bool = False,
    soft: bool = False,
    beta: float = 200.0,
    distance: str | Callable[..., float] | None = None,
    responsability: Callable[[float, float], float] | None = None,
    *,
    seed: Any = None,
) -> dict[str, Any]:
    """Cluster the rows of `t`, keeping the lowest objective of `nbiter` restarts.

    `distance(x, y)` defaults to the Euclidean, and `responsability(beta, d)` to exp(-beta d).
    With `soft`, distances are measured on columns scaled to 0..1, on a copy.

    Returns a dict of `centroids` in the units of `t`; `clusters`, as lists of row numbers;
    `quality`, which sums each cluster's total distance over its size plus one and is only
    reported; and with `soft`, the (rows, clusters) `responsibilities`.

    >>> result = k_means([[0], [1], [2], [10], [12]], seed=0)
    >>> result["clusters"], [c.tolist() for c in result["centroids"]]
    ([[0, 1, 2], [3, 4]], [[1.0], [11.0]])
    """
    check_options({"nbclusters": nbclusters, "nbiter": nbiter})
    options: dict[str, Any] = {"metric": distance or "euclidean", "n_init": nbiter, "random_state": seed}
    X = rows = read_rows(t)
    model: Any = (KMedoids if medoids else KMeans)(nbclusters, **options)
    if soft:
        check_values(rows)
        low = rows.min(axis=0).astype(np.float64)
        span = rows.max(axis=0) - low
        X = (rows - low) / np.where(span > 0, span, 1)
        model = SoftKMeans(
            nbclusters,
            responsibility=responsability or "exponential",
            beta=beta,
            medoids=bool(medoids),
            **options,
        )
    centers = model.fit(X).cluster_centers_.astype(np.float64)
    if soft:
        centers = rows[model.medoid_indices_].astype(np.float64) if medoids else centers * span + low
    clusters = group_rows(model.labels_, nbclusters)
    own = np.concatenate([model.transform(X[a : a + 8192]).min(axis=1) for a in range(0, X.shape[0], 8192)])
    result = {
        "centroids": list(centers),
        "clusters": [members.tolist() for members in clusters],
        "quality": math.fsum(own[members].sum(dtype=np.float64) / (len(members) + 1) for members in clusters),
    }
    return result | {"responsibilities": model.predict_proba(X)} if soft else result
