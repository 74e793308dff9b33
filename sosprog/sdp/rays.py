"""Checking a solver's evidence that a program is infeasible or unbounded.

A solver's ray has small errors, and so rules out only small solutions. It counts here once it is
polished until every equation and block holds to the rounding of its own terms. Scaling rows or
unknowns does not change that test, so a small coefficient cannot pass for zero.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse

from .. import clock
from ..arrays import EPSILON, Array, Sparse
from .problem import SDP, BlockFamily, Iterate

_ROUNDING = 32 * EPSILON
_MARGIN = 1e-9  # by which the cost must fall, relative to its terms
_NOISE_LEVELS = (0, 1e-10, 1e-7, 1e-5, 1e-3)  # below which a ray's entries are taken for zeros
_INDEFINITE = 0.1  # of the largest eigenvalue; polishing would take long to fail on such a guess
_NEWTON_STEPS = 6
_INNER_STEPS = 300


def separating_functional(sdp: SDP, iterate: Iterate) -> Array | None:
    """Moments that show that no unknowns and Gram matrices exist, if the iterate is near such."""
    guess = np.append(0.0, iterate.moments[1:])
    spectra = [np.linalg.eigvalsh(family.matrices(guess)) for family in sdp.families]
    values = np.concatenate([[0], *spectra], axis=None)
    if -values.min() > max(_INDEFINITE * values.max(), _NOISE_LEVELS[-1] * abs(guess).max()):
        return None
    return _Cone(sdp.cost, sdp.equalities, sdp.families).ray_near(guess)


def is_improving_direction(sdp: SDP, iterate: Iterate) -> bool:
    """Whether the iterate is near a direction that keeps the constraints and gains forever."""
    rows, families, start = [sdp.equalities], [], len(iterate.multipliers)
    packed = (f.pack(gram).ravel() for f, gram in zip(sdp.families, iterate.grams, strict=True))
    direction = np.concatenate([iterate.multipliers, *packed])
    for family in sdp.families:
        rows.append(family.entries * np.tile(family.multiplicity, family.count)[:, None])
        own = scipy.sparse.eye_array(rows[-1].shape[0], len(direction), k=start, format="csr")
        families.append(replace(family, entries=own, kernel=None))
        start += own.shape[0]
    identity = scipy.sparse.vstack(rows).T.tocsr()
    cone = _Cone(identity[[0]].toarray()[0], identity[1:], families)
    return cone.ray_near(direction) is not None


@dataclass(frozen=True, eq=False)
class _Cone:
    """A ray y has equalities·y = 0, semidefinite blocks, and cost·y < 0."""

    cost: Array
    equalities: Sparse
    families: Sequence[BlockFamily]

    def ray_near(self, guess: Array) -> Array | None:
        for noise in _NOISE_LEVELS:
            ray, error = guess / abs(guess).max(), np.inf
            for _ in range(_NEWTON_STEPS):
                ray = np.where(abs(ray) > max(noise, EPSILON), ray, 0)
                if not self.cost @ ray < -_MARGIN * (abs(self.cost) @ abs(ray)):
                    break
                earlier, error = error, self._error(ray)
                if error <= _ROUNDING:
                    return ray
                if error > earlier / 2:
                    break
                clock.checkpoint()
                ray = self._polished(ray, noise)
        return None

    def _error(self, ray: Array) -> float:
        """The worst violation, relative to the terms that it is the sum of."""
        errors = [abs(self.equalities @ ray) * _reciprocal(abs(self.equalities) @ abs(ray))]
        for family in self.families:
            blocks, units = family.matrices(ray), _units(family, ray)
            errors.append(-np.linalg.eigvalsh(blocks * units)[:, 0] / family.side)
            # Beside a diagonal entry without terms, the whole row must vanish.
            sizes = family.unpack(abs(family.entries) @ abs(ray))
            errors.append((abs(blocks) * _reciprocal(sizes))[units == 0])
        return max(float(part.max(initial=0)) for part in errors)

    def _polished(self, ray: Array, noise: float) -> Array:
        """A Newton step, on the nonzero entries, to the equations and to zero small eigenvalues."""
        from scipy.sparse.linalg import LinearOperator, lsqr

        sizes = abs(ray)
        # Beside a diagonal entry without terms, the whole row must vanish.
        emptied = (f.entries[f.pack(_units(f, ray) == 0).ravel()] for f in self.families)
        rows = scipy.sparse.vstack([self.equalities, *emptied], format="csr")
        weights = _reciprocal(abs(rows) @ sizes)
        equalities = (rows * weights[:, None]).tocsr()
        transposed, faces = equalities.T, []
        for family in self.families:
            units = _units(family, ray)
            values, vectors = np.linalg.eigh(family.matrices(ray) * units)
            kernel = vectors * (values <= noise)[:, None, :]
            kernel *= np.sqrt(np.einsum("bii->bi", units))[:, :, None]
            if kernel.any():
                faces.append((family, kernel, kernel.swapaxes(1, 2)))
        ends = np.cumsum([len(weights), *(kernel.size for _, kernel, _ in faces)])

        def violations(y: Array) -> Array:
            blocks = ((left @ f.matrices(y) @ right).ravel() for f, right, left in faces)
            return np.concatenate([equalities @ y, *blocks])

        def adjoint(prices: Array) -> Array:
            first, *rest = np.split(prices, ends[:-1])
            total = transposed @ first
            for (family, left, right), part in zip(faces, rest, strict=True):
                total += family.adjoint(left @ part.reshape(left.shape) @ right)
            return np.asarray(sizes * total)

        shape = ends[-1], len(ray)
        jacobian = LinearOperator(shape, lambda d: violations(sizes * d), adjoint, dtype=float)
        step = lsqr(jacobian, violations(ray), atol=1e-9, btol=1e-9, iter_lim=_INNER_STEPS)[0]
        return np.asarray(ray - sizes * step)


def _units(family: BlockFamily, ray: Array) -> Array:
    """Factors for the blocks' entries that give each diagonal entry terms of total size 1."""
    sizes = (abs(family.diagonal_entries) @ abs(ray)).reshape(family.count, family.side)
    roots = np.sqrt(_reciprocal(sizes))
    return np.asarray(roots[:, :, None] * roots[:, None, :])


def _reciprocal(sizes: Array) -> Array:
    return np.asarray(np.divide(1, sizes, out=np.zeros(sizes.shape), where=sizes > 0))
