"""What goes out keeps what came in."""

import datetime
import decimal
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from centroidal.tables import table as tables
from centroidal.tables.parquet_table import ParquetTable

SHOP = (
    "zip;income;share;day;seen;member;card;note;term\n"
    "00501;9000;1,5;2026-01-31;2026-01-31 08:26:00;true;12345678901234567890123;=1+2;36 months\n"
    "10001;10000;;2026-02-01;2026-02-01 09:00:30;false;1;<r>a</r>;60 months\n"
    "94105;52000;1.234,5;;;;2;;36 months\n"
)
TYPED = {
    "zip": ["00501", "10001", "94105"],
    "income": [9000, 10000, 52000],
    "share": [1.5, None, 1234.5],
    "day": [datetime.date(2026, 1, 31), datetime.date(2026, 2, 1), None],
    "seen": [datetime.datetime(2026, 1, 31, 8, 26), datetime.datetime(2026, 2, 1, 9, 0, 30), None],
    "member": [True, False, None],
    "card": ["12345678901234567890123", "1", "2"],
    "note": ["=1+2", "<r>a</r>", None],
    "term": ["36 months", "60 months", "36 months"],
    "cluster": [0, 0, 0],
}


def assert_same_values_and_types(found, expected):
    assert repr(found) == repr(expected)


def test_parquet_gets_real_types(cli):
    Path("in.csv").write_text(SHOP)
    cli("fit", "in.csv", "-k", 1, "-o", "out.parquet")
    assert_same_values_and_types(pq.read_table("out.parquet").to_pydict(), TYPED)


def test_json_lines_get_real_types(cli):
    Path("in.csv").write_text(SHOP)
    cli("fit", "in.csv", "-k", 1, "-o", "out.jsonl")
    objects = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    dates = {name: [value and str(value) for value in TYPED[name]] for name in ("day", "seen")}
    assert_same_values_and_types({key: [item[key] for item in objects] for key in objects[0]}, TYPED | dates)


