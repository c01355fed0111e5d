"""Tables as people save them give the rows, columns and numbers that were meant."""

import gzip
import itertools
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import public

from centroidal.tables import json_rows, limits
from centroidal.tables.decoding import Decoder
from centroidal.tables.kinds import Selection
from centroidal.tables.learning import learn_matrix
from centroidal.tables.opening import open_table
from centroidal.tables.splitting import count_lines, split_regular, split_rows
from centroidal.tables.table import ReadOptions

VALUES = np.random.default_rng(0).uniform(20, 90, size=(40, 24)).round(2)
ANSWERS = np.random.default_rng(0).integers(1, 6, size=(40, 24))


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, name="in.csv", columns=(), scale=False, **options):
    """The table as a model sees it. With no content, `name` is there already."""
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    survey = open_table(str(name), ReadOptions(**options))
    return learn_matrix(survey, Selection(columns, scale=scale))


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def assert_reads(content, names, rows, **options):
    matrix = read(content, **options)
    assert matrix.preparation.features == names
    np.testing.assert_array_equal(matrix.X, rows)
    return " ".join(matrix.notes)


# Rows with a cluster, and the columns that are used, as counted with pandas.
PUBLIC = {
    "AirQualityUCI.csv": (9357, 13),
    "Country-data.csv": (167, 9),
    "Mall_Customers.csv": (200, 3),
    "Wholesale customers data.csv": (440, 8),
    "election-survey.csv": (2231, 2),
    "gdp_data.csv": (262, 62),
    "life_expectancy_years.csv": (187, 301),
    "load-curves.csv": (365, 48),
    "loans-2018-01.csv": (3395, 10),
    "loans-2018-02.csv": (2988, 10),
    "loans-2018-03.csv": (3617, 10),
    "online-retail-2010-12-01.csv": (3108, 2),
    "penguins-raw.csv": (342, 6),
    "penguins.csv": (344, 5),
    "seeds_dataset.txt": (210, 8),
    "segmentation data.csv": (2000, 7),
    "tec00114.tsv": (43, 12),
    "winequality-red.csv": (1599, 12),
}
TOLD_TO_PANDAS = {
    "AirQualityUCI.csv": {"sep": ";"},
    "gdp_data.csv": {"skiprows": 4},
    "seeds_dataset.txt": {"sep": r"\s+", "names": [f"column{place}" for place in range(1, 9)]},
    "tec00114.tsv": {"sep": r" ?[a-z]*\t| [a-z]*$", "engine": "python", "na_values": ":", "index_col": False},
    "winequality-red.csv": {"sep": ";"},
}


@pytest.mark.filterwarnings("ignore::pandas.errors.ParserWarning")
@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_table_needs_no_options(name):
    path = public(f"tables/{name}")
    matrix = read(None, path)
    assert matrix.X.shape == PUBLIC[name]
    frame = pd.read_csv(path, **TOLD_TO_PANDAS.get(name, {}))[matrix.preparation.features].dropna(how="all")
    np.testing.assert_allclose(matrix.X, frame.fillna(frame.median()), rtol=1e-12)


# Encodings


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *itertools.product(
            ["Łódź", "東京"], ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
        ),
        *itertools.product(["Größe", "Temp (°C)", "£", "€", "é"], ["cp1252", "utf-8"]),
    ],
)
def test_an_encoding_is_right_however_the_bytes_arrive(word, encoding):
    text = "a,b\r\n" + "1,x\r\n" * 3 + f"2,{word}\r\n" * 2
    data = text.encode(encoding)
    for cut in range(14, len(data) + 1):
        decoder = Decoder(None)
        found = "".join(decoder.lines(block) for block in [data[:cut], *filter(None, [data[cut:]]), b""])
        assert found.splitlines() == text.splitlines()


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_first_accent_may_come_late(encoding):
    matrix = read(("x\n" + "1.5\n" * 80_000 + "£474.39\n€58.33\n").encode(encoding))
    assert matrix.X[len(matrix.X) - 2 :].tolist() == [[474.39], [58.33]]


def test_plain_ascii_is_no_other_encoding():
    assert_reads("x\n1.5\n2.5\n1.7\n9.5\n9.1\n", ["x"], [[1.5], [2.5], [1.7], [9.5], [9.1]])


# Headers

