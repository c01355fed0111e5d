"""Which columns of a table to cluster on, and why the others are left out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..arrays import Array
from ..metrics.metric import RowKind
from ..parquet import element_type
from .categories import find_categories
from .names import Names, is_id_name, is_result_name, words
from .profile import Profile
from .survey import Survey
from .values import Column
from .vectors import SURE_LENGTH

_LEAST_RUN = 12  # rows; a shorter run of whole numbers may be chance
_LEAST_SHUFFLED_RUN = 50  # the same, where they are in no order
_LEAST_CODE_DIGITS = 3  # a month or an hour may be padded to two
_PLACE_WORDS = {
    "point",
    "pt",
    "location",
    "loc",
    "position",
    "pos",
    "coordinates",
    "coords",
    "box",
    "bbox",
    "geo",
}
_COORDINATES = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}


class Selection(NamedTuple):
    """What the user asks of the columns."""

    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    weight: str | None = None
    scale: bool = True
    rows: RowKind = RowKind.FEATURES  # what the metric takes a row for
    takes_categories: bool = True


class Candidates(NamedTuple):
    """The columns that are worth reading."""

    columns: dict[int, Column]  # by their places, in the order of the features
    left_out: dict[int, str]  # why each of the others is not
    are_required: bool  # whether to use even an id or a constant
    weight: int | None


def find_candidates(survey: Survey, selection: Selection) -> Candidates:
    table = survey.table
    names = Names(table.names)
    named = names.find_all(selection.columns)
    left_out = dict.fromkeys(names.find_all(selection.exclude), "excluded")
    weight = None if selection.weight is None else names.find(selection.weight)
    if weight is not None and weight not in named:
        left_out[weight] = "the weight"
    chosen = [place for place in named or range(len(table.names)) if place not in left_out]
    on_sphere = selection.rows is RowKind.COORDINATES
    if on_sphere:
        chosen = _coordinates(table.names, chosen, bool(named))
    are_required = bool(named) or table.array is not None or (on_sphere and len(chosen) == 2)
    survey.look_at(chosen)
    if not named:
        reasons = {place: _first_reason(survey, place, are_required) for place in chosen}
        left_out |= {place: reason for place, reason in reasons.items() if reason}
        left_out |= _rivals_of_vectors(survey, [place for place in chosen if place not in left_out])
    columns = {place: _column(survey, place) for place in chosen if place not in left_out}
    for column in columns.values():
        if column.categories and not selection.takes_categories:
            raise ValueError(
                f"Column {column.name!r} does not begin with numbers, and a stream takes only those."
            )
    unchosen = set(range(len(table.names))) - columns.keys() - left_out.keys()
    return Candidates(columns, left_out | dict.fromkeys(unchosen, "not chosen"), are_required, weight)


def _coordinates(names: list[str], chosen: list[int], are_named: bool) -> list[int]:
    """Latitude, then longitude."""
    found = [[place for place in chosen if known & set(words(names[place]))] for known in _COORDINATES]
    if list(map(len, found)) == [1, 1] and not (are_named and len(chosen) > 2):
        return found[0] + found[1]
    return chosen


def _first_reason(survey: Survey, place: int, is_required: bool) -> str | None:
    """Why to leave a column out, as far as its name and its spelling tell."""
    name = survey.table.names[place]
    profile = survey[place]
    if profile.length:
        return None
    if not is_required:
        if is_result_name(name):
            return "an earlier result"
        if place in survey.table.set_aside:
            return survey.table.set_aside[place]
        if _is_spelled_as_id(name, profile):
            return "an id"
    return None if profile.is_numeric else "text"


def _is_spelled_as_id(name: str, profile: Profile) -> bool:
    if not profile.filled:
        return False
    are_digits = profile.longest > 0 and not profile.fractions
    if is_id_name(name):
        return are_digits or profile.numbers < profile.filled or bool(profile.suffixes)
    has_one_width = profile.shortest == profile.longest >= _LEAST_CODE_DIGITS
    return are_digits and profile.is_numeric and profile.padded > 0 and has_one_width


def _rivals_of_vectors(survey: Survey, places: list[int]) -> dict[int, str]:
    """Embeddings are used alone. Other lists, such as points, boxes and tags, only if nothing else can be."""
    lists = [place for place in places if survey[place].length]
    types = survey.table.types
    fractional = [place for place in lists if not pa.types.is_integer(element_type(types[place]))]
    embeddings = [place for place in fractional if not _is_point(survey, place)]
    embeddings = embeddings or [place for place in lists if survey[place].length >= SURE_LENGTH]
    if embeddings:
        return dict.fromkeys(set(places) - set(embeddings), "beside vectors")
    return dict.fromkeys(lists, "short lists") if len(lists) < len(places) else {}


def _is_point(survey: Survey, place: int) -> bool:
    is_named_so = bool(_PLACE_WORDS & set(words(survey.table.names[place])))
    return survey[place].length == 1 or (is_named_so and survey[place].length < SURE_LENGTH)


def _column(survey: Survey, place: int) -> Column:
    name = survey.table.names[place]
    profile = survey[place]
    if profile.length or profile.is_numeric:
        return Column(name, length=profile.length)
    return Column(name, find_categories(survey.table, place))


def holds_ids(name: str, sample: Array, low: float, high: float, n: int) -> bool:
    """Whether a column's values are whole numbers that are named as an id, or that count its `n` rows.

    `sample` holds some or all of them, in their order. `low` and `high` are the ends of all.
    """
    if not (low.is_integer() and high.is_integer()):  # the usual case, quickly
        return False
    known = sample[~np.isnan(sample)]
    count = n - (len(sample) - len(known))
    has_id_name = is_id_name(name)
    counts_rows = high - low == count - 1 and count > _LEAST_RUN
    if not (has_id_name or counts_rows) or (np.floor(known) < known).any():
        return False
    if has_id_name or (np.diff(known) > 0).all():
        return True
    return low in (0, 1) and count >= _LEAST_SHUFFLED_RUN and len(np.unique(known)) == len(known)
