"""Fits the tables of categories as random effects: the rarer a level, the more it is shrunk."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...._support.arrays import Floats
from ....program.pieces import Piece
from .. import tuning
from ..solver.rows import Rows
from .columns import TableColumns
from .terms import Basis, LevelTable, Term, WeightedSum

#: The shrinkages to choose among, in rows.
_SHRINKAGES = np.geomspace(1e-3, 4e3, 12)[:, None]


class Wanted(NamedTuple):
    """A table to fit."""

    pieces: tuple[Piece, ...]  # that it multiplies
    column: int
    direction: Floats  # its mix of the outputs, of length 1
    present: Floats | None = None  # what the model now adds for each level


def tables_of(model: WeightedSum) -> list[Wanted]:
    """Return a model's tables, to fit again."""
    return [
        Wanted(term.pieces, term.table.column, weights / length, term.table.values * length)
        for term, weights in zip(model.terms, model.weights[1:], strict=True)
        if term.table and (length := np.linalg.norm(weights))
    ]


def fitted_tables(wanted: Sequence[Wanted], columns: TableColumns, rows: Rows) -> list[Term | None]:
    """Return a term for each table, fitted to all the rows, unless chance explains it."""
    if not wanted:
        return []
    parents = Basis([Term(one.pieces) for one in wanted])
    counts = [int(columns.levels[one.column]) for one in wanted]
    directions = np.array([one.direction for one in wanted])
    shapes = [(one.column, count) for one, count in zip(wanted, counts, strict=True)]
    sums = np.split(rows.level_sums(parents, shapes, directions), np.cumsum(counts)[:-1], axis=1)
    total = rows.total_curvature()
    dispersions = np.einsum("tk,kl,tl->t", directions, rows.gradient_products(), directions) / total
    row = total / rows.count
    return [
        _term(one, own[0], own[1], dispersion + 1e-300, row, columns)
        for one, own, dispersion in zip(wanted, sums, dispersions, strict=True)
    ]


def _term(
    wanted: Wanted,
    gradient: Floats,
    curvature: Floats,
    dispersion: float,
    row: float,
    columns: TableColumns,
) -> Term | None:
    pull = -gradient if wanted.present is None else curvature * wanted.present - gradient
    if wanted.present is None:  # the parent alone can have a weight of its own
        pull -= curvature * (pull.sum() / (curvature.sum() + 1e-300))
    shrinkages = _SHRINKAGES * row
    gains = (pull**2 / (curvature + shrinkages)).sum(axis=1)
    # Twice the log of the Bayes factor: the gain, less what so many free levels get by chance.
    evidence = gains - dispersion * np.log1p(curvature / shrinkages).sum(axis=1)
    best = int(evidence.argmax())
    if not evidence[best] > 0:
        return None
    shrinkage = float(shrinkages[best, 0])
    values = pull / (curvature + shrinkage)
    # Unseen categories share a level with those seen once, a few of which say little about them.
    values[-2] *= curvature[-2] / (curvature[-2] + tuning.UNSEEN_PRIOR_ROWS * row)
    if not values.any():
        return None
    table = LevelTable(wanted.column, (values / np.abs(values).max()).astype(np.float32), shrinkage)
    return columns.term(wanted.pieces, table, float(np.sqrt(gains[best] / evidence[best])))


def merged(terms: Sequence[Term], weights: Floats) -> tuple[Term, Floats]:
    """Return one term and its weights for versions of a table, the latest last."""
    tables = [term.table for term in terms if term.table]
    effects = np.array([table.values for table in tables], float).T @ weights
    direction = np.linalg.svd(effects, full_matrices=False)[2][0] if effects.shape[1] > 1 else [1.0]
    values = effects @ direction
    peak = np.abs(values).max() + 1e-300
    table = replace(tables[-1], values=(values / peak).astype(np.float32))
    return replace(terms[-1], table=table), peak * np.asarray(direction)
