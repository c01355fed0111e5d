"""Saving and loading models."""

import inspect
import os
import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from .. import archive
from ..arrays import is_dask, to_host
from . import import_public
from .migrations import migrated

PathLike = str | os.PathLike[str]
_ARRAY_OPTIONS = "init", "metric_params"  # in which a user may put a piece of lazy training data


class Saveable:
    """A class gives `_export()`, with its options under "options", and `_restore(saved)`."""

    _saved_as: ClassVar[str]  # the public name under which it, or a user's subclass, is opened again
    _export: Callable[[], dict[str, Any]]

    def save(self, path: PathLike) -> None:
        """Write the model as arrays and JSON, all at once or not at all. `centroidal.load` opens it."""
        archive.write(path, export_model(self))


class _NoLabels:
    """Says why a model has no `labels_`. Those of a fit hide it."""

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return self
        raise AttributeError(
            f"This {type(model).__name__} has no labels_. A fit sets them, but the lazy ones of a fit on "
            "Dask are left out of a pickle or a copy. predict(X) gives them again."
        )


class SaveableFit(Saveable):
    """A batch model. A lazy array is a recipe that may hold all the training rows, so none is pickled."""

    labels_: Any = _NoLabels()

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if is_dask(state.get("labels_")):
            del state["labels_"]
        options = {name: state[name] for name in _ARRAY_OPTIONS if name in state}
        return state | _computed_options(self, options)


def _is_lazy(value: Any) -> bool:
    return any(map(is_dask, value.values())) if isinstance(value, dict) else is_dask(value)


def _computed(values: dict[str, Any]) -> dict[str, Any]:
    """With arrays for lazy values. One that fails is left out, which is better than losing the model."""
    computed = {}
    for name, value in values.items():
        try:
            computed[name] = _compute(value) if _is_lazy(value) else value
        except Exception as error:  # a closed cluster, a deleted file, or whatever the user's own tasks raise
            message = (
                f"The model is written without its lazy {name}, as Dask could not compute that: {error!r}"
            )
            warnings.warn(message, stacklevel=2)
    return computed


def _compute(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _compute(item) for key, item in value.items()}
    return np.asarray(value.compute()) if is_dask(value) else value


def _computed_options(model: Saveable, options: dict[str, Any]) -> dict[str, Any]:
    """One that is left out goes back to its default."""
    computed = _computed(options)
    for name in options.keys() - computed.keys():
        computed[name] = inspect.signature(import_public(model._saved_as)).parameters[name].default
    return computed


def export_model(model: Saveable) -> dict[str, Any]:
    """A function cannot be saved, so only its option's name is."""
    state = model._export()
    state["options"] = _computed_options(model, state["options"])
    if "fitted" in state:
        state["fitted"] = _computed(state["fitted"])
    functions = [name for name, value in state["options"].items() if callable(value)]
    options = {name: _plain(name, value) for name, value in state["options"].items() if name not in functions}
    return {"class": model._saved_as, "functions": functions, "model": state | {"options": options}}


def _plain(name: str, option: Any) -> Any:
    if isinstance(option, np.random.RandomState | np.random.Generator):
        return None
    if name == "device" and option is not None:  # it may be PyTorch's own type
        return str(option)
    return to_host(option)


def restore_model(content: dict[str, Any], functions: dict[str, Any]) -> Any:
    kind = import_public(content["class"])
    require(issubclass(kind, Saveable), "class")
    state = content["model"]
    return kind._restore(state | {"options": state["options"] | functions})


def load(path: PathLike, **functions: Callable[..., Any]) -> Any:
    """Open a saved model. No code from the file is run.

    A model that was fitted with a function takes it again, as in `load(path, metric=distance)`.
    One from the command line comes with its preparation, and takes tables as they are.

    >>> import tempfile, centroidal
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     centroidal.KMeans.from_centers([[0], [10]]).save(f"{folder}/model")
    ...     load(f"{folder}/model").predict([[8]]).tolist()
    [1]
    """
    content, version = archive.read(path)
    try:
        content = migrated(content, version)
        missing = sorted(set(content["functions"]) - {"init"} - set(functions))
        unknown = sorted(set(functions) - set(content["functions"]))
        if not missing and not unknown:
            return restore_model(content, functions)
    except Exception as error:  # a file can be wrong in any field
        raise archive.ModelFileError(f"{path} is damaged ({error!r}).") from None
    if missing:
        raise ValueError(
            f"{path} was fitted with a function. Give it again, as load(path, {missing[0]}=...)."
        )
    raise ValueError(f"{path} was not fitted with a function for {unknown[0]}.")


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
