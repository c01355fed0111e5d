"""The random coordinates that centers start from, drawn as River draws them."""

import itertools
import random
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array

_SEED_BITS = 128
_MOST_REPLAYED = 1000  # draws: fetching the generator's state takes as long as about 30 of them


class Position(NamedTuple):
    """A point in the series of draws."""

    state: Any  # of the generator, at some earlier point; None for the one that its seed gives
    draws_since: int


class RandomStarts:
    """A series of normal draws that knows its `position`, and can go back to an earlier one."""

    def __init__(self, seed: int | None) -> None:
        self._seed = random.SystemRandom().getrandbits(_SEED_BITS) if seed is None else seed
        self._rng = random.Random(self._seed)
        self.position = Position(None, 0)

    def state(self) -> Any:
        return self._rng.getstate()

    def draw(self, count: int, mu: float, sigma: float) -> Array:
        gauss = self._rng.gauss
        draws = np.fromiter(itertools.starmap(gauss, itertools.repeat((mu, sigma))), np.float64, count)
        state, since = self.position
        since += count
        self.position = Position(state, since) if since <= _MOST_REPLAYED else Position(self.state(), 0)
        return draws

    def go_to(self, position: Position) -> None:
        if position.state is None:
            self._rng.seed(self._seed)
        else:
            self._rng.setstate(position.state)
        for _ in range(position.draws_since):
            self._rng.gauss()
        self.position = position
