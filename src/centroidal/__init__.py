"""Fast, exact k-means."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimators.choice import choose_k
    from .estimators.online import OnlineKMeans
    from .estimators.recipe import k_means
    from .estimators.saving import load
    from .estimators.scikit import KMeans, KMedoids, SoftKMeans
    from .estimators.stream import StreamKMeans

__version__ = "0.1.0"
__all__ = ["KMeans", "KMedoids", "OnlineKMeans", "SoftKMeans", "StreamKMeans", "choose_k", "k_means", "load"]

# Names load on first use: scikit-learn and Numba take a second to import.
_HOMES = {
    "KMeans": "estimators.scikit",
    "SoftKMeans": "estimators.scikit",
    "KMedoids": "estimators.scikit",
    "k_means": "estimators.recipe",
    "OnlineKMeans": "estimators.online",
    "StreamKMeans": "estimators.stream",
    "choose_k": "estimators.choice",
    "load": "estimators.saving",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
