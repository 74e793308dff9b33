"""Choosing the next coordinates, weights and penalty from the blocks X and the Gram matrices S.

The splitting method's error after k steps is at most about ‖X‖·‖S‖ / k. A change of the variables
acts on X by a congruence and on S by its inverse, and is chosen to lower that product.
"""

from __future__ import annotations

import numpy as np

from ...arrays import Array
from . import parameters
from .frame import Frame, Storage
from .splitting import Step


def first_frame(storage: Storage, metric: Array | None) -> Frame:
    """The frame in which `metric` is the identity, and each constraint has norm 1."""
    relaxation = storage.relaxation
    change = np.eye(relaxation.powers.count)
    if metric is not None:
        inner = relaxation.basis.T @ metric @ relaxation.basis
        for members in relaxation.classes(1):
            change[np.ix_(members, members)] = _power(inner[np.ix_(members, members)], 0.5)
    powers, inverse = relaxation.powers, np.linalg.inv(change)
    induced = [powers.induced(inverse, level) for level in range(relaxation.half + 1)]
    lengths = []
    for cone in relaxation.cones:
        forms = cone.forms.reshape(len(cone.forms) ** 2, -1)
        moved = powers.substituted(forms, 2 * (relaxation.half - cone.reach), induced)
        lengths.append(np.linalg.norm(moved, axis=1).max() or 1.0)
    return Frame(storage, change, 1 / np.array(lengths))


def penalty_change(frame: Frame, first: Step, last: Step) -> float:
    """A factor for the penalty, towards one with which X and S would have moved equally far."""
    dual = np.linalg.norm(frame.restricted(last.slack - first.slack))
    ratio = parameters.PENALTY_BIAS * dual / (np.linalg.norm(last.blocks - first.blocks) + 1e-100)
    return float(np.sqrt(np.clip(ratio, 1 / parameters.PENALTY_LIMIT, parameters.PENALTY_LIMIT)))


def next_frame(frame: Frame, blocks: Array, slack: Array) -> tuple[Frame, Array, float]:
    """A frame that balances X and S better, with the point X - S and the trace of X in it."""
    storage, relaxation = frame.storage, frame.storage.relaxation
    primal, primal_sizes = _shares(storage, blocks)
    dual, dual_sizes = _shares(storage, frame.restricted(slack))
    step = np.zeros_like(primal)
    for members in relaxation.classes(1):
        own = np.ix_(members, members)
        balancing = _geometric_mean(np.linalg.inv(primal[own]), dual[own])
        step[own] = _power(balancing, parameters.GAIN / relaxation.half)
    factors = (
        (dual_sizes + parameters.WEIGHT_FLOOR) / (primal_sizes + parameters.WEIGHT_FLOOR)
    ) ** parameters.WEIGHT_GAIN
    factors /= factors[0]
    forward, backward = (
        [relaxation.powers.induced(matrix, level) for level in range(relaxation.half + 1)]
        for matrix in (step, np.linalg.inv(step))
    )
    point, trace = np.empty_like(blocks), 1e-100
    for slot in storage.slots:
        reach, factor = relaxation.cones[slot.cone].reach, factors[slot.cone]
        there, back = slot.part_of(forward[reach]), slot.part_of(backward[reach])
        moved = factor * there @ slot.matrix(blocks) @ there.T
        trace += moved.trace()
        moved -= back.T @ slot.matrix(slack) @ back / factor
        slot.matrix(point)[...] = (moved + moved.T) / 2
    return Frame(storage, step @ frame.change, factors * frame.weights), point, trace


def _shares(storage: Storage, flat: Array) -> tuple[Array, Array]:
    """How the blocks' squared norm is shared among the directions; and each cone's share."""
    relaxation = storage.relaxation
    powers, sizes = relaxation.powers, np.zeros(len(relaxation.cones))
    squares = [np.zeros((len(powers.rows(level)),) * 2) for level in range(relaxation.half + 1)]
    for slot in storage.slots:
        cone, matrix = relaxation.cones[slot.cone], slot.matrix(flat)
        side, square = len(cone.forms), matrix @ matrix
        members = slot.block.members[: len(matrix) // side]
        parts = square.reshape(side, len(members), side, -1)
        squares[cone.reach][np.ix_(members, members)] += np.einsum("aiaj->ij", parts)
        sizes[slot.cone] += square.trace()
    shares = sum(
        level * powers.partial_trace(squares[level], level) for level in range(1, len(squares))
    )
    shares = np.asarray(shares) * powers.count / max(np.trace(shares), 1e-300)
    return shares + parameters.FLOOR * np.eye(powers.count), np.sqrt(
        sizes / max(sizes.sum(), 1e-300)
    )


def _geometric_mean(first: Array, second: Array) -> Array:
    root, inverse = _power(first, 0.5), _power(first, -0.5)
    return np.asarray(root @ _power(inverse @ second @ inverse, 0.5) @ root)


def _power(matrix: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray((vectors * np.maximum(values, 1e-30 * values[-1]) ** exponent) @ vectors.T)
