"""Proposes evolved terms, which can be oblique and smooth where plain ones cannot."""

from collections.abc import Sequence

import numpy as np

from .... import _core
from ...._support.arrays import Code, Floats
from ....program.operators import opcodes
from .. import tuning
from ..solver.rows import Sample
from ..solver.weights import inverse_root
from .columns import TableColumns
from .terms import Evolved, Term, WeightedSum, basis_of

_DONORS = 64


def evolved_terms(
    columns: TableColumns,
    model: WeightedSum,
    importances: Floats,
    sample: Sample,
    style: tuning.Style,
    populations: int,
    rng: np.random.Generator,
    workers: _core.Workers,
) -> tuple[list[Term], int, int]:
    """Return the best of each population, how many were scored, and their instructions."""
    sample = sample.thinned(tuning.EVOLUTION_ROWS, rng)
    count = min(tuning.PROJECTED_TERMS, len(sample.curvature) // 3)
    order = np.argsort(-importances, kind="stable").tolist()
    donors = [at for at in rng.permutation(order).tolist() if _genome(model.terms[at]) is not None]
    if donors and rng.random() < style.rebreeding:
        # Weak terms may only patch what the donors miss, and would hide it from their offspring.
        donors = donors[: rng.integers(1, 4)]
        order = [at for at in order if at not in donors]
        order = order[: int(len(order) * (1 - rng.random() ** 2))]
        dropped = sorted({*range(len(model.terms))} - {*order})
        sample = sample._replace(gradient=model.gradient_without(dropped, sample))
    leading = [model.terms[at] for at in order[:count]]
    if (vectors := _vectors(sample, leading)) is None:
        return [], 0, 0
    found, evaluations, instructions = _core.tables.evolve(
        sample.columns,
        vectors,
        len(leading) + 1,
        tuning.EVOLVED_RIDGE,
        tuning.FEWEST_ROWS,
        opcodes(columns.operators or tuning.OPERATORS),
        columns.scalings,
        [genome for at in donors[:_DONORS] if (genome := _genome(model.terms[at])) is not None],
        _core.tables.Breeding(
            populations,
            style.candidates,
            tuning.SURVIVORS,
            tuning.LONGEST_EVOLVED,
            tuning.OVERHEAD,
        ),
        tuning.KEPT,
        int(rng.integers(2**63)),
        workers,
    )
    terms = []
    for genome, code, low, high, novelty in found:
        cost = style.evolved_cost * max(novelty**0.5, style.least_novelty)
        if 1e-37 < high - low < 3e38:
            terms.append(Term(evolved=Evolved(code, low, high, genome), cost=cost, size=len(code)))
    return terms, evaluations, instructions


def _genome(term: Term) -> Code | None:
    return term.evolved.genome if term.evolved else None


def _vectors(sample: Sample, terms: Sequence[Term]) -> _core.tables.Columns | None:
    """Return the rows' weights, an orthonormal basis of the terms, and the residuals."""
    curvature = sample.curvature / (sample.curvature.max() + 1e-30)
    roots = np.sqrt(curvature + 1e-12)
    values = basis_of(terms).evaluate(sample.columns, None)[0]
    values[1:] -= (values[1:] @ (curvature / (curvature.sum() + 1e-30)))[:, None]
    values = values * roots
    gram = (values @ values.T).astype(float)
    gram.flat[len(gram) + 1 :: len(gram) + 1] += 1e-5 * gram.diagonal()[1:] + 1e-6
    if (root := inverse_root(gram)) is None:
        return None
    basis = root.astype(np.float32) @ values
    residuals = sample.gradient / roots
    residuals -= (residuals @ basis.T) @ basis
    vectors = np.concatenate([[roots], basis, residuals / (np.abs(residuals).max() + 1e-30)])
    return _core.tables.Columns(vectors.T) if np.isfinite(vectors).all() else None
