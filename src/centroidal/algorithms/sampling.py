"""Weighted samples that stand in for all the rows."""

import numpy as np

from ..rows import steps
from ..rows.block import Block
from ..rows.rows import Rows


def sample_by(rows: Rows, mass: steps.Mass | None, size: int, rng: np.random.Generator) -> Block:
    """Draw one row from each of `size` equal stretches of the mass, and weigh it for the rest.

    Weighted sums over the sample are unbiased. With no `mass`, rows are drawn by weight.
    """
    places = (np.arange(size) + rng.random(size)) / size
    return rows.take(steps.draw, mass or steps.Mass(rows.totals), rows.offsets, places, True)
