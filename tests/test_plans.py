"""The search's budgets and the choice of screen, which are pure functions of the shape."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from samples import blobs

from centroidal import KMeans
from centroidal.algorithms.search.plan import EFFORTS, Shape, plan_search
from centroidal.algorithms.search.top_down_plan import plan_top_down
from centroidal.assign.choose_screen import Choice, Job, Processor, choose_screen
from centroidal.assign.screens.screen import Outcome


def sizes(most_bits):
    return st.floats(0, most_bits).map(lambda bits: round(2**bits))


@st.composite
def shapes(draw):
    k = draw(sizes(14))
    return Shape(k * draw(sizes(18)), draw(sizes(12)), k, draw(st.booleans()), draw(st.booleans()))


def swept_rows(shape, plan):
    return (plan.stand_in_size or 0) * plan.stand_in_sweeps + shape.n * plan.sweeps


def assert_neighbors(shape, other, effort):
    """A budget that is counted in whole steps may differ by one."""
    a, b = plan_search(shape, effort), plan_search(other, effort)
    for budget in "sample_size", "seed_size", "relocation_sweeps", "relocation_cycles":
        assert getattr(a, budget) == pytest.approx(getattr(b, budget), rel=0.25), (budget, shape)
    for budget in "seed_trials", "patience", "polishes":
        assert getattr(a, budget) == pytest.approx(getattr(b, budget), rel=0.1, abs=1), (budget, shape)
    if a.sweeps is not None and b.sweeps is not None:
        one_sweep = shape.n if shape.is_resident else shape.n + a.stand_in_size
        assert swept_rows(shape, a) == pytest.approx(swept_rows(other, b), abs=1.1 * one_sweep), shape
    if not shape.is_resident:
        assert a.stand_in_size == pytest.approx(b.stand_in_size, rel=0.25), shape


@settings(max_examples=40)
@given(shapes(), st.sampled_from(list(EFFORTS)), st.sampled_from(["n", "d", "k"]))
@example(Shape(200_000, 64, 40), "fast", "k")
@example(Shape(200_000, 21, 200), "fast", "d")
@example(Shape(250_000, 2, 900), "normal", "k")
@example(Shape(1000, 8, 10), "normal", "n")
def test_neighboring_shapes_get_neighboring_plans(shape, effort, side):
    """One side grows a hundredfold, by a hundredth at a time, so that no threshold is stepped over."""
    for _ in range(460):
        larger = shape._replace(**{side: getattr(shape, side) * 1.01})
        if larger.k > larger.n:
            break
        whole = [each._replace(n=round(each.n)) for each in (shape, larger)]
        if whole[0].n >= 100:
            assert_neighbors(*whole, effort)
        shape = larger


@settings(max_examples=400)
@given(shapes(), st.sampled_from(list(EFFORTS)))
def test_every_plan_can_be_carried_out(shape, effort):
    plan = plan_search(shape, effort)
    assert shape.is_resident or plan.stand_in_size
    assert shape.k <= plan.seed_size <= plan.sample_size <= (plan.stand_in_size or shape.n) <= shape.n


@given(shapes(), st.sampled_from(["fast", "normal", "best"]))
@settings(max_examples=400)
def test_a_top_down_plan_can_be_carried_out_and_changes_little(shape, effort):
    plan = plan_top_down(shape, effort)
    if plan is not None:
        assert 3 <= plan.groups < shape.k <= plan.sample_size <= shape.n
        assert 4 <= plan.neighbors < shape.k
        other = plan_top_down(shape._replace(k=shape.k * 101 // 100), effort)
        for budget in "sample_size", "groups", "least_cohesion", "neighbors", "sweeps", "rounds":
            step = 0 if budget == "least_cohesion" else 1
            assert getattr(other, budget) == pytest.approx(getattr(plan, budget), rel=0.15, abs=step), budget


def test_one_more_cluster_changes_a_fast_fit_little():
    X = blobs(100_000, 64, 20, 0.5)[0].astype("f4")
    costs = [KMeans(k, effort="fast", random_state=0).fit(X).inertia_ for k in range(40, 46)]
    assert max(costs) < 1.015 * min(costs)


@given(
    st.builds(Job, sizes(24), sizes(18), sizes(16), st.booleans(), st.booleans()),
    st.builds(Processor, st.booleans(), st.booleans(), st.sampled_from([4, 8, 16])),
    st.lists(st.sampled_from([Outcome.MANY_DOUBTS, Outcome.LOOSE_BOUNDS]), min_size=8, max_size=8),
)
@settings(max_examples=400)
def test_a_screen_that_was_too_coarse_is_not_chosen_again(job, processor, reports):
    last_resorts = Choice.NO_SCREEN, Choice.BALL_TREE, Choice.FLOAT32_DIFFERENCES
    outcomes, too_coarse = {}, set()
    for outcome in reports:
        choice = choose_screen(job, outcomes, processor)
        assert choice in last_resorts or (job.is_squared and choice not in too_coarse)
        outcomes[choice] = outcome
        if outcome is Outcome.MANY_DOUBTS:
            too_coarse.add(choice)