NUMBERS_FOR_NAMES = [
    range(1990, 2015, 5),
    range(2020, 2014, -1),
    range(1, 25),
    range(400, 420, 2),
    range(3),
    [2019, 2020],
    [1990, 2000, 2005, 2019],
    [400.5, 402.25, 410.0, 431.75],
    ["400 nm", "500 nm"],
    ["age", 2019, 2020, 2021],
]


@pytest.mark.parametrize("body", [VALUES, ANSWERS], ids=["fractions", "answers"])
@pytest.mark.parametrize("header", NUMBERS_FOR_NAMES, ids=str)
def test_a_header_of_numbers_is_the_header(header, body):
    rows = body[:, : len(header)].tolist()
    names = list(map(str, header))
    assert_reads(lines([header, *rows]), names, rows)
    with_words = [["country", *header], *(["Peru", *row] for row in rows)]
    assert_reads("Life, by year\n\n" + lines(with_words), names, rows)


@pytest.mark.parametrize(
    "header",
    [
        "land,1990,1991,1992",
        "land,2020,2019",
        "pupil,1,2,3,4",
        "name,25%,50%,75%",
        ",0,1",
        "x,400,402,404,406,408",
    ],
)
def test_even_above_whole_numbers_that_range_as_widely(header):
    names = header.split(",")[1:]
    rows = np.random.default_rng(0).integers(900_000, size=(40, len(names))).tolist()
    assert_reads(f"{header}\n" + lines(["Peru", *row] for row in rows), names, rows)


@pytest.mark.parametrize(
    "rows",
    [
        [[1, 2, 3], [4, 5, 6], [7, 8, 9], [2, 4, 6]],
        [[1, 2, 3], *ANSWERS[:, :3].tolist()],
        [[1901, 1970], [1920, 1999], [1880, 1950], [1910, 1960]],
        np.sort(VALUES, axis=1).tolist(),
        [[0, 0, 0], *VALUES[:, :3].tolist()],
        [[9999.5, 30.5, 8888.5], *VALUES[:, :3].tolist()],
    ],
)
def test_a_first_row_of_data_is_not(rows):
    matrix = read(lines(rows))
    np.testing.assert_array_equal(matrix.X, rows)
    assert "Found no header" in matrix.notes[0]


# Layouts

