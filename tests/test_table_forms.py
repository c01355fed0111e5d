"""One table, in any form, gives `fit`, `predict` and `stream` the same rows and columns."""

import csv
import io
import itertools
import re
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
TITLES = [
    "",
    "Umsätze\n",
    "Our customers, 2026\n\n",
    "Report; north\nExported: 2026-01-31\n\n",
    "Title{pad}\n{pad}\n",
]
HEADERS = [["Größe", "Temp (°C)", "£ spent"], ["1990", "1995", "2000"], ["t", "T", "a, b; c"]]
WORDS = st.lists(st.sampled_from(["Köln", "€", "Ann", ",", ";", "|", " ", '"', "\t", "\n"]), max_size=3)


@st.composite
def tables(draw):
    """A header, and rows of an id, a text, three numbers and an earlier result."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([7, 30, 120]))
    numbers = (rng.normal(size=(n, 3)) * [1, 40, 9000]).round(2).tolist()
    if draw(st.booleans()):
        numbers[draw(st.integers(0, n - 1))][draw(st.integers(0, 2))] = None
    texts = itertools.cycle(["x" + "".join(words) for words in draw(st.lists(WORDS, min_size=1, max_size=3))])
    rows = [[f"{row + 7:04}", next(texts), *numbers[row], str(row % 2)] for row in range(n)]
    return [["id", "name", *draw(st.sampled_from(HEADERS)), "cluster"], *rows]


def spelled(table, decimal=".", thousands=""):
    def spell(cell):
        if isinstance(cell, float):
            return f"{cell:,.2f}".translate({ord("."): decimal, ord(","): thousands})
        return cell or ""

    return [list(map(spell, row)) for row in table]


def as_text(rows, separator=",", line_end="\n", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting).writerows(rows)
    return text.getvalue()


@settings(max_examples=30)
@given(
    table=tables(),
    encoding=st.sampled_from(ENCODINGS),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([(".", ""), (",", ""), (".", ","), (",", "."), (",", "\u00a0")]),
    title=st.sampled_from(TITLES),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_form_of_a_table(table, encoding, separator, marks, title, line_end, quoting, cli):
    cells = spelled(table, *marks)
    title = title.format(pad=separator * 5).replace("\n", line_end)
    Path("clean.csv").write_text(as_text(spelled(table)), "utf-8", newline="")
    Path("in.csv").write_text(title + as_text(cells, separator, line_end, quoting), encoding, newline="")
    clean = cli("fit", "clean.csv", "-k", 3, "-o", "-", "--model", "m")
    labels = [row[-1] for row in csv.reader(io.StringIO(clean.out))]
    assert f"Used: {', '.join(table[0][2:5])}.\n" in clean.err
    expected = as_text([[*row, label] for row, label in zip(cells, labels, strict=True)], separator, line_end)

    cli("fit", "in.csv", "-k", 3, "-o", "fitted.csv")
    cli("predict", "m", "in.csv", "-o", "predicted.csv")
    assert Path("fitted.csv").read_bytes() == Path("predicted.csv").read_bytes() == expected.encode(encoding)

    streamed = cli("stream", "-k", 3, stdin="in.csv")
    assert re.match("Used: .*\nLeft out: .*\n", streamed.err)[0] in clean.err
    assert len(streamed.out.split()) == len(table) - 1
    assert streamed.out == cli("stream", "-k", 3, stdin="clean.csv").out
