"""``plgp fit``: its work."""

import signal
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import click

from .. import estimators
from ..estimators.learners import ClassLearner, Learner, Learnt, QuantityLearner
from ..model import display
from ..model import file as model_file
from ..model.explaining.outline import score_lines
from ..preparation.survey import Part
from ..tables import Table
from ..tables.large import LargeTable
from .console import describe, handling, say, write
from .holdout import rows_to_test_on
from .progress import ProgressDisplay
from .summary import summary


class _Interruption:
    """Lets the first Ctrl-C stop the search, and none stop its model from being saved."""

    def __init__(self) -> None:
        self.happened = False
        self.stops = True

    def __call__(self, *_: object) -> None:
        self.happened = True
        if self.stops:
            self.stops = False
            raise KeyboardInterrupt


def fit_table(
    table: Table,
    large: LargeTable,
    parameters: dict[str, Any],
    seed: int,
    holdout: float,
    output: str | None,
    report: str | None,
) -> None:
    """Fit a model, save it before anything else can go wrong, and then present it."""
    classifies = table.task == "classification"
    learner = (ClassLearner if classifies else QuantityLearner)(random_state=seed, **parameters)
    held = rows_to_test_on(table.X, table.y, holdout, seed, classifies, table.groups)
    groups = None if table.groups is None else table.groups[~held]
    sigma = None if table.sigma is None else table.sigma[~held]
    X, y = table.X[~held], table.y[~held]
    given, count = X, f"{len(y):,}"
    if large.rows:  # the table is a sample, and the partitions have all but its held-out rows
        held &= large.is_drawn(table)
        given, count = large.without(table, held), "the other" if held.any() else "all"
    say(
        f"Fitting {type(learner.algorithm).__name__} to {count} rows"
        + (f", with {held.sum():,} more held out." if held.any() else ", with none held out.")
    )
    interruption = _Interruption()
    with handling(interruption, signal.SIGINT, signal.SIGTERM):
        with closing(ProgressDisplay(learner)) as shown:
            learnt = learner._learn(Part(given, y, None, groups, sigma), shown.update)
            interruption.stops = False
        explanation, failure = learnt.explanation, None
        if output:
            failure = _save(learner._file_contents(explanation, learnt.named_columns), output)

    try:
        X_test, y_test = (table.X[held], table.y[held]) if held.any() else (X, y)
        kind, rows = ("Test", "held-out rows") if held.any() else ("Training", "training rows")
        measures = explanation.scores(explanation.rows(X_test, y_test), learner._quantile())
        scores = score_lines(kind, measures, f"{len(y_test):,} {rows}")
        try:
            text = display.as_text(explanation, scores=scores, advice=display.IN_A_SHELL)
            write([text, "\n"])
        finally:  # a reader that stops early, such as `head`, must not cost the report
            if report:
                _write_report(report, _estimator(learner, learnt), X_test, y_test, scores, table)
        _conclude(scores[1], output, failure)
    finally:
        if failure:
            raise click.ClickException(failure)
    if interruption.happened:
        raise KeyboardInterrupt


def _save(contents: model_file.Contents, path: str) -> str | None:
    """Save the model. Failing that, try the temporary folder, and return what to tell the user."""
    try:
        model_file.write(path, contents)
    except OSError as error:
        failure = f"could not save the model: {describe(error)}"
        with suppress(OSError):
            rescue = Path(tempfile.mkdtemp(prefix="plgp-"), "model.json")
            try:
                model_file.write(rescue, contents)
            finally:
                if not rescue.exists():
                    rescue.parent.rmdir()
            failure += f". It is in {rescue} instead"
        return failure
    return None


def _estimator(learner: Learner, learnt: Learnt) -> Any:
    """Return the fitted estimator that a report needs. Only then is scikit-learn imported."""
    kind = estimators.PLGPClassifier if learner._classifies else estimators.PLGPRegressor
    model = kind(**vars(learner))
    model._adopt(learnt.explanation, learnt.named_columns)
    model.run_ = learnt.run
    return model


def _write_report(path: str, model: Any, X: Any, y: Any, scores: list[str], table: Table) -> None:
    from ..plot import report

    notes = [*summary(table), *(f"Note: {note}." for note in table.notes)]
    report(model, X, y, path, scores=[*scores[1:], scores[0]], notes=notes)
    say(f"Wrote the report to {path}.")


def _conclude(score: str, output: str | None, failure: str | None) -> None:
    """Repeat the main score, for a user who has sent the model's text elsewhere."""
    measure, value = score.partition(" (")[0].split(": ")
    what = f"the model ({measure[0].lower()}{measure[1:]} {value})"
    if not output:
        say(f"Add -o model.json to save {what}.")
    elif not failure:
        say(f"Saved {what} to {output}.")
