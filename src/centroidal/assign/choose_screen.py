"""The choice of a screen for dense rows, as a pure function. Every choice gives the same labels.

Each threshold lies where two screens take about the same time, so that crossing one costs little.
"""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..kernels import cpu
from ..kernels.float_screen import rounding
from ..kernels.sketch import MOST_COLUMNS
from .screens.grouped import TRIAL_ROWS
from .screens.screen import Outcome
from .work import scoring_work


class Choice(Enum):
    NO_SCREEN = auto()
    BALL_TREE = auto()
    FLOAT32_DIFFERENCES = auto()
    FLOAT32_PRODUCTS = auto()
    INT16 = auto()
    GROUPED_INT16 = auto()
    GROUPED_INT8 = auto()
    SKETCHES = auto()


class Job(NamedTuple):
    n: int
    d: int
    k: int
    is_squared: bool  # whether costs are sums of squares, which products can find
    repeated: bool  # whether passes with nearby centers will follow

    @property
    def terms(self) -> int:
        return self.n * self.k * self.d


class Processor(NamedTuple):
    has_int8_dot: bool
    has_int16_dot: bool
    float32_lanes: int


HOST = Processor(cpu.BYTE_DOT is not None, cpu.WORD_DOT is not None, cpu.REGISTER)

_LEAST_TERMS = 2e5  # below this, any screen takes longer to set up than it saves
_WIDEST = 2**17  # the screens' error bounds hold below this many columns
_RANKING_LEAST_ROWS = 128  # for their nearest few: fewer do not repay packing the centers

# The ball tree.
_TREE_LEAST_ROWS = 8000  # fewer are scored in less time than they are sorted
_TREE_ROWS_A_CORNER = 4  # for each of a cluster's 2^d corners, so that it is several balls across
# By the columns, the least k: for repeated passes, and for a single one, which must repay the whole sort.
# With each column more, fewer centers lie clear of a ball, so it takes more of them to gain.
_TREE_LEAST_K = {1: (6, 128), 2: (6, 128), 3: (6, 128), 4: (6, 128), 5: (384, 1536), 6: (768, 3072)}

# Integer codes.
_CODES_LEAST_TERMS = 2e7  # to repay encoding the rows
_INT8_LEAST_COLUMNS = 128  # with fewer, the time goes to ranking the scores, which 8 bits do not shorten
_INT8_LEAST_K = 96  # with fewer, the time goes to reading the rows
_INT8_LEAST_ROWS = 16 * TRIAL_ROWS  # so that its trial is a small part of a pass

# Codes with a bound for each group of centers. A row pays a fixed price for its bounds and queues.
_GROUPED_LEAST_COLUMNS = 24
_GROUPED_LEAST_VECTORS = 875  # of float32 products for each row, from which that price is repaid
_LONG_ROW_COLUMNS = 256  # such rows wait on memory, and codes are half the bytes or less
_LONG_ROW_LEAST_K = 8  # half a panel
# Where they serve a single pass, which must repay the encoding.
_ONCE_LEAST_COLUMNS = 64
_ONCE_LEAST_K = 96
_ONCE_LEAST_ROWS = 1000  # to repay packing the centers

# 16-bit codes with Hamerly's bounds.
_INT16_LEAST_COLUMNS = 20  # with fewer, scaling each product costs what the integers save
_INT16_LEAST_PRODUCTS = 1500  # for each row, to repay fetching its codes
_INT16_ALWAYS_COLUMNS = 96  # from here the smaller rows repay that at any k
_INT16_AT_ONCE_PRODUCTS = 5000  # from here it wins even if float32's bounds would have been tight

# Sketches, if a trial then shows that they repay.
_SKETCHES_LEAST_K = 512  # with fewer, sketching a row twice takes about as long as scoring it
_SKETCHES_LEAST_ROWS = 8000  # so that the trial, which takes as long as some hundreds, is a small part
_SKETCHES_MARGIN = 0.8  # of a plain pass, that their forecast must be under: it is rough
_BOUNDED_PASS = 0.25  # of a plain pass: what one of many takes, on average, with bounds carried between them
_EMULATED_CODES = 3  # times as long, where the processor has no instruction for 16-bit products

_MOST_BLUR = 0.005  # the rounding of products, over the squared gap between evenly spread centers


