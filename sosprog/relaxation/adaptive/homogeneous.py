"""A standard relaxation in homogeneous form, which keeps its shape under any change of variables.

Let x = (1, the variables), and let w be coordinates on the subspace where the linear equalities
hold. The unknowns are Y = Ẽ v(w) for the relaxation's degree. No rewrite rule is applied: rules
and the other equalities of low degree only restrict the blocks to faces.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse  # SciPy loads `scipy.linalg`, which is slow, on its first use

from ...algebra import Terms, monomials
from ...arrays import Array, find
from ...sdp import Claim, Iterate
from ...sdp.backends.interior import Elimination, FaceRows, eliminate
from ..assembly import Assembly
from ..reduced import ReducedProblem
from .powers import Powers, dimension

_DEPENDENT = 1e-9  # a singular value below this share of the largest counts as 0


@dataclass(frozen=True, eq=False)
class Block:
    """One symmetry class of a cone's rows.

    Attributes:
        members: The rows.
        face: Orthonormal columns that span the block's range, in the first coordinates.
        place: The family and the number of the SDP's block, if that has one for this class.
        lift: Takes the rows that the SDP's block keeps on its face to these rows.
    """

    members: Array
    face: Array
    place: tuple[int, int] | None = None
    lift: Array | None = None

    @property
    def is_whole(self) -> bool:
        """Whether the face is the whole cone."""
        return bool(self.face.shape[0] == self.face.shape[1])


@dataclass(frozen=True, eq=False)
class Cone:
    """The constraint Ẽ[G ⊗ v·vᵀ] ⪰ 0, where v has the degree `reach`.

    `forms` lists the entries of G, with shape (side, side, dimension). For the moment matrix,
    G is the form 1 of degree 0.
    """

    forms: Array
    reach: int
    blocks: list[Block]


class HomogeneousRelaxation:
    """The relaxation in the first coordinates w = `basis`ᵀ·x, and the way back to its SDP.

    Attributes:
        half: Half the degree.
        basis: Orthonormal columns, each within one symmetry class.
        powers: Those of w.
        cost: The form whose Ẽ is the SDP's cost.
        unit: The form whose Ẽ is 1.
        equalities: By degree, the forms that no face accounts for.
        cones: The moment matrix, and then the localizing matrices.
    """

    def __init__(self, problem: ReducedProblem, assembly: Assembly) -> None:
        self._problem, self._assembly, self.half = problem, assembly, problem.degree // 2
        self._numbers = np.flatnonzero(problem.used).astype(np.int32)
        self._slots, self._outer = np.cumsum(problem.used) - 1, Powers(len(self._numbers))
        equalities, degrees = defining_equalities(problem)
        linear = self._outer_forms(equalities.take(np.flatnonzero(degrees == 1)), 1)
        self.basis, self._namesakes = self._coordinates(linear)
        self.powers = Powers(len(self._namesakes))
        self._embeddings = [
            self._outer.induced(self.basis, degree, self.powers) for degree in range(self.half + 1)
        ]
        varying = problem.objective.keep(monomials.degrees(problem.objective.rows) > 0)
        self.cost = self._forms(varying, problem.degree)[0] / assembly.cost_unit
        self.unit = self._forms(Terms.of_monomials(monomials.ones()), problem.degree)[0]
        self.equalities = {
            int(degree): self._forms(equalities.take(np.flatnonzero(degrees == degree)), degree)
            for degree in np.unique(degrees[degrees > self.half])
        }
        self._face_rows = [FaceRows(family) for family in assembly.sdp.families]
        self.cones = list(self._cones())

    def classes(self, degree: int) -> list[Array]:
        """The places in v(w) of each symmetry class."""
        return self._problem.moment_map.split(self._rows(degree))

    @cached_property
    def is_invariant(self) -> Array:
        """Which unknowns the symmetry does not set to zero."""
        return self._problem.moment_map.is_invariant(self._rows(2 * self.half))

    def moments(self, unknowns: Array, induced: Array) -> Array:
        """The SDP's moments for Y in other coordinates, whose v `induced` takes to the first v."""
        places, weights = self.powers.products(self.half, self.half)
        plain = self._embeddings[-1] @ induced / self._outer.roots(self.half)[:, None]
        return np.asarray((plain @ (weights * unknowns[places]) @ plain.T)[self._factorings])

    def iterate(
        self, moments: Array, grams: Sequence[Array], claim: Claim = Claim.APPROXIMATE
    ) -> Iterate:
        """The SDP's iterate, for a Gram matrix in the first coordinates for each block."""
        sdp, blocks = self._assembly.sdp, (block for cone in self.cones for block in cone.blocks)
        kept = [np.zeros((f.family.count, len(f.rows), len(f.rows))) for f in self._face_rows]
        for block, gram in zip(blocks, grams, strict=True):
            if block.place is not None and block.lift is not None:
                kept[block.place[0]][block.place[1]] = block.lift.T @ gram @ block.lift
        full = tuple(
            face.full((gram + gram.mT) / 2)
            for face, gram in zip(self._face_rows, kept, strict=True)
        )
        remainder = sdp.cost * (claim is not Claim.INFEASIBLE)
        remainder -= sum(f.adjoint(g) for f, g in zip(sdp.families, full, strict=True))
        return Iterate(moments, full, self._elimination.multipliers(remainder), claim)

    @cached_property
    def _factorings(self) -> tuple[Array, ...]:
        """For each of the SDP's moments, the places in v(x) of two factors."""
        return tuple(map(self._outer.positions, np.hsplit(self._slots[self._assembly.moments], 2)))

    @cached_property
    def _elimination(self) -> Elimination:
        sdp = self._assembly.sdp
        uses = sum(np.bincount(f.entries.indices, minlength=sdp.size) for f in sdp.families)
        return eliminate(sdp.equalities, np.asarray(uses))

    def _coordinates(self, linear: Array) -> tuple[Array, Array]:
        """A basis of the linear forms' kernel, and a variable of the same class for each column."""
        columns, namesakes = [], []
        linear = linear / np.linalg.norm(linear, axis=1, keepdims=True)
        for members in self._problem.moment_map.split(self._numbers[:, None]):
            kernel = scipy.linalg.null_space(linear[:, members], _DEPENDENT)
            columns.append(np.eye(len(self._numbers))[:, members] @ kernel)
            namesakes.append(np.full(kernel.shape[1], self._numbers[members[0]]))
        if not abs((basis := np.hstack(columns))[0]).max(initial=0) > _DEPENDENT:
            raise np.linalg.LinAlgError("The linear equalities have no solution.")
        return basis, np.concatenate(namesakes)

    def _rows(self, degree: int) -> Array:
        """Monomials in the problem's variables, of the same classes as v(w)."""
        return monomials.sort(self._namesakes[self.powers.rows(degree)])

    def _outer_forms(self, terms: Terms, degree: int) -> Array:
        """Polynomials as forms in x."""
        places = self._outer.positions(self._slots[monomials.resize(terms.rows, degree)])
        forms = np.zeros((terms.size, dimension(self._outer.count, degree)))
        forms[terms.entry, places] = terms.coefficients.floats() / self._outer.roots(degree)[places]
        return forms

    def _forms(self, terms: Terms, degree: int) -> Array:
        """Polynomials as forms in w."""
        forms = self._outer_forms(terms, degree)
        return self._outer.substituted(forms, degree, self._embeddings, self.powers)

    def _cones(self) -> Iterator[Cone]:
        problem, assembly, signed = self._problem, self._assembly, self._problem.inequalities
        owned: dict[int, list[Block]] = {at: [] for at in [-1, *signed.remaining.tolist()]}
        reaches = np.append((problem.degree - signed.degrees) // 2, self.half)
        for at, (family, weights) in enumerate(zip(assembly.blocks, assembly.weights, strict=True)):
            for number in range(family.count):
                owner = -1 if family.inequality is None else int(family.inequality[number])
                span = slice(number * family.side, (number + 1) * family.side)
                lift = self._lift(family.basis.rows[span], int(reaches[owner])) / weights[span]
                owned[owner].append(self._block(lift, (at, number), int(reaches[owner])))
        yield self._cone(np.ones((1, 1, 1)), self.half, owned.pop(-1))
        for owner, blocks in owned.items():
            reach = int(reaches[owner])
            form = self._forms(signed.terms.take(np.array([owner])), problem.degree - 2 * reach)
            yield self._cone(form[None], reach, blocks)
        for owner, matrix in enumerate(problem.matrices):
            reach, side = (problem.degree - matrix.degree) // 2, matrix.side
            blocks = [
                self._block(np.kron(np.eye(side), self._lift(own.basis, reach)), (at, 0), reach)
                for at, own in enumerate(assembly.matrix_blocks, len(assembly.blocks))
                if own.matrix == owner
            ]
            forms = self._forms(matrix.terms, problem.degree - 2 * reach)
            yield self._cone(forms.reshape(side, side, -1), reach, blocks)

    def _lift(self, basis: Array, reach: int) -> Array:
        """The matrix that takes a basis of standard monomials to its class of v(w)."""
        keys = self._problem.moment_map.keys
        rows, factors = self._problem.quotient.normal_forms(self._numbers[self._outer.rows(reach)])
        order = np.argsort(keys(basis))
        places = find(keys(basis)[order], keys(rows))
        inside = np.flatnonzero(places >= 0)
        values = (factors * self._outer.roots(reach))[inside]
        shape = len(rows), len(basis)
        lift = scipy.sparse.csr_array((values, (inside, order[places[inside]])), shape)
        return np.asarray(self._embeddings[reach].T @ lift)

    def _block(self, lift: Array, place: tuple[int, int], reach: int) -> Block:
        """The block for one of the SDP's, whose basis `lift` takes to all the cone's rows."""
        face_rows, width = self._face_rows[place[0]], dimension(self.powers.count, reach)
        lift = lift @ face_rows.expansion()
        largest = abs(lift).sum(axis=1).argmax() % width
        members = next(members for members in self.classes(reach) if largest in members)
        members = (np.arange(0, len(lift), width)[:, None] + members).ravel()
        lift = lift[members]
        lengths = np.maximum(np.linalg.norm(lift, axis=0), 1e-300)
        return Block(members, scipy.linalg.orth(lift / lengths, _DEPENDENT), place, lift)

    def _cone(self, forms: Array, reach: int, blocks: list[Block]) -> Cone:
        """A class that has no block in the SDP vanishes, and gets one with an empty face."""
        blocks = [block for block in blocks if block.face.size]
        starts = np.arange(len(forms))[:, None] * dimension(self.powers.count, reach)
        covered = {block.members[0] for block in blocks}
        for members in self.classes(reach):
            if members[0] not in covered:
                blocks.append(
                    Block((starts + members).ravel(), np.zeros((starts.size * len(members), 0)))
                )
        return Cone(forms, reach, blocks)


def defining_equalities(problem: ReducedProblem) -> tuple[Terms, Array]:
    """The rules and the other equalities, with the degrees that decide their multiples."""
    equalities, sources = problem.equalities, problem.quotient.sources
    remaining = np.setdiff1d(equalities.remaining, sources)
    rules = equalities.exact.take(sources)
    terms = Terms.concatenate([rules, equalities.terms.take(remaining)])
    return terms, equalities.degrees[np.append(sources, remaining)]
