"""The bytes of standard input, as they arrive."""

import os
import queue
import threading
from collections.abc import Iterator

_BLOCK_BYTES = 2**18
# Read ahead. Those that wait are taken together, so a busy stream has few, long batches.
_WAITING_BLOCKS = 16


def arriving_blocks(patience: float) -> Iterator[bytes | None]:
    """None follows `patience` idle seconds. The last block is empty."""
    blocks: queue.Queue[bytes | OSError] = queue.Queue(_WAITING_BLOCKS)
    threading.Thread(target=_read_into, args=[blocks], daemon=True).start()
    while True:
        try:
            arrived = [blocks.get(timeout=patience)]
        except queue.Empty:
            yield None
            continue
        arrived += [blocks.get() for _ in range(blocks.qsize())]
        if data := b"".join(block for block in arrived if isinstance(block, bytes)):
            yield data
        if isinstance(arrived[-1], OSError):
            raise arrived[-1]
        if not arrived[-1]:
            yield b""
            return


def _read_into(blocks: queue.Queue[bytes | OSError]) -> None:
    try:
        while block := os.read(0, _BLOCK_BYTES):
            blocks.put(block)
        blocks.put(b"")
    except OSError as error:
        blocks.put(error)
