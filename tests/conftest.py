import contextlib
import os
import re
import signal
import sys
import warnings
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


class Run(NamedTuple):
    out: str
    err: str


@contextlib.contextmanager
def reading_from(path):
    """For `stream`, which also takes over Ctrl-C."""
    if path is None:
        yield
        return
    saved = os.dup(0)
    handler = signal.getsignal(signal.SIGINT)
    with open(path, "rb") as file:
        os.dup2(file.fileno(), 0)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        os.dup2(saved, 0)
        os.close(saved)


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Run a command in this process, in `tmp_path`. With `fails`, it must give one line that matches."""
    from centroidal.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*args, fails=None, stdin=None):
        monkeypatch.setattr(sys, "argv", ["centroidal", *map(str, args)])
        capfd.readouterr()
        with reading_from(stdin), warnings.catch_warnings(), pytest.raises(SystemExit) as end:
            main()
        result = Run(*capfd.readouterr())
        assert bool(end.value.code) == bool(fails), result.err
        assert not fails or (re.fullmatch(f"Error: .*{fails}.*\n", result.err) and not result.out), result.err
        return result

    return run


@pytest.fixture
def small_chunks(monkeypatch):
    """Makes modest data take the path of data that does not fit in memory."""
    monkeypatch.setattr("centroidal.data.stores.HELD_BYTES", 1000)
    monkeypatch.setattr("centroidal.data.stores.CHUNK_VALUES", 24_000)
    monkeypatch.setattr("centroidal.tables.table.PART_BYTES", 200_000)
    for module in "decoding", "text":
        monkeypatch.setattr(f"centroidal.tables.{module}.BLOCK_BYTES", 100_000)
