"""The search's budgets, as a pure function of the shape and the effort.

Every budget counts work and never time, so that a seed repeats. Where small and large shapes want
different budgets, a `ramp` leads from one to the other, so that neighboring shapes get neighboring plans.
"""

from typing import NamedTuple

from ..seeding import usual_trials
from .ramps import between, clip, ramp


class Shape(NamedTuple):
    n: int
    d: int
    k: int
    is_resident: bool = True  # whether the rows are in memory
    has_means: bool = True  # whether the centers merge across blocks


class Effort(NamedTuple):
    rows_a_center: int  # in the sample, for rows of the usual width
    least_sample: int
    seed_rows_a_center: int
    sweeps: float  # the work of relocation, in plain sweeps over all the rows
    extra_cycles: float  # and beside that, for small data
    patience: float  # times the usual number of failed trials
    polishes: int  # rounds of Hartigan's moves over all the rows, where clusters are thin
    starts: int = 1  # the most fresh starts on the sample, while the work lasts
    is_hurried: bool = False  # whether it seeds with few trials, and ends after a few sweeps
    is_rough: bool = False  # if so, it seeds by doubling and relocates no center
    has_few_trials: bool = False  # in seeding, whatever the shape


EFFORTS = {
    "fast": Effort(16, 1024, 3, sweeps=0.3, extra_cycles=2.5e6, patience=0.2, polishes=0, is_hurried=True),
    # For a stream's summary, which is clustered again and again.
    "stream": Effort(48, 1536, 6, sweeps=2, extra_cycles=8e6, patience=0.3, polishes=1),
    # For both levels of a top-down start, whose clusters are relocated later, all together.
    "group": Effort(
        24, 512, 4, sweeps=0, extra_cycles=0, patience=0, polishes=0, is_hurried=True, is_rough=True
    ),
    "normal": Effort(64, 2048, 6, sweeps=5, extra_cycles=1.6e8, patience=3, polishes=3),
    "best": Effort(400, 30_000, 48, sweeps=100, extra_cycles=3e9, patience=6, polishes=10, starts=16),
}
EFFORTS["fast group"] = EFFORTS["group"]._replace(has_few_trials=True)


class Plan(NamedTuple):
    """In the order in which it is carried out."""

    stand_in_size: int | None  # None where all the rows are held
    sample_size: int  # drawn from the rows that are held
    seed_size: int  # drawn from that sample
    seed_trials: int
    seeds_by_doubling: bool
    starts: int
    relocation_sweeps: float  # its work, in plain sweeps over all the rows
    relocation_cycles: float  # and beside that
    patience: int
    polishes: int
    stand_in_sweeps: int | None  # the most; None for as many as `tol` takes
    sweeps: int | None  # the same, over all the rows


# A sample takes all the rows up to twice its size, since drawing would save little, and then tapers.
_TAKES_ALL = 2
_TAPERED = 2.5

# A narrow row is cheaper, so the sample has more of them: up to twice the usual, and down to about half.
_USUAL_COLUMNS = 32
_WIDTH_FACTORS = 0.45, 2

# Seeding takes k x trials x rows distances, so it gets a smaller sample still.
_LEAST_SEED_ROWS = 1024  # fewer would miss small clusters
_SEED_TERMS = 5e6  # that a trial may always take: drawing a smaller sample would take about as long
_TERMS_A_PAIR = 5  # beside one for each column
_FEW_TRIALS = 3  # for each center, in a fast fit whose seeding would otherwise take most of its time
_CENTER_VALUES_FOR_FEW_TRIALS = 2**15, 2**17  # k x d

# With few rows for its columns, a cluster is *thin*: each row drags its own mean, so that Lloyd's
# iteration sticks early, and a sample shows mostly its own noise.
_THIN_ROWS_BESIDE_COLUMNS = 16  # a cluster of fewer rows is thin even in one column
_THIN_TO_THICK = 0.7, 1.4  # a cluster's rows, over its columns and those

