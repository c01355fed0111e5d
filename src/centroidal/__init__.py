"""Fast, exact k-means."""

from typing import TYPE_CHECKING, Any

from .estimators import PUBLIC_NAMES, import_public

if TYPE_CHECKING:
    from .estimators.choose_k import choose_k
    from .estimators.k_means import k_means
    from .estimators.kmeans import KMeans
    from .estimators.kmedoids import KMedoids
    from .estimators.online import OnlineKMeans
    from .estimators.saving import load
    from .estimators.soft import SoftKMeans
    from .estimators.stream import StreamKMeans

__version__ = "0.1.0"
__all__ = ["KMeans", "KMedoids", "OnlineKMeans", "SoftKMeans", "StreamKMeans", "choose_k", "k_means", "load"]


def __getattr__(name: str) -> Any:
    if name not in PUBLIC_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = import_public(name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
