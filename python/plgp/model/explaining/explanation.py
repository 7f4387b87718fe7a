"""Answers questions about one model, from its terms and its evidence."""

from collections.abc import Callable
from functools import cached_property, partial
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..._support.arrays import Floats, Indices, Mask
from ..._support.checks import check_choice, check_probability
from ...preparation.columns import Table, read_columns
from ...preparation.targets import Classes, Quantities
from ...program import Program
from .. import laws
from ..front import Front
from ..model import quoted
from . import importances, intervals
from .axes import OTHER, date_text
from .evidence import Evidence, Scores
from .link import figure
from .sample import Sample
from .scorecard import Entry, Scorecard
from .scores import Rows, Scorer
from .terms import Terms

_MOST_NAMED = 3


class Reasons(NamedTuple):
    """What a scorecard makes of some rows: which sum is explained, and what adds up to it."""

    outputs: Indices
    starts: Floats
    effects: Floats  # entries × rows
    totals: Floats


class Explanation:
    """The chosen model of a front, explained.

    Its evidence comes from a `sample` of the training rows, or from what a file has `stored`. With
    neither, rows are made up from the quantiles of each column.
    """

    def __init__(
        self, front: Front, stored: dict[Program, Evidence], sample: Sample | None = None
    ) -> None:
        self.front, self.stored, self.sample = front, stored, sample
        self.model, self.candidate = front.model, front.candidates[front.chosen]

    @cached_property
    def terms(self) -> Terms:
        """The model as a sum."""
        return Terms(self.model)

    @cached_property
    def evidence(self) -> Evidence:
        """What the training rows say about the model."""
        terms, program = self.terms, self.candidate.program
        if self.sample is not None and program not in self.stored:
            self.stored[program] = self.sample.evidence(terms, self.candidate)
        if program in self.stored:
            own = self.stored[program].importances
            is_whole = len(own.means) == len(own.terms) == len(terms.items)
            if is_whole and len(own.entries) == len(terms.bias):
                return self.stored[program]
        return Evidence(importances.measure(terms, self.model.typical_rows(), None, 0))

    def all_evidence(self) -> dict[Program, Evidence]:
        """Return the evidence for each program of the front that has any."""
        for at, candidate in enumerate(self.front.candidates):
            if self.sample is not None and candidate.program not in self.stored:
                self.stored[candidate.program] = self.of(self.front.select(at)).evidence
        return dict(self.stored)

    def of(self, front: Front) -> "Explanation":
        """Return the explanation of another front of the same fit."""
        return self if front is self.front else Explanation(front, self.stored, self.sample)

    def rows(self, table: Table, y: ArrayLike) -> Rows:
        """Return rows and their targets as numbers. A label that training did not have is -1."""
        columns, target = self.model.inputs.columns, self.model.target
        matrix, actual = read_columns(table, columns, range(len(columns))), np.asarray(y)
        shape = (len(matrix), len(target.names))[: 1 + isinstance(target, Quantities)]
        if actual.size != np.prod(shape):
            raise ValueError(f"y has the shape {actual.shape}, but predictions have {shape}")
        if isinstance(target, Classes):
            return Rows(matrix, pd.Index(target.labels).get_indexer(actual.ravel()))
        return Rows(matrix, actual.astype(float).reshape(shape))

    def scores(self, rows: Rows, quantile: float | None = None) -> Scores:
        """Return the model's scores on some rows. The yardsticks' need the training sample."""
        results, sample = self.model.run(rows.matrix), self.sample
        features = self.model.inputs.features
        others = sample.scorer.yardsticks(sample.rows, rows.matrix, features) if sample else None
        scorer = Scorer(self.model.inputs.columns, self.model.target, quantile)
        return scorer.scores(rows, results, others)

    @cached_property
    def scorecard(self) -> Scorecard:
        """The terms, merged by their columns."""
        return Scorecard(self.terms, np.array(self.evidence.importances.means))

    def ranked(self, output: int) -> list[tuple[Entry, float | None]]:
        """Return the entries with their shares of one sum, where known, the largest first."""
        shares = dict(self.evidence.importances.entries[output])
        pairs = [(entry, shares.get(entry.topics)) for entry in self.scorecard.entries]
        return sorted(pairs, key=lambda pair: 1 if pair[1] is None else -pair[1])

    def column_shares(self) -> Floats:
        """Return each column's share of the variation."""
        shares = np.zeros(len(self.model.inputs.columns))
        for column, share in self.evidence.importances.columns:
            shares[column] = share
        return shares / (shares.sum() or 1)

    def table(self) -> pd.DataFrame:
        """Return a row for each term, the most important first."""
        terms, names = self.terms, self.terms.link.names
        weights = terms.weights * np.array([scale for scale, _ in terms.texts])[:, None]
        columns: dict[str, Any] = {"term": pd.Series([text for _, text in terms.texts], dtype=str)}
        if len(names) == 1:
            columns["weight"] = weights[:, 0]
        else:
            columns["weights"] = pd.Series(list(map(tuple, weights.tolist())), dtype=object)
        shares = np.array(self.evidence.importances.terms, float)
        table = pd.DataFrame(columns | {"importance": shares / (shares.sum() or 1)})
        return table.iloc[self._order].reset_index(drop=True)

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(-np.array(self.evidence.importances.terms), kind="stable")

    def tables(self) -> dict[str, pd.Series]:
        """Return the number for each category in each table that the terms name."""
        tables = {}
        for name, levels in self.terms.tables(self.terms.items).items():
            labels = [*levels.axis.column.categories, f"({OTHER})", None]
            tables[name] = pd.Series(levels.values, pd.Index(labels, object), name=name)
        return tables

    def outputs(self, results: Floats, output: Any) -> Indices:
        """Return the sum to explain for each row: that of `output`, or else its predicted class."""
        link = self.terms.link
        if output is not None:
            check_choice("output", str(output), link.names)
            return np.full(len(results), link.names.index(str(output)))
        return results.argmax(axis=1) if link.kind == "score" else np.zeros(len(results), np.intp)

    @np.errstate(all="ignore")
    def contributions(self, matrix: NDArray[Any], output: Any, n_jobs: int | None) -> pd.DataFrame:
        """Return a baseline and what each term adds to it, for each row."""
        terms, link, order = self.terms, self.terms.link, self._order
        if output is None and isinstance(link.target, Quantities) and len(link.names) > 1:
            parts = [self.contributions(matrix, name, n_jobs) for name in link.names]
            return pd.concat(parts, axis=1, keys=link.names)
        is_limited, varies = self._is_limited, output is None and link.kind == "score"
        if is_limited or varies or self.model.laws:
            results = self.model.run(matrix, n_jobs)
        else:
            results = matrix[:1]
            self.model._warn_past_reach(matrix)
        outputs = self.outputs(results, output)[: None if varies else 1]
        values = terms.values(terms.features(matrix), [terms.items[at] for at in order], n_jobs)
        means, sizes = np.array(self.evidence.importances.means), np.abs(terms.weights)
        if ((sizes > 1e19) | ((sizes > 0) & (sizes < 1e-19))).any():  # too much for float32
            values = values.astype(float)
        for row, at in zip(values, order.tolist(), strict=True):
            row -= float(means[at])
            row *= terms.weights[at].astype(row.dtype)[outputs]
        if self.model.laws and (is_outside := self._is_outside(matrix, results)).any():
            values[:, is_outside], is_limited = 0, True
        names = pd.Index([terms.texts[at][1] for at in order], dtype=str)
        table = pd.DataFrame(values.T, columns=names, copy=False)
        baseline = (terms.bias + means @ terms.weights)[outputs] + np.zeros(len(matrix))
        table.insert(0, "baseline", baseline)
        if is_limited:
            totals = link.of_results(results)[np.arange(len(matrix)), outputs]
            table["limits"] = totals - baseline - values.sum(axis=0, dtype=float)
        return table

    def _is_outside(self, matrix: NDArray[Any], results: Floats) -> Mask:
        """Return which rows lie outside a formula's domain, where its terms explain nothing."""
        written = self.model.program.raw_outputs(self.model.all_features(matrix))
        return (written != results).any(axis=1)

    @property
    def _is_limited(self) -> bool:
        """Whether predictions are clipped, rounded or smoothed after the terms are added up."""
        target = self.model.result
        if isinstance(target, Classes):
            return bool(target.smoothing or self.model.program.fixed)
        return bool(self.model.program.fixed) or any(q != q.unclipped() for q in target.items)

    @np.errstate(all="ignore")
    def reasons(self, matrix: NDArray[Any], results: Floats, output: Any = None) -> Reasons:
        """Return what each entry of the scorecard adds to rows that have those results."""
        outputs, scorecard = self.outputs(results, output), self.scorecard
        totals = self.terms.link.of_results(results)[np.arange(len(matrix)), outputs]
        effects = np.nan_to_num(scorecard.effects(matrix, outputs))
        if self.model.laws:
            effects[:, self._is_outside(matrix, results)] = 0
        return Reasons(outputs, scorecard.start[outputs], effects, totals)

    def leading_reasons(
        self, matrix: NDArray[Any], results: Floats, count: int, output: Any = None
    ) -> list[list[str]]:
        """Return in words the entries that most move each row's prediction, or its class's odds."""
        link, entries = self.terms.link, self.scorecard.entries
        effects = self.reasons(matrix, results, output).effects.T
        if link.kind == "odds":
            effects *= 2 * results.argmax(axis=1, keepdims=True) - 1
        leading = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :count]
        amounts = np.take_along_axis(effects, leading, axis=1)
        texts, scale = (
            np.full(leading.shape, "", object),
            "odds " * isinstance(link.target, Classes),
        )
        for at in np.unique(leading[amounts != 0]).tolist():
            places = np.nonzero((leading == at) & (amounts != 0))
            sizes = _worded(link.effect, amounts[places])
            texts[places] = self.facts(entries[at], matrix[places[0]]) + f": {scale}" + sizes
        return [list(filter(None, own)) for own in texts.tolist()]

    def facts(self, entry: Entry, matrix: NDArray[Any]) -> NDArray[np.object_]:
        """Return what each row has in the columns of an entry."""
        texts = np.full(len(matrix), "", object)
        for number, (at, aspect) in enumerate(entry.topics[:_MOST_NAMED]):
            texts += " with " * bool(number) + f"the {aspect} of " * bool(aspect)
            texts += _worded(partial(self._fact, at), matrix[:, at])
        rest = max(len(entry.topics) - _MOST_NAMED, 0)
        return texts + f" and {rest} more" * bool(rest)

    def _fact(self, position: int, value: float) -> str:
        column = self.model.inputs.columns[position]
        if np.isnan(value):
            return f"{quoted(column.name)} missing"
        if column.kind == "category":
            text = repr(column.categories[int(value)]) if value >= 0 else "a rare or new category"
        else:
            text = date_text(value) if column.kind == "time" else figure(value, 7).replace(",", "")
        return f"{quoted(column.name)} = {text}{' s' * (column.kind == 'duration')}"

    @property
    def interval_columns(self) -> frozenset[int]:
        """The positions of the columns that intervals depend on."""
        widened = (one.column for spread in self.evidence.spreads for one in spread.widenings)
        return self.model.columns_read | {column for column in widened if column is not None}

    def intervals(self, table: Table, coverage: float, n_jobs: int | None = 1) -> Floats:
        """Return the ends for each row and target."""
        check_probability("coverage", coverage)
        spreads, model = self.evidence.spreads, self.model
        if model.laws and not spreads:
            return intervals.rounded(laws.interval(model, model.read(table), coverage))
        if not spreads:
            raise ValueError(
                "this model has no errors on held-out rows to make intervals of: it had too few "
                "rows, was edited by hand, or comes from an earlier release. Fit it again"
            )
        matrix, ends = read_columns(table, model.inputs.columns, self.interval_columns), []
        for at, predicted in enumerate(model.run(matrix, n_jobs).T):
            known = []
            for law in model.laws[at : at + 1]:
                errors = law.standard_errors(model.all_features(matrix))
                sigmas = -NormalDist().inv_cdf((1 - coverage) / 2)
                known = [law.noise_levels(predicted), sigmas * errors]
            ends.append(intervals.interval(spreads[at], predicted, matrix, coverage, *known))
        return intervals.rounded(np.stack(ends, axis=1))


def _worded(word: Callable[[float], str], values: NDArray[Any]) -> NDArray[np.object_]:
    """Return the text of each value. Wording is slow, so equal values share it."""
    distinct, places = np.unique(values, return_inverse=True)
    return np.array(list(map(word, distinct.tolist())), object)[places]