def test_in_a_workbook_text_stays_text(cli):
    Path("in.csv").write_text(SHOP.replace("note", "=A1"))
    cli("fit", "in.csv", "-k", 1, "-o", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert "f" not in {cell.data_type for row in sheet for cell in row}
    found = {name.replace("=A1", "note"): values for name, *values in sheet.iter_cols(values_only=True)}
    days = [day and datetime.datetime.combine(day, datetime.time()) for day in TYPED["day"]]
    assert_same_values_and_types(found, TYPED | {"day": days})
    cli("fit", "out.xlsx", "-k", 1, "--exclude", "cluster", "-o", "again.parquet")
    assert pq.read_table("again.parquet").to_pydict()["zip"] == TYPED["zip"]


@pytest.mark.parametrize("cells", [["7E8", "4E577"], ["$44", "€88"], ["1234567890123456.07", "1.5"]])
def test_cells_that_a_number_would_change_stay_text(cells, cli):
    Path("in.csv").write_text("x,odd\n1.5,{}\n2.5,{}\n".format(*cells), "utf-8")
    cli("fit", "in.csv", "-k", 1, "--columns", "x", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["odd"].to_pylist() == cells


@pytest.mark.parametrize("names", [[0, 1], pd.MultiIndex.from_product([["a"], ["x", "y"]])])
def test_pandas_opens_the_output_whatever_its_columns_were_called(names, cli):
    pd.DataFrame([[1.5, 2], [2.5, 1]], columns=names).to_parquet("in.parquet")
    cli("fit", "in.parquet", "-k", 1, "-o", "out.parquet")
    assert pd.read_parquet("out.parquet").to_numpy().tolist() == [[1.5, 2, 0], [2.5, 1, 0]]


def test_a_table_too_large_for_a_sheet_is_refused_before_the_fit(cli):
    np.save("in.npy", np.zeros(2**20, np.uint8))
    cli("fit", "in.npy", "-k", 2, "-o", "out.xlsx", fails="1,048,576 rows")
    Path("in.csv").write_text(f"x,note\n1,{'a' * 40_000}\n2,b\n")
    cli("fit", "in.csv", "-k", 2, "-o", "out.xlsx", fails="32,767 characters")
    assert sorted(os.listdir()) == ["in.csv", "in.npy"]


def test_memberships_take_the_decimal_mark_of_the_input(cli):
    Path("in.csv").write_text(";x;x\n1;1,5;2\n2;2,5;3\n3;9,5;7\n")
    cli("fit", "in.csv", "-k", 2, "--method", "soft", "-o", "out.csv")
    assert Path("out.csv").read_text().startswith(";x;x;cluster;membership_0;membership_1\n1;1,5;2;0;")
    shares = pd.read_csv("out.csv", sep=";", decimal=",").filter(like="membership")
    np.testing.assert_allclose(shares.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Łódź Ť", "cp1250"),
        ("Ѓорад Москва", "cp1251"),
        ("東京、ソ表", "cp932"),
        ("北京", "gb18030"),
        ("서울", "cp949"),
    ],
)
def test_another_code_page_goes_out_byte_for_byte(word, encoding, cli):
    rows = [f"{word},x", *(f"{word},{row**2}.5" for row in range(9))]
    Path("in.csv").write_bytes("\n".join(rows).encode(encoding))
    Path("clean.csv").write_bytes("\n".join(rows).encode())
    assert (
        "Read the text as cp1252. If it looks wrong, pass --encoding."
        in cli("fit", "in.csv", "-k", 2, "-o", "out.csv").err
    )
    assert Path("out.csv").read_bytes() == cli("fit", "clean.csv", "-k", 2, "-o", "-").out.encode(encoding)
    assert f"{word} (text)" in cli("fit", "in.csv", "-k", 2, "--encoding", encoding).err


@pytest.mark.parametrize("out", ["out.parquet", "out.csv", "out.jsonl", "out.xlsx"])
def test_every_type_of_a_parquet_file_can_be_written(out, cli):
    moment = datetime.datetime(2026, 1, 31, 8, 26)
    table = pa.table(
        {
            "t": [1.5, np.nan],
            "T": pa.array([0.1, 2], pa.float32()),
            "a.b": [decimal.Decimal("19.99"), None],
            "kind": pa.array(["x", None]).dictionary_encode(),
            "big": [2**60 + 1, None],
            "at": pa.array([moment, None], pa.timestamp("ns")),
            "zoned": pa.array([moment, None], pa.timestamp("ms", "UTC")),
            "took": [datetime.timedelta(hours=1), None],
            "raw": [b"\xff", None],
            "tags": [["a"], []],
            "place": [{"x": 1}, None],
            "nothing": [None, None],
        }
    )
    pq.write_table(table, "in.parquet")
    assert "Used: t, T." in cli("fit", "in.parquet", "-k", 1, "--columns", "t,T", "-o", out).err
    if out == "out.parquet":
        written = pq.read_table(out).drop_columns("cluster")
        assert (written.schema, repr(written.to_pydict())) == (table.schema, repr(table.to_pydict()))
        return
    if out == "out.jsonl":
        first = json.loads(Path(out).read_text().splitlines()[0])
    else:
        frame = (
            pd.read_csv(out, dtype=str) if "csv" in out else pd.read_excel(out, dtype=str, engine="openpyxl")
        )
        first = frame.iloc[0].to_dict()
    found = [str(first[name]) for name in ("t", "T", "a.b", "kind", "big", "at")]
    assert found == ["1.5", "0.1", "19.99", "x", str(2**60 + 1), str(moment)]


def test_a_folder_s_name_is_kept_as_a_column(cli):
    frame = pd.DataFrame({"store": [7, 7, 12], "city": ["a/b", "a/b", "007"], "x": [1.5, 2.5, 9.5]})
    frame.to_parquet("parts", partition_cols=["store", "city"])
    assert "Used: x." in cli("fit", "parts", "-k", 2, "-o", "out.parquet").err
    assert pq.read_table("out.parquet").to_pydict() == frame.to_dict("list") | {"cluster": [0, 0, 1]}


def test_long_texts_in_one_row_group_come_in_small_parts(tmp_path):
    """The footer counts a repeated text once."""
    n = 60_000
    texts = pa.DictionaryArray.from_arrays(np.zeros(n, np.int32), ["x" * 3000])
    pq.write_table(pa.table({"text": texts, "x": np.arange(n)}), tmp_path / "in.parquet", store_schema=False)
    sizes = [part.cells[0].nbytes for part in ParquetTable(tmp_path / "in.parquet").parts()]
    assert sum(sizes) > 3000 * n
    assert max(sizes) < 2 * tables.PART_BYTES


def test_an_array_gives_its_labels_alone(cli):
    np.save("in.npy", [[0, 1], [0, 2], [9, 9]])
    assert cli("fit", "in.npy", "-k", 2, "-o", "-").out == "cluster\n0\n0\n1\n"


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a POSIX terminal")
def test_a_terminal_is_shown_escape_codes_as_text(cli, monkeypatch):
    Path("in.csv").write_text("note,x\n\x1b[31mred\x9b\x07,1\nb,2\n", "utf-8")
    cli("fit", "in.csv", "-k", 1, "--model", "m")
    screen, terminal = os.openpty()
    with open(terminal, "w") as out, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out)
        cli("predict", "m", "in.csv")
        shown = b""
        while b"b,2" not in shown:
            shown += os.read(screen, 1000)
    os.close(screen)
    assert rb"\x1b[31mred\x9b\x07,1,0" in shown


# It stalls in the middle of its output, with the table and its values in temporary files.
STALLED = """
import time
from centroidal.cli.main import main
from centroidal.data import stores
from centroidal.tables import typed_output
stores.HELD_BYTES = 0

def stall(cells):
    print("writing", flush=True)
    for _ in range(1000):
        time.sleep(0.05)

typed_output._for_sheet = stall
main()
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_leaves_nothing_behind(name, tmp_path):
    (tmp_path / "in.csv").write_text(SHOP)
    command = [sys.executable, "-c", STALLED, "fit", "in.csv", "-k", "1", "-o", "out.xlsx"]
    number = getattr(signal, name)
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # a job in the background ignores some
    ) as process:
        assert process.stdout.readline() == b"writing\n"
        assert len(os.listdir(tmp_path)) > 1
        process.send_signal(number)
    assert process.returncode == 128 + number
    assert os.listdir(tmp_path) == ["in.csv"]
