"""The status and message for each way that a solve can end."""

from ..algebra import Polynomial, Terms
from ..relaxation import MomentRelaxation
from ..sdp import Stop
from .result import Status

_ADVICE = {
    Stop.TIME_LIMIT: " Raise time_limit or the tolerance.",
    Stop.STALLED: (
        " The problem may be ill-posed at this degree: try a higher one, a constraint that bounds "
        "the variables, another solver or a looser tolerance."
    ),
}


def verdict(relaxation: MomentRelaxation, stop: Stop, unmatched: int | None) -> tuple[Status, str]:
    """`unmatched` is the moment, if any, that shows by inspection that no certificate exists."""
    degree = relaxation.degree
    match stop:
        case Stop.SOLVED if relaxation.objective is None:
            return Status.FEASIBLE, (
                f"A pseudo-expectation of degree {degree} satisfies the system. That does not "
                "show a real solution: a higher degree may still refute it."
            )
        case Stop.SOLVED:
            return Status.OPTIMAL, "The relaxation is solved to the tolerance."
        case Stop.REFUTED:
            averaged = any(constraint.is_average for constraint in relaxation.system)
            fact = (
                "No distribution satisfies the system"
                if averaged
                else "The system has no real solution"
            )
            return Status.INFEASIBLE, f"{fact}: degree {degree} refutes it."
        case Stop.UNBOUNDED:
            term = "" if unmatched is None else _leading_term(relaxation, unmatched)
            if not relaxation.is_standard:
                return Status.UNBOUNDED, (
                    f"No bound has a certificate on these blocks{term}. Try larger blocks, or the "
                    "standard relaxation."
                )
            return Status.UNBOUNDED, (
                f"No bound has a certificate of degree {degree}{term}. Try a higher degree, or add "
                "a constraint that bounds the variables, such as x @ x <= R."
            )
    return Status.UNDECIDED, f"The solve ended because {stop.value}.{_ADVICE.get(stop, '')}"


def _leading_term(relaxation: MomentRelaxation, moment: int) -> str:
    monomial = Terms.of_monomials(relaxation.assembly.moments[[moment]]).trimmed()
    term = f"the objective's term in {Polynomial(relaxation.space, monomial, ())}"
    return (
        f": no sum of squares can match {term}"
        + ", once centred" * relaxation.chart.centre.any().item()
    )
