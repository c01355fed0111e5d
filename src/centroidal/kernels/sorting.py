"""Sorting rows by their labels."""

from ..arrays import Array
from .jit import kernel


@kernel
def sort_by_label(labels: Array, starts: Array, members: Array) -> None:
    """A counting sort. `starts` (k + 2,) comes as zeros, and its last place is scratch."""
    for label in labels:
        starts[label + 2] += 1
    for j in range(2, len(starts)):
        starts[j] += starts[j - 1]
    for i in range(len(labels)):
        members[starts[labels[i] + 1]] = i
        starts[labels[i] + 1] += 1
