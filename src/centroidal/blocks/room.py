"""Whether the memory promise has room for many copies of the centers. It counts on three."""

_FREE_VALUES = 2**23  # 64 MB: its fixed part has room for the further copies of so many
_LEAST_VALUES_A_CENTER_VALUE = 32  # in the rows, from which its share of them has room


def are_large(center_values: int) -> bool:
    return center_values > _FREE_VALUES


def is_cramped(row_values: float, center_values: int) -> bool:
    """Whether large centers have so few rows, or such sparse ones, that a fit must save on copies."""
    return are_large(center_values) and row_values <= _LEAST_VALUES_A_CENTER_VALUE * center_values