ROWS = VALUES[:8, :3].tolist()
PLAIN = lines([["a", "b", "c"], *ROWS])
TOTALS = np.sum(ROWS, axis=0).round(2).tolist()
NAMED = lines([["name", "a", "b", "c"], *(["Ann", *row] for row in ROWS)])
LAYOUTS = {
    "runs of spaces": ("".join(f"{a:>8}{b:>9} {c}\n" for a, b, c in [["a", "b", "c"], *ROWS]), ""),
    "spaces and decimal commas": (PLAIN.replace(",", " ").replace(".", ","), ""),
    "NumPy's header": ("# " + PLAIN.replace(",", " "), ""),
    "R's header": (lines([['"a" "b" "c"'], *([f'"x {row[0]}"', *row] for row in ROWS)], " "), ""),
    "doubled tabs": (PLAIN.replace(",", "\t").replace(f"{ROWS[6][0]}\t", f"{ROWS[6][0]}\t\t"), ""),
    "one line lacks the last comma": (
        PLAIN.replace("\n", ",\n").replace(f"{ROWS[3][2]},", f"{ROWS[3][2]}"),
        "",
    ),
    "the header lacks it": (PLAIN.replace("\n", ",\n").replace("c,", "c"), ""),
    "only the header has it": (PLAIN.replace("c\n", "c,\n"), ""),
    "units": (PLAIN.replace("c\n", "c\ncm,kg,°C\n"), "units"),
    "odd units": (NAMED.replace("c\n", "c\n,furlongs,stone,knots\n"), "units"),
    "dashes for units": (NAMED.replace("c\n", "c\n,-,-,-\n"), "units"),
    "one unit": (NAMED.replace("c\n", "c\n,(cm),,\n"), "units"),
    "a title as full as the header": ("Sales, north, 2026\n" + PLAIN, "1 line above"),
    "a padded date": ("Year,2026,,\n" + NAMED, "1 line above"),
    "a date over two columns": ("Year,2026,12,\n" + NAMED, "1 line above"),
    "a wider table of metadata": ("u,v,w,x,y,z\n1.5,2.5,3,4,5,6\n\n" + PLAIN, "2 lines above"),
    "as many spaces in every line": (
        NAMED.replace(",", "\t").replace("name", "full name").replace("Ann", "Ann 12"),
        "",
    ),
    "long quoted cells": (NAMED.replace("Ann", '"' + "1 2 3; 4\n" * 150 + '"'), ""),
    "addresses": (NAMED.replace("Ann", "9 Main St", 2).replace("Ann", "49 Broadway"), ""),
    "totals and an average": (NAMED + lines([["Total", *TOTALS], ["Average", 1, 2, 3]]), "totals"),
    "totals": (PLAIN + lines([TOTALS]), "totals"),
    "labeled totals": (NAMED + lines([["Total", TOTALS[0], 55.5, ""]]), "totals"),
    "totals and a footnote": (NAMED + lines([["", *TOTALS]]) + "\nSource: the shop\n", "below the table"),
    "a padded footnote": (PLAIN + ",,\nSource: the shop,,\n", "below the table"),
    "tags with bars": (NAMED.replace("Ann", "x|1234567890123456|y"), ""),
    "a stray quote": (NAMED.replace("Ann", '"Ann" at 5"'), ""),
    "an unclosed quote": (NAMED.replace("Ann", '"Ann', 1), ""),
    "spaces around quotes": (NAMED.replace("Ann", ' "Ann, B" '), ""),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout(layout):
    content, note = LAYOUTS[layout]
    notes = assert_reads(content, ["a", "b", "c"], ROWS)
    assert note in notes if note else not notes


def test_a_row_is_not_taken_for_totals_or_units_without_cause():
    assert len(read(NAMED + "Total,900.5,800.5,700.5\n").X) == 9
    assert len(read("a\n1\n1\n2\n1\n1\n6\n").X) == 6
    for row in "Bob,some,few,all", ",n.d.,n.d.,n.d.", "Bob,<5%,,":
        with pytest.raises(ValueError, match="line 2 holds"):
            read(NAMED.replace("c\n", f"c\n{row}\n"))


def test_a_last_row_with_just_a_name_is_no_footnote():
    assert len(read(NAMED.replace("Ann", '"Ann\nLee"') + "Bob,,,\n").usable) == 9


def test_a_long_preamble():
    rows = VALUES[:, :2].tolist() * 3
    assert_reads("# A remark\n" * 60 + lines([["a", "b"], *rows]), ["a", "b"], rows)


def test_first_rows_with_no_number_are_kept():
    assert read("Ann,\nBob,\nCy,1.5\nDi,2.5\nEd,4\n").usable.tolist() == [False, False, True, True, True]


def test_a_header_that_is_short_is_not_shifted():
    with pytest.raises(ValueError, match="line 2 has 4 cells, not 3"):
        read(NAMED.replace(",c\n", "\n"))


@settings(max_examples=400)
@given(st.sampled_from(",\t "), st.lists(st.lists(st.text('a" ,\t', max_size=4), min_size=2, max_size=2)))
def test_the_quick_split_gives_the_cells_of_the_careful_one(separator, rows):
    for text in lines(rows, separator), lines([[f'"{cell}"' for cell in row] for row in rows], separator):
        columns = split_regular(text, separator, count_lines(text))
        if columns is not None:
            quick = list(map(list, zip(*(cells.to_pylist() for cells in columns), strict=True)))
            assert quick == [row.cells for row in split_rows(text, separator).rows]


def test_tidy_quotes_take_the_quick_split():
    assert [cells.to_pylist() for cells in split_regular('"a, ""b""",5" disk\n', ",", 1)] == [
        ['a, "b"'],
        ['5" disk'],
    ]


@pytest.mark.usefixtures("small_chunks")
def test_a_quoted_cell_may_span_two_blocks():
    text = "note,x\n" + "".join(f'"a\n\nb, ""c""\nd",{row}.5\n' for row in range(20_000))
    assert len(read(text).usable) == 20_000
    with pytest.raises(ValueError, match="line 80002 holds 'x'"):
        read(text + "e,x\n")


# Numbers and kinds


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["36 months", " 60 months", "1 month"], [36, 60, 1]),
        (["125 b", "126 ", ": ", "129 ep", ": c"], [125, 126, 126, 129, 126]),
        (["1.5", "#DIV/0!", "2.5", "#VALUE!", ".."], [1.5, 2, 2.5, 2, 2]),
        (["1,5", "2", "1.234,25"], [1.5, 2, 1234.25]),
        (["(5)", "7-", "\u22123", "1 234", "1,23,456.5", "5%"], [-5, -7, -3, 1234, 123456.5, 5]),
    ],
)
def test_a_spelling_of_numbers(cells, values):
    rows = [[cell, row**2] for row, cell in enumerate(cells)]
    assert read(lines([["x", "y"], *rows], "\t")).X[:, 0].tolist() == values


