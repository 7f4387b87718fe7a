"""Proposes evolved terms, which can be oblique and smooth where plain ones cannot."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas, lapack

from .... import _core
from ...._support.arrays import Floats
from ....program.operators import opcodes
from .. import tuning
from ..solver.rows import Sample
from .columns import TableColumns
from .terms import Evolved, Term, WeightedSum, basis_of


def evolved_terms(
    columns: TableColumns,
    model: WeightedSum,
    importances: Floats,
    sample: Sample,
    populations: int,
    rng: np.random.Generator,
    workers: _core.Workers,
) -> tuple[list[Term], int, int]:
    """Return the best of each population, how many were scored, and their instructions."""
    sample = sample.thinned(tuning.EVOLUTION_ROWS, rng)
    count = min(tuning.PROJECTED_TERMS, len(sample.curvature) // 3)
    leading = [model.terms[at] for at in np.argsort(-importances, kind="stable")[:count]]
    if (vectors := _vectors(sample, leading)) is None:
        return [], 0, 0
    donors = [term.evolved.genome for term in model.terms if term.evolved]
    genomes = [genome for genome in donors if genome is not None]
    found, evaluations, instructions = _core.tables.evolve(
        sample.columns,
        vectors,
        len(leading) + 1,
        tuning.EVOLVED_RIDGE,
        tuning.FEWEST_ROWS,
        opcodes(columns.operators or tuning.OPERATORS),
        columns.scalings,
        [genomes[at] for at in rng.permutation(len(genomes))[:64]],
        _core.tables.Breeding(
            populations,
            tuning.CANDIDATES,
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
        cost = tuning.EVOLVED_COST
        if columns.has_many_classes:  # it is judged by the part of it that the model lacks
            cost *= max(novelty**0.5, tuning.LEAST_NOVELTY)
        if 1e-37 < high - low < 3e38:
            terms.append(Term(evolved=Evolved(code, low, high, genome), cost=cost, size=len(code)))
    return terms, evaluations, instructions


def _vectors(sample: Sample, terms: Sequence[Term]) -> _core.tables.Columns | None:
    """Return the rows' weights, an orthonormal basis of the terms, and the residuals."""
    curvature = sample.curvature / (sample.curvature.max() + 1e-30)
    roots = np.sqrt(curvature + 1e-12)
    values = basis_of(terms).evaluate(sample.columns, None)[0]
    values[1:] -= (values[1:] @ (curvature / (curvature.sum() + 1e-30)))[:, None]
    values = values * roots
    gram = (values @ values.T).astype(float)
    gram.flat[len(gram) + 1 :: len(gram) + 1] += 1e-3 * gram.diagonal()[1:] + 1e-6
    root, failed = lapack.dpotrf(gram, lower=True)
    if failed:
        return None
    basis = blas.strsm(1, root, values.T, side=1, lower=True, trans_a=True, overwrite_b=True).T
    residuals = sample.gradient / roots
    residuals -= (residuals @ basis.T) @ basis
    vectors = np.concatenate([[roots], basis, residuals / (np.abs(residuals).max() + 1e-30)])
    return _core.tables.Columns(vectors.T) if np.isfinite(vectors).all() else None
