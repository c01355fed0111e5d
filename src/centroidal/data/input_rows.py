"""The rows of one call: a source, seen through a metric. Every fit and prediction goes this way."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from ..arrays import Array
from ..blocks.block import UNWEIGHTED, Block
from ..blocks.frame import Frame, frame_of
from ..blocks.values import BadValueError, RowError, check_values
from ..metrics.metric import Metric
from . import steps
from .rows import Each, MemoryRows, Mergeable, PerRow, Rows
from .source import Source


class InputRows(Rows):
    """`map` works at once, and gives a value for every row that the user passed.

    All else comes after `load`, and sees only the rows that count: one of weight zero is left out, so
    that it can change nothing, and so is a blank one, which lies at distance 1 from every center.
    """

    def __init__(self, source: Source, metric: Metric) -> None:
        self.source = source
        self.metric = metric
        self._opener = _Opener(metric, source.names)
        self._resident: MemoryRows | None = None
        self._keeps_every_row = False

    def load(self, centers: Array | None = None) -> Self:
        """Open the blocks, check their values, and find a frame for them all and for any `centers`."""
        source = self.source
        if not source.n:
            raise ValueError("X has no rows.")
        self._kept = source.keep(self._opener.open_counted)
        census: list[_Census] = self._kept(_take_census).items
        self._blank_weight = source.weight_unit * sum(block.blank_weight for block in census)  # the user's
        census = [block for block in census if block.n]
        if not census:
            name = self.metric.entry.name
            raise ValueError(f"Every row is all zeros, so none has a direction for the {name} metric.")
        self.n = sum(block.n for block in census)
        self.center_type = census[0].center_type
        self.block_offsets = np.array([block.offset for block in census])
        self.block_weights = np.array([block.weight for block in census])
        self._weight = sum(block.weight for block in census)
        self._frame = _common_frame([block.frame for block in census if block.frame])
        if centers is not None:
            self._frame = self._frame.merge(frame_of(centers))
        self.d = len(self._frame.shift)
        self._opener.remember(self._frame)
        self._keeps_every_row = self.n == source.n and not source.is_lazy
        if source.is_resident:
            self._resident = self.reduce(_itself).items[0]
        return self

    @property
    def frame(self) -> Frame:
        return self._frame

    @property
    def resident(self) -> MemoryRows | None:
        return self._resident

    def reduce[M: Mergeable](self, step: Callable[..., M], *args: Any) -> M:
        if self._resident is not None:
            return step(self._resident, *args)
        result: M = self._kept(functools.partial(_run_step, self._frame, step, args))
        return result

    def take(self, step: Callable[..., Each], *args: Any) -> MemoryRows:
        if self._resident is not None:
            return self._resident.take(step, *args)
        first, *others = (rows.block for rows in self.reduce(step, *args).items)
        return MemoryRows(first.join(others, self.source.n_jobs), self.metric)

    def map(self, step: Callable[..., Array], *args: Any, each: PerRow) -> Any:
        if not self._keeps_every_row:
            return self.source.map(functools.partial(self._opener.map_block, step, args, each), each)
        # The blocks of a fit mostly know the answer already.
        if self._resident is not None:
            return self._resident.map(step, *args, each=each)
        out: Array = np.empty((self.n, *each.shape), each.dtype)
        self.reduce(_write_into, out, step, args)
        return out

    def is_in_focus(self, tally: steps.Tally) -> bool:
        """Whether a cost is of a size that the frame shows well."""
        return self.metric.is_in_focus(tally.cost / self._weight, self._frame)

    # Results in the user's terms

    def labels(self, centers: Array, published: Any) -> Any:
        """For every row that the user passed. One of no weight may lie where a focus would distort it.

        `published` are the centers as the user gets them.
        """
        metric = self.metric.for_any_rows()
        if metric is self.metric:
            return self.map(steps.label, centers, each=steps.LABELS)
        return InputRows(self.source, metric).labels(metric.embed_centers(published), published)

    def sizes(self, weights: Array) -> Array:
        """The rows in each cluster, or their total weight where weights were given."""
        sizes = weights * self.source.weight_unit
        sizes[0] += self._blank_weight
        return sizes if self.source.is_weighted else sizes.astype(np.intp)

    def inertia(self, cost: float) -> float:
        """A total cost, in the user's units. It alone may overflow or underflow."""
        exponent = round(math.log2(self.source.weight_unit) - self.metric.power * math.log2(self.scale))
        try:
            return self.metric.inertia(math.ldexp(cost, exponent)) + self._blank_weight
        except OverflowError:
            return math.inf

    def measured_inertia(self, centers: Array) -> float:
        """The same from a pass of its own, for a cost that is out of focus."""
        cost = self.reduce(steps.total_unscaled_cost, centers).value
        return self.metric.inertia(cost * self.source.weight_unit) + self._blank_weight

    def total_distance(self, distance: float) -> float:
        """A total of the user's distances, under the user's weights."""
        return distance * self.source.weight_unit + self._blank_weight