@pytest.mark.parametrize(
    "cells",
    [
        ["5 kg", "7 kg", "300 g"],
        ["5 k", "7 k", "900"],
        ["5", "7", "3 kg"],
        ["5", "7", "2 bn"],
        ["5 C", "7 C", "9 F"],
    ],
)
def test_units_that_differ_are_not_dropped(cells):
    with pytest.raises(ValueError, match="has another unit"):
        read(lines([["x", "y"], *([cell, row] for row, cell in enumerate(cells))]))


@pytest.mark.usefixtures("small_chunks")
def test_a_mark_may_first_be_seen_late():
    matrix = read("x;y\n" + "1;2\n3;4\n" * 20_000 + "1,5;2,125\n")
    assert matrix.X[len(matrix.X) - 1 :].tolist() == [[1.5, 2.125]]


def test_ids():
    rows = [
        [10_100 + 7 * row, 90_000 + row**2, f"{row**2:05}", f"{row % 12:02}", row % 3] for row in range(2000)
    ]
    rows[1500][1] = "N 5804"
    matrix = read(lines([["ORDERNUMBER", "POSTALCODE", "phone", "month", "paid"], *rows]))
    assert matrix.left_out == dict.fromkeys(["ORDERNUMBER", "POSTALCODE", "phone"], "an id")


@pytest.mark.parametrize(
    ("values", "categories"),
    [
        (["EU", "NA", "APAC"], ["apac", "eu", "na"]),
        (["YES", "NA", "NO"], ["no", "yes"]),
        (["M", "NA", "f"], ["f", "m"]),
    ],
)
def test_na_is_a_region_only_among_regions(values, categories):
    matrix = read(lines([["r", "x"], *([value, 1] for value in values)]), columns=["r"])
    assert matrix.preparation.features == [f"r={category}" for category in categories]


VECTORS = VALUES[:, :8].astype(np.float32)
DOCUMENTS = pd.DataFrame(
    {"id": range(40), "text": "a, b", "n_tokens": ANSWERS[:, 0], "tokens": list(ANSWERS), "e": list(VECTORS)}
)


@pytest.mark.parametrize("name", ["in.parquet", "in.jsonl", "in.csv", "numpy.csv"])
def test_vectors_are_used_alone_and_unscaled(name):
    as_lists = DOCUMENTS.assign(e=VALUES[:, :8].tolist()).drop(columns="tokens")
    DOCUMENTS.to_parquet("in.parquet")
    as_lists.to_json("in.jsonl", orient="records", lines=True)
    as_lists.to_csv("in.csv", index=False)
    DOCUMENTS.drop(columns="tokens").to_csv("numpy.csv", index=False)
    matrix = read(None, name, scale=True)
    np.testing.assert_array_equal(matrix.X.astype(np.float32), VECTORS)
    assert matrix.left_out["n_tokens"] == "beside vectors"
    both = read(None, name, ["e,n_tokens"], scale=True)
    assert both.preparation.is_scaled.tolist() == [False] * 8 + [True]


@pytest.mark.parametrize("cell", [[10, 20, 30, 40], [8.5, 47.4], [53]])
def test_a_short_list_does_not_displace_the_numbers(cell):
    objects = [{"a": a, "b": b, "location": cell} for a, b, _ in ROWS]
    assert read("".join(json.dumps(item) + "\n" for item in objects)).left_out == {"location": "short lists"}


def test_a_short_embedding_does():
    objects = [{"a": a, "e": [b, c]} for a, b, c in ROWS]
    assert read("".join(json.dumps(item) + "\n" for item in objects)).left_out == {"a": "beside vectors"}


def test_a_missing_vector_has_no_label_and_a_short_one_is_named():
    vectors = VALUES[:, :3].tolist()
    pq.write_table(pa.table({"e": [None, *vectors], "tags": [[1] * row for row in range(41)]}), "in.parquet")
    assert read(None, "in.parquet").usable.tolist() == [False] + [True] * 40
    pq.write_table(pa.table({"e": [*vectors, [1.5]]}), "in.parquet")
    with pytest.raises(ValueError, match=re.escape("row 41 holds '[1.5]', which is not a vector of 3")):
        read(None, "in.parquet")


