"""Every assigner gives the same tables and the same few nearest centers, in bounded slabs."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from centroidal.assign.assigner import Quantity
from centroidal.blocks.kinds import block_type
from centroidal.data.rows import MemoryRows
from centroidal.metrics.metric import Training
from centroidal.metrics.table import make_metric
from centroidal.slabs import SLAB_VALUES

# The columns, the storage, and the metric by our name and by SciPy's.
KINDS = {
    "narrow": (5, np.asarray, "euclidean", "euclidean"),
    "wide": (70, np.asarray, "euclidean", "euclidean"),
    "manhattan": (5, np.asarray, "manhattan", "cityblock"),
    "sparse": (20, csr_array, "euclidean", "euclidean"),
    "pairwise": (5, np.asarray, "chebyshev", "chebyshev"),
}


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    """An assigner whose whole table takes two slabs, its centers, and their true distances to the rows."""
    d, store, name, scipy_name = KINDS[request.param]
    rng = np.random.default_rng(0)
    X, centers = rng.normal(size=(9000, d)), rng.normal(size=(500, d))
    metric = make_metric(name, None, Training(d, None), needs_center=False)
    stored = store(X)
    return MemoryRows(block_type(stored)(stored), metric), centers, cdist(centers, X, scipy_name)


@pytest.mark.parametrize("quantity", Quantity)
def test_slabs_are_bounded_and_make_up_the_table(case, quantity):
    rows, centers, distances = case
    expected = {
        Quantity.COST: (distances * rows.scale) ** rows.metric.power,
        Quantity.DISTANCE: distances / rows.assigner.unit,
        Quantity.SQUARED_DISTANCE: (distances / rows.assigner.unit) ** 2,
        Quantity.EXACT_DISTANCE: distances,
    }[quantity]
    parts, tables = zip(*rows.assigner.slabs(centers, quantity), strict=True)
    assert len(tables) == 2
    assert parts[0].stop == parts[1].start == tables[0].shape[1]
    assert max(table.size for table in tables) <= SLAB_VALUES
    tolerance = 1e-12 if quantity is Quantity.EXACT_DISTANCE else 1e-4
    np.testing.assert_allclose(np.hstack(tables), expected, rtol=tolerance)


@pytest.mark.parametrize("count", [2, 4, 11])
def test_the_few_nearest_are_different_and_about_in_order(case, count):
    rows, centers, distances = case
    near = rows.assigner.few_nearest(centers, count)[:, :count]
    assert (np.diff(np.sort(near, axis=1), axis=1) > 0).all()
    listed = np.take_along_axis(distances.T, near, axis=1)
    np.testing.assert_allclose(listed, np.sort(distances.T, axis=1)[:, :count], rtol=0.01)
