"""The search for a low cost: sample, seed, relocate, then refine on all the rows."""

import functools

import numpy as np

from ...arrays import Array
from ...data import steps
from ...data.rows import MemoryRows, Rows
from ..hard import as_start, hard_lloyd, rounded
from ..lloyd import Run
from ..options import Limits, SearchOptions
from ..seeding import initial_centers
from ..sensitivity import most_copied_rows, sensitivity_sample, shape_of
from ..shelf import Shelved, shelve, unshelve
from .descent import LocalOptimum, can_transfer, descend
from .local_search import refine_locally, search_locally
from .neighborhoods import Neighborhoods
from .optimal_1d import optimal_centers
from .partition import Partition
from .plan import plan_search
from .relocation import Budget, relocate
from .top_down import cohesion, top_down_labels
from .top_down_plan import TopDownPlan, plan_top_down

_HOST_WORK = 5e9  # rows x columns x centers: past this, a GPU would mostly wait for the polish
_POLISH_PASSES = 6  # of moves in a round, after which a row's listed centers are out of date
_POLISH_GAIN = 20  # times `tol`: a round takes as long as several sweeps, so it must gain more
_START_MARKUP = 1.1  # on the work of a start, since the budget's last tenth would buy too little

_LEAST_SEED_SHARE = 1 / 2  # of the planned rows: seeding on so few is about as good, and all take far longer


