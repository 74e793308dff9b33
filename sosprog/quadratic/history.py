"""The memory of L-BFGS. It only suggests directions, so single precision is enough."""

from __future__ import annotations

from collections import deque

import numpy as np

from ..arrays import Array

_LENGTH = 6


class History:
    """The latest steps, each with the change of the gradient and the inner product of the two."""

    def __init__(self) -> None:
        self._pairs: deque[tuple[Array, Array, float]] = deque(maxlen=_LENGTH)

    def append(self, step: Array, after: Array, before: Array, product: float) -> None:
        """Remember a step, given the gradients after and before it."""
        change = np.subtract(after, before, out=np.empty(step.shape, np.float32))
        self._pairs.append((step.astype(np.float32), change, product))

    def clear(self) -> None:
        """Forget all steps."""
        self._pairs.clear()

    def turn(self, axes: Array) -> None:
        """Follow a rotation of the factor's columns."""
        axes = axes.astype(np.float32)
        turned = [(step @ axes, change @ axes, product) for step, change, product in self._pairs]
        self._pairs = deque(turned, maxlen=_LENGTH)

    def direction(self, gradient: Array, inverse: Array) -> Array:
        """The quasi-Newton step, where `inverse` is the inverse Hessian's estimated diagonal."""
        from scipy.linalg.blas import saxpy, sdot

        direction, shares = gradient.astype(np.float32).ravel(), []
        for step, change, product in reversed(self._pairs):
            shares.append(sdot(step.ravel(), direction) / product)
            direction = saxpy(change.ravel(), direction, a=-shares[-1])
        direction *= inverse.ravel()
        if self._pairs:
            _, change, product = self._pairs[-1]
            direction *= product / (sdot((change * inverse).ravel(), change.ravel()) or product)
        for (step, change, product), share in zip(self._pairs, reversed(shares), strict=True):
            share -= sdot(change.ravel(), direction) / product
            direction = saxpy(step.ravel(), direction, a=share)
        return np.negative(direction, dtype=float).reshape(gradient.shape)
