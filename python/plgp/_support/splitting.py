"""The one splitter of rows: into folds, or into a training part and a held-out part."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Indices, Mask

Hashes = NDArray[np.uint64]

#: The fold of rows that are never held out, because their class has no others to learn from.
ALWAYS_TRAINING = -1

#: A row that occurs this often is an ordinary case and no copy, if it also makes up this share of
#: its table, or if the table has only so many distinct rows.
_OFTEN, _COMMON_SHARE, _FEW_DISTINCT_ROWS = 20, 0.1, 50
#: Most tables show in this many columns that no row is repeated.
_PROBED_COLUMNS = 4
_BLOCK_CELLS = 2**16


def fold_numbers(
    rows: int,
    folds: int,
    rng: np.random.Generator,
    *,
    strata: NDArray[Any] | None = None,
    groups: NDArray[Any] | None = None,
) -> Indices:
    """Deal rows at random into folds of about equal size.

    Parameters
    ----------
    rows, folds : int
        How many there are. A fold is empty only if there are too few rows or groups to fill it.
    rng : Generator
        The source of randomness.
    strata : ndarray of int, optional
        Each row's class, from 0. Classes are spread evenly, and each has a row outside every fold.
    groups : ndarray of int, optional
        Each row's group, from 0. A group is never divided.

    Returns
    -------
    ndarray of int
        Each row's fold, from 0, or `ALWAYS_TRAINING` where that is needed to keep a class.
    """
    order, _ = _shuffled(rows, rng, strata, groups)
    return _by_row(order, np.arange(len(order)) % folds, strata, groups)


def held_out_rows(
    rows: int,
    share: float,
    rng: np.random.Generator,
    *,
    strata: NDArray[Any] | None = None,
    groups: NDArray[Any] | None = None,
) -> Mask:
    """Choose about that share of the rows at random. The rest are as for `fold_numbers`.

    Each class keeps a row to learn from, so none is chosen if every class is a single group.
    """
    order, classes = _shuffled(rows, rng, strata, groups)
    spare = np.flatnonzero(classes[:-1] == classes[1:])  # all but the last of each class
    count = min(max(round(share * len(order)), share > 0), len(spare))
    folds = np.full(len(order), ALWAYS_TRAINING)
    folds[spare[((np.arange(count) + 0.5) * len(spare) / max(count, 1)).astype(np.intp)]] = 0
    return _by_row(order, folds, strata, groups) == 0


def _shuffled(
    rows: int, rng: np.random.Generator, strata: NDArray[Any] | None, groups: NDArray[Any] | None
) -> tuple[Indices, Indices]:
    """Return the groups, or else the rows, by class and size but otherwise in random order.

    So evenly spaced ones are a fair sample. The second result is their classes.
    """
    classes = np.zeros(rows, np.intp) if strata is None else strata.astype(np.intp, copy=False)
    if groups is None:
        order, keys = rng.permutation(rows), classes
    else:
        sizes = np.bincount(groups)
        # A group counts for its rarest class, which most needs to be spread.
        rarity = np.bincount(classes).argsort(kind="stable").argsort()
        row_classes, classes = rarity[classes], np.full(len(sizes), len(rarity))
        np.minimum.at(classes, groups, row_classes)
        order, keys = rng.permutation(np.flatnonzero(sizes)), 64 * classes + np.frexp(sizes)[1]
    keys = keys.astype(np.min_scalar_type(keys.max(initial=0)))  # small integers sort by radix
    order = order[keys[order].argsort(kind="stable")]
    return order, classes[order]


def _by_row(
    order: Indices, dealt: Indices, strata: NDArray[Any] | None, groups: NDArray[Any] | None
) -> Indices:
    """Return the fold of each row, and keep for training a group of any class in only one fold."""
    folds = np.empty(order.max(initial=-1) + 1, np.intp)
    folds[order] = dealt
    groups = np.arange(len(folds)) if groups is None else groups
    if strata is not None and len(strata):
        strata = strata.astype(np.intp, copy=False)
        by_row, example = folds[groups], np.zeros(strata.max() + 1, np.intp)
        example[strata] = np.arange(len(strata))
        elsewhere = np.bincount(strata, by_row != by_row[example][strata])
        folds[groups[example[(elsewhere == 0) & (np.bincount(strata) > 0)]]] = ALWAYS_TRAINING
    return folds[groups]


def copy_groups(matrix: Any, y: NDArray[Any], groups: Any = None) -> Indices | None:
    """Return a group for each row, such that exact copies share one.

    Rows that are equal by chance, as in a table of a few yes-or-no columns, stay apart: new rows
    will repeat them too, and holding them out together would make a score too low.

    Parameters
    ----------
    matrix : ndarray or DataFrame, shape (rows, columns)
        The features. An array must hold numbers.
    y : ndarray, shape (rows,) or (rows, targets)
        Numbers or class indices.
    groups : array-like, shape (rows,), optional
        Labels of rows that belong together. Groups that share a copy are merged.

    Returns
    -------
    ndarray of int or None
        Numbered from 0 in order of first appearance. None if there are no copies and no `groups`.
    """
    copies = _copies(matrix, y.reshape(len(y), -1))
    if groups is None:
        return copies
    given = _numbered(np.asarray(groups))
    if copies is None:
        return given
    from scipy import sparse  # slow to import

    nodes = 2 * len(given)
    links = np.ones(len(given), bool), (given, len(given) + copies)
    graph = sparse.coo_array(links, shape=(nodes, nodes))
    return _numbered(sparse.csgraph.connected_components(graph, directed=False)[1][given])


def row_hashes(matrix: Any, y: NDArray[Any]) -> Hashes:
    """Return 64 bits for each row, which its copies share."""
    return _hashes(matrix, seed=1) + _hashes(y.reshape(len(y), -1), seed=0)


def _copies(matrix: Any, y: NDArray[Any]) -> Indices | None:
    targets = _hashes(y, seed=0)
    probed = getattr(matrix, "iloc", matrix)[:, :: -(-matrix.shape[1] // _PROBED_COLUMNS)]
    if not len(_repeated(_hashes(probed, seed=1) + targets)):
        return None
    features = _hashes(matrix, seed=1)
    if not len(rows := _repeated(features + targets)):
        return None
    distinct = _numbered(features[rows] + targets[rows])
    counts = np.bincount(distinct)
    first = np.full(len(counts), len(y))
    np.minimum.at(first, distinct, rows)
    copied = ~_by_chance(counts, first, features, targets)[distinct]
    if not copied.any():
        return None
    originals = np.arange(len(y))
    originals[rows[copied]] = first[distinct[copied]]
    return (np.cumsum(originals == np.arange(len(y))) - 1)[originals]


def _by_chance(counts: Indices, first: Indices, features: Hashes, targets: Hashes) -> Mask:
    """Return which of the repeated rows could well occur that often without being copied."""
    rows = len(targets)
    if len(counts) + rows - counts.sum() <= min(_FEW_DISTINCT_ROWS, rows / _OFTEN):
        return np.ones(len(counts), bool)

    def recurs(hashes: Hashes) -> Mask:
        ordered, own = np.sort(hashes), hashes[first]
        return ordered.searchsorted(own, "right") - ordered.searchsorted(own) > counts

    # Features that occur with another target recur by chance, and so does a target that occurs
    # with other features. Where both do, so will the pair.
    target_recurs = recurs(targets)
    chance = target_recurs & recurs(features)
    if 2 * counts[chance].sum() > counts.sum():
        chance = target_recurs  # the other features just happen to have had one target
    return chance | (counts >= max(_OFTEN, _COMMON_SHARE * rows))


def _repeated(hashes: Hashes) -> Indices:
    """Return the positions of the values that occur more than once."""
    ordered = np.sort(hashes)
    again = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(again):
        return np.empty(0, np.intp)
    from pandas import Index  # slow to import

    return np.flatnonzero(Index(hashes).isin(again))


def _numbered(labels: NDArray[Any]) -> Indices:
    from pandas import factorize  # slow to import

    return factorize(labels, use_na_sentinel=False)[0]


def _hashes(matrix: Any, seed: int) -> Hashes:
    """Return 64 bits for each row. A rare collision only keeps two rows on one side."""
    if not isinstance(matrix, np.ndarray):
        from pandas.util import hash_pandas_object  # slow to import

        return hash_pandas_object(matrix, index=False).to_numpy()
    keys = np.random.default_rng(seed).integers(2**64, size=matrix.shape[1], dtype=np.uint64) | 1
    hashes = np.empty(len(matrix), np.uint64)
    step = max(_BLOCK_CELLS // matrix.shape[1], 1)
    for first in range(0, len(matrix), step):
        # Adding 0 makes a copy, and gives both zeros the same bits.
        words = np.add(matrix[first : first + step], 0, dtype=np.float64).view(np.uint64)
        words ^= words >> 32
        words *= keys
        words ^= words >> 29
        hashes[first : first + step] = words @ keys
    return hashes
