"""Ending tidily when the process is told to."""

import contextlib
import signal
import sys
from collections.abc import Iterator

STOPPING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextlib.contextmanager
def exiting_on_signals() -> Iterator[None]:
    """They raise, as Ctrl-C does, so that unfinished files are removed. `nohup` is still heeded."""
    heeded = [number for number in STOPPING if signal.getsignal(number) is signal.SIG_DFL]
    for number in heeded:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in heeded:
            signal.signal(number, signal.SIG_DFL)
