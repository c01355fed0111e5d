"""Launching the programs, and the little that PyTorch does beside them. All tensors are contiguous."""

import contextlib
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...arrays import Array
from ..nearest import SMALLEST_TRUSTED
from . import programs
from .codes import DEPTH, Codes, slabs

ROWS = {"screen": 128, "recheck": 16, "measure": 32, "add_runs": 32}  # in each program's tile
WARPS = {"screen": 8, "recheck": 4, "measure": 4, "add_runs": 4}
_RUNS = 2048  # that large clusters are cut into, so that every multiprocessor has work
_CANCELLED = 1e-4  # of the squares: a smaller cost from products has lost too many digits


def launch(name: str, grid: tuple[int, ...], *args: Any) -> None:
    with torch.cuda.device(args[0].device) if args[0].is_cuda else contextlib.nullcontext():
        getattr(programs, name)[grid](*args, ROWS=ROWS[name], num_warps=WARPS[name])


def _tiles(name: str, count: int) -> tuple[int]:
    return (-(-count // ROWS[name]),)


def _number(value: float, like: Tensor) -> Tensor:
    """Triton would pass a Python float as a float32."""
    return like.new_full((1,), value, dtype=torch.float64)


def screen(rows: Codes, centers: Codes) -> tuple[Tensor, Tensor]:
    """Each row's two likeliest centers, and its limit."""
    (n, depth), k = rows.halves.shape, len(centers.halves)
    near, limits = rows.terms.new_empty((2, n), dtype=torch.int32), rows.terms.new_empty(n)
    launch("screen", _tiles("screen", n), *rows, *centers, near, limits, n, k, depth)
    return near, limits


def label(X: Tensor, rows: Codes, centers: Tensor, coded: Codes, scale: float) -> tuple[Tensor, Tensor]:
    """The labels, and the rows so near a tie that only the definition's order of summing can tell."""
    (labels, _), limits = screen(rows, coded)
    picks = (limits > -torch.inf).nonzero()[:, 0].contiguous()
    if not len(picks):
        return labels, picks
    (n, d), costs = X.shape, centers.new_empty((2, len(picks)))
    sizes = len(picks), n, len(coded.halves), rows.halves.shape[1], d
    arrays = *rows, *coded, X, centers, _number(scale, X), picks, limits, labels, costs
    launch("recheck", _tiles("recheck", len(picks)), *arrays, *sizes)
    return labels, picks[~(costs[1] > costs[0] * (1 + (d + 8) * 2.0**-50) + SMALLEST_TRUSTED)]


def measure(X: Tensor, picks: Tensor, centers: Tensor, labels: Tensor, scale: float) -> Tensor:
    costs, count = centers.new_empty(len(picks)), len(picks)
    arrays = X, picks.contiguous(), centers, labels.int().contiguous(), _number(scale, X), costs
    launch("measure", _tiles("measure", count), *arrays, count, X.shape[1])
    return costs


def tabulate(X: Tensor, points: Tensor, shift: Tensor, scale: float) -> Tensor:
    """The (rows, points) costs, from float64 products but for those that these would blur."""
    rows, placed = (X.double() - shift) * scale, (points - shift) * scale
    squares = (rows * rows).sum(dim=1, keepdim=True) + (placed * placed).sum(dim=1)
    costs = torch.addmm(squares, rows, placed.T, alpha=-2)
    picks, labels = (costs < _CANCELLED * squares).nonzero().T
    if len(picks):
        costs[picks, labels] = measure(X, picks, points, labels, scale)
    return costs


def find_means(X: Tensor, weights: Tensor, labels: Tensor, k: int, scale: float) -> tuple[Array, Array]:
    """Each cluster's mean and weight. Rows are summed in sorted order, so the bits repeat."""
    (n, d), order = X.shape, labels.argsort(stable=True)
    counts, size = labels.bincount(minlength=k).cpu().numpy(), max(256, n // _RUNS)
    used = np.flatnonzero(counts)
    ends, pieces = counts.cumsum()[used], -(-counts[used] // size)
    firsts, anchors = pieces.cumsum() - pieces, ends - counts[used]
    starts = anchors.repeat(pieces) + (np.arange(pieces.sum()) - firsts.repeat(pieces)) * size
    runs = np.column_stack([starts, np.minimum(starts + size, ends.repeat(pieces)), anchors.repeat(pieces)])
    sums = weights.new_empty((len(runs), d + 1))
    arrays = X, weights, order, torch.tensor(runs, device=X.device), _number(scale, X), sums
    launch("add_runs", (len(runs), d // DEPTH + 1), *arrays, d)
    totals, means, masses = np.add.reduceat(sums.cpu().numpy(), firsts), np.zeros((k, d)), np.zeros(k)
    means[used] = X[order[anchors]].double().cpu().numpy() + totals[:, :d] / totals[:, d:] / scale
    masses[used] = totals[:, d]
    return means, masses


def normalize(X: Tensor) -> Tensor:
    """Rows of length 1, or of zeros."""
    out = torch.empty_like(X, dtype=torch.float64 if X.dtype == torch.float64 else torch.float32)
    for part in slabs(X):
        rows = X[part].double()
        tops = rows.abs().amax(dim=1, keepdim=True)
        rows = rows / tops.where(tops != 0, 1)
        out[part] = rows / torch.linalg.vector_norm(rows, dim=1, keepdim=True).clamp(min=1)
    return out
