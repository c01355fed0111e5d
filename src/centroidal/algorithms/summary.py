"""A small weighted sample on which centers cost much as they do on all the rows."""

import numpy as np

from ..arrays import Array
from ..rows import steps
from ..rows.block import Block
from ..rows.rows import Rows
from .sampling import sample_by
from .seeding import greedy_centers

_ROUGH_CENTERS = 16  # enough to tell far rows from the bulk, unless the tails are heavy
_SURPRISE = 3  # all the rows cost this many times the sample's forecast: it missed rows that matter
_MOST_ROUNDS = 12  # each uncovers rows some thousand times cheaper than the last


def summarize(rows: Rows, k: int, size: int, rng: np.random.Generator) -> Block:
    """About `size` rows, drawn by sensitivity; or all of them, if there are not many more."""
    if rows.block is not None and rows.n <= 2 * size:
        return rows.block
    sample, count = sample_by(rows, steps.Mass(), size, rng), min(k, _ROUGH_CENTERS)
    # No row can cost much more than this. If that is little beside the whole, any sample will do.
    dearest = rows.d * (rows.frame.reach * rows.frame.scale) ** rows.metric.power
    for _ in range(_MOST_ROUNDS):
        centers = greedy_centers(sample, count, rng, trials=2)
        forecast = (sample.costs(centers, False) * sample.weights).sum()
        if rows.metric.descends and dearest * sample.weights.sum() < 0.05 * size * forecast:
            break
        tally = rows.reduce(steps.tally, centers)
        sample = sample_by(rows, _sensitivity(centers, tally), size, rng)
        if tally.costs.sum() <= _SURPRISE * forecast:
            break
        count = k
    return sample


def _sensitivity(centers: Array, tally: steps.Tally) -> steps.Mass:
    """A row's share of the cost, which finds far rows, plus its share of its cluster."""
    k = len(centers)
    per_row = np.divide(1 / k, tally.weights, out=np.zeros(k), where=tally.weights > 0)
    return steps.Mass(centers, 1 / max(tally.costs.sum(), 1e-300), per_row)
