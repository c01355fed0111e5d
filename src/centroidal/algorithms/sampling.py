"""Weighted samples that stand in for all the rows."""

import numpy as np

from ..arrays import Array
from ..rows import steps
from ..rows.block import Block
from ..rows.rows import Rows


def draw_rows(rows: Rows, mass: steps.Mass, places: Array) -> steps.Drawn:
    totals = rows.reduce(steps.total_mass, mass) if rows.block is None else None
    return rows.reduce(steps.draw, mass, totals, places)


def sample_by(rows: Rows, mass: steps.Mass, size: int, rng: np.random.Generator) -> Block:
    """Draw one row from each of `size` equal stretches of the mass, and weigh it for the rest.

    Weighted sums over the sample are unbiased.
    """
    drawn = draw_rows(rows, mass, (np.arange(size) + rng.random(size)) / size)
    numbers, first, counts = np.unique(drawn.rows, return_index=True, return_counts=True)
    return rows.take(numbers, drawn.weights[first] * counts / (drawn.masses[first] * size))
