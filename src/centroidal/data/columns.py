"""Whether new rows, or given centers, have the columns of a fit.

Names are compared as text, so that those of any type can be saved, and 7 is the "7" of a file.
"""

import re
import reprlib
from typing import NamedTuple

from ..arrays import Array
from ..warn import warn

_MOST_LISTED = 5  # names in a message, as scikit-learn lists them


class Columns(NamedTuple):
    """Of a fit, or of new rows."""

    d: int
    names: list[str] | None = None
    are_features: bool = False  # whether all the names were strings: scikit-learn heeds no others

    @classmethod
    def of(cls, d: int, names: Array | None) -> Columns:
        if names is None:
            return cls(d)
        given = names.tolist()
        are_features = all(issubclass(kind, str) for kind in set(map(type, given)))
        return cls(d, given if are_features else list(map(str, given)), are_features)

    def reversed(self) -> Columns:
        return self._replace(names=self.names and self.names[::-1])


def check_columns(known: Columns, given: Columns, model: str) -> None:
    """Raise, or warn, unless they are alike. The messages are those that scikit-learn's checks ask for."""
    if known.names is not None and known.names == given.names:
        return
    if (known.are_features and given.are_features) or _clash(known, given):
        raise ValueError(_describe_difference(known.names or [], given.names or []))
    if given.are_features:
        message = f"X has feature names, but {model} was fitted without feature names"
        warn(message)
    elif known.are_features:
        message = f"X does not have valid feature names, but {model} was fitted with feature names"
        warn(message)
    if given.d != known.d:
        raise ValueError(f"X has {given.d} features, but {model} is expecting {known.d} features as input.")


def order_of(known: Columns, given: Columns, owner: str) -> list[int] | None:
    """For centers that came as a frame: where each known column is, if they are in another order."""
    if known.names is None or given.names is None or known.names == given.names or not _clash(known, given):
        return None
    places = {name: place for place, name in enumerate(given.names)}
    if places.keys() != set(known.names) or len(places) != known.d:
        raise ValueError(
            f"The columns of {owner} are {reprlib.repr(given.names)}, "
            f"but those of the rows are {reprlib.repr(known.names)}."
        )
    return [places[name] for name in known.names]


def frame_names(names: Array) -> list[str]:
    """The columns of the frame that these names were read from, where `name[j]` is an element of a vector."""
    return list(dict.fromkeys(re.sub(r"\[\d+\]$", "", name) for name in names))


def _clash(known: Columns, given: Columns) -> bool:
    """Whether unequal names show that the columns are others, or in another order.

    Names that have nothing in common, such as the dates of two months, show nothing. Nor do the
    numbers that pandas gives to the columns of an array, unless the fit had just those in another order.
    """
    if known.names is None or given.names is None:
        return False
    if given.names == list(map(str, range(given.d))):
        return set(known.names) == set(given.names)
    return not set(known.names).isdisjoint(given.names)


def _describe_difference(known: list[str], given: list[str]) -> str:
    lines = ["The feature names should match those that were passed during fit."]
    differences = {
        "Feature names unseen at fit time:": sorted(set(given) - set(known)),
        "Feature names seen at fit time, yet now missing:": sorted(set(known) - set(given)),
    }
    for title, names in differences.items():
        if names:
            lines += [title, *(f"- {name}" for name in names[:_MOST_LISTED])]
        if len(names) > _MOST_LISTED:
            lines.append("- ...")
    if not any(differences.values()):
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join([*lines, f"Give the columns of the fit, in order: {reprlib.repr(known)}."])
