"""Launching the programs, and the little that PyTorch does beside them. All tensors are contiguous."""

import contextlib
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...arrays import Array
from ...slabs import ceil_div
from ..nearest import SMALLEST_TRUSTED
from . import programs
from .codes import DEPTH, Codes, definition_error, slabs

ROWS = {"screen": 128, "recheck": 16, "measure": 32, "add_runs": 32}  # in each program's tile
WARPS = {"screen": 8, "recheck": 4, "measure": 4, "add_runs": 4}
_RUNS = 2048  # that large clusters are cut into, so that every multiprocessor has work
_LEAST_RUN = 256  # rows: a shorter run is not worth a program of its own
_CANCELLED = 1e-4  # of the squares: a smaller cost from products has lost too many digits


def options_for(name: str) -> dict[str, Any]:
    """Fusing only spares a rounding, so the error bounds hold. Triton warns unless it is told whether to."""
    return {"ROWS": ROWS[name], "num_warps": WARPS[name], "enable_fp_fusion": True}


def launch(name: str, grid: tuple[int, ...], *args: Any) -> None:
    """Run a program on the device of its first argument."""
    first = args[0]
    on_device = torch.cuda.device(first.device) if first.is_cuda else contextlib.nullcontext()
    with on_device:
        getattr(programs, name)[grid](*args, **options_for(name))


def _tiles(name: str, count: int) -> tuple[int]:
    return (ceil_div(count, ROWS[name]),)


def _number(value: float, like: Tensor) -> Tensor:
    """Triton would pass a Python float as a float32."""
    return like.new_full((1,), value, dtype=torch.float64)


def screen(rows: Codes, centers: Codes) -> tuple[Tensor, Tensor]:
    """Each row's two likeliest centers, and its limit."""
    n, depth = rows.halves.shape
    k = len(centers.halves)
    near = rows.terms.new_empty((2, n), dtype=torch.int32)
    limits = rows.terms.new_empty(n)
    launch("screen", _tiles("screen", n), *rows, *centers, near, limits, n, k, depth)
    return near, limits


def label(X: Tensor, rows: Codes, centers: Tensor, coded: Codes, scale: float) -> tuple[Tensor, Tensor]:
    """The labels, and the rows so near a tie that only the definition's order of summing can tell."""
    near, limits = screen(rows, coded)
    labels = near[0]
    picks = (limits > -torch.inf).nonzero()[:, 0].contiguous()
    if not len(picks):
        return labels, picks
    n, d = X.shape
    costs = centers.new_empty((2, len(picks)))
    sizes = len(picks), n, len(coded.halves), rows.halves.shape[1], d
    arrays = *rows, *coded, X, centers, _number(scale, X), picks, limits, labels, costs
    launch("recheck", _tiles("recheck", len(picks)), *arrays, *sizes)
    best, second = costs
    is_sure = second > best * (1 + definition_error(d)) + SMALLEST_TRUSTED
    return labels, picks[~is_sure]


def measure(X: Tensor, picks: Tensor, centers: Tensor, labels: Tensor, scale: float) -> Tensor:
    """The cost of each picked row at the center of the matching label."""
    count = len(picks)
    costs = centers.new_empty(count)
    arrays = X, picks.contiguous(), centers, labels.int().contiguous(), _number(scale, X), costs
    launch("measure", _tiles("measure", count), *arrays, count, X.shape[1])
    return costs


def tabulate(X: Tensor, points: Tensor, shift: Tensor, scale: float) -> Tensor:
    """The (rows, points) costs, from float64 products but for those that these would blur."""
    rows = (X.double() - shift) * scale
    placed = (points - shift) * scale
    squares = (rows * rows).sum(dim=1, keepdim=True) + (placed * placed).sum(dim=1)
    costs = torch.addmm(squares, rows, placed.T, alpha=-2)
    picks, labels = (costs < _CANCELLED * squares).nonzero().T
    if len(picks):
        costs[picks, labels] = measure(X, picks, points, labels, scale)
    return costs


def _cut_runs(starts: Array, counts: Array, size: int) -> tuple[Array, Array]:
    """Cut the clusters' stretches of sorted rows into runs of up to `size`.

    Returns the lines that `add_runs` reads, and the number of each cluster's first run.
    """
    pieces = (counts + size - 1) // size
    first_runs = pieces.cumsum() - pieces
    anchors = starts.repeat(pieces)
    places = np.arange(pieces.sum()) - first_runs.repeat(pieces)  # of each run, within its cluster
    run_starts = anchors + places * size
    run_stops = np.minimum(run_starts + size, (starts + counts).repeat(pieces))
    return np.column_stack([run_starts, run_stops, anchors]), first_runs


def find_means(X: Tensor, weights: Tensor, labels: Tensor, k: int, scale: float) -> tuple[Array, Array]:
    """Each cluster's mean and weight. Rows are summed in sorted order, so the bits repeat."""
    n, d = X.shape
    order = labels.argsort(stable=True)
    counts = labels.bincount(minlength=k).cpu().numpy()
    used = np.flatnonzero(counts)
    starts = (counts.cumsum() - counts)[used]
    runs, first_runs = _cut_runs(starts, counts[used], max(_LEAST_RUN, n // _RUNS))

    sums = weights.new_empty((len(runs), d + 1))
    arrays = X, weights, order, torch.tensor(runs, device=X.device), _number(scale, X), sums
    launch("add_runs", (len(runs), ceil_div(d + 1, DEPTH)), *arrays, d)
    totals = np.add.reduceat(sums.cpu().numpy(), first_runs)

    anchors = X[order[starts]].double().cpu().numpy()
    means = np.zeros((k, d))
    means[used] = anchors + totals[:, :d] / totals[:, d:] / scale
    masses = np.zeros(k)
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