class _Opener:
    """Turns a source's block into rows of a metric. It goes wherever the blocks are."""

    def __init__(self, metric: Metric, names: Array | None) -> None:
        self._metric = metric
        self._names = names
        self._frame: Frame | None = None

    def remember(self, frame: Frame) -> None:
        """A block that is opened again need not be measured again."""
        self._frame = frame

    def open_counted(self, block: Block) -> MemoryRows:
        """The rows that count, measured."""
        if not block.n:
            return MemoryRows(block, self._metric)
        try:
            rows = self._select_counted(block)
            if rows.n:
                rows.block.measure()
        except (BadValueError, RowError) as error:
            raise self._locate(error, block) from None
        return rows

    def map_block(
        self, step: Callable[..., Array], args: tuple[Any, ...], each: PerRow, block: Block
    ) -> Array:
        """Run a step once, on all the rows."""
        try:
            X = self._metric.embed(block.X, block.n_jobs)
            embedded = block
            if X is not block.X:
                embedded = type(block)(X, UNWEIGHTED, block.n_jobs, offset=block.offset)
            values = MemoryRows(embedded, self._metric).map(step, *args, each=each)
        except (BadValueError, RowError) as error:
            raise self._locate(error, block) from None
        blank = self._metric.blank_rows(X)
        if blank is not None:
            values[blank] = each.blank
        return values

    def _select_counted(self, block: Block) -> MemoryRows:
        X = self._metric.embed(block.X, block.n_jobs)
        weights = block.weights
        blank_weight = 0.0
        blank = self._metric.blank_rows(X)
        if blank is not None:
            blank_weight = float((blank * weights).sum())
            weights = np.where(blank, 0, weights)
        numbers = None
        if weights is not UNWEIGHTED and not weights.all():
            counted = np.flatnonzero(weights)
            X = X[counted]
            weights = weights[counted]
            numbers = counted + block.offset
        embedded = type(block)(X, weights, block.n_jobs, self._frame, block.offset, numbers)
        return MemoryRows(embedded, self._metric, blank_weight)

    def _locate(self, error: BadValueError | RowError, block: Block) -> ValueError:
        """An error about embedded or selected rows, in the user's rows and columns."""
        if isinstance(error, RowError):
            return RowError(error.message, block.offset + error.row)
        check_values(block.X, block.offset, self._names)
        name = self._metric.entry.name
        return ValueError(f"Some rows lie so far out that the {name} metric overflows. Drop or rescale them.")


class _Census(NamedTuple):
    """Of one block."""

    offset: int
    n: int
    weight: float
    blank_weight: float
    center_type: type
    frame: Frame | None


def _take_census(rows: MemoryRows) -> Each:
    block = rows.block
    census = _Census(
        offset=block.offset,
        n=block.n,
        weight=block.total_weight(),
        blank_weight=rows.blank_weight,
        center_type=rows.center_type,
        frame=block.known_frame,
    )
    return Each([census])


def _common_frame(frames: list[Frame]) -> Frame:
    if len(frames) == 1:
        return frames[0]
    middle = np.sort([frame.shift for frame in frames], axis=0)[len(frames) // 2]
    return functools.reduce(Frame.merge, frames, Frame(middle, 0.0))


def _run_step(frame: Frame, step: Callable[..., Any], args: tuple[Any, ...], rows: MemoryRows) -> Any:
    if not rows.n:
        return None
    rows.join_frame(frame)
    return step(rows, *args)


def _itself(rows: MemoryRows) -> Each:
    return Each([rows])


def _write_into(rows: MemoryRows, out: Array, step: Callable[..., Array], args: tuple[Any, ...]) -> Each:
    out[rows.block.offset :][: rows.n] = step(rows, *args)
    rows.forget()  # this is a fit's last pass, and its result needs the room
    return Each([])
