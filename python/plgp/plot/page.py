"""One self-contained HTML page on a model: its findings first, and its search last."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._support.extras import require
from .._support.files import StrPath, atomic_file
from ..model import markup
from ..model.explaining.outline import Outline, score_lines
from ..preparation.targets import Classes
from . import mathml
from .accuracy import predictions
from .classes import calibration, precision_recall, roc
from .effects import effect, importances, pair, parts_of
from .factors import factor_shares
from .flow import graph
from .laws import formula, only_column, residuals
from .reasons import waterfall
from .search import convergence, front

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..estimators.base import PLGPEstimator

#: Small enough that its text can be read on a phone.
_INCHES = 4.4, 3.4
_EFFECTS, _MOST_TARGETS = 6, 3
#: The row that is explained has a prediction that so large a share of the others fall short of.
_STRIKING = 0.95


class _Picture(NamedTuple):
    title: str
    source: str
    caption: str


def report(
    model: PLGPEstimator,
    X: Any,
    y: ArrayLike,
    path: StrPath,
    *,
    scores: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> None:
    """Write a model, its scores and its pictures to a page that needs no other file.

    Parameters
    ----------
    model : PLGPClassifier or PLGPRegressor
        Fitted, or loaded. A loaded one has no picture of its convergence.
    X, y
        Rows and their targets, best some that the model has not seen. The page shows the values of
        one row, and for a regression up to 5,000 targets as points.
    path : path
        The HTML file. It is replaced only once the new one is whole.
    scores : sequence of str
        Lines for the top of the page. The default is the model's scores on the rows.
    notes : sequence of str
        Lines on the data, for near the end.
    """
    explanation, rows = model._explained(), model._rows(X, y)
    outline, target = Outline(explanation), explanation.model.target
    names = [target.name] if isinstance(target, Classes) else target.names
    results = explanation.model.run(rows.matrix)  # which warns, once, of rows far from the data
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning)  # of those, and of missing glyphs
        if not scores:
            basis, *lines = score_lines("", model._scores(X, y), f"the {len(results):,} rows given")
            scores = [*lines, basis]
        is_curve = only_column(model) is not None
        page = markup.template(__package__, "page.html").render(
            title=f"A model of {', '.join(names)}",
            outline=outline,
            scores=[line.partition(" (") for line in scores],
            notes=notes,
            formulas=_typeset(model),
            model=markup.model_html(outline),
            overview=list(_curves(model, X, y) if is_curve else _overview(model, X, results)),
            effects=[] if is_curve else list(_effects(model, X, rows.matrix)),
            accuracy=[] if is_curve else list(_accuracy(model, X, y, rows.y)),
            search=list(_search(model)),
            graph=_graph(model, X) if outline.form == "code" else None,
            code=markup.code_text(explanation),
        )
    with atomic_file(path) as file:
        file.write(page.encode(errors="xmlcharrefreplace"))


def _typeset(model: PLGPEstimator) -> dict[int, list[str]]:
    """Return the chosen formula and then its rivals, by their rows in the front."""
    whole, names = model._fitted_front(), [column.name for column in model.model_.inputs.columns]
    return {
        at: [mathml.equation(*one, names) for one in zip(whole.target.names, laws, strict=True)]
        for at in (whole.chosen, *whole.rivals)
        if (laws := whole.candidates[at].laws)
    }


def _curves(model: PLGPEstimator, X: Any, y: ArrayLike) -> Iterator[_Picture]:
    for name in model.model_.target.names[:_MOST_TARGETS]:
        yield _picture(partial(formula, model, X, y, output=name))
        yield _picture(
            partial(residuals, model, X, y, output=name),
            "If the formula is right, these show no pattern, and nearly all lie in the light band.",
        )


def _overview(model: PLGPEstimator, X: Any, results: Any) -> Iterator[_Picture]:
    explanation = model._explained()
    if not explanation.column_shares().any():
        return
    yield _picture(
        partial(importances, model),
        "What several columns do together is shared among them. The model has learnt what goes "
        "with the target, which need not be what causes it.",
    )
    sums = explanation.terms.link.of_results(results)
    # Of two classes, the rarer is the one whose reasons are asked for.
    is_flipped = explanation.terms.link.kind == "odds" and np.median(sums) > 0
    order = np.argsort(sums[:, 0] * (1 - 2 * is_flipped), kind="stable")
    yield _picture(
        partial(waterfall, model, X, int(order[int(_STRIKING * len(order))])),
        "One row with a striking prediction, worked through the model. Rows count from 0.",
    )
    columns = explanation.model.inputs.columns
    for entry, _ in explanation.ranked(0):
        if len(entry.columns) == 2 and all(columns[at].kind != "time" for at in entry.columns):
            first, second = sorted(entry.columns, key=lambda at: columns[at].kind == "category")
            yield _picture(
                partial(pair, model, X, first, second),
                "The two columns that act together most. Grey cells have no rows.",
            )
            return


def _effects(model: PLGPEstimator, X: Any, matrix: Any) -> Iterator[_Picture]:
    shares = model.feature_importances_
    panels = [
        (at, part or None)
        for at in np.argsort(-shares, kind="stable")[:_EFFECTS].tolist()
        if shares[at] and not np.isnan(matrix[:, at]).all()
        for part in parts_of(model, at)
    ]
    for at, part in panels[:_EFFECTS]:
        yield _picture(partial(effect, model, X, at, part=part))


def _accuracy(model: PLGPEstimator, X: Any, y: ArrayLike, actual: Any) -> Iterator[_Picture]:
    yield _picture(partial(predictions, model, X, y), "Right predictions lie on the diagonal.")
    if not isinstance(model.model_.target, Classes):
        yield _picture(
            partial(residuals, model, X, y), "A wider cloud means less sure predictions."
        )
    elif len(np.unique(actual[actual >= 0])) > 1:
        which = " These are the hardest classes." * (len(model.model_.target.names) > 5)
        captions: dict[Callable[..., Axes], str] = {
            roc: f"Each threshold is a point. Guessing gives the dashed line.{which}",
            precision_recall: "Of the rows taken for a class, the share that belong to it.",
            calibration: "Probabilities can be believed where the bars cross the dashed line.",
        }
        for draw, caption in captions.items():
            yield _picture(partial(draw, model, X, y), caption)


def _search(model: PLGPEstimator) -> Iterator[_Picture]:
    yield _picture(partial(front, model), "The best model that was found at each size.")
    if hasattr(model, "run_"):
        yield _picture(partial(convergence, model), "Lower is better.")


def _graph(model: PLGPEstimator, X: Any) -> _Picture:
    largest = (-factor_shares(model, X)).argsort(kind="stable") + 1
    return _picture(
        partial(graph, model, largest.tolist(), resize=True),
        "Values flow from left to right. The upper line into a step is its first operand. The "
        "factors that contribute most come first. The code says what is scaled, and how.",
    )


def _picture(draw: Callable[..., Axes], caption: str = "") -> _Picture:
    """Return a picture as SVG. Its text stays text, in the browser's fonts."""
    figure = require("matplotlib.figure", "plot").Figure(figsize=_INCHES, layout="constrained")
    settings = {"svg.fonttype": "none", "svg.hashsalt": "plgp", "text.usetex": False}
    image = io.BytesIO()
    with require("matplotlib", "plot").rc_context(settings | {"axes.titlesize": 11}):
        title = draw(ax=figure.subplots()).get_title("left")
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)  # or saving would draw it twice
        figure.savefig(image, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    return _Picture(title.replace(r"\$", "$"), source, caption)