# Relocation.
_RELOCATED_ROWS_A_COLUMN = 16  # in a cluster: with fewer, it mostly fits noise, and gets less work
_LEAST_RELOCATION = 0.15  # of its usual work, which still finds a missed cluster
_SMALL_SAMPLE = 600  # rows that get all the extra cycles; a larger sample's descents are long already
_FAILURES_ALWAYS = 3  # the greedy trials
_FAILURES_FOR_FEW_CENTERS = 8  # for each but the first
_FAILURES_FOR_MANY_CENTERS = 20, 3  # so many, and so many more for each
# The last few parts in ten thousand are only worth chasing on the rows themselves.
_PATIENCE_ON_A_SAMPLE = 0.4
_SMALL_GAINS = 3, 1  # trials past the budget that may find nothing: fewer where they are slow,
_COLUMNS_FOR_SMALL_GAINS = 45, 90  # which is in many columns
# From which splitting a cluster is tried before a new center on a row; both get turns.
_COLUMNS_FOR_SPLITS = 16

# A stand-in.
_STAND_IN_ROWS_A_CENTER = 2000  # a mean of so many misses the least cost by about one part in as many
_STAND_IN_VALUES = 2**24  # the most, unless the search itself needs more
_THIN_STAND_IN_VALUES = 2**25  # where it does best to hold every row
_LEAST_ROWS_A_STAND_IN_ROW = 10  # with fewer, it saves little
_MOST_ROWS_A_STAND_IN_ROW = 40  # with more, all the rows need many sweeps after it
_RESIDENT_ROWS_A_STAND_IN_ROW = 20  # rows in memory take about as long with one as without, at so many
_RESIDENT_MOST_COLUMNS = 2000  # with more, it would hold too few rows to help

# The few sweeps of a fast fit. A mean of m sampled rows misses the least cost by about one part in m.
_SAMPLED_ROWS_A_CENTER = 16, 32  # at the first it sweeps all the rows, and at the second none
_FAST_SWEEPS = 1, 3  # more, where the search saw
_ROWS_A_SAMPLED_ONE = 10, 40  # so small a share of the rows


def plan_search(shape: Shape, effort_name: str) -> Plan:
    effort = EFFORTS[effort_name]
    wanted = _wanted_sample(shape, effort)
    stand_in = stand_in_size(shape, wanted)
    stand_in_sweeps = sweeps = None
    if effort.is_hurried and shape.n > _TAKES_ALL * wanted:
        stand_in, stand_in_sweeps, sweeps = _plan_few_sweeps(shape, wanted, stand_in)
    sample = min(tapered_size(shape.n, wanted), stand_in or shape.n)
    rows_a_column = shape.n / (shape.k * shape.d)
    relocated_share = clip(rows_a_column / _RELOCATED_ROWS_A_COLUMN, _LEAST_RELOCATION, 1)
    return Plan(
        stand_in_size=stand_in,
        sample_size=sample,
        seed_size=_seed_size(shape, effort, sample),
        seed_trials=_seed_trials(shape, effort),
        seeds_by_doubling=effort.is_rough,
        starts=effort.starts,
        relocation_sweeps=effort.sweeps * relocated_share,
        relocation_cycles=effort.extra_cycles * min(1, _SMALL_SAMPLE / sample),
        patience=0 if effort.is_rough else _patience(shape, effort, wanted),
        polishes=round(effort.polishes * _thinness(shape)),
        stand_in_sweeps=stand_in_sweeps,
        sweeps=sweeps,
    )


def tapered_size(n: int, wanted: int) -> int:
    """The rows to draw from `n`, for a sample of the `wanted` size."""
    most = _TAKES_ALL * wanted
    return min(n, round(between((most, wanted), _taper(n, wanted))))


def sample_size(shape: Shape, effort_name: str) -> int:
    return tapered_size(shape.n, _wanted_sample(shape, EFFORTS[effort_name]))


