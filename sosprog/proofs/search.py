"""Looking for a proof near a numerical identity, cheapest way first.

Every way ends in `holds_exactly` or `NumericalCheck.is_proof`, and nothing else is believed.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from ..algebra import Polynomial, monomials
from .blocks import blocks_of
from .expansion import Enclosed
from .identity import AnyIdentity, Identity, fractions, in_rationals, weakened
from .numerical_check import NOISE, NumericalCheck
from .repair import Repair
from .rounding import at_bound, at_optimum
from .semidefinite import deficits
from .series import SeriesCheck
from .verification import holds_exactly, is_well_formed, worst_loss
from .work import RATIONAL_OPERATION, RoundingError, Work

_LEAST_WORK = 2e8  # allowed to any attempt in rationals
_WORK_PER_ENTRY = 3e6  # and beside that for each Gram entry, up to one of the next two
_MAX_ROUNDING = 4e9
_MAX_ABSORBING = 5e10  # higher, since a proved result may depend on it
_MAX_SINGULAR_SIDE = 150  # of a Gram matrix that absorbs in rationals
_TINY = 200  # Gram entries, up to which absorbing in rationals is always worth a try
_ENTRY_COST = 100 * RATIONAL_OPERATION  # the least that such an attempt spends on a Gram entry


def verifies(identity: Identity, tolerance: float | None = None) -> bool:
    """The work of `Certificate.verify`."""
    if (verdict := identity.own_check(tolerance)) is not None:
        return verdict
    if identity.is_exact and holds_exactly(identity):
        return True
    if (identity.is_exact and tolerance is None) or not is_well_formed(identity):
        return False
    with _giving_up():
        if series := SeriesCheck.of(identity):
            return series.loss <= 0 or (tolerance is not None and series.is_within(tolerance))
        check = NumericalCheck(identity)
        if tolerance is not None and check.is_within(tolerance):
            return True
        if _holds(check):
            return True
        if not check.is_near():
            return False
        is_tiny = identity.entry_count <= _TINY
        return _rounded(identity, 1.0) is not None or (is_tiny and _absorbs_exactly(check))
    return False


def as_proof(
    certificate: AnyIdentity, loss: float = 0.0, effort: float = 1.0
) -> AnyIdentity | None:
    """A certificate that `verify` accepts, made from a numerical one without any solver.

    The work is limited by counting operations, so this may be called at any size.

    Args:
        certificate: A certificate that may leave a remainder.
        loss: By how much its bound may be weakened, in the user's units.
        effort: A factor on the limit of work. The limit grows with the certificate's size.

    Returns:
        The certificate itself, another with the same system and objective, or None.
    """
    if (verdict := certificate.own_check()) is not None:
        return certificate if verdict else None
    if certificate.is_exact:
        return certificate if holds_exactly(certificate) else None
    if not is_well_formed(certificate):
        return None
    with _giving_up():
        if series := SeriesCheck.of(certificate):
            return series.proof(loss)
        check = NumericalCheck(certificate)
        if _holds(check):
            return certificate
        if check.loss < 0.01 * loss:  # the remainder is bounded, and the bound can pay for it
            weaker = replace(certificate, bound=weakened(certificate, 2 * check.loss).bound)
            if NumericalCheck(weaker).is_proof():
                return weaker
        if not loss:
            return _rounded(certificate, effort)
        if found := _rounded(certificate, effort / 2, loss):
            return found
        weaker = weakened(certificate, loss)
        return weaker if _holds(NumericalCheck(weaker)) else _rounded(weaker, effort)
    return None


@contextlib.contextmanager
def _giving_up() -> Iterator[None]:
    """Numbers too large for floating point end a step without a proof, and without a warning."""
    failures = RoundingError, OverflowError, np.linalg.LinAlgError
    with np.errstate(all="ignore"), contextlib.suppress(*failures):
        yield


def _holds(check: NumericalCheck) -> bool:
    """Whether the identity is a proof with no change beyond absorbing its remainder."""
    if check.is_proof():
        return True
    if _ENTRY_COST * check.given.entry_count > _MAX_ABSORBING:
        return False
    # In rationals, a remainder that floating point only knows to be tiny may be zero.
    is_tiny = abs(check.remainder.values) <= check.remainder.errors
    sure = Enclosed.of(check.remainder.terms.keep(~is_tiny))
    may_hold = worst_loss(sure, check.identity.enclosure) <= NOISE * check.size
    if may_hold and holds_exactly(check.given, may_charge=True):
        return True
    with _giving_up():
        return check.may_absorb() and _absorbs_exactly(check)
    return False


def _absorbs_exactly(check: NumericalCheck) -> bool:
    """Absorb in rationals, where equalities and localizing blocks can take their part too."""
    identity, enclosure = check.identity, check.identity.enclosure
    blocks = [replace(block, gram=fractions(block.gram)) for block in blocks_of(identity)]
    bare = in_rationals(replace(identity, squares=(), matrix_squares=()))
    repair = Repair(bare, blocks, Work(min(_allowance(identity), _MAX_ABSORBING)))
    remainder = repair.draft.remainder_terms()
    is_charged = abs(remainder.coefficients.floats()) > NOISE * check.size
    is_charged &= np.isfinite(enclosure.magnitudes(remainder.rows))
    is_charged &= monomials.degrees(remainder.rows) > 0
    charge = worst_loss(Enclosed.of(remainder.keep(is_charged)), enclosure)
    if not math.isfinite(charge):
        return False
    unwanted = Polynomial(bare.space, remainder.keep(~is_charged), ()) - Fraction(charge)
    repaired = repair.run(unwanted.terms)
    # Where floats cannot show a matrix to be semidefinite, the exact test grows as its side⁴.
    large = (b.gram for b in blocks_of(repaired) if len(b.gram) > _MAX_SINGULAR_SIDE)
    if any(deficits(gram.astype(float)[None]).any() for gram in large):
        return False
    return holds_exactly(repaired, may_charge=True)


def _rounded(identity: AnyIdentity, effort: float, loss: float = 0.0) -> AnyIdentity | None:
    """An exact identity of the same claim, or with `loss` of the optimum next to its bound."""
    work = Work(effort * min(_allowance(identity), _MAX_ROUNDING))
    if _ENTRY_COST * identity.entry_count <= work.left:
        with _giving_up():
            return at_optimum(identity, loss, work) if loss else at_bound(identity, work)
    return None


def _allowance(identity: Identity) -> float:
    return _LEAST_WORK + _WORK_PER_ENTRY * (identity.entry_count + len(identity.multipliers.terms))
