"""`Rows`: all that an algorithm sees of the data.

A *block step* is a function of the rows of one block, held in memory. `Rows` runs it on every block.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from ..arrays import Array, float_type
from ..assign.assigner import Assigner, Quantity
from ..blocks import sampling
from ..blocks.block import UNWEIGHTED, Block
from ..blocks.frame import Frame
from ..blocks.room import are_large, have_few_rows
from ..centers.rule import CenterFinder, Sweep
from ..metrics.metric import Metric
from ..slabs import slabs

_SCRATCH_BYTES_A_ROW = 32  # what a fit usually keeps beside a row
_PROBED_VALUES = 2**23  # the most: wider rows' distances vary less, so fewer of them tell as much
_LEAST_PROBED_ROWS = 20  # so that the costliest twentieth is still a row


class Mergeable(Protocol):
    def merge(self, other: Any) -> Self: ...


class Each(NamedTuple):
    """Something from every block, in order."""

    items: list[Any]

    def merge(self, other: Each) -> Each:
        return Each(self.items + other.items)


class PerRow(NamedTuple):
    """What a step that is mapped gives for each row."""

    dtype: Any
    shape: tuple[int, ...]
    blank: float | Array  # in place of that, for a row at distance 1 from every center


class Sensitivity(NamedTuple):
    """A sample's odds for a row: its weight, times `cost * per_cost + per_cluster[label]`."""

    centers: Array
    per_cost: float
    per_cluster: Array
    block_masses: Array  # the total of each block


class Rows(ABC):
    """Rows in a metric's own coordinates, wherever they are. Costs are in the units of `frame`."""

    metric: Metric
    n: int
    d: int
    center_type: type  # float32 for rows of that type, and otherwise float64
    block_offsets: Array = np.zeros(1, np.intp)  # the first row of each block
    block_weights: Array = np.ones(1)  # and its share of the weight

    @property
    @abstractmethod
    def frame(self) -> Frame: ...

    @property
    @abstractmethod
    def resident(self) -> MemoryRows | None:
        """All the rows, if they are in this process's memory."""

    @property
    def scale(self) -> float:
        """The factor on every length in a cost."""
        return self.metric.scale_in(self.frame)

    @property
    def row_values(self) -> float:
        """The values that are stored for a row, on average."""
        return self.d if self.resident is None else self.resident.block.row_values

    def is_cramped(self, k: int) -> bool:
        """Whether a fit must save on copies of so many centers."""
        return are_large(k * self.d) and have_few_rows(k * self.d, self.n * self.row_values)

    def make_room(self, k: int) -> None:
        """If it is cramped, let go of the last centers that the rows were assigned to."""
        if self.is_cramped(k):
            self.reduce(_release)

    @abstractmethod
    def reduce[M: Mergeable](self, step: Callable[..., M], *args: Any) -> M:
        """Run `step(rows, *args)` on every block, and merge the results in a fixed order."""

    @abstractmethod
    def map(self, step: Callable[..., Array], *args: Any, each: PerRow) -> Any:
        """The value that `step(rows, *args)` gives each row."""

    @abstractmethod
    def take(self, step: Callable[..., Each], *args: Any) -> MemoryRows:
        """The rows that a step picks from the blocks, together in memory."""

    def sample(self, size: int, rng: np.random.Generator, odds: Sensitivity | None = None) -> MemoryRows:
        """About `size` rows, drawn by weight or by other `odds`, and weighted so that sums are unbiased."""
        masses = self.block_weights if odds is None else odds.block_masses
        draw = _Draw(sampling.stratified_places(size, rng), self.block_offsets, masses, odds)
        return self.take(_draw_weighted, draw)

    def probe(self, size: int) -> MemoryRows:
        """A fixed, unweighted sample, in which rows count by weight as if they were repeated.

        Of very wide rows, it has fewer than `size`.
        """
        size = min(size, max(_LEAST_PROBED_ROWS, int(_PROBED_VALUES / max(1, self.row_values))))
        draw = _Draw(sampling.fixed_places(size), self.block_offsets, self.block_weights, None)
        return self.take(_draw_plain, draw)

    def in_memory(self) -> MemoryRows:
        """All the rows, fetched if they must be."""
        return self.resident or self.take(_copy)


