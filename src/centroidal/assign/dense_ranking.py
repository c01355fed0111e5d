"""The m nearest centers of dense rows, by the quickest way. Every way gives the definition's answer."""

import numpy as np

from ..arrays import Array, plain
from ..blocks.block import Block
from ..blocks.frame import Frame, frame_of
from ..blocks.sampling import evenly_spread
from ..kernels.distance_kinds import SQUARES, DistanceKind, Squares
from ..kernels.nearest import Leaders, Ranking, record_leaders
from .choose_screen import Job, ranking_codes, sketches_may_repay, work_to_beat
from .coded_centers import CodedCenters
from .ranking import MOST_INSERTED, empty_ranking, rank_all, rank_by_definition
from .screens.codes import can_code
from .sketch_plan import Index
from .sketch_trial import TRIAL_ROWS, Need, plan_sketches
from .work import defining_work, measuring_work, scoring_work, selecting_work


def rank_rows(block: Block, centers: Array, kind: DistanceKind, m: int) -> Ranking:
    job = Job(block.n, block.d, len(centers), isinstance(kind, Squares), repeated=False)
    codes = ranking_codes(job)
    if codes and m <= MOST_INSERTED:
        frame = block.known_frame or frame_of(centers, block.n_jobs)
        index = _try_sketches(block, centers, frame, m, job) or _try_codes(block.X, centers, frame, m, codes)
        if index is not None:
            return rank_by_index(block.X, centers, index, frame, m, block.n_jobs)
    return rank_all(block.X, centers, kind, m, block.n_jobs)


def rank_by_index(
    X: Array, centers: Array, index: Index, frame: Frame, m: int, n_jobs: int | None
) -> Ranking:
    """The rows that the index leaves in doubt go to the definition."""
    ranking = empty_ranking(len(X), m)
    doubted: list[Array] = []

    def consume(rows: Array, leaders: Leaders, doubts: Array) -> None:
        record_leaders(SQUARES, plain(X), rows, centers, frame.scale, leaders, ranking)
        doubted.append(doubts)

    index.search(X, m, n_jobs, consume)
    rank_by_definition(X, np.concatenate(doubted), centers, SQUARES, ranking, n_jobs)
    return ranking


def _try_sketches(block: Block, centers: Array, frame: Frame, m: int, job: Job) -> Index | None:
    if not sketches_may_repay(job):
        return None
    rival_work = work_to_beat(job) + selecting_work(job.k, m) + m * measuring_work(job.d)
    plan = plan_sketches(block.X, centers, frame, Need(m, False, rival_work), block.n_jobs)
    return None if plan is None else plan.lay_out(centers, block.n_jobs)


def _try_codes(X: Array, centers: Array, frame: Frame, m: int, codes: list[type]) -> CodedCenters | None:
    """Coarser codes are scored sooner, but leave more pairs to measure. None if no codes repay."""
    k, d = centers.shape
    points = frame.place(centers, np.float32)
    if not can_code(points):
        return None
    rows = np.ascontiguousarray(evenly_spread(X, TRIAL_ROWS))
    best = None
    least_work = defining_work(d, k, m)
    for code in codes:
        scoring = k * scoring_work(d * np.dtype(code).itemsize / 2) + selecting_work(k, m)
        if scoring + m * measuring_work(d) >= least_work:
            break
        coded = CodedCenters(centers, points, frame, code)
        measures, doubts = coded.search(rows, m, 1, lambda *_: None)
        work = scoring + (measures * measuring_work(d) + doubts * defining_work(d, k, m)) / len(rows)
        if work < least_work:
            best = coded
            least_work = work
    return best
