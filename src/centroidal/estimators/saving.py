"""Saving and loading the five classes."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

import centroidal

from .. import archive
from ..arrays import to_host

CLASSES = "KMeans", "SoftKMeans", "KMedoids", "OnlineKMeans", "StreamKMeans"
PathLike = str | os.PathLike[str]


class Saveable:
    """A class gives `_export()`, with its options under "options", and `_restore(saved)`."""

    _export: Callable[[], dict[str, Any]]

    def save(self, path: PathLike) -> None:
        """Write the model as arrays and JSON, all at once or not at all. `centroidal.load` opens it."""
        save(self, path)


def save(model: Any, path: PathLike, extras: dict[str, Any] | None = None) -> None:
    """A function cannot be saved, so only its option's name is. Nor can a generator: it becomes None."""
    state = model._export()
    functions = [name for name, value in state["options"].items() if callable(value)]
    generators = np.random.RandomState | np.random.Generator
    options = {
        name: None
        if isinstance(value, generators)
        else str(value)
        if name == "device" and value
        else to_host(value)
        for name, value in state["options"].items()
        if name not in functions
    }
    kind = next(base.__name__ for base in type(model).__mro__ if base.__name__ in CLASSES)
    archive.write(
        path, {"class": kind, "functions": functions, "model": state | {"options": options}, "extras": extras}
    )


def load_with_extras(path: PathLike, functions: dict[str, Any], home: Any = centroidal) -> tuple[Any, Any]:
    """The model's class is looked up in `home`."""
    content = archive.read(path)
    try:
        require(content["class"] in CLASSES, "class")
        kind, state, saved = (getattr(home, content["class"]), content["model"], set(content["functions"]))
        missing, unknown = sorted(saved - {"init"} - set(functions)), sorted(set(functions) - saved)
        if not missing and not unknown:
            return kind._restore(state | {"options": state["options"] | functions}), content["extras"]
    except Exception as error:  # a file can be wrong in any field
        raise archive.ModelFileError(f"{path} is damaged ({error!r}).") from None
    if missing:
        raise ValueError(
            f"{path} was fitted with a function. Give it again, as load(path, {missing[0]}=...)."
        )
    raise ValueError(f"{path} was not fitted with a function for {unknown[0]}.")


def load(path: PathLike, **functions: Callable[..., Any]) -> Any:
    """Open a saved model. No code from the file is run.

    A model that was fitted with a function takes it again, as in `load(path, metric=distance)`.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     centroidal.KMeans.from_centers([[0], [10]]).save(f"{folder}/model")
    ...     load(f"{folder}/model").predict([[8]]).tolist()
    [1]
    """
    return load_with_extras(path, functions)[0]


def require(holds: Any, what: str) -> None:
    """Kernels trust their arrays, so a loader checks all that they rely on."""
    if not holds:
        raise ValueError(f"its {what} is wrong")


def is_table(array: Any, *shape: int) -> bool:
    return (
        isinstance(array, np.ndarray)
        and array.dtype.kind == "f"
        and array.shape == shape
        and bool(np.isfinite(array).all())
    )
