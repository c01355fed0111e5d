"""The thread pool: late in a process's life, across a fork, and under limits."""

import os
import threading

import joblib
import numpy as np
import pytest
import threadpoolctl
from samples import U, run_python

from centroidal import KMeans, threads
from centroidal.threads import Task, count_threads, spread

MUCH_WORK = 1e8  # cycles, which `spread` shares out


def threads_used(n_jobs):
    return set(spread(lambda start, stop: threading.get_ident(), 100, MUCH_WORK, n_jobs))


LATE = """
import atexit, threading, numpy as np
from centroidal import KMeans  # SciPy, which Numba imports, cannot be imported once the main thread has ended

def predict():
    from centroidal.data import stores
    stores.HELD_BYTES, stores.CHUNK_VALUES = 1000, 24_000
    X = np.load({path!r})
    model = KMeans.from_centers(X[:30])
    print(model.predict(X).sum(), model.set_params(n_jobs=2).predict(X).sum(), model.predict({path!r}).sum())

def outlive():
    threading.main_thread().join()
    predict()

if {is_used_before}:
    predict()
threading.Thread(target=outlive).start()
atexit.register(predict)
"""


@pytest.mark.parametrize("is_used_before", [False, True])
def test_predicting_after_the_main_thread_has_ended(tmp_path, is_used_before):
    X = U(100_000)
    np.save(tmp_path / "rows.npy", X)
    total = KMeans.from_centers(X[:30]).predict(X).sum()
    output = run_python(LATE.format(path=str(tmp_path / "rows.npy"), is_used_before=is_used_before))
    assert output.split() == [str(total)] * 3 * (2 + is_used_before)


def test_the_caller_works_where_no_thread_can_be_started(tmp_path, monkeypatch, small_chunks):
    X = U(30_000)
    np.save(tmp_path / "rows.npy", X)
    model = KMeans.from_centers(X[:30])
    labels = model.predict(X)

    def refuse(thread):
        raise RuntimeError("can't start new thread")

    threads._pool.cache_clear()
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert threads_used(4) == {threading.get_ident()}
    assert np.array_equal(model.predict(tmp_path / "rows.npy"), labels)


def test_an_error_in_the_pool_reaches_the_caller():
    begun = threading.Event()

    def fail():
        begun.set()
        raise KeyError(threading.get_ident())

    task = Task(fail)
    assert begun.wait(60)
    with pytest.raises(KeyError) as caught:
        task.result()
    assert caught.value.args != (threading.get_ident(),)


FORKS = """
import os, signal, sys, threading, warnings, numpy as np
from llvmlite.binding import ffi
from numba.core import event
from centroidal import KMeans
from centroidal.kernels import cache
from centroidal.kernels.jit import kernel
from centroidal.threads import spread

warnings.simplefilter("ignore", DeprecationWarning)
inside, forking = threading.Event(), threading.Event()
os.register_at_fork(before=forking.set)

def pause(*args):
    if not inside.is_set():
        inside.set()
        forking.wait()

def predict():
    X = np.arange(200_000.0).reshape(-1, 2)
    return KMeans.from_centers(X[::5000], n_jobs=2).predict(X[::-1])[0] == 19

def importing():
    class Finder:
        def find_spec(name, path, target):
            if name == "joblib.parallel":
                pause()
    sys.meta_path.insert(0, Finder)
    spread(max, 9, 1e8, None)

def loading():
    read = cache.read_entry
    cache.read_entry = lambda *args: pause() or read(*args)
    predict()

def compiling():
    class Listener(event.Listener):
        on_start = on_end = pause
    with event.install_listener("numba:run_pass", Listener()):
        kernel(lambda x: x)(1)

def calling_llvm():
    with ffi.lib._lock:
        pause()

def sweeping():
    spread(lambda start, stop: inside.set() or forking.wait(), 9, 1e8, 2)

def work_in_child():
    spread(max, 9, 1e8, None)
    os._exit(0 if predict() and (busy is loading or kernel(lambda x: x + 1)(1) == 2) else 1)

for busy in importing, loading, compiling, calling_llvm, sweeping:
    inside.clear()
    forking.clear()
    thread = threading.Thread(target=busy)
    thread.start()
    inside.wait()
    if not (child := os.fork()):
        signal.alarm(100)
        work_in_child()
    thread.join()
    print(os.waitpid(child, 0)[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_while_another_thread_is_busy():
    assert run_python(FORKS).split() == ["0"] * 5


def test_threadpoolctl_limits_the_default(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with threadpoolctl.threadpool_limits(1):
        assert (count_threads(None), count_threads(3)) == (1, 3)
        assert threads_used(None) == {threading.get_ident()}
    with threadpoolctl.threadpool_limits(1, user_api="blas"):
        assert count_threads(None) == joblib.cpu_count()
    assert count_threads(None) == joblib.cpu_count()
