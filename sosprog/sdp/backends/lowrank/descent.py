"""Preconditioned L-BFGS that needs gradients only."""

from collections.abc import Callable

import numpy as np

from ....arrays import Array
from . import parameters


class _Curvature:
    """The latest steps s and changes of the gradient y, and the inverse Hessian they suggest."""

    def __init__(self, scaling: Array, precondition: Callable[[Array], Array], memory: int) -> None:
        self._precondition, self._scaling = precondition, scaling
        self._steps, self._changes = np.empty((2, memory, len(scaling)), scaling.dtype)
        self._products = np.zeros((memory, memory))  # sᵢ·yⱼ, where i is not after j
        self._seen, self._length = 0, 1.0

    def learn(self, step: Array, change: Array) -> None:
        if (product := float(step @ change)) <= 0:
            return
        at, self._seen = self._seen % len(self._steps), self._seen + 1
        self._steps[at], self._changes[at], self._products[at] = step, change, 0
        self._products[: self._seen, at] = self._steps[: self._seen] @ change
        self._length = product / float(change @ (self._scaling * change))

    def direction(self, gradient: Array) -> Array:
        """The two-loop recursion, with each loop as one triangular system."""
        if not (count := self._seen):
            return -self._precondition(gradient)
        steps, changes = self._steps[:count], self._changes[:count]
        products = self._products[:count, :count]
        inverse = np.linalg.inv(products)
        first = inverse @ (steps @ gradient)
        found = self._precondition(first.astype(gradient.dtype) @ changes - gradient)
        found *= self._length
        second = (products.diagonal() * first + changes @ found) @ inverse
        found -= second.astype(gradient.dtype) @ steps
        return found


def descend(
    gradient_at: Callable[[Array], Array],
    point: Array,
    scaling: Array,
    project: Callable[[Array], Array],
    finished: Callable[[int, Array], bool],
    memory: int,
) -> tuple[Array, Array]:
    """Step until `finished(steps, gradient)`. The last gradient taken is at the point returned.

    `scaling` estimates the diagonal of the inverse Hessian, and `project` keeps steps feasible.
    """
    curvature = _Curvature(scaling, lambda vector: project(scaling * vector), memory)
    gradient, steps = gradient_at(point), 0
    while not finished(steps, gradient):
        step = curvature.direction(gradient)
        if not (slope := float(step @ gradient)) < 0:
            break
        following = gradient_at(moved := point + step)
        for _ in range(parameters.BACKTRACKS):
            if (final_slope := float(step @ following)) <= -parameters.OVERSHOOT * slope:
                break
            shrink = max(0.1, slope / (slope - final_slope))
            step, slope = shrink * step, shrink * slope
            following = gradient_at(moved := point + step)
        curvature.learn(step, following - gradient)
        point, gradient, steps = moved, following, steps + 1
    return point, gradient
