"""Bringing the content of an older model file up to the present format."""

from typing import Any

import numpy as np


def migrated(content: dict[str, Any], version: int) -> dict[str, Any]:
    return _from_version_1(content) if version == 1 else content


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """The command line kept its preparation in `extras`, beside the model, with an entry for each feature."""
    estimator = dict(content)
    extras = estimator.pop("extras")
    if extras is None:
        return estimator
    features = extras["features"]
    categories: dict[str, list[str]] = {}
    for feature in features:
        own = categories.setdefault(feature["column"], [])
        if feature["category"] is not None:
            own.append(feature["category"])
    style = extras.get("decimal"), ""
    preparation = {
        "columns": [
            {"name": name, "categories": tuple(own), "length": 0, "style": style}
            for name, own in categories.items()
        ],
        "fills": np.array([feature["fill"] for feature in features], float),
        "offsets": np.array([feature["offset"] for feature in features], float),
        "units": np.array([feature["unit"] for feature in features], float),
        "header": extras.get("header", []),
    }
    model = {
        "options": {},
        "estimator": estimator,
        "preparation": preparation,
        "streamed_rows": extras.get("rows"),
    }
    return {"class": "Segmenter", "functions": [], "model": model}
