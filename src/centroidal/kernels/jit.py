"""Numba's options, set once for every kernel."""

from collections.abc import Callable
from typing import Any

from numba import njit

from .cache import add_cache

# Kernels allocate nothing, so reference counting is off: it slows both calls and compiling.
# There is no fastmath: the error bounds rely on the arithmetic as it is written.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any], *, nogil: bool = True) -> Any:
    """Compile a function that Python calls, and cache it."""
    compiled: Any = njit(nogil=nogil, **_OPTIONS)(function)
    add_cache(compiled, function)
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call.

    It is compiled again for each set of argument types, and a literal integer is a type of its own.
    So callers write `np.intp(0)` where a plain 0 would lengthen the first fit.
    """
    return njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def seldom(function: Callable[..., Any]) -> Any:
    """Like `inline`, for a rare path that should stay out of its caller's loop and registers."""
    return njit(no_cpython_wrapper=True, **_OPTIONS)(function)
