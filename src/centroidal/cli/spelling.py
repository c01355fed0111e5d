"""How people write numbers, missing values and names. The patterns suit both Python and DuckDB."""

import re
import unicodedata

MISSING = (
    "",
    "-",
    "--",
    "\u2013",
    "\u2014",
    ".",
    "?",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "#na",
    "<na>",
    "nan",
    "-nan",
    "null",
    "\\n",
    "none",
    "nil",
    "missing",
)
SPACES = " \t\u00a0\u202f\u2009\u3000"

# Applied in order, these leave a sign, digits and marks.
TIDYING = [
    ("\u2212", "-"),
    (r"^\(([^()-]*)\)$", r"-\1"),
    (r"^([^-]*\d)-$", r"-\1"),
    (f"[{SPACES}]?[$€£¥][{SPACES}]?|[{SPACES}]?%$", ""),
]
MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and the one between thousands
GROUPING = "'\u2019" + SPACES[:1] + SPACES[2:]


def _pattern(decimal: str, thousands: str) -> str:
    indian = r"|[1-9]\d?(,\d\d)+,\d{3}" if thousands == "," else ""
    whole = rf"\d+|[1-9]\d{{0,2}}([{thousands}{GROUPING}]\d{{3}})+{indian}"
    return rf"[+-]?(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"


NUMBERS = {style: _pattern(*marks) for style, marks in MARKS.items()}
WITH_UNIT = r"[+-]?\d[\d.,]* [^\d ]{1,6}"


def readings(cell: str) -> dict[str, float]:
    """What a cell means under each decimal mark that fits it. A missing value is NaN under both."""
    cell = cell.strip(SPACES)
    if cell.lower() in MISSING:
        return dict.fromkeys(MARKS, float("nan"))
    for pattern, replacement in TIDYING:
        cell = re.sub(pattern, replacement, cell)
    fitting = (style for style in MARKS if re.fullmatch(NUMBERS[style], cell, re.ASCII))
    return {
        style: float(re.sub(f"[{MARKS[style][1]}{GROUPING}]", "", cell).replace(",", "."))
        for style in fitting
    }


def is_number(cell: str) -> bool:
    return any(value == value for value in readings(cell).values())


def name_key(name: str) -> str:
    """Names that differ only in case, spacing, underscores or Unicode form have the same key."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def unique_names(names: list[str]) -> list[str]:
    """Trim the names, number the empty ones, and tell repeats apart."""
    found: dict[str, str] = {}
    for place, name in enumerate(names, 1):
        name = base = name.strip().replace("\0", "") or f"column{place}"
        repeat = 1
        while name.lower() in found:
            repeat += 1
            name = f"{base}_{repeat}"
        found[name.lower()] = name
    return list(found.values())


def find_column(names: list[str], wanted: str) -> int:
    if wanted in names:
        return names.index(wanted)
    close = [place for place, name in enumerate(names) if name_key(name) == name_key(wanted)]
    if len(close) != 1:
        known = ", ".join(map(repr, names[:30])) + ", ..." * (len(names) > 30)
        raise ValueError(
            f"There is {'more than one' if close else 'no'} column {wanted!r}. The columns are {known}."
        )
    return close[0]


def find_columns(names: list[str], options: list[str]) -> list[int]:
    """The columns that an option names, separated by commas unless the whole is one name."""
    wanted = [name for option in options for name in ([option] if option in names else option.split(","))]
    return list(dict.fromkeys(find_column(names, name) for name in wanted))
