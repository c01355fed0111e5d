"""Sketches of points, along their principal axes. `kernels/sketch.py` explains them."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, plain
from ..blocks.frame import Frame
from ..blocks.matrices import cholesky, product
from ..blocks.sampling import evenly_spread
from ..blocks.tiles import make_tile
from ..kernels.cpu import SPAN, TILE_ROWS
from ..kernels.sketch import sketch_error, sketch_rows
from ..slabs import round_up
from ..threads import spread
from .work import sketching_work

# The axes.
_LEAST_SAMPLE = 512  # points that they are found from
_SAMPLE_AN_AXIS = 4  # with fewer, the last axes fit the sample's noise
_POWER_ITERATIONS = 2  # rough axes will do, since any give a true bound
_RIDGE = 1e-11  # on the products of dependent vectors, whose factor's inverse would otherwise overflow
_LEAST_PIVOT = 1e-9  # a direction that adds less to those before it is only rounding
_SHORTEST = 1e-150  # stands in for a length of zero
_SHRINKAGE = 1 - 2.0**-40  # covers the float64 rounding of the axes' norm


class Sketcher(NamedTuple):
    """Sketches points of a frame."""

    frame: Frame
    axes: Array  # (width - 1, d) float32

    @property
    def width(self) -> int:
        return len(self.axes) + 1

    @property
    def error(self) -> float:
        return sketch_error(self.axes.shape[1], len(self.axes))

    @property
    def row_work(self) -> float:
        """Roughly the cycles that it takes to sketch a row."""
        return sketching_work(self.axes.shape[1], self.width)

    def narrowed(self, width: int) -> Sketcher:
        return Sketcher(self.frame, self.axes[: width - 1])

    def sketch(self, X: Array, picks: Array | None = None, n_jobs: int | None = 1) -> Array:
        """The sketches of the picked rows, or of all."""
        rows = np.arange(len(X), dtype=np.int32) if picks is None else picks
        shift = self.frame.padded_shift(X.dtype)
        out = np.empty((len(rows), self.width), np.float32)

        def job(start: int, stop: int) -> None:
            tile = make_tile(shift, X.shape[1], np.float32, self.frame.scale)
            sketch_rows(plain(X), rows[start:stop], self.axes, self.error, tile, out[start:stop])

        spread(job, len(rows), len(rows) * self.row_work, n_jobs, TILE_ROWS)
        return out


def whole_width(d: int) -> int:
    """That of a sketch that loses nothing. Widths are whole spans, as the codes are."""
    return round_up(d + 1, SPAN)


def axes_sample(width: int) -> int:
    """The points that `principal_sketcher` looks at."""
    return max(_LEAST_SAMPLE, _SAMPLE_AN_AXIS * width)


def axes_work(d: int, width: int) -> float:
    """Roughly the cycles that `principal_sketcher` takes."""
    sample = axes_sample(width)
    return _POWER_ITERATIONS * d * (width + 32) * (2 * sample + 4 * width) / 4


def principal_sketcher(points: Array, frame: Frame, width: int, n_jobs: int | None) -> Sketcher:
    """Along roughly the principal axes of some points, the main ones first: by orthogonal iteration.

    Only the points' directions count, so that a far one cannot take every axis.
    """
    d = points.shape[1]
    count = min(width - 1, d)
    few = evenly_spread(points, axes_sample(width))
    sample = _unit_rows(frame.place(few, np.float64))
    axes = np.random.default_rng(0).standard_normal((count, d))
    for _ in range(_POWER_ITERATIONS):
        along = product(sample, axes.T, n_jobs)
        axes = _orthonormal(product(along.T, sample, n_jobs), n_jobs)
    axes = _orthonormal(axes, n_jobs)  # one pass loses digits on vectors that are nearly dependent
    # By Gershgorin's theorem, axes that are divided by this lengthen no vector, however they came out.
    norm = np.abs(product(axes, axes.T, n_jobs)).sum(axis=1).max() ** 0.5
    padded = np.zeros((width - 1, d), np.float32)
    padded[:count] = axes * (_SHRINKAGE / max(norm, 1))
    return Sketcher(frame, padded)


def _unit_rows(vectors: Array) -> Array:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return np.asarray(vectors / np.maximum(lengths, _SHORTEST)[:, None])


def _orthonormal(vectors: Array, n_jobs: int | None) -> Array:
    """Gram and Schmidt's process on the rows, through Cholesky's factor. A dependent row becomes zeros."""
    vectors = _unit_rows(vectors)
    factors = cholesky(product(vectors, vectors.T, n_jobs) + _RIDGE * np.eye(len(vectors)), _RIDGE)
    is_new = factors.pivots > _LEAST_PIVOT
    return product(factors.inverse * is_new[:, None], vectors, n_jobs)
