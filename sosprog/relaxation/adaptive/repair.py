"""Making nearly semidefinite Gram matrices semidefinite, at little cost to the bound.

The checks would add a multiple of I, and charge for it on the constraints' box. Around a thin
ellipsoid that box is far too large. So this adds a multiple of definite Gram matrices G₀ whose
polynomial is a constant τ wherever the equalities hold.
"""

from __future__ import annotations

import itertools
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from . import parameters
from .frame import Frame
from .splitting import first_penalty, steps


class _Constant(NamedTuple):
    """G₀ in the first coordinates, τ, and for each block a P with P·G₀·Pᵀ = I on its face."""

    grams: list[Array]
    value: float
    whiteners: list[Array]


class GramRepair:
    """Finds G₀ at first use, by maximising the blocks' trace in a frame for a few steps."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    @property
    def is_possible(self) -> bool:
        """Whether G₀ was found. It exists if the relaxation itself bounds all its moments."""
        return self._constant is not None

    def __call__(self, grams: list[Array]) -> tuple[list[Array], float]:
        """Gram matrices in the first coordinates, made semidefinite; and what the bound loses."""
        if (constant := self._constant) is None:
            return grams, np.inf
        pairs = zip(constant.whiteners, grams, strict=True)
        least = min(np.linalg.eigvalsh(p @ gram @ p.T).min(initial=0) for p, gram in pairs)
        share = -parameters.SAFETY * float(least)
        repaired = [gram + share * own for gram, own in zip(grams, constant.grams, strict=True)]
        return repaired, share * constant.value

    @cached_property
    def _constant(self) -> _Constant | None:
        frame, identity = self._frame, self._frame.storage.identity
        cost = -frame.cost_of(identity)
        rounds = steps(frame, np.zeros(len(identity)), cost, first_penalty(frame, cost))
        for step in itertools.islice(rounds, 1, 1 + parameters.INTERIOR_ROUNDS):
            grams = step.grams + identity
            spectra = [np.linalg.eigh(frame.on_face(at, grams)) for at in range(len(frame.faces))]
            if min(values.min(initial=1) for values, _ in spectra) > parameters.DEFINITE:
                whiteners = [
                    (face @ (vectors / np.sqrt(values))).T
                    for (values, vectors), face in zip(spectra, frame.first_faces(), strict=True)
                ]
                return _Constant(frame.first_grams(grams), -step.value, whiteners)
        return None
