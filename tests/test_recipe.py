"""`k_means` offers what the recipe does, without its defects."""

import math

import numpy as np
import pytest
from samples import B, y
from sklearn.metrics import adjusted_rand_score as ari

from centroidal import k_means

ROWS = np.column_stack([B * [1, 1000] + 50, np.full(300, 7)])


@pytest.mark.parametrize("medoids", [False, True])
@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("custom", [False, True])
def test_every_mode(medoids, soft, custom, capsys):
    t = (ROWS if soft else B).copy()
    before = t.copy()
    functions = (
        (lambda a, b: math.sqrt(np.dot(a - b, a - b)), lambda beta, d: math.exp(-beta * d)) if custom else ()
    )
    result = k_means(t, 3, 2, medoids, soft, 200.0, *functions, seed=0)
    np.testing.assert_array_equal(t, before)
    assert capsys.readouterr() == ("", "")
    assert set(result) == {"centroids", "clusters", "quality"} | ({"responsibilities"} if soft else set())
    labels, quality = np.full(300, -1), 0
    span = np.maximum(np.ptp(t, axis=0), 1) if soft else 1
    for j, (members, center) in enumerate(zip(result["clusters"], result["centroids"], strict=True)):
        labels[members] = j
        quality += np.linalg.norm((t[members] - center) / span, axis=1).sum() / (len(members) + 1)
        assert (t == center).all(axis=1).any() if medoids else np.allclose(center, t[members].mean(axis=0))
    assert ari(y, labels) == 1
    assert result["quality"] == pytest.approx(quality)
    if soft:
        np.testing.assert_allclose(result["responsibilities"].sum(axis=1), 1)
        np.testing.assert_array_equal(result["responsibilities"].argmax(axis=1), labels)


def test_no_seed_leaves_a_cluster_empty():
    for seed in range(20):
        assert all(k_means(B, 7, 1, seed=seed)["clusters"])


def test_a_bad_option_is_named_as_the_recipe_names_it():
    with pytest.raises(ValueError, match="nbiter"):
        k_means(B, nbiter=0)
