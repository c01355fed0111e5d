"""A thread pool for `nogil` kernels. Numba's own layers are unsafe under `fork` or threads."""

import contextlib
import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor

import threadpoolctl

from .slabs import ceil_div, round_up

# In processor cycles.
_LEAST_TASK = 3e5  # a shorter task costs more to hand over than to run
_LONGEST_TASK = 2e8  # Ctrl-C is noticed between tasks
_TASKS_A_THREAD = 4  # evens out tasks that turn out unequal
_EVENING_TASK = 10 * _LEAST_TASK  # but a thread gets a further task only for each so many cycles

_importing = threading.RLock()  # a fork waits for it: the child could never finish another thread's import


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(4 * (os.cpu_count() or 1), thread_name_prefix="centroidal")


@functools.cache
def _cores() -> int:
    try:
        with _importing:
            from joblib import cpu_count  # knows the limits of containers; slow to import
    except RuntimeError:  # it imports a pool, which Python refuses once the main thread has ended
        return 1
    return int(cpu_count())


def _start_afresh() -> None:
    _importing.release()
    _pool.cache_clear()
    _cores.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_importing.acquire, after_in_parent=_importing.release, after_in_child=_start_afresh
    )


class _Limit(threadpoolctl.LibController):
    """Lets threadpoolctl limit this pool. It knows a pool by a loaded library: here, the kernels' LLVM."""

    user_api = "centroidal"
    internal_api = "centroidal"
    filename_prefixes = "libllvmlite", "llvmlite"
    threads = os.cpu_count() or 1

    def get_num_threads(self) -> int:
        return _Limit.threads

    def set_num_threads(self, num_threads: int) -> None:
        _Limit.threads = max(1, num_threads)

    def get_version(self) -> None:
        return None


threadpoolctl.register(_Limit)


def count_threads(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for. joblib limits its workers through OMP_NUM_THREADS."""
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    most = min(_cores(), _Limit.threads)
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(limit), most) if limit.isdigit() and int(limit) else most


class Task[T]:
    """A call that a thread of the pool makes or, if none has begun it, the thread that wants its result.

    So it is made even where no thread can be started.
    """

    def __init__(self, call: Callable[[], T]) -> None:
        self._call: Callable[[], T] | None = call
        self._running = threading.Lock()
        self._results: list[T] = []
        self._errors: list[BaseException] = []
        try:
            _pool().submit(self._run)
        except RuntimeError:  # the main thread has ended, or the system allows no more threads
            _pool.cache_clear()  # so that calls do not pile up in a queue that nobody reads

    def result(self) -> T:
        """It can be taken once."""
        self._run()
        if self._errors:
            raise self._errors.pop()
        return self._results.pop()

    def cancel(self) -> None:
        """Drop the call, or wait for its end if it has begun."""
        with self._running:
            self._call = None

    def _run(self) -> None:
        with self._running:
            call = self._call
            self._call = None
            if call is not None:
                try:
                    self._results.append(call())
                except BaseException as error:
                    self._errors.append(error)


def pipelined[T, R](job: Callable[[T], R], items: Iterable[T], depth: int) -> Generator[R]:
    """`job` of each item, in order. Up to `depth` jobs run while the next item is made.

    With a depth of 1, each job ends before the next begins.
    """
    if count_threads(None) == 1:
        yield from map(job, items)
        return
    running: deque[Task[R]] = deque()
    try:
        for item in items:
            if len(running) == depth:
                yield running.popleft().result()
            running.append(Task(functools.partial(job, item)))
        while running:
            yield running.popleft().result()
    finally:
        for task in running:
            task.cancel()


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


def spread[T](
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

    helpers = [Task(work) for _ in range(min(threads, len(waiting)) - 1)]
    work()
    for helper in helpers:
        helper.result()
    return [results[start] for start in sorted(results)]
