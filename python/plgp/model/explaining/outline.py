"""What there is to show of a model, in the form that suits it. Text and pages lay it out."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...preparation.features import Calendar, Number
from ...preparation.inputs import TREND_REACH
from ...preparation.targets import Classes, Quantities
from .. import laws
from ..model import quoted
from .axes import Axis, date_text
from .evidence import Scores
from .explanation import Explanation
from .link import DIGITS, extra_digits, figure, percentage
from .terms import is_formula
from .wording import Line, Wording, levels_line

#: A model that has no plain terms is shown as equations if they have at most so many terms in all.
_MOST_EQUATION_TERMS = 10
#: A formula with a lower R² has failed. A constant's own may be a little under 0.
_FAILED_SCORE = -0.1


class Item(NamedTuple):
    """An entry of a scorecard, in words."""

    share: float | None
    lines: list[Line]


class Outline:
    """A model as equations, as a scorecard for each of its sums, or else as code."""

    def __init__(self, explanation: Explanation, digits: int = DIGITS) -> None:
        self.explanation, self.digits = explanation, digits
        self.model, self.terms = explanation.model, explanation.terms
        self.link = self.terms.link

    @cached_property
    def form(self) -> str:
        """Which of "equations", "scorecard" and "code" it is."""
        items = self.terms.items
        if self.model.laws:
            return "equations"
        is_plain = any(term.pieces for term in items)
        if not (is_plain or all(is_formula(term.program) for term in items)):
            return "code"
        is_short = np.count_nonzero(self.terms.weights) <= _MOST_EQUATION_TERMS
        return (
            "equations" if self.model.extrapolates or (is_short and not is_plain) else "scorecard"
        )

    def headline(self) -> str:
        """Return what kind of model it is, and how large."""
        kind = "PLGPClassifier" if isinstance(self.model.target, Classes) else "PLGPRegressor"
        if self.model.laws:
            return f"{kind} of size {self.model.program.size:,}, a formula"
        count = len(self.terms.items)
        return f"{kind} of size {self.model.program.size:,}, with {counted(count, 'term')}"

    def equations(self) -> list[str]:
        """Return the equation of each sum. A fitted formula has its constants and rivals too."""
        if self.model.laws:
            return [*laws.describe(self.explanation.front), *self.times()]
        terms, digits = self.terms, self.digits + 1
        values = terms.values(terms.typical_features).astype(float)
        texts = [terms.formula(term, digits) for term in terms.items]
        equations = []
        for output, weights in enumerate(terms.weights.T):
            with np.errstate(all="ignore"):
                sizes = np.nan_to_num(np.abs(values).max(axis=1) * weights).tolist()
                spread = float(np.nan_to_num(np.ptp(weights @ values)))
            bias, text = float(terms.bias[output]), ""
            for weight, size, formula in [
                *zip(weights, sizes, texts, strict=True),
                (bias, bias, ""),
            ]:
                if weight:
                    number = figure(abs(weight), digits + extra_digits(size, spread)).replace(
                        ",", ""
                    )
                    text += (" - " if weight < 0 else " + ") + _scaled(number, formula)
            text = "-" + text[3:] if text.startswith(" - ") else text[3:] or "0"
            text = f"exp({text})" if self.link.multiplies else text
            equations.append(f"{self.link.subject(output)} = {text}")
        return equations

    def times(self) -> list[str]:
        """Return what a formula's dates and durations stand for."""
        notes = []
        for axis in map(self.terms.axes.axis, range(len(self.model.features))):
            if axis.column.kind == "duration" and axis.feature:
                notes.append(f"{quoted(axis.column.name)} is in seconds.")
            elif axis.is_time and np.ptp(axis.typical):
                notes.append(f"{axis.name} is in seconds since 1970. {self._mean_trend(axis)}.")
        return notes

    def _mean_trend(self, axis: Axis) -> str:
        rows = np.full((2, len(self.model.inputs.columns)), np.nan)
        rows[:, axis.position] = ends = np.sort(axis.typical)[[0, -1]]
        with warnings.catch_warnings(action="ignore"):  # of rows that the user never gave
            rise = np.diff(self.model.run(rows)[:, 0])[0]
        stride, unit = axis.stride(np.ptp(ends), False)
        period, rate = " to ".join(map(date_text, ends)), rise * stride / np.ptp(ends)
        others = ", with other columns at their medians" * (len(self.model.features) > 1)
        moves = f"moves by {figure(rate, sign='+')} per {unit} on average"
        return f"From {period}, {self.link.subject(0)} {moves}{others}"

    def opening(self, output: int) -> str:
        """Return the sentence that a scorecard starts with."""
        link, start = self.link, float(self.explanation.scorecard.start[output])
        digits = self.digits
        if not link.multiplies:
            with np.errstate(all="ignore"):
                sums = self.terms.weights[:, output] @ self.terms.values(
                    self.terms.typical_features
                )
                digits += extra_digits(start, float(np.nan_to_num(sums.std())))
        total, subject = link.outcome(start, digits), link.subject(output)
        if link.kind == "odds":
            return f"The {subject} start at {total}. Each line multiplies them"
        verb = "multiplies" if link.multiplies else "adds to"
        return f"{'The ' * (link.kind == 'score')}{subject} starts at {total}. Each line {verb} it"

    def items(self, output: int) -> Iterator[Item]:
        """Yield the entries that bear on a sum, the most important first."""
        wording = Wording(self.explanation.scorecard, output, self.digits)
        for entry, share in self.explanation.ranked(output):
            if lines := wording.lines(entry):
                yield Item(share, lines)

    def leading_columns(self, most: int = 8) -> str:
        """Return the columns that matter most, with their shares."""
        shares, columns = self.explanation.column_shares(), self.model.inputs.columns
        order = [at for at in np.argsort(-shares, kind="stable").tolist() if shares[at]]
        named = [f"{quoted(columns[at].name)} {percentage(shares[at])}" for at in order[:most]]
        more = f" and {len(order) - most:,} more" if order[most:] else ""
        return f"Leading columns: {', '.join(named)}{more}." if named else "It reads no column."

    def legend(self) -> list[str]:
        """Return what a reader must know to read it."""
        notes = []
        if self.explanation.candidate.is_approximation:
            notes.append("It is an approximation, not an exact formula: its errors form a pattern.")
        if names := self._failed_constants():
            notes.append(
                "It predicts worse than a constant does. If it is a template, check its form, and "
                f"these names, which are not columns and were fitted: {', '.join(names)}."
            )
        if self.link.kind == "score" and self.form != "code":
            notes.append("Each class has a weight, and its chance is its share of all the weights.")
        if not self.explanation.evidence.importances.rows and self.form != "equations":
            notes.append("Its file has no importances, so they are estimated from made-up rows.")
        return notes

    def _failed_constants(self) -> list[str]:
        """Return the names of a formula's constants, if it has failed as misspelt templates do."""
        candidate = self.explanation.candidate
        constants = [one for law in self.model.laws for one in law.constants]
        is_loose = any(one.error is None for one in constants)
        scores = [candidate.training_score, *[candidate.validation_score] * is_loose]
        has_failed = any(score is not None and score < _FAILED_SCORE for score in scores)
        return list(dict.fromkeys(one.name for one in constants if has_failed))

    def small_print(self) -> list[str]:
        """Return the rest of what it takes to work out a prediction by hand."""
        model, terms, notes = self.model, self.terms, []
        if self.form == "scorecard":
            scale = " on a logarithmic scale" * self.link.multiplies
            notes.append(
                f"A line that does not apply has no effect. Between two values that it gives 'at', "
                f"an effect runs straight{scale}, or along the parabola or cubic 'through' those "
                "between. It jumps at an arrow. Past its ends, if it has any, it holds unless it "
                "'goes on'."
            )
        if model.clips:
            notes.append(
                "A number outside the training data counts as the nearest one inside"
                + f", but a trend goes on for {TREND_REACH:g} times their range"
                * bool(model.trends)
                + "."
            )
        axes = map(terms.axes.axis, range(len(model.features)))
        fills = {
            axis.name: axis.labels[at] if axis.labels else axis.text(at)
            for axis in axes
            if isinstance(axis.feature, Number | Calendar) and None in axis.column.quantiles
            for at in axis.read(np.array([np.nan])).tolist()
        }
        listed = "".join(f"; {name} as {fill}" for name, fill in fills.items())
        notes.append(f"A missing number counts as its column's median{listed}.")
        if isinstance(target := model.result, Quantities):
            notes += [
                f"{quoted(item.name)} is held between {item.low:.7g} and {item.high:.7g}."
                for item in target.items
                if item != item.unclipped()
            ]
        elif target.smoothing:
            notes.append(f"{percentage(target.smoothing)} of the chance is then spread evenly.")
        evolved = [term for term in terms.items if not term.pieces or self.form != "scorecard"]
        for name, table in terms.tables(evolved).items():
            line = levels_line(name, table.axis, table.values, lambda v: figure(v, self.digits + 2))
            notes.append(f"{name} is {'; '.join(line.clauses) or 0}.")
        return notes

    def scores(self) -> list[str]:
        """Return its scores on the rows that were held out while it was fitted."""
        candidate, scores = self.explanation.candidate, self.explanation.evidence.scores
        chosen = "formula's form" if self.model.laws else "model"
        if scores:
            rows = f"{scores.rows:,} rows that were held out, but helped to choose the {chosen}"
            return score_lines("Validation", scores, rows)
        measure = "accuracy" if isinstance(self.model.target, Classes) else "R²"
        known = {"Validation": candidate.validation_score, "Training": candidate.training_score}
        caveat = ", from rows that helped to choose the formula's form" * bool(self.model.laws)
        lines = (
            f"{kind} {measure}: {score_text(x, measure)}{caveat * (kind == 'Validation')}"
            for kind, x in known.items()
            if x is not None
        )
        return list(lines)[:1]


def score_lines(kind: str, scores: Scores, rows: str) -> list[str]:
    """Return a sentence on the rows, and then each score beside the yardsticks'."""
    lines = []
    for measure, (own, linear, constant) in scores.measures.items():
        pairs = ("linear model", linear), ("constant", constant)
        others = ", ".join(f"{name} {score_text(x, measure)}" for name, x in pairs if x is not None)
        name = f"{kind} {measure}" if kind else measure[0].upper() + measure[1:]
        lines.append(f"{name}: {score_text(own, measure)}" + f" ({others})" * bool(others))
    return [f"Scored on {rows}.", *lines]


def score_text(value: float | None, measure: str) -> str:
    """Return a score with about four digits."""
    if value is None:
        return "unknown"
    has_unit = measure.endswith(("error", "quantile loss"))
    return figure(value, 4) if has_unit or abs(value) >= 10 else f"{value:z.4f}"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _scaled(number: str, formula: str) -> str:
    if not formula:
        return number
    depths = np.cumsum([(char in "([") - (char in ")]") for char in formula])
    is_sum = formula[0] == "-" or any(
        c == " " and not d for c, d in zip(formula, depths, strict=True)
    )
    return "*".join([number] * (number != "1") + [f"({formula})" if is_sum else formula])
