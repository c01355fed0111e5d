"""`centroidal stream`, as a process at the end of a pipe."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from samples import blobs
from sklearn.metrics import adjusted_rand_score as ari

from centroidal import load

X, TRUTH = blobs(3000, 2, 3, 40)
LINES = [f"{a * 1000:.2f},{b:.3f}\n" for a, b in X]


def start(*options):
    command = [sys.executable, "-m", "centroidal", "stream", *map(str, options)]
    return subprocess.Popen(command, text=True, bufsize=1, stdin=-1, stdout=-1, stderr=-1)


@pytest.fixture
def stream(cli):
    def run(text, *options):
        Path("stream.txt").write_text(text, newline="")
        out, err = cli("stream", *options, stdin="stream.txt")
        return out.split("\n")[:-1], err

    return run


def test_a_bad_line_is_reported_and_passed_over(stream):
    lines = ["x,y\n", *LINES[:1500], "1,oops\n", "1,2,3\n", *LINES[1500:]]
    labels, err = stream("".join(lines), "-k", 3)
    assert labels[1500:1502] == ["", ""]
    assert ari(TRUTH, labels[:1500] + labels[1502:]) == 1
    assert "line 1502: 'oops'" in err
    assert "line 1503: it has 3 cells" in err


def test_titles_and_decimal_commas_change_nothing(stream):
    marks = str.maketrans(",.", ".,")
    lines = [f"{int(a * 99):,};{b:.3f}\n".translate(marks) for a, b in X]
    plain = "".join(f"{int(a * 99)},{b:.3f}\n" for a, b in X)
    assert stream("Readings, 2026\n\nx;y\n" + "".join(lines), "-k", 5)[0] == stream(plain, "-k", 5)[0]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n" + "".join(LINES),
        "".join(LINES),
        "Readings\n\nx;y\n" + "".join(line.translate(str.maketrans(",.", ";,")) for line in LINES),
        "id,name,x,y\r\n" + "".join(f'{i},"a, b",{line.strip()}\r\n' for i, line in enumerate(LINES)),
        "1990,2000,cluster\n" + "".join(f"{line.strip()},{i % 7}\n" for i, line in enumerate(LINES)),
        "x y\nm kg\n" + "".join(LINES).replace(",", "   "),
    ],
    ids=["header", "no header", "title and semicolons", "ids and text", "years and a result", "units"],
)
def test_fit_and_stream_read_one_file_alike(text, cli, stream, tmp_path):
    (tmp_path / "in.csv").write_text(text, newline="")
    fitted = cli("fit", "in.csv", "-k", 3, "-o", "-")
    labels, err = stream(text, "-k", 3)
    assert re.search(r"Used: .*?\.", err)[0] in fitted.err
    assert ari([line[-1] for line in fitted.out.splitlines()[1:]], labels) == 1


@pytest.mark.parametrize("n", [8, 3000])
def test_a_row_of_totals_is_passed_over(n, stream):
    rows = np.abs(X[:n]).round(2).tolist()
    text = "x,y\n" + "".join(f"{x},{y}\n" for x, y in rows)
    labels, err = stream(text + "{:.2f},{:.2f}\n".format(*np.sum(rows, axis=0)), "-k", 3)
    assert labels == [*stream(text, "-k", 3)[0], ""]
    assert f"Skipped line {n + 2}: it holds the totals" in err


def test_an_unclosed_quote_spoils_only_its_line():
    with start("-k", 2, "--no-scale") as process:
        answers = []
        for line in "x,y\n1,2\n", '"3,4\n', "5,6\n":
            process.stdin.write(line)
            answers.append(process.stdout.readline().strip())
        assert "Skipped line 3" in process.communicate()[1]
    assert list(map(bool, answers)) == [True, False, True]


def test_a_mark_that_the_first_rows_lack_is_read_unless_it_is_ambiguous(stream):
    labels, err = stream("x;y\n1;2\n1,5;2\n1,234;2\n", "-k", 2, "--no-scale")
    assert list(map(bool, labels)) == [True, True, False]
    assert "line 4: '1,234' in column 'x' is ambiguous without --decimal" in err


def test_json_lines_with_a_halflife(stream):
    text = "".join(json.dumps({"id": i, "name": "a", "x": a, "y": b}) + "\n" for i, (a, b) in enumerate(X))
    labels, err = stream(text, "-k", 3, "--halflife", 0.05)
    assert "Used: x, y." in err
    assert ari(TRUTH, labels) > 0.99


@pytest.mark.parametrize("options", [(), ("--halflife", 0.1)])
def test_it_answers_at_once_and_resumes_after_a_kill(options, stream, tmp_path):
    path = tmp_path / "model"
    with start("-k", 3, "--no-scale", "--model", path, *options) as process:
        first = []
        for line in ["x,y\n" + LINES[0], *LINES[1:1024]]:
            process.stdin.write(line)
            first.append(process.stdout.readline().strip())
        deadline = time.monotonic() + 60
        while not path.exists() or load(path)._streamed_rows < 1024:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        process.kill()
    rest, err = stream("".join(LINES[1024:]), "--model", path)
    assert "Resumed after 1,024 rows" in err
    assert first + rest == stream("x,y\n" + "".join(LINES), "-k", 3, "--no-scale", *options)[0]


def test_a_batch_model_is_not_overwritten(cli, tmp_path):
    (tmp_path / "in.csv").write_text("".join(LINES))
    cli("fit", "in.csv", "-k", 3, "--model", "m")
    cli("stream", "--model", "m", fails="cannot be resumed")
    cli("stream", fails="Give -k")