def choose_screen(job: Job, outcomes: Mapping[Choice, Outcome], processor: Processor = HOST) -> Choice:
    """The quickest screen for a job, given how those that were tried on it have fared."""
    if job.n * job.k * (job.d + 1) < _LEAST_TERMS or job.n <= cpu.TILE_ROWS or job.d >= _WIDEST:
        return Choice.NO_SCREEN
    if _tree_repays(job):
        return Choice.BALL_TREE
    if not job.is_squared:
        return Choice.FLOAT32_DIFFERENCES
    too_coarse = {choice for choice, outcome in outcomes.items() if outcome is Outcome.MANY_DOUBTS}
    if sketches_may_repay(job) and Choice.SKETCHES not in too_coarse:
        return Choice.SKETCHES
    if _groups_repay(job, processor):
        if _int8_may_repay(job, processor) and Choice.GROUPED_INT8 not in too_coarse:
            return Choice.GROUPED_INT8
        if processor.has_int16_dot and Choice.GROUPED_INT16 not in too_coarse:
            return Choice.GROUPED_INT16
    if _is_crowded(job) or Choice.FLOAT32_PRODUCTS in too_coarse:
        return Choice.FLOAT32_DIFFERENCES
    has_loose_bounds = outcomes.get(Choice.FLOAT32_PRODUCTS) is Outcome.LOOSE_BOUNDS
    if not too_coarse and _int16_repays(job, processor, has_loose_bounds):
        return Choice.INT16
    return Choice.FLOAT32_PRODUCTS


def choose_listing_code(n: int, d: int, k: int, processor: Processor = HOST) -> type | None:
    """The integer type to list the least sums of squares in, unchecked; or None if float32 is as fast."""
    if not _ONCE_LEAST_COLUMNS <= d < _WIDEST or not _groups_repay(Job(n, d, k, True, False), processor):
        return None
    return np.int8 if processor.has_int8_dot else np.int16


def ranking_codes(job: Job, processor: Processor = HOST) -> list[type]:
    """The integer types that may find each row's few nearest centers sooner than the definition does."""
    if (
        not job.is_squared
        or job.terms < _CODES_LEAST_TERMS
        or job.n < _RANKING_LEAST_ROWS
        or job.d >= _WIDEST
    ):
        return []
    return [np.int8, np.int16] if _suits_int8(job, processor) else [np.int16]


def sketches_may_repay(job: Job) -> bool:
    is_large = job.k >= _SKETCHES_LEAST_K and job.n >= _SKETCHES_LEAST_ROWS
    return job.is_squared and is_large and job.d < MOST_COLUMNS


def work_to_beat(job: Job, processor: Processor = HOST) -> float:
    """The cycles for a row that sketches must be forecast to take less than."""
    by_codes = scoring_work(job.d / 2 if _suits_int8(job, processor) else job.d)
    by_floats = (job.d + 3) / processor.float32_lanes
    work = _SKETCHES_MARGIN * job.k * min(by_codes, by_floats)
    if job.repeated:
        work *= _BOUNDED_PASS
    return work if processor.has_int16_dot else work / _EMULATED_CODES


def _suits_int8(job: Job, processor: Processor) -> bool:
    return processor.has_int8_dot and job.d >= _INT8_LEAST_COLUMNS


def _tree_repays(job: Job) -> bool:
    if job.d not in _TREE_LEAST_K:
        return False
    least_rows = max(_TREE_LEAST_ROWS, 2**job.d * _TREE_ROWS_A_CORNER * job.k)
    for_many_passes, for_one_pass = _TREE_LEAST_K[job.d]
    return job.n >= least_rows and job.k >= (for_many_passes if job.repeated else for_one_pass)


def _groups_repay(job: Job, processor: Processor) -> bool:
    has_codes = processor.has_int16_dot or _suits_int8(job, processor)
    if not has_codes:
        return False
    if not job.repeated:
        return job.d >= _ONCE_LEAST_COLUMNS and job.k >= _ONCE_LEAST_K and job.n >= _ONCE_LEAST_ROWS
    vectors = job.d * job.k / processor.float32_lanes
    has_many_products = job.d >= _GROUPED_LEAST_COLUMNS and vectors >= _GROUPED_LEAST_VECTORS
    has_long_rows = job.d >= _LONG_ROW_COLUMNS and job.k >= _LONG_ROW_LEAST_K
    return job.terms >= _CODES_LEAST_TERMS and (has_many_products or has_long_rows)


def _int8_may_repay(job: Job, processor: Processor) -> bool:
    if not processor.has_int16_dot:
        return True
    is_large = job.d >= _INT8_LEAST_COLUMNS and job.k >= _INT8_LEAST_K and job.n >= _INT8_LEAST_ROWS
    return processor.has_int8_dot and is_large


def _is_crowded(job: Job) -> bool:
    """Products blur centers that lie close together for the data's size. Differences do not."""
    return bool(job.k ** (2 / job.d) * rounding(job.d) > _MOST_BLUR)


def _int16_repays(job: Job, processor: Processor, has_loose_bounds: bool) -> bool:
    if not (processor.has_int16_dot and job.repeated):
        return False
    if job.d < _INT16_LEAST_COLUMNS or job.terms < _CODES_LEAST_TERMS:
        return False
    if has_loose_bounds:
        return job.d * job.k >= _INT16_LEAST_PRODUCTS or job.d >= _INT16_ALWAYS_COLUMNS
    return job.d * job.k >= _INT16_AT_ONCE_PRODUCTS
