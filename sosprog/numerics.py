"""Numerical tools that solvers share: acceleration, an eigenvalue bound, and threads."""

from __future__ import annotations

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np

from .arrays import EPSILON, Array

__all__ = ["Anderson", "blas_thread_count", "blas_threads", "eigenvalue_bound"]

Map: TypeAlias = Callable[..., Iterable[Any]]

_DAMPING = 1e-6  # keeps Anderson's least-squares problem well posed
_SAFEGUARD = 1.5  # an accelerated step that lengthens the residual this much is taken back


class Anderson:
    """Anderson acceleration of a fixed-point iteration x ← g(x).

    It combines the latest images g(x) with the weights that make the same combination of their
    residuals least. If the residual then grows, it goes back to the plain iteration's point.

    Args:
        size: The number of entries of x.
        history: How many steps are combined. Each takes 8 bytes for each entry of x.

    Examples:
        >>> from sosprog.numerics import Anderson
        >>> x, anderson = np.zeros(1), Anderson(1)
        >>> for _ in range(12):
        ...     x = anderson.following(np.cos(x), np.cos(x) - x)
        >>> round(float(x[0]), 6)
        0.739085
    """

    def __init__(self, size: int, history: int = 10) -> None:
        # Differences need few digits, and reading them is most of the cost.
        self._residuals, self._images = np.empty((2, history, size), np.float32)
        self._products = np.zeros((history, history))
        self.forget()

    def forget(self) -> None:
        """Start afresh, as when g has changed."""
        self._seen = 0
        self._last: tuple[Array, Array, float] | None = None

    def following(self, image: Array, residual: Array) -> Array:
        """The next point.

        Args:
            image: g(x) at the last point x. It is kept, so do not change it afterwards.
            residual: g(x) - x, or that with fixed weights.

        Returns:
            The point at which to evaluate g next, with the shape and type of `image`.
        """
        last, length = self._last, float(np.linalg.norm(residual))
        if last is not None and self._seen and length > _SAFEGUARD * last[2]:
            self.forget()
            return last[0]
        residual = residual.astype(np.float32).ravel()
        self._last = image, residual, length
        if last is None:
            return image
        at, self._seen = self._seen % len(self._products), self._seen + 1
        np.subtract(image, last[0], out=self._images[at].reshape(image.shape), casting="same_kind")
        np.subtract(residual, last[1], out=self._residuals[at])
        changes = self._residuals[: self._seen]
        products = self._products[: len(changes), : len(changes)]
        products[at] = products[:, at] = changes @ changes[at]
        damping = _DAMPING * products.trace() + 1e-30
        weights = np.linalg.solve(products + damping * np.eye(len(changes)), changes @ residual)
        correction = weights.astype(np.float32) @ self._images[: len(changes)]
        return np.asarray(image - correction.reshape(image.shape))


def eigenvalue_bound(matrix: Array) -> float:
    """An upper bound on the largest eigenvalue, which allows for LAPACK's rounding errors.

    Args:
        matrix: A symmetric matrix. Only its lower triangle is read.

    Returns:
        The computed eigenvalue plus 16·(side + 1)·ε times the matrix's spectral norm.

    Examples:
        >>> from sosprog.numerics import eigenvalue_bound
        >>> 3 <= eigenvalue_bound(np.ones((3, 3))) < 3 + 1e-12
        True
    """
    values = np.linalg.eigvalsh(np.asarray(matrix, dtype=float))
    return float(values[-1] + 16 * EPSILON * (len(values) + 1) * np.abs(values).max())


def blas_thread_count() -> int:
    """The number of threads that BLAS may use at present."""
    return max((int(library.num_threads or 1) for library in _blas_libraries()), default=1)


@contextlib.contextmanager
def blas_threads(count: int | None) -> Iterator[None]:
    """Run the enclosed code with `count` BLAS threads, and then restore the counts found.

    NumPy and SciPy each bring a pool of threads. Small products do not repay waking them, and
    the idle threads of one pool slow the other down.

    Args:
        count: The number of threads for each BLAS library, or None to leave them as they are.
    """
    found = [(library, library.num_threads) for library in _blas_libraries()] if count else []
    changed = [(library, before) for library, before in found if before != count]
    try:
        for library, _ in changed:
            library.set_num_threads(count)
        yield
    finally:
        for library, before in changed:
            library.set_num_threads(before)


@contextlib.contextmanager
def parallel_map(threads: int) -> Iterator[Map]:
    """A `map` that runs on several threads, while BLAS is kept to one.

    It suits work that mixes small products with other NumPy calls, which BLAS alone would leave
    on one core. No thread outlives the enclosed code.

    Args:
        threads: How many threads work, with the caller's. Of n threads, each takes every n-th item.
    """

    def each(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        def run(first: int) -> None:
            found[first::threads] = [function(item) for item in items[first::threads]]

        found: list[Any] = [None] * len(items)
        # A copy of the context carries NumPy's error state and the time limit to the thread.
        others = [
            pool.submit(contextvars.copy_context().run, run, first)
            for first in range(1, min(threads, len(items)))
        ]
        run(0)
        for other in others:
            other.result()
        return found

    with blas_threads(1), ThreadPoolExecutor(max(threads - 1, 1)) as pool:
        yield each


@functools.cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded to be found)
    import threadpoolctl

    return list(threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers)