class MemoryRows(Rows):
    """One block, with the two parts that its metric's entry names: an assigner and a center finder.

    They are made when first used, and hold all that is cached.
    """

    def __init__(self, block: Block, metric: Metric, blank_weight: float = 0.0) -> None:
        self.block = block
        self.metric = metric
        self.n = block.n
        self.d = block.d
        self.center_type = float_type(block.X)
        self.blank_weight = blank_weight  # of rows that were left out for being blank
        self._assigner: Assigner | None = None
        self._finder: CenterFinder | None = None
        self._followed_series = 0  # of the assigner's, when the finder was last used

    @property
    def frame(self) -> Frame:
        return self.block.frame

    @property
    def resident(self) -> MemoryRows:
        return self

    def reduce[M: Mergeable](self, step: Callable[..., M], *args: Any) -> M:
        return step(self, *args)

    def map(self, step: Callable[..., Array], *args: Any, each: PerRow) -> Array:
        return step(self, *args).astype(each.dtype, copy=False)

    def take(self, step: Callable[..., Each], *args: Any) -> MemoryRows:
        taken: MemoryRows = step(self, *args).items[0]
        return taken

    # The two parts

    @property
    def assigner(self) -> Assigner:
        if self._assigner is None:
            self._assigner = self.metric.entry.assigner(self.block, self.metric)
        return self._assigner

    @property
    def center_finder(self) -> CenterFinder:
        if self._finder is None:
            self._finder = self.metric.center_rule.finder(self.block)
        return self._finder

    def sweep(self, centers: Array) -> Sweep:
        """Assign the rows, and find each cluster's center."""
        labels = self.assigner.stored_labels(centers)
        if self._followed_series != self.assigner.series:
            self._followed_series = self.assigner.series
            self.center_finder.restart()
        return self.center_finder.find(labels, self.block.weights, len(centers))

    def fill_table_of(self, out: Array, picks: Array, quantity: Quantity) -> None:
        """The table from some of these rows to all of them. Only a slab of them is ever held as points."""
        for part in slabs(len(picks), self.d):
            self.assigner.fill_table(out[part], self.block.points(picks[part]), quantity)

    # Other rows, made from these

    def subset(self, rows: Array, weights: Array) -> MemoryRows:
        return self._derive(self.block.subset(rows, weights))

    def apart(self, rows: Array) -> MemoryRows:
        """Some rows as a problem of their own: in their own frame, and for one thread."""
        block = self.block
        weights = block.weights[rows] if block.is_weighted else block.weights
        return MemoryRows(type(block)(block.X[rows], weights), self.metric)

    def like(self, points: Array) -> MemoryRows:
        """Points, such as centers, as rows of the same metric and frame."""
        return self._derive(self.block.like(points))

    def on_host(self, most_values: float = np.inf) -> MemoryRows:
        """See `Block.on_host`."""
        return self._moved_to(self.block.on_host(most_values))

    def for_search(self) -> MemoryRows:
        """See `Block.for_search`."""
        return self._moved_to(self.block.for_search())

    def _derive(self, block: Block) -> MemoryRows:
        derived = MemoryRows(block, self.metric)
        derived.assigner.take_precision(self.assigner)
        return derived

    def _moved_to(self, block: Block) -> MemoryRows:
        return self if block is self.block else MemoryRows(block, self.metric)

    def join_frame(self, frame: Frame) -> None:
        """Work in the frame that all the blocks of a fit share. It must come before any step."""
        if self._assigner is None and frame is not self.block.known_frame:
            self.block = self.block.in_frame(frame)

    # Memory

    def forget(self) -> None:
        """Drop the whole cache."""
        self._assigner = None
        self._finder = None

    def trim(self) -> None:
        """Drop the part of the cache that only serves nearby centers."""
        self._finder = None
        if self._assigner is not None:
            self._assigner.trim()

    def kept_arrays(self) -> list[Any]:
        parts = self.block, self._assigner, self._finder
        return [array for part in parts if part is not None for array in part.kept_arrays()]

    def __reduce__(self) -> tuple[Any, ...]:
        """The cache does not travel."""
        return MemoryRows, (self.block, self.metric, self.blank_weight)

    def __sizeof__(self) -> int:
        return self.block.__sizeof__() + _SCRATCH_BYTES_A_ROW * self.n


class _Draw(NamedTuple):
    """A draw over all the blocks, of which each makes its own part."""

    places: Array
    block_offsets: Array
    block_masses: Array
    odds: Sensitivity | None

    def make(self, rows: MemoryRows) -> tuple[Array, Array]:
        """The rows drawn from one block, and how often each is expected in such a draw."""
        block = rows.block
        number = int(self.block_offsets.searchsorted(block.offset))
        places, block_share = sampling.places_in_block(self.places, self.block_masses, number)
        if not len(places):
            return np.empty(0, np.intp), places
        if self.odds is None:
            drawn, shares = sampling.Mass(block.weights).draw(block.n, places)
        else:
            centers, per_cost, per_cluster, _ = self.odds
            costs = rows.assigner.costs(centers, False)
            labels = rows.assigner.labels(centers, False)
            mass = sampling.Mass(block.weights, costs, labels, per_cost, per_cluster)
            drawn, shares = mass.draw(block.n, places, self.block_masses[number])
        return drawn, shares * block_share * len(self.places)


def _draw_plain(rows: MemoryRows, draw: _Draw) -> Each:
    drawn, _ = draw.make(rows)
    return Each([rows.subset(drawn, UNWEIGHTED)] if len(drawn) else [])


def _draw_weighted(rows: MemoryRows, draw: _Draw) -> Each:
    """Each row comes once, with its weight over the chance that it had."""
    drawn, expected = draw.make(rows)
    if not len(drawn):
        return Each([])
    drawn, firsts, counts = np.unique(drawn, return_index=True, return_counts=True)
    return Each([rows.subset(drawn, rows.block.row_weights(drawn) * counts / expected[firsts])])


def _release(rows: MemoryRows) -> Each:
    rows.assigner.release()
    return Each([])


def _copy(rows: MemoryRows) -> Each:
    return Each([rows.subset(np.arange(rows.n), rows.block.weights)])
