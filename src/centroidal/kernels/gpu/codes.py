"""Points in half precision, with what bounds the error of their products.

A point x, shifted and scaled, is u * h + e, where h is its code and e is measured. For a row x and a
center c, let p be at least |c|, |u_c h_c| and |e_c| / RESIDUE. Then by Cauchy-Schwarz

    |x.c - u_x u_c (h_x.h_c as computed)|  <=  |e_x| p + |u_x h_x| (RESIDUE + accumulation(d)) p.

A score is |c|^2 - 2 x.c, so twice that bounds its error. Each row's scores are divided by its u.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ...slabs import round_up

DEPTH = 32  # columns in one step of a product
WIDTH = 128  # centers in a tile
RESIDUE = 2.0**-12  # about the usual share of a point that half precision loses
MARGIN = 2.0**-20  # of |c|^2, for the few float32 operations around the product
FARTHEST = 2.0**38  # beyond this length, a score could overflow
_SLAB = 2**24  # float64 values at a time
_PEAK_CODE = 2.0**14  # a point's largest value is coded as this, safely below float16's 65504
_LEAST_PEAK = 2.0**-26  # keeps 1 / u, and so a score, within float32
_ROW_FLOOR = 2.0**-90  # covers what underflow can lose from a score
_CENTER_FLOOR = 2.0**-100  # keeps p above zero


def accumulation(d: int) -> float:
    """Tensor cores may truncate, and so lose up to 2^-23 of the largest total at each term.

    This allows twice that, and the extra terms cover the float32 operations that follow.
    """
    return (d + 64) * 2.0**-22


def definition_error(d: int) -> float:
    """The relative error of float64 sums over d columns, in any order: 2^-53 a term, eight times over."""
    return (d + 8) * 2.0**-50


class Codes(NamedTuple):
    halves: Tensor  # (n, d in whole steps)
    terms: Tensor  # (3, n) float32


def slabs(X: Tensor, width: int = 0) -> list[slice]:
    """Runs of rows whose float64 copy, or a table of them by `width`, is of bounded size."""
    step = max(1, _SLAB // max(X.shape[1], width))
    return [slice(start, start + step) for start in range(0, len(X), step)]


def _encode(X: Tensor, shift: Tensor, scale: float, count: int) -> tuple[Tensor, Tensor]:
    """The codes, and for each point: u, |x|, |u h| and |e|."""
    n, d = X.shape
    halves = X.new_zeros((count, round_up(d, DEPTH)), dtype=torch.float16)
    sizes = X.new_empty((4, n), dtype=torch.float64)
    for part in slabs(X):
        points = (X[part].double() - shift) * scale
        peaks = points.abs().amax(dim=1, keepdim=True).clamp(_LEAST_PEAK, FARTHEST)
        units = (peaks / _PEAK_CODE).float().double()  # as the programs will see them
        codes = (points / units).half()
        halves[:n][part, :d] = codes
        decoded = codes.double() * units
        lengths = (torch.linalg.vector_norm(v, dim=1) for v in (points, decoded, points - decoded))
        sizes[:, part] = torch.stack([units[:, 0], *lengths])
    return halves, sizes


def encode_rows(X: Tensor, shift: Tensor, scale: float) -> Codes:
    """The terms are 1 / u, the factor of p in the error, and an error that no center changes.

    That is the rounding of the float64 definition itself, and what may underflow.
    """
    d = X.shape[1]
    halves, sizes = _encode(X, shift, scale, len(X))
    units, lengths, decoded, residues = sizes
    doubts = 2 * (residues + decoded * (RESIDUE + accumulation(d))) * (1 + MARGIN)
    floors = definition_error(d) * lengths**2 + _ROW_FLOOR
    terms = torch.stack([torch.ones_like(units), doubts, floors]) / units
    return Codes(halves, terms.float())


def encode_centers(centers: Tensor, shift: Tensor, scale: float) -> Codes | None:
    """The terms are a little under |c|^2, -2 u, and p. None if a center is too far for the screen."""
    k = len(centers)
    halves, sizes = _encode(centers, shift, scale, round_up(k, WIDTH))
    units, lengths, decoded, residues = sizes
    if not lengths.max() < FARTHEST:
        return None
    terms = centers.new_zeros((3, len(halves)), dtype=torch.float32)
    reaches = torch.stack([lengths, decoded, residues / RESIDUE]).amax(dim=0) + _CENTER_FLOOR
    terms[:, :k] = torch.stack([lengths**2 * (1 - MARGIN), -2 * units, reaches])
    terms[0, k:] = torch.inf
    return Codes(halves, terms)
