"""The base class that River's pipelines ask for, where River is installed."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    Clusterer = object
else:
    try:
        from river.base import Clusterer
    except ImportError:
        Clusterer = object

__all__ = ["Clusterer"]
