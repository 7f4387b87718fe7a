"""Measures how much of a model's variation each term, entry and column carries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.arrays import Floats
from .evidence import Importances, short
from .scorecard import Scorecard
from .terms import Terms

#: How many entries' shares are kept, over all of a model's sums, and at least for each.
_KEPT_ENTRIES, _FEWEST_KEPT = 600, 8


@np.errstate(all="ignore")
def measure(terms: Terms, matrix: NDArray[Any], weights: Floats | None, rows: int) -> Importances:
    """Return the importances on a matrix that has `rows` real rows, or else made-up ones.

    What a part carries is the mean distance of what it adds from its own mean.
    """
    chances = np.full(len(matrix), 1 / len(matrix)) if weights is None else weights / weights.sum()

    def variation(values: Floats) -> Floats:
        return np.abs(values - (values @ chances)[..., None]) @ chances

    features = terms.features(matrix)
    values = terms.values(features).astype(float)
    means = [short(mean, 7) for mean in np.nan_to_num(values @ chances).tolist()]
    by_term = _shares(variation(values)[:, None] * np.abs(terms.weights))
    scorecard = Scorecard(terms, np.array(means))
    carried = [variation(weights.T @ own) for own, weights in scorecard.values(matrix)]
    by_entry = _shares(np.reshape(carried, (-1, len(terms.bias))))

    sources = np.array([feature.column for feature in terms.model.features.values()])
    by_column = np.zeros(len(terms.model.inputs.columns))
    for entry, share in zip(scorecard.entries, by_entry.mean(axis=1), strict=True):
        parts = np.ones(len(entry.columns))
        if entry.evolved and len(parts) > 1:  # by how much each column's shuffling changes it
            evolved = [terms.items[at] for at in entry.evolved]
            sizes = np.abs(terms.weights[entry.evolved]).sum(axis=1)
            for at, column in enumerate(entry.columns):
                original = features[:, sources == column]
                features[:, sources == column] = np.roll(original, 1, axis=0)
                changes = terms.values(features, evolved) - values[entry.evolved]
                features[:, sources == column] = original
                parts[at] = sizes @ np.abs(changes) @ chances
        by_column[entry.columns] += share * _shares(parts)

    kept = max(_KEPT_ENTRIES // len(terms.bias), _FEWEST_KEPT)
    return Importances(
        rows,
        tuple(means),
        tuple(map(short, _shares(by_term.mean(axis=1)))),
        tuple((at, short(share)) for at, share in enumerate(_shares(by_column)) if share),
        tuple(
            tuple(
                (scorecard.entries[at].topics, short(shares[at]))
                for at in np.argsort(-shares, kind="stable")[:kept]
            )
            for shares in by_entry.T
        ),
    )


def _shares(amounts: Floats) -> Floats:
    """Return each amount's share of its column."""
    amounts = np.nan_to_num(amounts)
    amounts = amounts / np.maximum(amounts.max(axis=0, initial=0), 1e-300)
    return amounts / np.maximum(amounts.sum(axis=0), 1e-300)
