"""Smooth ways from one budget to another, so that neighboring shapes get neighboring plans."""

import math


def ramp(value: float, ends: tuple[float, float]) -> float:
    """0 up to the first end and 1 from the second, and between them even on a scale of ratios."""
    low, high = ends
    return clip(math.log(value / low) / math.log(high / low), 0, 1)


def between(ends: tuple[float, float], share: float) -> float:
    """That share of the way from the first end to the second, on a scale of ratios."""
    first, second = ends
    return float(first ** (1 - share) * second**share)


def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
