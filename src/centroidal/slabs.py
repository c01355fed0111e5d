"""Cutting work into slabs, so that no temporary array grows with the input."""

from collections.abc import Iterator

# Values in a slab: 16 MB of float32. That hides the cost of a call, and several fit in the memory promise.
SLAB_VALUES = 2**22


def ceil_div(count: int, step: int) -> int:
    return (count + step - 1) // step


def round_up(count: int, step: int) -> int:
    return ceil_div(count, step) * step


def runs(start: int, stop: int, length: int) -> Iterator[slice]:
    """The range from `start` to `stop`, in slices of `length`. The last may be shorter."""
    for first in range(start, stop, length):
        yield slice(first, min(first + length, stop))


def slabs(count: int, width: int, most_values: int = SLAB_VALUES) -> Iterator[slice]:
    """Slices of `count` rows of `width` values. Each holds at most `most_values`, or else one row."""
    return runs(0, count, max(1, most_values // width))