class Search:
    """The search of one fit."""

    def __init__(self, rows: Rows, options: SearchOptions, limits: Limits) -> None:
        self._rows = rows
        self._options = options
        self._limits = limits
        self._plan = plan_search(shape_of(rows, options.k), options.effort)
        self.stand_in: MemoryRows | None = None  # a large sample of the rows, if `run` drew one

    def run(self) -> Run:
        """The best of the restarts, or the optimum itself for a single column in memory."""
        rows = self._rows
        optimum = optimal_centers(rows, self._options.k)
        if optimum is not None:
            return hard_lloyd(rows, rounded(rows, optimum), self._limits)
        self._limits.progress("Sampling", 0, 1)
        if self._plan.stand_in_size is not None:
            self.stand_in = self._sample(rows, self._plan.stand_in_size)
        if self._options.restarts == 1:
            return self._run_once()
        results = (self._run_costed() for _ in range(self._options.restarts))
        _, centers, n_iter, converged = min(results, key=lambda result: result[0])
        return Run(unshelve(centers), n_iter, converged)

    def _run_costed(self) -> tuple[float, Shelved, int, bool]:
        centers, n_iter, converged = self._run_once()
        cost = self._rows.reduce(steps.tally, centers).cost
        self._rows.make_room(self._options.k)
        return cost, shelve(centers), n_iter, converged

    def _sample(self, rows: Rows, size: int) -> MemoryRows:
        """In place of a sample that there is no room for, the rows themselves are searched."""
        if size > most_copied_rows(rows) and rows.resident is not None:
            return rows.resident
        return sensitivity_sample(rows, self._options.k, size, self._options.rng)

    def _run_once(self) -> Run:
        held = self.stand_in or self._rows.in_memory()
        return self._run_top_down(held) or self._refine(self._find_start(held))

    def _run_top_down(self, held: MemoryRows) -> Run | None:
        """None unless the clusters are many, and the rows fall into groups."""
        k, effort, rng, init, _ = self._options
        plan = plan_top_down(shape_of(held, k), effort)
        if plan is None or init != "k-means++" or not can_transfer(held):
            return None
        self._limits.progress("Seeding", 0, 1)
        sample = self._sample(held, plan.sample_size)
        start_group = functools.partial(_start_group, plan.group_effort)
        group_centers = start_group(sample, plan.groups, rng)
        if sample.n < k or cohesion(sample, group_centers, k, rng) < plan.least_cohesion:
            return None
        labels = top_down_labels(sample, group_centers, k, start_group, rng)
        neighborhoods = Neighborhoods(Partition(sample, labels, k), plan.neighbors)
        search_locally(neighborhoods, plan, self._limits.progress)
        run = refine_locally(neighborhoods, plan, self._limits)
        if sample is self._rows.resident:
            return run
        centers = shelve(run.centers)
        del neighborhoods, run
        return self._sweep(self._rows, centers, self._limits, self._sweeps_after(plan, held))

    def _sweeps_after(self, plan: TopDownPlan, held: MemoryRows) -> int | None:
        """The most over all the rows, after a top-down search on a sample. An ample one needs none."""
        return 0 if plan.sample_size < held.n else self._plan.sweeps

    def _find_start(self, held: MemoryRows) -> Shelved:
        sample = self._sample(held, self._plan.sample_size)
        centers = self._polish(held, sample, self._explore(sample.for_search()))
        return shelve(as_start(self._rows, unshelve(centers)))

    def _explore(self, sample: MemoryRows) -> Shelved:
        """Seed and relocate centers on the sample, from fresh starts while the work lasts."""
        plan = self._plan
        work = plan.relocation_sweeps * sample.assigner.sweep_work(self._options.k) * self._rows.n / sample.n
        work += plan.relocation_cycles
        best: LocalOptimum | None = None
        starts = 0
        while best is None or (starts < plan.starts and work > 0):
            self._limits.progress("Seeding", 0, 1)
            budget = Budget(work, plan.patience)
            found = relocate(
                sample, shelve(self._seed(sample)), budget, self._options.rng, self._limits.progress
            )
            if sample.assigner.use_float64_for(unshelve(found.centers), found.labels, found.cost):
                best = None
                starts = 0
                continue
            if best is None or found.cost < best.cost:
                best = found
            starts += 1
            work -= _START_MARKUP * found.work
        return best.centers

    def _seed(self, sample: MemoryRows) -> Array:
        if self._options.init == "k-means++":
            size = self._plan.seed_size
            room = most_copied_rows(sample)
            if _LEAST_SEED_SHARE * size <= room < size:
                size = room
            sample = self._sample(sample, size)
        return initial_centers(sample, self._options, self._plan.seed_trials, self._plan.seeds_by_doubling)

    def _polish(self, held: MemoryRows, sample: MemoryRows, centers: Shelved) -> Shelved:
        """Hartigan's moves on all the rows that are held, where Lloyd's iteration would stick early."""
        if not self._plan.polishes:
            return centers
        host = held.on_host(_HOST_WORK / self._options.k)
        if not can_transfer(host):
            return centers
        host.assigner.take_precision(sample.assigner)
        rounds = self._plan.polishes - (sample is host)  # relocation has made one there already
        cost = float("inf")
        for done in range(rounds):
            self._limits.progress("Refining", done, rounds)
            optimum = descend(host, centers, _POLISH_PASSES)
            centers = optimum.centers
            if optimum.cost > cost * (1 - _POLISH_GAIN * self._limits.tol):
                break
            cost = optimum.cost
        return centers

    def _refine(self, centers: Shelved) -> Run:
        """Lloyd's loop, on the stand-in if there is one, and then on all the rows."""
        if self.stand_in is not None:
            # A finer result there leaves all the rows fewer sweeps to make.
            finer = self._limits._replace(tol=self._limits.tol / 2)
            centers = shelve(self._sweep(self.stand_in, centers, finer, self._plan.stand_in_sweeps).centers)
        return self._sweep(self._rows, centers, self._limits, self._plan.sweeps)

    def _sweep(self, rows: Rows, centers: Shelved, limits: Limits, most: int | None) -> Run:
        """A `tol` of 0 asks for a fixed point, whatever the plan says."""
        if most is not None and limits.tol:
            if not most:
                return Run(unshelve(centers), 1, False)  # the one sweep is that which labels the rows
            limits = limits._replace(max_iter=min(limits.max_iter, most))
        return hard_lloyd(rows, centers, limits, accelerate=True, stand_in=self.stand_in)


def _start_group(effort: str, rows: MemoryRows, k: int, rng: np.random.Generator) -> Array:
    """The same search at either level of a top-down start, short of its sweeps."""
    search = Search(rows, SearchOptions(k, effort, rng), Limits(max_iter=1, tol=0))
    return unshelve(search._find_start(rows))
