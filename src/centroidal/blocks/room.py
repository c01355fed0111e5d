"""Whether the memory promise has room for many copies of the centers. It counts on three."""

_FREE_VALUES = 2**23  # 64 MB: its fixed part has room for the further copies of so many
_LEAST_VALUES_A_CENTER_VALUE = 32  # in the rows, from which its share of them has room


def are_large(center_values: int) -> bool:
    return center_values > _FREE_VALUES


def have_few_rows(center_values: int, row_values: float) -> bool:
    """Or sparse ones. A fit is *cramped* if this holds of large centers."""
    return row_values <= _LEAST_VALUES_A_CENTER_VALUE * center_values
