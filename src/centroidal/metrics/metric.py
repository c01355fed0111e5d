"""What a metric is, and what its entry in the table says."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, Self

import numpy as np

from ..arrays import Array, plain
from ..assign.assigner import Assigner
from ..assign.shortlist import Scores
from ..blocks.block import Block, Storage
from ..blocks.frame import Frame
from ..centers.rule import CenterRule
from ..kernels.costs import measure_rows
from ..kernels.distance_kinds import DistanceKind


class RowKind(Enum):
    """What the user's rows are, to a metric."""

    FEATURES = auto()  # separate measurements: a column may be standardized, and a missing cell filled
    VECTORS = auto()  # whose columns share one scale
    COORDINATES = auto()  # latitude and longitude: neither scaled nor filled
    DISTANCES = auto()  # to the rows of the fit
    OBJECTS = auto()  # of any type


@dataclass(frozen=True)
class Entry:
    """A line of the table of metrics: the parts that serve a metric, and what it supports."""

    name: str
    metric: type[Metric]
    assigner: Callable[[Block, Any], Assigner]
    center_rule: CenterRule | None  # with none, only medoids can be its centers
    storages: tuple[Storage, ...] = (Storage.DENSE,)
    rows: RowKind = RowKind.FEATURES
    aliases: tuple[str, ...] = ()
    minkowski_p: float | None = None  # if it is that distance, which is what the online classes measure
    has_optimal_1d: bool = False  # whether a single column is clustered by the dynamic program
    score_few: Callable[..., Scores | None] | None = None  # for embedded rows, at the user's own centers


class Training(NamedTuple):
    """The rows that a metric may learn from."""

    d: int
    glimpse: Callable[[], tuple[Array, Array | None]]  # fetches some, and their weights; None for centers
    names: Array | None = None  # of the columns
    reduce: Callable[[Callable[[Block], Any]], Any] | None = None  # over all of them, as a source does it
    weight_unit: float = 1.0  # of the blocks' weights
    center_type: type = np.float64
    n_jobs: int | None = 1


class Metric:
    """A metric embeds rows in coordinates where a kernel's sum over the columns keeps the order of distances.

    A row's *cost* is that sum, and the entry's center rule minimizes the cost of a cluster.
    """

    kind: DistanceKind  # what is summed
    power: int  # a cost is this power of a length in the embedding
    crossing_radii = np.inf  # in a focus: the least length of a gap that has been shortened
    is_length = True  # whether the user's distance is simply that length, so that `report` does nothing

    def __init__(self, entry: Entry) -> None:
        self.entry = entry

    @property
    def center_rule(self) -> CenterRule:
        assert self.entry.center_rule is not None, "make_metric refuses it to whoever needs a center"
        return self.entry.center_rule

    # Making and saving

    @classmethod
    def learn(cls, entry: Entry, params: dict[str, Any], training: Training) -> Self:
        """The metric for these `metric_params` and rows."""
        refuse_params(entry, params)
        return cls(entry)

    def state(self) -> dict[str, Any]:
        """What a saved model must hold of it."""
        return {}

    @classmethod
    def from_state(cls, entry: Entry, state: dict[str, Any], d: int) -> Self:
        """The metric of a saved model of d columns. A file can be wrong in any field."""
        refuse_params(entry, state)
        return cls(entry)

    def for_job(self, pairs: float) -> Metric:
        """The metric to use for a job of about so many distances."""
        return self

    def for_model(self) -> Metric:
        """The metric for a fitted model to keep: with nothing that served only the fit."""
        return self

    # Focus, which `algorithms/focus.py` explains

    def is_in_focus(self, cost_a_row: float, frame: Frame) -> bool:
        """Whether a search can see costs of this size in a frame. It can, if the embedding is bounded."""
        return True

    def focused_on(self, anchors: Array, radius: float) -> Metric | None:
        """The metric for rows that each lie within `radius` of an anchor, or None if it is no different.

        It is true to distances of up to many radii, and may shorten those that are far longer.
        """
        return None

    def stretches(self, anchors: Array, home: int) -> Array:
        """About how many times farther each of some rows lies from the one at `home` than the search sees."""
        return np.ones(len(anchors))

    @property
    def ceiling(self) -> float:
        """The search takes any longer distance for this one."""
        return np.inf

    def for_any_rows(self) -> Metric:
        """The metric that this one was focused from, if it embeds rows otherwise."""
        return self

    # From the user's rows to the embedding, and back

    def embed(self, X: Any, n_jobs: int | None = 1) -> Any:
        return X

    def embed_centers(self, centers: Array) -> Array:
        return np.ascontiguousarray(self.embed(np.ascontiguousarray(centers, np.float64)))

    def unembed(self, centers: Array) -> Array:
        return centers

    def blank_rows(self, X: Any) -> Array | None:
        """Which embedded rows, if any, lie at distance 1 from every center."""
        return None

    def coordinates(self, block: Block) -> Array | None:
        """The rows in their frame, as points of a space in which it is a norm; or None if there is none."""
        X = block.dense()
        return None if X is None else block.frame.place(X, np.float64)

    # From costs to the user's units

    def scale_in(self, frame: Frame) -> float:
        """The factor on every length, when costs are found in a frame."""
        return frame.scale

    def largest_cost(self, frame: Frame) -> float:
        """No row in a frame can cost much more than this."""
        return float(len(frame.shift) * (frame.reach * frame.scale) ** self.power)

    def report(self, lengths: Array) -> Array:
        """Turn lengths in the embedding into the user's distances, in place, and return them."""
        return lengths

    def inertia(self, cost: float) -> float:
        """The user's cost, from the cost in the embedding."""
        return cost

    def between(self, a: Array, b: Array, scale: float) -> Array:
        """The cost between each point of `a` and the matching point of `b`."""
        costs = np.empty(len(a))
        measure_rows(self.kind, plain(a), np.arange(len(a), dtype=np.int32), b, scale, 0, len(a), costs)
        return costs


def refuse_params(entry: Entry, params: dict[str, Any], but: tuple[str, ...] = ()) -> None:
    unknown = sorted(set(params) - set(but))
    if unknown:
        raise ValueError(f"metric_params holds {unknown}, which metric {entry.name!r} does not take.")
