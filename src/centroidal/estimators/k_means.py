"""`k_means`: the interface of Gabriel Synnaeve's ActiveState recipe 577734, over the classes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array, is_sparse
from ..blocks.members import group_rows
from ..blocks.values import check_values
from ..data.inputs import Table, clean_rows, read_rows, read_table
from ..metrics.table import entry_for
from ..slabs import slabs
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
    if not soft:
        hard = (KMedoids if medoids else KMeans)(nbclusters, **options)
        table = read_table(t, "t", hard._keeps_sparse(entry_for(hard.metric)))
        table = Table(clean_rows(table.values), table.names)
        hard.fit(t if is_sparse(t) else table)  # which refuses a sparse matrix, if it must
        return _describe(hard, table, hard.cluster_centers_)
    if is_sparse(t):
        raise ValueError("A soft fit takes dense rows. Pass t.toarray().")
    rows = read_rows(t)
    check_values(rows)
    low = rows.min(axis=0).astype(np.float64)
    span = rows.max(axis=0) - low
    scaled = (rows - low) / np.where(span > 0, span, 1)
    options |= {"responsibility": responsability or "exponential", "beta": beta, "medoids": bool(medoids)}
    model: Any = SoftKMeans(nbclusters, **options).fit(scaled)
    centroids = rows[model.medoid_indices_] if medoids else model.cluster_centers_ * span + low
    return _describe(model, Table(scaled), centroids) | {"responsibilities": model.predict_proba(scaled)}


def _describe(model: Any, table: Table, centroids: Array) -> dict[str, Any]:
    k = len(centroids)
    clusters = group_rows(model.labels_, k)
    parts = (Table(table.values[rows], table.names) for rows in slabs(len(model.labels_), k))
    own = np.concatenate([np.asarray(model.transform(part)).min(axis=1) for part in parts])
    return {
        "centroids": list(centroids.astype(np.float64)),
        "clusters": [members.tolist() for members in clusters],
        "quality": math.fsum(own[members].sum(dtype=np.float64) / (len(members) + 1) for members in clusters),
    }
