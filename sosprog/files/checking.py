"""What a saved certificate shows, and whether that is what its result says."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from ..proofs import Certificate, RoundingError
from ..solve import Result, Status

_SLACK = 1e-3  # relative: rounding to rationals may weaken a bound, though by far less


@dataclass(frozen=True)
class Finding:
    """`fault` says why the check failed, and is empty if it passed."""

    certificate: Certificate
    fault: str

    @property
    def verified(self) -> bool:
        """Whether the check passed."""
        return not self.fault

    @property
    def claim(self) -> str:
        """What the certificate is meant to show."""
        certificate = self.certificate
        if _refutes(certificate):
            return "the system has no solution"
        bound = certificate.bound if certificate.is_exact else f"{certificate.bound:.10g}"
        averaged = any(constraint.is_average for constraint in certificate.system)
        left = f"E[{certificate.objective}]" if averaged else certificate.objective
        return f"{left} {'>=' if certificate.sign == 1 else '<='} {bound}"

    def fields(self) -> dict[str, Any]:
        """The finding as plain data."""
        certificate, refutes = self.certificate, _refutes(self.certificate)
        return {
            "verified": self.verified,
            "exact": certificate.is_exact,
            "claim": self.claim,
            "bound": None if refutes else float(certificate.bound),
            "refutes": refutes,
            "fault": self.fault or None,
        }

    def __str__(self) -> str:
        if self.fault:
            outcome = f"NOT VERIFIED. {self.fault}"
        elif self.certificate.is_exact:
            outcome = "Verified in exact arithmetic."
        else:
            outcome = "Verified in floating point; --exact tries for a proof in rationals."
        return f"Given: {self.certificate.system}\nClaim: {self.claim}\n\n{outcome}"


def check(certificate: Certificate, result: Result | None, exactly: bool) -> Finding:
    """Expand the identity again, and compare its claim with the result's."""
    if exactly:
        try:
            certificate = certificate.exact()
        except RoundingError as error:
            return Finding(certificate, str(error))
    if not certificate.verify():
        return Finding(certificate, "The identity does not hold, or its squares are not squares.")
    return Finding(certificate, "" if result is None else _mismatch(certificate, result))


def _mismatch(certificate: Certificate, result: Result) -> str:
    statement = result.relaxation.statement
    if _refutes(certificate):
        return ""
    if result.status is Status.INFEASIBLE or statement.objective is None:
        return "The identity holds, but it does not refute the system."
    # The certificate of a squared norm bounds its tangent, and the claim shows that one.
    same = statement.squared.size or certificate.objective.equals(statement.objective)
    if not same or certificate.sign != statement.sign:
        return "The identity holds, but it is about another objective than the result's."
    shown = float(certificate.bound)
    allowed = _SLACK * max(abs(shown), 1) if certificate.is_exact else 4 * math.ulp(shown)
    if not statement.sign * (result.bound - shown) <= allowed:
        return f"The identity holds, but the result states the tighter bound {result.bound:.10g}."
    return ""


def _refutes(certificate: Certificate) -> bool:
    """Whether the claim is that zero is at least some positive number."""
    return certificate.objective.equals(0) and certificate.sign * certificate.bound > 0
