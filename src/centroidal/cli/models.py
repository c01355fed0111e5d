"""The classes that commands use. The batch ones are those that do not import scikit-learn."""

from typing import Any

import centroidal

from ..estimators.kmeans import KMeans
from ..estimators.kmedoids import KMedoids
from ..estimators.soft import SoftKMeans

METHODS: dict[str, Any] = {"hard": KMeans, "soft": SoftKMeans, "medoids": KMedoids}


def __getattr__(name: str) -> Any:
    return getattr(centroidal, name)
