"""This checkout beside another, such as a release, on the jobs of the main suites."""

import functools
import itertools
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from . import commands, data, lloyd, online, search
from .harness import OURS, Result

ROUNDS = 3  # in which the two take turns, so that a slow spell of the machine falls on both
ALLOWED = 1.05  # times the other's time


def _process(*args, cold: bool = False) -> Result:
    """A whole process, on the source that this worker uses."""
    if cold:
        return Result(commands.cold_seconds(Path(sys.path[0]), *args))
    return Result(commands.seconds(*args, runs=5, PYTHONPATH=sys.path[0]))


def _command() -> Result:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "in.csv")
        np.savetxt(path, data.load("blobs-300x4x3")[0], delimiter=",")
        return _process(*commands.COMMAND, "fit", path, "-k", 3, "-o", Path(folder, "out.csv"))


def _jobs():
    from . import doors  # it imports centroidal, which a worker must not do until it has its source

    job = functools.partial
    for name, dtype in itertools.product(map(data.resolve, data.SIX + lloyd.MIDDLING), lloyd.TYPES):
        yield f"lloyd {name} {dtype}", job(lloyd.time_fit, OURS, name, dtype, 0.5)
    for name, dtype in itertools.product(map(data.resolve, data.SIX), lloyd.TYPES):
        yield f"predict {name} {dtype}", job(lloyd.time_predict, OURS, name, dtype)
    for name, effort in itertools.product(map(data.resolve, data.SIX), ["normal", "fast"]):
        yield f"default {name} {effort}", job(search.time_seeds, f"{OURS} {effort}", name)
    yield "small iris", job(lloyd.time_iris, OURS)
    yield "small one row", job(lloyd.time_predict, OURS, "blobs-1000x16x8", "float64", 1)
    for k, d, method in online.CASES:
        yield f"online {method} k={k} d={d}", job(online.time_per_row, OURS, k, d, method)
    for door, size in itertools.product(doors.DOORS, doors.SIZES):
        yield f"door {door} {size}", job(doors.time_door, door, size)
    for shape in commands.FIRST_SHAPES:
        yield f"startup first fit {shape}", job(_process, "-c", commands.FIRST_FIT.format(*shape), cold=True)
    yield "startup later", job(_process, "-c", commands.SMALL_FIT.format("centroidal"))
    yield "startup command", _command


def _worker(source: Path) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _use_source, (str(source),))


def _use_source(source: str) -> None:
    assert "centroidal" not in sys.modules
    sys.path.insert(0, source)


def against(arguments: list[str]) -> None:
    """Our time and cost over another checkout's. Takes its folder, and words to pick jobs by."""
    if not arguments or not Path(arguments[0], "src/centroidal").is_dir():
        raise SystemExit("Give the folder of another checkout, as `git worktree add` makes one.")
    other, *words = arguments
    with (
        _worker(Path(other, "src").resolve()) as theirs,
        _worker(Path(__file__).parent.parent / "src") as ours,
    ):
        for title, job in _jobs():
            if words and not any(word in title for word in words):
                continue
            rounds = [[worker.submit(job).result() for worker in (theirs, ours)] for _ in range(ROUNDS)]
            before, now = (min(results) for results in zip(*rounds, strict=True))
            ratio = now.seconds / before.seconds
            line = f"{title:<44}{before.seconds:>11.4g} s{now.seconds:>11.4g} s{ratio:>7.2f}"
            if not np.isnan(now.cost):
                line += f"   cost {now.cost / before.cost:.4f}"
            print(line + ("   SLOWER" if ratio > ALLOWED else ""), flush=True)


SUITES = [against]
