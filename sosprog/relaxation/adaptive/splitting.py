"""Douglas-Rachford splitting between the semidefinite blocks and the consistent ones.

One point Z holds both the blocks X, its positive part, and the Gram matrices σ·(X - Z).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ... import clock
from ...arrays import Array
from ...numerics import Anderson
from . import parameters
from .frame import Frame


@dataclass(frozen=True, eq=False)
class Step:
    """The state after a step.

    Attributes:
        blocks: X, which is semidefinite.
        slack: X - Z, which is semidefinite on the faces.
        numbers: Those of the consistent blocks.
        move: The consistent blocks less X.
        value: The dual objective of `grams`.
        grams: Matrices that match the cost, and are nearly semidefinite on the faces.
    """

    blocks: Array
    slack: Array
    numbers: Array
    move: Array
    value: float
    grams: Array

    @property
    def residual(self) -> float:
        """The length of `move`."""
        return float(np.linalg.norm(self.move))


def steps(frame: Frame, point: Array, cost: Array, penalty: float) -> Iterator[Step]:
    """The first step from `point`, and then the last of each round."""
    anderson, pull, count = Anderson(len(point)), cost / penalty, 1
    while True:
        for _ in range(count):
            clock.checkpoint()
            blocks = frame.semidefinite(point)
            slack = blocks - point
            numbers, value = frame.consistent(blocks + slack, pull)
            move = frame.storage.spread(numbers)
            move -= blocks
            point = anderson.following(point + parameters.RELAXATION * move, move)
        yield Step(blocks, slack, numbers, move, penalty * value, penalty * (slack - move))
        count = parameters.STEPS_PER_ROUND


def first_penalty(frame: Frame, cost: Array) -> float:
    """A penalty for a start from 0."""
    least, _ = frame.consistent(np.zeros(frame.storage.size), 0 * cost)
    return parameters.FIRST_PENALTY * float((np.linalg.norm(cost) or 1) / np.linalg.norm(least))
