"""The model file: an uncompressed zip of one JSON document and plain arrays. Reading runs no code."""

import io
import json
import math
import os
import zipfile
from collections.abc import Callable
from typing import Any

import numpy as np

from .files import replacing

VERSION = 2
_MOST_JSON = 2**26  # bytes; parsing takes several times as much memory
_MOST_ARRAYS = 256
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


class ModelFileError(ValueError):
    """A file that cannot be opened as a model."""


def _encode(value: Any, arrays: list[Any]) -> Any:
    """JSON's own values stand for themselves. Anything else is an object of one key, its kind."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": str(value)}
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"dict": [[_encode(key, arrays), _encode(item, arrays)] for key, item in value.items()]}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    for name, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            return {name: _encode(list(value), arrays)}
    if hasattr(value, "__array__"):
        if (array := np.asarray(value)).dtype.kind not in "biuf":
            return {"objects": _encode(array.tolist(), arrays)}
        arrays.append(array)
        return {"array": len(arrays) - 1}
    raise ValueError(
        f"A {type(value).__name__} cannot be saved. Only numbers, "
        "text, arrays, and plain collections of them can."
    )


def _decode(node: dict[str, Any], read_array: Callable[[int], Any]) -> Any:
    if "format" in node:
        return node
    ((kind, body),) = node.items()
    readers: dict[str, Any] = {
        "array": read_array,
        "float": float,
        "dict": dict,
        "bytes": bytes.fromhex,
        "objects": lambda items: np.array(items, object),
    }
    if kind in ("bytes", "float", "array") or isinstance(body, list):
        return (readers | _COLLECTIONS)[kind](body)
    raise ValueError(f"a {kind} is not a list")


def write(path: str | os.PathLike[str], content: dict[str, Any]) -> None:
    arrays: list[Any] = []
    text = json.dumps({"format": "centroidal", "version": VERSION, "content": _encode(content, arrays)})
    if len(text) > _MOST_JSON or len(arrays) > _MOST_ARRAYS:
        raise ValueError(
            f"A model file holds at most {_MOST_JSON >> 20} MB of names and objects, "
            f"and {_MOST_ARRAYS} arrays."
        )
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(
            zipfile.ZipInfo("model.json"), text
        )  # a fixed date, so equal models give equal bytes
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(
                    member, np.array(array, order="C", copy=None), (1, 0), allow_pickle=False
                )


def _read_array(data: bytes) -> Any:
    """The header's shape is only believed if the bytes are there."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biuf":
        raise ValueError(f"it holds an array of {dtype}")
    return np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape).astype(dtype.newbyteorder("="))


def read(path: str | os.PathLike[str]) -> tuple[dict[str, Any], int]:
    """The content, and the version of its format."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, os.fstat(file.fileno()).st_size, path)
        except ModelFileError:
            raise
        except Exception as error:  # damaged bytes surface from zipfile, json and NumPy in many forms
            raise ModelFileError(
                f"{path} is damaged, truncated, or not a centroidal model ({error})."
            ) from None


def _read(archive: zipfile.ZipFile, size: int, path: str | os.PathLike[str]) -> tuple[dict[str, Any], int]:
    members = archive.infolist()
    if archive.getinfo("model.json").file_size > _MOST_JSON or len(members) > _MOST_ARRAYS + 1:
        raise ModelFileError(
            f"{path} is oversized: "
            f"a model holds at most {_MOST_JSON >> 20} MB of JSON and {_MOST_ARRAYS} arrays."
        )
    if sum(member.file_size for member in members) > size or any(member.compress_type for member in members):
        raise ModelFileError(f"{path} is oversized: it is compressed, or claims more bytes than it has.")
    text = archive.read("model.json")
    head = json.loads(text)
    if head["format"] != "centroidal" or head["version"] < 1:
        raise ValueError("it has another format")
    if head["version"] > VERSION:
        raise ModelFileError(
            f"{path} has format version {head['version']}, which is newer than {VERSION}. Upgrade centroidal."
        )
    unread = {member.filename: member for member in members}  # each once, so the file cannot multiply

    def read_array(number: int) -> Any:
        return _read_array(archive.read(unread.pop(f"{number}.npy")))

    document = json.loads(text, object_hook=lambda node: _decode(node, read_array))
    return dict(document["content"]), head["version"]
