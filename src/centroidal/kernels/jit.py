"""Numba's options and its cache, set once for every kernel."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

# Kernels allocate nothing, so reference counting is off: it slows both calls and compiling.
# There is no fastmath: the error bounds rely on the arithmetic as it is written.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).hexdigest()


class _PackageCache(FunctionCache):
    """Numba's own key misses a change in another file that a kernel inlines."""

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(sig, codegen), _SOURCES)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first load its whole compiler, which takes far longer than loading a kernel."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            try:
                return self._load_overload(sig, target_context)
            except (AttributeError, ImportError):  # another version's index names a type that is gone
                self.flush()
                return None


def kernel(function: Callable[..., Any], *, nogil: bool = True) -> Any:
    """Compile a function that Python calls, and cache it wherever a folder is writable."""
    compiled: Any = njit(nogil=nogil, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):
        compiled._cache = _PackageCache(function)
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
