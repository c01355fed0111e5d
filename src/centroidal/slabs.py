"""Whole numbers of steps."""


def ceil_div(a: int, b: int) -> int:
    return (a + b - 1) // b


def round_up(count: int, step: int) -> int:
    return ceil_div(count, step) * step
