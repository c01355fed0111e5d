"""The steps of a soft fit. They hold memberships for only a slab of rows at a time."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array, plain
from ..kernels.cpu import TILE_ROWS
from ..kernels.memberships import add_weighted, respond
from ..metrics.metric import Metric
from ..threads import spread
from .block import UNWEIGHTED, Block, Sweep
from .frame import aligned, frame_of
from .opening import open_block

_SLAB = 2**19  # memberships held at a time, few enough to stay in the cache
_MOST_STRIPES = 16


class Rule(NamedTuple):
    """How a distance d becomes a responsibility."""

    kind: str | Callable[[float, float], float]  # "gaussian", "exponential", "fuzzy" or f(beta, d)
    width: float  # a length: beta is 1 / width^power. Unlike beta, it cannot overflow.
    m: float

    @property
    def power(self) -> int:
        return 2 if self.kind in ("gaussian", "fuzzy") else 1


def _ask_function(
    table: Array, beta: float, function: Callable[[float, float], float], numbers: Array
) -> None:
    values = np.array([function(beta, d) for d in table.ravel().tolist()], np.float64).reshape(table.shape)
    if len(bad := np.argwhere(~((values >= 0) & (values < np.inf)))):
        j, i = bad[0]
        raise ValueError(
            f"A responsibility must be finite and not negative, but the function gave {values[j, i]} "
            f"for row {numbers[i]}, at distance {table[j, i]:g}."
        )
    lost = np.flatnonzero(~values.any(axis=0))
    values[table[:, lost].argmin(axis=0), lost] = 1
    values /= values.max(axis=0)
    table[:] = values / values.sum(axis=0)


def _slabs(
    block: Block, centers: Array, rule: Rule, power: float, start: int, stop: int
) -> Iterator[tuple[slice, Array]]:
    """Each slab of rows, with its (k, padded rows) memberships raised to `power`."""
    slabs = -(-(stop - start) * (len(centers) + TILE_ROWS) // _SLAB)
    step = -(-(stop - start) // (slabs * TILE_ROWS)) * TILE_ROWS
    table = aligned((len(centers), step), np.float64)
    ratio = min(block.unit / rule.width, 1e150)
    for a in range(start, stop, step):
        part = slice(a, min(a + step, stop))
        block.fill_table(centers, rule.power, a, part.stop, table)
        table[:, part.stop - a :] = 1
        if callable(rule.kind):
            used = table[:, : part.stop - a]
            used *= block.unit
            _ask_function(used, 1 / rule.width, rule.kind, block.row_numbers(np.arange(a, part.stop)))
        else:
            fuzzy = rule.kind == "fuzzy"
            respond(table, fuzzy, float(rule.m) if fuzzy else ratio**rule.power / math.log(2), power)
        yield part, table


def _run(
    job: Callable[[int, int], None], count: int, block: Block, k: int, rule: Rule, step: int = 1
) -> None:
    """Threads share the slabs, unless these call the user's code or use threads themselves."""
    alone = callable(rule.kind) or not block.metric.descends
    spread(job, count, 6 * block.sweep_work(k) + 8 * block.n * k, 1 if alone else block.n_jobs, step)


def memberships(block: Block, centers: Array, rule: Rule, power: float = 1.0) -> Array:
    out = np.empty((block.n, len(centers)))

    def job(start: int, stop: int) -> None:
        for part, table in _slabs(block, centers, rule, power, start, stop):
            out[part] = table[:, : part.stop - part.start].T

    _run(job, block.n, block, len(centers), rule, TILE_ROWS)
    return out


def share_once(X: Array, n_jobs: int | None, metric: Metric, centers: Array, rule: Rule) -> Array:
    """The memberships of the user's rows."""
    block = open_block(metric.embed(X, n_jobs), UNWEIGHTED, metric, n_jobs)
    block.frame = frame_of(centers).merge(block.frame)
    return memberships(block, centers, rule)


def pull(rule: Rule) -> float:
    """The power of its membership with which a row pulls on a center."""
    return float(rule.m) if rule.kind == "fuzzy" else 1.0


def soft_sweep(block: Block, centers: Array, rule: Rule) -> Sweep:
    """Each center's weighted mean of the rows. Fixed stripes make it the same on any threads."""
    (k, d), n, frame = centers.shape, block.n, block.frame
    stripes = 1 << max(0, min(_MOST_STRIPES, n * k // 2**16, n // (4 * k)).bit_length() - 1)
    shift, size, view = np.zeros(-(-d // TILE_ROWS) * TILE_ROWS), -(-n // stripes), plain(block.X)
    shift[:d], sums = frame.shift, np.zeros((stripes, k, len(shift) + 1))

    def job(first: int, last: int) -> None:
        for stripe in range(first, last):
            start, strip = stripe * size, None
            for part, table in _slabs(block, centers, rule, pull(rule), start, min(start + size, n)):
                weights = np.zeros(table.shape[1])
                weights[: part.stop - part.start] = (
                    block.weights[part] if len(block.weights) > 1 else block.weights
                )
                strip = aligned((len(weights), TILE_ROWS), np.float64) if strip is None else strip
                add_weighted(view[part], table, weights, shift, frame.scale, strip, sums[stripe])

    _run(job, -(-n // size), block, k, rule)
    total = sums.sum(axis=0)
    weights = np.where(total[:, -1] > 1e-250, total[:, -1], 0)
    means = total[:, :d] / np.where(weights > 0, weights, 1)[:, None] / frame.scale + frame.shift
    return Sweep(means, weights, np.inf)
