"""Saving and loading the five classes."""

import os
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from .. import archive
from ..arrays import to_host
from . import import_public

PathLike = str | os.PathLike[str]


class Saveable:
    """A class gives `_export()`, with its options under "options", and `_restore(saved)`."""

    _saved_as: ClassVar[str]  # the public name under which it, or a user's subclass, is opened again
    _export: Callable[[], dict[str, Any]]

    def save(self, path: PathLike) -> None:
        """Write the model as arrays and JSON, all at once or not at all. `centroidal.load` opens it."""
        save(self, path)


def save(model: Saveable, path: PathLike, extras: dict[str, Any] | None = None) -> None:
    """A function cannot be saved, so only its option's name is."""
    state = model._export()
    functions = [name for name, value in state["options"].items() if callable(value)]
    options = {name: _plain(name, value) for name, value in state["options"].items() if name not in functions}
    content = {"class": model._saved_as, "functions": functions, "model": state | {"options": options}}
    archive.write(path, content | {"extras": extras})


def _plain(name: str, option: Any) -> Any:
    if isinstance(option, np.random.RandomState | np.random.Generator):
        return None
    if name == "device" and option is not None:  # it may be PyTorch's own type
        return str(option)
    return to_host(option)


def load_with_extras(path: PathLike, functions: dict[str, Any]) -> tuple[Any, Any]:
    """The model, and what the command line saved beside it."""
    content = archive.read(path)
    try:
        kind = import_public(content["class"])
        require(issubclass(kind, Saveable), "class")
        missing = sorted(set(content["functions"]) - {"init"} - set(functions))
        unknown = sorted(set(functions) - set(content["functions"]))
        if not missing and not unknown:
            state = content["model"]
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

    >>> import tempfile, centroidal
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
