"""The names of columns: telling them apart, finding them, and what they say of their columns."""

import re
import unicodedata
from collections.abc import Iterable

_ID_WORDS = frozenset(
    ["id", "uuid", "guid", "key", "no", "nr", "number", "code", "zip", "zipcode", "postcode", "phone", "#"]
)
# In one case throughout, as ORDERNUMBER is, a name does not show where its words end.
_RUN_TOGETHER_ID = re.compile(
    r"\w{3,}(number|code)"
    r"|(customer|cust|user|client|row|order|invoice|product|item|account|store|employee|patient)(id|no|nr|key)"
)
_MOST_LISTED = 30  # names, in an error


def numbered_name(place: int) -> str:
    return f"column{place + 1}"


def name_key(name: str) -> str:
    """Names that differ only in case, spacing, underscores or Unicode form have the same key."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def unique_names(header: Iterable[str]) -> list[str]:
    """Trim the names, number the empty ones, and tell repeats apart."""
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for place, typed in enumerate(header):
        name = base = typed.strip().replace("\0", "") or numbered_name(place)
        while name in names:
            repeats[base] = repeats.get(base, 1) + 1
            name = f"{base}_{repeats[base]}"
        names[name] = None
    return list(names)


def new_names(wanted: list[str], taken: list[str]) -> list[str]:
    """For columns to be added. They differ from the others in more than case, as SQL needs."""
    distinct = list(dict.fromkeys(name.lower() for name in taken))
    return unique_names(distinct + wanted)[len(distinct) :]


class Names:
    """Finds columns by what users, and saved models, call them."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._exact = {name: place for place, name in enumerate(names)}
        self._close: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            self._close.setdefault(name_key(name), []).append(place)

    def get(self, wanted: str) -> int | None:
        if wanted in self._exact:
            return self._exact[wanted]
        close = self._close.get(name_key(wanted), [])
        if len(close) == 1:
            return close[0]
        # A model of format 1 knows the second of `t` and `T` as `T_1` or `T_2`.
        base = re.sub(r"_[12]$", "", wanted)
        place = self._exact.get(base)
        return place if place in self._close.get(name_key(base), [])[1:] else None

    def find(self, wanted: str) -> int:
        place = self.get(wanted)
        if place is None:
            count = "more than one" if name_key(wanted) in self._close else "no"
            known = ", ".join(map(repr, self._names[:_MOST_LISTED]))
            more = ", ..." * (len(self._names) > _MOST_LISTED)
            raise ValueError(f"There is {count} column {wanted!r}. The columns are {known}{more}.")
        return place

    def find_all(self, options: Iterable[str]) -> list[int]:
        """The columns that an option names, separated by commas unless the whole is one name."""
        lists = ([option] if option in self._exact else option.split(",") for option in options)
        return list(dict.fromkeys(self.find(name) for wanted in lists for name in wanted))


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#|\d+", name)] or [""]


def is_id_name(name: str) -> bool:
    found = words(name)
    return found[-1] in _ID_WORDS or found[0] == "id" or bool(_RUN_TOGETHER_ID.fullmatch(found[-1]))


def is_result_name(name: str) -> bool:
    return re.fullmatch(r"cluster(_\d+)?|membership_\d+(_\d+)?", name) is not None