@pytest.mark.parametrize("least", [0, 10**9], ids=["arrow", "python"])
def test_json_is_read_alike_by_either_parser(least, monkeypatch, cli):
    monkeypatch.setattr(json_rows, "_LEAST_FOR_ARROW", least)
    for odd in "2020-01-02", 10**25, {"a": 1}, [1, "x"], 2**60 + 1, True:
        objects = [{"x": 1.5, "odd": odd}, {"x": 2.5, "odd": {"b": 2} if isinstance(odd, dict) else odd}]
        Path("in.jsonl").write_text("".join(json.dumps(item) + "\n" for item in objects))
        cli("fit", "in.jsonl", "-k", 1, "--columns", "x", "-o", "out.jsonl")
        written = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
        assert written == [item | {"cluster": 0} for item in objects]


# Workbooks


def workbook(rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    return book


def test_a_true_number_is_not_read_by_the_marks_of_the_text_beside_it():
    workbook([["x", "y"], [1.484, 1], ["4,5", 3], ["1.234,5", 2], ["#DIV/0!", 5]]).save("in.xlsx")
    assert read(None, "in.xlsx").X[:, 0].tolist() == [1.484, 4.5, 1234.5, 4.5]


def test_a_hidden_sheet_is_read_only_if_named():
    book = workbook([["a", "b", "c"], *ROWS])
    hidden = book.create_sheet("lookup")
    hidden.sheet_state = "hidden"
    for row in VALUES.tolist():
        hidden.append(row)
    book.save("in.xlsx")
    assert_reads(None, ["a", "b", "c"], ROWS, name="in.xlsx")
    assert read(None, "in.xlsx", sheet="lookup").X.shape == VALUES.shape


@pytest.mark.parametrize("stray", [{"A1048576": "x"}, {"XFD1048576": 7}])
def test_a_stray_cell_is_passed_over(stray):
    """The second sheet has 17 billion cells between its corners."""
    workbook([[], [None, "Title"], [], [None, "a", "b", "c"], *([None, *row] for row in ROWS)], **stray).save(
        "in.xlsx"
    )
    assert "at row 1048576" in assert_reads(None, ["a", "b", "c"], ROWS, name="in.xlsx")


def test_an_error_names_the_row_of_the_sheet():
    workbook([[], [], [None, "a", "b", "c"], *([None, *row] for row in ROWS)], C9="oops").save("in.xlsx")
    with pytest.raises(ValueError, match="column 'b', row 9 holds 'oops'"):
        read(None, "in.xlsx")


# Limits


def test_twenty_thousand_columns_are_read():
    rows = np.random.default_rng(0).normal(size=(5, 20_000)).round(3).tolist()
    np.testing.assert_array_equal(read(lines([[f"g{place}" for place in range(20_000)], *rows])).X, rows)


OVERSIZED = {
    "line": (lambda: b"a,b\n1," + b"2" * (limits.LONGEST_ROW + 1) + b"\n3,4\n", "16,777,216 characters"),
    "quote": (
        lambda: b"a,b\n" + b"1,2\n" * 299 + b'1,"' + (b"x" * 999 + b"\n") * 23_000,
        "16,777,216 characters",
    ),
    "commas": (lambda: (b"1," * 10**6 + b"\n") * 3, "50,000 columns"),
    "spaces": (lambda: (b"1 " * 10**5 + b"\n") * 3, "50,000 columns"),
    "keys": (lambda: json.dumps(dict.fromkeys(range(50_001), 1)).encode(), "50,000 columns"),
    "gzip": (lambda: gzip.compress(b"0,0\n" * 2**20) * 1000, "200 times"),
    "gzip after rows": (
        lambda: gzip.compress(PLAIN.encode()) + gzip.compress(b"0,0,0\n" * 2**20) * 99,
        "200 times",
    ),
}


@pytest.mark.parametrize("kind", OVERSIZED)
def test_a_refusal_names_the_limit(kind):
    content, limit = OVERSIZED[kind]
    with pytest.raises(ValueError, match=f"limit.* of {limit}"):
        read(content())


def test_a_sheet_of_too_many_cells_is_refused(monkeypatch):
    workbook([[row] for row in range(2000)], XFD1="x").save("in.xlsx")
    with pytest.raises(ValueError, match="limit of 25,000,000 cells"):
        read(None, "in.xlsx")
    monkeypatch.setattr(limits, "MOST_WORKBOOK_BYTES", 10**6)
    with zipfile.ZipFile("in.xlsx", "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/padding.xml", " " * 10**7)
    with pytest.raises(ValueError, match="unpacks to more than the limit"):
        read(None, "in.xlsx")
