"""A thread pool for `nogil` kernels. Numba's own layers are unsafe under `fork` or threads."""

import contextlib
import functools
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from .slabs import ceil_div, round_up

T = TypeVar("T")

# In processor cycles.
_LEAST_TASK = 3e5  # a shorter task costs more to hand over than to run
_LONGEST_TASK = 2e8  # Ctrl-C is noticed between tasks
_TASKS_A_THREAD = 4  # evens out tasks that turn out unequal
_EVENING_TASK = 10 * _LEAST_TASK  # but a thread gets a further task only for each so many cycles


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(4 * (os.cpu_count() or 1), thread_name_prefix="centroidal")


@functools.cache
def _cores() -> int:
    from joblib import cpu_count  # knows the limits of containers; slow to import

    return int(cpu_count())


def _forget() -> None:
    _pool.cache_clear()
    _cores.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)


def count_threads(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for. joblib limits its workers through OMP_NUM_THREADS."""
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(limit), _cores()) if limit.isdigit() and int(limit) else _cores()


def count_stripes(*limits: int) -> int:
    """The largest power of two within the limits, or 1.

    Sums are kept in stripes whose number depends on the data alone, so that threads cannot change a bit.
    """
    return 1 << max(0, min(limits).bit_length() - 1)


def _count_tasks(cycles: float, threads: int) -> int:
    each = 1
    if threads > 1:
        each = min(_TASKS_A_THREAD, 1 + int(cycles / (_EVENING_TASK * threads)))
    most = int(cycles / _LEAST_TASK)
    least = int(cycles / _LONGEST_TASK)
    return max(min(threads * each, most), least)


def spread(
    job: Callable[[int, int], T], count: int, cycles: float, n_jobs: int | None, step: int = 1
) -> list[T]:
    """Run `job(start, stop)` over `range(count)`, cut at multiples of `step`.

    `cycles` estimates the whole work. The cuts vary with the threads, so a job's effect must not
    depend on them. Results come back in order.
    """
    if cycles < 2 * _LEAST_TASK:
        return [job(0, count)]
    threads = count_threads(n_jobs)
    size = max(step, round_up(ceil_div(count, _count_tasks(cycles, threads)), step))
    waiting = deque(range(0, count, size))
    results: dict[int, T] = {}

    def work() -> None:
        try:
            while waiting:
                start = None
                with contextlib.suppress(IndexError):  # another thread took the last task
                    start = waiting.popleft()
                if start is not None:
                    results[start] = job(start, min(start + size, count))
        finally:
            waiting.clear()

    helpers = [_pool().submit(work) for _ in range(min(threads, len(waiting)) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[start] for start in sorted(results)]
