"""Every path gives the labels of the plain float64 definition."""

import functools

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

from centroidal import KMeans
from centroidal.assign import dense_labels, sketches
from centroidal.assign.choose_screen import Choice, Processor, choose_screen
from centroidal.assign.dense_labels import make_screen
from centroidal.assign.nearest import Labeling
from centroidal.assign.screens import grouped
from centroidal.assign.screens.sketch import SketchScreen
from centroidal.assign.sketch_plan import SketchPlan
from centroidal.blocks.dense import DenseBlock
from centroidal.blocks.frame import Frame, frame_of
from centroidal.kernels import float_screen, int_screen
from centroidal.kernels.distance_kinds import ABSOLUTES, SQUARES

PATHS = {
    "exact": (Choice.NO_SCREEN, SQUARES),
    "products": (Choice.FLOAT32_PRODUCTS, SQUARES),
    "differences": (Choice.FLOAT32_DIFFERENCES, SQUARES),
    "manhattan": (Choice.FLOAT32_DIFFERENCES, ABSOLUTES),
    "ball tree": (Choice.BALL_TREE, SQUARES),
    "manhattan ball tree": (Choice.BALL_TREE, ABSOLUTES),
    "int16": (Choice.INT16, SQUARES),
    "grouped int16": (Choice.GROUPED_INT16, SQUARES),
    "grouped int8": (Choice.GROUPED_INT8, SQUARES),
    "sketches": (Choice.SKETCHES, SQUARES),
    "table of sketches": (Choice.SKETCHES, SQUARES),
}
SCREENS = list(PATHS)[1:]


