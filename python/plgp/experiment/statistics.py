"""Confidence intervals, paired tests and effect sizes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from .._support.arrays import Floats
from .._support.checks import check_probability

_MOST_TO_ENUMERATE = 13


def mean_interval(values: ArrayLike, confidence: float = 0.95) -> tuple[Any, Any, Any]:
    """Return the mean along the first axis, and the ends of Student's interval for it.

    With one value, the ends are NaN.
    """
    check_probability("confidence", confidence)
    sample = np.asarray(values, float)
    mean, margin = sample.mean(axis=0), np.nan
    if len(sample) > 1:
        quantile = stats.t.ppf((1 + confidence) / 2, len(sample) - 1)
        margin = quantile * sample.std(axis=0, ddof=1) / np.sqrt(len(sample))
    return mean, mean - margin, mean + margin


def paired_test(first: Floats, second: Floats, confidence: float) -> dict[str, float]:
    """Return the mean of first - second, its interval, Wilcoxon's p-value and two effect sizes."""
    if not len(first):
        return {}
    differences = first - second
    signed = differences.round(12)  # so that equal gains in accuracy tie
    signed = signed[signed != 0]
    ranks = stats.rankdata(np.abs(signed))
    wins = stats.rankdata(np.concatenate([first, second]))[: len(first)].sum()
    mean, low, high = mean_interval(differences, confidence)
    return {
        "difference": mean,
        "low": low,
        "high": high,
        "p": _signed_rank_p(np.sign(signed) * ranks),
        "rank_biserial": np.sign(signed) @ ranks / (ranks.sum() or 1),
        "a12": (wins / len(first) - (len(first) + 1) / 2) / len(second),
    }


def _signed_rank_p(signed_ranks: Floats) -> float:
    if len(signed_ranks) < 2:
        return 1.0
    if len(signed_ranks) > _MOST_TO_ENUMERATE:
        return stats.wilcoxon(signed_ranks).pvalue
    # `wilcoxon` gives the same, but takes seconds if there are ties.
    return stats.permutation_test((signed_ranks,), np.sum, permutation_type="samples").pvalue


def holm(p_values: ArrayLike) -> Floats:
    """Correct p-values for multiple comparisons by Holm's method. NaN is not a comparison."""
    p = np.asarray(p_values, float)
    order = np.argsort(p, kind="stable")
    remaining = np.count_nonzero(~np.isnan(p)) - np.arange(len(p))
    corrected = np.empty_like(p)
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * remaining), 1)
    return corrected
