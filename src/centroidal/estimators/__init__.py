"""The public classes and functions: each checks its options, calls an algorithm, and holds the result."""

from importlib import import_module
from typing import Any

# The module of each. They load on first use, since Numba and River are slow to import.
PUBLIC_NAMES = {
    "KMeans": "kmeans",
    "SoftKMeans": "soft",
    "KMedoids": "kmedoids",
    "OnlineKMeans": "online",
    "StreamKMeans": "stream",
    "choose_k": "choose_k",
    "k_means": "k_means",
    "load": "saving",
}
_LOADED_NAMES = {"Segmenter": "segmenter"}  # classes that only `load` gives


def import_numba() -> None:
    """Call this before importing the package's layers, whose chain of imports reaches Numba late.

    That deep, Numba's setup can straddle two chunks of CPython's stack, and then takes twice as long.
    """
    import_module("numba")


def import_public(name: str) -> Any:
    import_numba()
    module = (PUBLIC_NAMES | _LOADED_NAMES)[name]
    return getattr(import_module(f".{module}", __name__), name)
