"""What `compare` returns: every run, and the statistics, tables and plots made of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._support.checks import check_choice, check_number
from ..plot.canvas import prepare
from ..program import Program
from .data import SCORES
from .figures import draw_bands
from .markup import interval_text, latex, markdown, p_text
from .statistics import holm, mean_interval, paired_test
from .trial import Failure, Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The measures of a run, and the decimals that tables give each.
MEASURES = {"train": 3, "test": 3, "size": 1, "seconds": 2}
_CURVES = ("train", "test", "best", "mean", "validation")
_CLOCKS = ("generation", "evaluations", "instructions", "seconds")
_TEST_COLUMNS = ("difference", "low", "high", "p", "p_holm", "rank_biserial", "a12")
_CURVE_POINTS = 1000


class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    runs : DataFrame
        A row per finished run: ``algorithm``, ``run``, the accuracy or R² of its best program on
        the ``train`` and ``test`` rows, that program's ``size``, and the search's ``seconds``. A
        scikit-learn baseline has no size, and is absent from `histories` and `programs`.
    failures : DataFrame
        A row per failed run: ``algorithm``, ``run``, ``error`` and ``traceback``.
    task : str
        "classification" or "regression".
    reused : int
        How many runs came from the results folder.
    """

    def __init__(
        self, task: str, outcomes: Mapping[tuple[str, int], Record | Failure], reused: int = 0
    ) -> None:
        self.task, self.reused = task, reused
        self._records = {key: item for key, item in outcomes.items() if isinstance(item, dict)}
        self._evolved = {key: item for key, item in self._records.items() if "history" in item}
        self.runs = pd.DataFrame(
            [
                (*key, *(record.get(measure, np.nan) for measure in MEASURES))
                for key, record in self._records.items()
            ],
            columns=["algorithm", "run", *MEASURES],
        )
        self.failures = pd.DataFrame(
            [(*key, *item) for key, item in outcomes.items() if isinstance(item, Failure)],
            columns=["algorithm", "run", *Failure._fields],
        )

    @property
    def algorithms(self) -> list[str]:
        """The names of the algorithms that finished a run, in the order given."""
        return list(dict.fromkeys(name for name, _ in self._records))

    @cached_property
    def histories(self) -> pd.DataFrame:
        """A row per generation of every run.

        The columns are ``algorithm``, ``run``, those of `Run.history`, and the ``train`` and
        ``test`` scores of the best program so far.
        """
        frames = {key: pd.DataFrame(record["history"]) for key, record in self._evolved.items()}
        if not frames:
            return pd.DataFrame(columns=["algorithm", "run", *_CLOCKS, *_CURVES])
        joined = pd.concat(frames, names=["algorithm", "run", None])
        return joined.reset_index(["algorithm", "run"]).reset_index(drop=True)

    @cached_property
    def programs(self) -> dict[tuple[str, int], Program]:
        """The best program of each (algorithm, run). It reads that run's prepared features."""
        return {key: Program.parse(record["program"]) for key, record in self._evolved.items()}

    def at(self, **budget: float) -> pd.DataFrame:
        """Return each run's row of `histories` as it stood at a point, such as ``generation=25``.

        Parameters
        ----------
        **budget
            One of `generation`, `evaluations`, `instructions` and `seconds`.

        Returns
        -------
        DataFrame
            Runs that had not scored a generation by then are left out.
        """
        if len(budget) != 1:
            raise TypeError("at takes one limit, such as generation=25")
        ((clock, limit),) = budget.items()
        check_choice("the limit", clock, _CLOCKS)
        so_far = self.histories[self.histories[clock] <= check_number(clock, limit)]
        return so_far.groupby(["algorithm", "run"]).tail(1).reset_index(drop=True)

    def summary(self, confidence: float = 0.95) -> pd.DataFrame:
        """Return a row per algorithm, with its number of ``runs``.

        Parameters
        ----------
        confidence : float
            The level of Student's intervals.

        Returns
        -------
        DataFrame
            For each measure, such as ``test``: the mean under that name, ``test_low``,
            ``test_high``, ``test_std`` and ``test_median``.
        """
        rows = {}
        for name, runs in self.runs.groupby("algorithm", sort=False):
            row: dict[str, float] = {"runs": len(runs)}
            for measure in MEASURES:
                values = runs[measure]
                figures = *mean_interval(values, confidence), values.std(), values.median()
                names = (measure + end for end in ("", "_low", "_high", "_std", "_median"))
                row |= zip(names, figures, strict=True)
            rows[name] = row
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("algorithm")

    def tests(
        self,
        measure: str = "test",
        pairs: Iterable[tuple[str, str]] | None = None,
        confidence: float = 0.95,
        **budget: float,
    ) -> pd.DataFrame:
        """Compare algorithms two at a time, over the runs that both finished.

        Parameters
        ----------
        measure : "test", "train", "size" or "seconds"
            What to compare.
        pairs : iterable of (str, str), optional
            The comparisons to make, and to correct for. The default is every pair.
        confidence : float
            The level of the interval, which is not corrected.
        **budget
            A point to compare at, as for `at`. The default is the end of each run.

        Returns
        -------
        DataFrame
            For ``first`` and ``second``: the number of ``runs``; the mean ``difference`` (first
            less second) from ``low`` to ``high``; the two-sided ``p`` of Wilcoxon's signed-rank
            test, and ``p_holm`` after Holm's correction; the matched-pairs ``rank_biserial``
            correlation; and Vargha and Delaney's ``a12``, the chance that first is the larger.
        """
        check_choice("measure", measure, ("train", "test", "seconds") if budget else MEASURES)
        runs = self.at(**budget) if budget else self.runs
        wide = runs.pivot(index="run", columns="algorithm", values=measure)
        wide = wide.reindex(columns=self.algorithms)
        rows = []
        for first, second in combinations(self.algorithms, 2) if pairs is None else pairs:
            for name in first, second:
                check_choice("each algorithm of a pair", name, self.algorithms)
            both = wide[[first, second]].dropna().to_numpy(float)
            result = paired_test(both[:, 0], both[:, 1], confidence)
            rows.append({"first": first, "second": second, "runs": len(both), **result})
        table = pd.DataFrame(rows, columns=["first", "second", "runs", *_TEST_COLUMNS])
        return table.assign(p_holm=holm(table["p"]))

    def curves(
        self, measure: str = "test", against: str = "generation", confidence: float = 0.95
    ) -> dict[str, pd.DataFrame]:
        """Return each algorithm's convergence curve. A run that has ended keeps its last value.

        Parameters
        ----------
        measure : "test", "train", "best", "mean" or "validation"
            A column of `histories`.
        against : "generation", "evaluations", "instructions" or "seconds"
            The index of each curve, which has at most 1,000 points.
        confidence : float
            The level of the band.

        Returns
        -------
        dict of str to DataFrame
            With the columns ``mean``, ``low`` and ``high``.
        """
        check_choice("measure", measure, _CURVES)
        check_choice("against", against, _CLOCKS)
        curves = {}
        for name, history in self.histories.groupby("algorithm", sort=False):
            runs = [run for _, run in history.groupby("run")]
            grid = np.unique(history[against])
            grid = grid[grid >= max(run[against].iloc[0] for run in runs)]
            if len(grid) > _CURVE_POINTS:
                grid = grid[np.linspace(0, len(grid) - 1, _CURVE_POINTS).astype(int)]
            values = [
                run[measure].to_numpy()[run[against].searchsorted(grid, "right") - 1]
                for run in runs
            ]
            with np.errstate(invalid="ignore", over="ignore"):  # a mean fitness may be infinite
                band = np.transpose(mean_interval(values, confidence))
            index = pd.Index(grid, name=against)
            curves[str(name)] = pd.DataFrame(band, index, ["mean", "low", "high"])
        return curves

    def plot(
        self,
        measure: str = "test",
        against: str = "generation",
        confidence: float = 0.95,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the `curves`, with their bands. Each baseline's mean score is a dashed line.

        Parameters
        ----------
        measure, against, confidence
            As for `curves`.
        ax : Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        Axes
        """
        curves = self.curves(measure, against, confidence)
        ax = prepare(ax, "")
        evolved = {name for name, _ in self._evolved}
        fitted = self.runs[~self.runs["algorithm"].isin(evolved)].groupby("algorithm", sort=False)
        draw_bands(ax, curves, dict(fitted[measure].mean()) if measure in MEASURES else {})
        quantity = SCORES[self.task] if measure in MEASURES else "fitness"
        ax.set(xlabel=against, ylabel=f"{measure} {quantity}")
        return ax

    def table(self, which: str = "summary") -> pd.DataFrame:
        """Return the "summary" or the "tests" as text for print, with 95% intervals."""
        check_choice("which", which, ("summary", "tests"))
        if which == "tests":
            return tests_table(self.tests(), f"test {SCORES[self.task]}")
        summary = self.summary().reset_index()
        table = summary[["algorithm", "runs"]].copy()
        for measure, decimals in MEASURES.items():
            title = f"{measure} {SCORES[self.task]}" if measure in _CURVES else measure
            ends = zip(summary[measure], summary[f"{measure}_high"], strict=True)
            table[title] = [interval_text(mean, high, decimals) for mean, high in ends]
        return table

    def to_markdown(self, which: str = "summary") -> str:
        """Return the "summary" or the "tests" as a Markdown table."""
        return markdown(self.table(which))

    def to_latex(self, which: str = "summary") -> str:
        """Return the "summary" or the "tests" as a LaTeX ``tabular``."""
        return latex(self.table(which))

    def __repr__(self) -> str:
        return self.table().to_string(index=False)

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False)


def tests_table(tests: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Return the result of `Comparison.tests` as text for print."""
    return tests[["first", "second"]].assign(
        **{
            f"difference in {measure}": list(
                map(interval_text, tests["difference"], tests["high"])
            ),
            "p (Holm)": list(map(p_text, tests["p_holm"])),
            "A12": tests["a12"].astype(float).round(2),
        }
    )