@np.errstate(all="ignore")
def rough_sketcher(points, frame):
    return sketches.principal_sketcher(points, frame, 8 + points.shape[1] // 32 * 8, 1)


class Path(Labeling):
    """Labels by one path, whatever the size of the job."""

    def __init__(self, name, X, frame, repeated):
        choice, kind = PATHS[name]
        super().__init__(X, kind, 1)
        self.label = self.settle_all
        if choice is Choice.SKETCHES:
            self.screen = SketchScreen(
                self, SketchPlan(rough_sketcher(X, frame), is_boxed=name == "sketches")
            )
            self.label = self.screen.label
        elif choice is not Choice.NO_SCREEN:
            self.screen = make_screen(choice, self, frame_of(X) if "tree" in name else frame, repeated)
            self.label = self.screen.label


def test_every_choice_is_among_the_paths():
    assert {choice for choice, _ in PATHS.values()} == set(Choice)


def near_ties(rng, n, centers):
    """Rows on the plane between two centers, nudged by anything from an ulp up."""
    a, b = centers[rng.integers(len(centers), size=(2, n))]
    return (a + b) / 2 + (a - b) * rng.normal(size=(n, 1)) * 10.0 ** rng.uniform(-17, -2, (n, 1))


@st.composite
def hard_inputs(draw):
    n, k = draw(st.integers(1, 260)), draw(st.sampled_from([1, 2, 3, 4, 5, 9, 16, 17, 40, 150]))
    d = draw(st.sampled_from([1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 33, 70]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    kind = draw(st.sampled_from(["normal", "lattice", "ties", "tails", "column", "row", "scales", "islands"]))
    points = rng.normal(size=(n + k, d))
    if kind == "lattice":
        points = np.round(points)
    elif kind == "ties":
        points[:n] = near_ties(rng, n, points[n:])
    elif kind == "tails":
        points = rng.standard_cauchy((n + k, d)) ** 3
    elif kind == "column":
        points[:, rng.integers(d)] *= 10.0 ** draw(st.integers(3, 20))
    elif kind == "row":
        points[rng.integers(n + k)] *= 10.0 ** draw(st.integers(3, 90))
    elif kind == "scales":
        points *= 10.0 ** rng.uniform(-90, 90, (n + k, 1))
    elif kind == "islands":
        points += rng.choice([-1e7, 1e7], (n + k, 1))
    points = (points + draw(st.sampled_from([0, 0, 1e3, 1e12]))) * draw(
        st.sampled_from([1, 1, 1e-200, 1e200])
    )
    X, centers = points[:n].copy(), points[n:].copy()
    if draw(st.booleans()):
        centers[rng.integers(k, size=k // 2)] = centers[rng.integers(k, size=k // 2)]
        X[rng.integers(n, size=n // 4)] = centers[rng.integers(k, size=n // 4)]
    return X, centers, rng


def expected(path, X, centers):
    return reference.labels(X, centers, 1 if "manhattan" in path else 2)


@pytest.mark.parametrize("path", PATHS)
@given(hard_inputs())
def test_one_call(path, case):
    X, centers, _ = case
    labeler = Path(path, X, frame_of(centers), False)
    labeler.label(centers)
    np.testing.assert_array_equal(labeler.labels, expected(path, X, centers))


@pytest.mark.parametrize("path", SCREENS)
@given(hard_inputs())
def test_bounds_follow_any_moves(path, case):
    X, centers, rng = case
    labeler = Path(path, X, frame_of(X), True)
    for step in range(7):
        labeler.label(centers)
        np.testing.assert_array_equal(labeler.labels, expected(path, X, centers))
        if step == 6:
            order = rng.permutation(len(centers))
            centers = centers[order]
            labeler.renumber(order, centers)
            np.testing.assert_array_equal(labeler.labels, expected(path, X, centers))
        else:
            pull = rng.choice([0, 0, 1e-9, 1e-3, 0.03, 0.1, 1], (len(centers), 1)) ** (1 + step % 2)
            centers = centers + pull * (X[rng.integers(len(X), size=len(centers))] - centers)


@pytest.mark.parametrize("path", ["products", "int16", "grouped int16", "sketches"])
@pytest.mark.parametrize("dtype", ["f4", "f2", "u1", "i1"])
def test_small_types_are_read_in_place(path, dtype):
    rng = np.random.default_rng(0)
    for d in 1, 3, 6, 21:
        X = rng.integers(-128, 128, (203, d)).astype(dtype)
        if dtype[0] == "f":
            X *= rng.choice([1e-7, 1e-3, 1.37], (203, 1)).astype(dtype)
        centers = X[:19].astype(float) * 0.75
        labeler = Path(path, X, frame_of(X), True)
        labeler.label(centers)
        np.testing.assert_array_equal(labeler.labels, reference.labels(X, centers))


def test_groups_of_several_panels(monkeypatch):
    monkeypatch.setattr(grouped, "_BOUNDS_BYTES", 0)
    monkeypatch.setattr(grouped, "_BOUNDS_BYTES_A_ROW", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 9))
    labeler, centers = Path("grouped int16", X, frame_of(X), True), X[:301]
    for _ in range(4):
        centers = centers + rng.normal(size=centers.shape) * 0.02
        labeler.label(centers)
        np.testing.assert_array_equal(labeler.labels, reference.labels(X, centers))
    assert labeler.screen.groups.size == 48


def mislabeled(path):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(20, 24))
    X = near_ties(rng, 3000, centers)
    labeler = Path(path, X, frame_of(X), False)
    labeler.label(centers)
    return np.count_nonzero(labeler.labels != expected(path, X, centers))


@pytest.mark.parametrize("path", ["products", "differences", "manhattan"])
def test_too_small_a_float_bound_is_caught(path, monkeypatch):
    assert mislabeled(path) == 0
    monkeypatch.setattr(float_screen, "rounding", lambda d: 2.0**-32)
    assert mislabeled(path) > 0


@pytest.mark.parametrize("path", ["int16", "grouped int16", "grouped int8"])
def test_too_small_an_integer_bound_is_caught(path, monkeypatch):
    assert mislabeled(path) == 0
    encode = int_screen.encode_rows

    def understate(*args):
        encode(*args)
        stats = args[-1].stats
        stats[:, int_screen.BASE] += 0.99 * stats[:, int_screen.SLACK]
        stats[:, int_screen.SLACK] *= 0.01

    monkeypatch.setattr(int_screen, "encode_rows", understate)
    assert mislabeled(path) > 0


def mislabeled_in_a_speck():
    """Far from the frame's origin, where the length that the axes leave out is all rounding."""
    points = 1 + 1e-5 * np.random.default_rng(0).normal(size=(700, 6))
    X, centers = points[:500], points[500:]
    labeler = Path("sketches", X, Frame(np.zeros(6), 2.0), False)
    labeler.label(centers)
    return np.count_nonzero(labeler.labels != expected("sketches", X, centers))


def test_too_small_a_sketch_bound_is_caught(monkeypatch):
    assert mislabeled_in_a_speck() == 0
    monkeypatch.setattr(sketches, "sketch_error", lambda d, axes: 0.0)
    assert mislabeled_in_a_speck() > 0


@pytest.mark.parametrize("path", SCREENS)
def test_renumbering_gives_equal_centers_the_lower_number(path):
    X = np.random.default_rng(0).normal(size=(300, 3))
    centers = X[[0, 1, 0, 2]]
    labeler = Path(path, X, frame_of(X), True)
    labeler.label(centers)
    labeler.renumber(np.arange(4)[::-1], centers[::-1].copy())
    np.testing.assert_array_equal(labeler.labels, expected(path, X, centers[::-1]))


@pytest.mark.parametrize(
    ("d", "k", "islands", "screens"),
    [
        (24, 70, 0, [Choice.FLOAT32_PRODUCTS, Choice.INT16]),
        (12, 70, 1e4, [Choice.FLOAT32_PRODUCTS, Choice.FLOAT32_DIFFERENCES]),
        (64, 100, 1e4, [Choice.INT16, Choice.FLOAT32_PRODUCTS, Choice.FLOAT32_DIFFERENCES]),
        (130, 130, 1e4, [Choice.GROUPED_INT16, Choice.FLOAT32_PRODUCTS, Choice.FLOAT32_DIFFERENCES]),
    ],
)
def test_labels_stay_exact_as_a_fit_changes_screens(d, k, islands, screens, monkeypatch):
    """Noise leaves Hamerly's bounds loose, and islands far apart leave products in doubt."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, d)) + rng.choice([-islands, islands], (12_000, 1))
    used = []
    on_one_processor = functools.partial(choose_screen, processor=Processor(False, True, 16))
    monkeypatch.setattr(dense_labels, "choose_screen", on_one_processor)
    monkeypatch.setattr(dense_labels, "make_screen", lambda *args: used.append(args[0]) or make_screen(*args))
    labeler = dense_labels.Labeler(DenseBlock(X), SQUARES, k, repeated=True)
    centers = X[:k]
    for _ in range(7):
        labels = labeler.label(centers)
        np.testing.assert_array_equal(labels[::23], reference.labels(X[::23], centers))
        centers = np.array([X[labels == j].mean(axis=0) for j in range(k)])
    assert used == screens
    model = KMeans(k, init=X[:k], max_iter=7, tol=0).fit(X)
    assert used[len(screens) :] == screens
    np.testing.assert_allclose(model.cluster_centers_, centers, atol=1e-9)
    np.testing.assert_array_equal(model.labels_, model.predict(X))