def stand_in_size(shape: Shape, least: int) -> int | None:
    """The rows of a large sample, to do the work that passes would do slowly. None where they would not."""
    n, d, k, is_resident, has_means = shape
    enough = _STAND_IN_ROWS_A_CENTER * k
    if is_resident and (n < _RESIDENT_ROWS_A_STAND_IN_ROW * max(least, enough) or d > _RESIDENT_MOST_COLUMNS):
        return None
    fewest = n // _MOST_ROWS_A_STAND_IN_ROW
    most = n // _LEAST_ROWS_A_STAND_IN_ROW if has_means else n  # only means go on to sweep all the rows
    room = min(most, _STAND_IN_VALUES // d)
    room_if_thin = min(n, _THIN_STAND_IN_VALUES // d)
    size = min(between((room, room_if_thin), _thinness(shape)), max(enough, fewest))
    return tapered_size(n, max(least, round(size)))


def small_gains(d: int) -> float:
    return between(_SMALL_GAINS, ramp(d, _COLUMNS_FOR_SMALL_GAINS))


def splits_first(d: int) -> bool:
    return d >= _COLUMNS_FOR_SPLITS


def _wanted_sample(shape: Shape, effort: Effort) -> int:
    width_factor = clip(_USUAL_COLUMNS / shape.d, *_WIDTH_FACTORS)
    return int(max(effort.least_sample, shape.k * effort.rows_a_center * width_factor))


def _seed_size(shape: Shape, effort: Effort, sample: int) -> int:
    terms_a_row = shape.k * (shape.d + _TERMS_A_PAIR)
    least = tapered_size(sample, max(_LEAST_SEED_ROWS, int(_SEED_TERMS / terms_a_row)))
    return min(sample, max(least, shape.k * effort.seed_rows_a_center))


def _seed_trials(shape: Shape, effort: Effort) -> int:
    usual = usual_trials(shape.k)
    if not effort.is_hurried:
        return usual
    thrift = 1 if effort.has_few_trials else ramp(shape.k * shape.d, _CENTER_VALUES_FOR_FEW_TRIALS)
    return round(between((usual, min(usual, _FEW_TRIALS)), thrift))


def _taper(n: int, wanted: int) -> float:
    """From 0, where a sample takes all the rows, to 1, where it takes just those wanted."""
    return ramp(n / wanted, (_TAKES_ALL, _TAPERED))


def _thinness(shape: Shape) -> float:
    """From 0 to 1."""
    return 1 - ramp(shape.n / (shape.k * (shape.d + _THIN_ROWS_BESIDE_COLUMNS)), _THIN_TO_THICK)


def _patience(shape: Shape, effort: Effort, wanted: int) -> int:
    base, each = _FAILURES_FOR_MANY_CENTERS
    usual = min(_FAILURES_FOR_FEW_CENTERS * (shape.k - 1), base + each * shape.k)
    share = between((1, _PATIENCE_ON_A_SAMPLE), _taper(shape.n, wanted))
    return _FAILURES_ALWAYS + int(effort.patience * usual * share)


def _plan_few_sweeps(shape: Shape, wanted: int, stand_in: int | None) -> tuple[int | None, int, int]:
    """A fast fit's stand-in, its sweeps, and those over all the rows.

    The fewer rows a center its sample has, the more rows are swept. Less than half a sweep of them
    all is spent as several sweeps of a stand-in.
    """
    n = shape.n
    passes = between(_FAST_SWEEPS, ramp(n / wanted, _ROWS_A_SAMPLED_ONE))
    ampleness = ramp(wanted / shape.k, _SAMPLED_ROWS_A_CENTER) * _taper(n, wanted)
    rows = between((n, wanted), ampleness)
    swept_rows = passes * rows
    sweeps = round(swept_rows / n)
    if shape.is_resident:
        size = round(min(rows, _STAND_IN_VALUES / shape.d))
        stand_in = None if sweeps or size <= wanted else size
    stand_in_sweeps = round(min(passes, swept_rows / stand_in)) if stand_in else 0
    return stand_in, stand_in_sweeps, sweeps
