"""The m nearest centers of dense rows, by the quickest way. Every way gives the definition's answer."""

import math

import numpy as np

from ..arrays import Array
from ..blocks.block import Block
from ..blocks.frame import Frame, frame_of
from ..blocks.sampling import evenly_spread
from ..kernels.distance_kinds import DistanceKind, Squares
from ..kernels.nearest import Leaders
from ..kernels.pruning import CHUNK_ROWS
from .center_index import CenterIndex, SketchIndex, can_code
from .choose_screen import Job, ranking_codes, sketches_may_repay, work_to_beat
from .ranking import Ranking, empty_ranking, rank_all, rank_by_definition, ranking_of
from .sketch_trial import Need, choose_sketcher
from .work import defining_work, measuring_work, scoring_work


def rank_rows(block: Block, centers: Array, kind: DistanceKind, m: int) -> Ranking:
    job = Job(block.n, block.d, len(centers), isinstance(kind, Squares), repeated=False)
    index = _choose_index(block, centers, job, m)
    if index is None:
        return rank_all(block.X, centers, kind, m, block.n_jobs)
    return rank_by_index(block.X, centers, index, kind, m, block.n_jobs)


def rank_by_index(
    X: Array, centers: Array, index: CenterIndex, kind: DistanceKind, m: int, n_jobs: int | None
) -> Ranking:
    ranking = empty_ranking(len(X), m)
    doubted: list[Array] = []

    def consume(rows: Array, leaders: Leaders, doubts: Array) -> None:
        wanted = Leaders(leaders.centers[:, :m], leaders.costs[:, :m])
        ranking.write(rows, ranking_of(wanted, X, rows, centers, kind, index.frame.scale))
        doubted.append(doubts)

    index.search(X, m, n_jobs, consume)
    rank_by_definition(X, np.concatenate(doubted), centers, kind, ranking, n_jobs)
    return ranking


def _choose_index(block: Block, centers: Array, job: Job, m: int) -> CenterIndex | None:
    """None where the definition is as quick."""
    codes = ranking_codes(job)
    if not codes:
        return None
    frame = block.known_frame or frame_of(centers, block.n_jobs)
    if sketches_may_repay(job):
        # With no sketches, the centers come in no order, and so many are among the first m for a while.
        measures = m * (1 + math.log(job.k / m))
        need = Need(m, False, work_to_beat(job) + measures * measuring_work(job.d))
        sketcher = choose_sketcher(block.X, centers, frame, need, block.n_jobs)
        if sketcher is not None:
            sketches = sketcher.sketch(centers, n_jobs=block.n_jobs)
            if can_code(sketches):
                return SketchIndex(centers, sketches, sketcher)
    return _try_codes(block.X, centers, frame, m, codes)


def _try_codes(X: Array, centers: Array, frame: Frame, m: int, codes: list[type]) -> CenterIndex | None:
    """Coarser codes are scored sooner, but leave more pairs to measure. A trial shows how many."""
    k, d = centers.shape
    points = frame.place(centers, np.float32)
    if not can_code(points):
        return None
    rows = np.ascontiguousarray(evenly_spread(X, CHUNK_ROWS // 4))
    best = None
    least_work = defining_work(d, k, m)
    for code in codes:
        index = CenterIndex(centers, points, frame, code)
        measures = index.search(rows, m, 1, lambda *_: None)
        work = k * scoring_work(d * np.dtype(code).itemsize / 2) + measures * measuring_work(d)
        if work < least_work:
            best = index
            least_work = work
    return best
