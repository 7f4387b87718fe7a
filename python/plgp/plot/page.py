"""One self-contained HTML page with every picture of a model."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from html import escape
from string import Template
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .._support.extras import require
from .._support.files import StrPath, atomic_file
from ..preparation.targets import Classes
from .accuracy import predictions
from .factors import contributions, factor_shares
from .flow import graph
from .search import convergence, front

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..estimators.base import PLGPEstimator

_PAGE = Template("""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>$title</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2328; background: white;
  max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2rem; border-bottom: 1px solid #d8dee4 }
.scores p { margin: .2rem 0 }
.scores p:first-child { font-size: 1.3rem; font-weight: 600; color: #0072b2 }
.pictures { display: grid; gap: 1.5rem;
  grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)) }
figure { margin: 0 }
figcaption { color: #59636e; font-size: .9rem }
img { max-width: 100% }
pre { background: #f6f8fa; padding: 1rem; max-height: 40rem; overflow: auto }
</style>
</head>
<body>
<h1>$title</h1>
<div class="scores">$scores</div>
<ul>$notes</ul>
<h2>Accuracy and search</h2>
<div class="pictures">
$pictures
</div>
<h2>The program</h2>
$graph
<pre>$program</pre>
</body>
</html>
""")


def report(
    model: PLGPEstimator,
    X: Any,
    y: ArrayLike,
    path: StrPath,
    *,
    scores: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> None:
    """Write every picture of a model, and its program, to a page that needs no other file.

    Parameters
    ----------
    model : PLGPClassifier or PLGPRegressor
        Fitted, or loaded. A loaded one has no picture of its convergence.
    X, y
        Rows and their targets, best some that the model has not seen.
    path : path
        The HTML file. It is replaced only once the new one is whole.
    scores, notes : sequence of str
        Lines for the top of the page. The default for the first is the model's score on the rows.
    """
    target = model.model_.target
    names = [target.name] if isinstance(target, Classes) else target.names
    measure = "Accuracy" if isinstance(target, Classes) else "R²"
    pictures = [
        _figure(partial(predictions, model, X, y), "Right predictions lie on the diagonal."),
        _figure(
            partial(contributions, model, X),
            "The program is a sum of factors. Each is listed with the columns it reads.",
        ),
        _figure(partial(front, model), "The best program that was found at each size."),
    ]
    if hasattr(model, "run_"):
        pictures.append(_figure(partial(convergence, model), "Lower is better."))
    largest = (-factor_shares(model, X)).argsort(kind="stable") + 1
    page = _PAGE.substitute(
        title=escape(f"A model of {', '.join(names)}"),
        scores="".join(
            f"<p>{escape(line)}</p>" for line in scores or [f"{measure}: {model.score(X, y):.4f}"]
        ),
        notes="".join(f"<li>{escape(line)}</li>" for line in notes),
        pictures="\n".join(pictures),
        graph=_figure(
            partial(graph, model, largest.tolist(), resize=True),
            "Values flow from left to right. The upper line into a step is its first operand. "
            "The factors that contribute most come first.",
        ),
        program=escape(str(model)),
    )
    with atomic_file(path) as file:
        file.write(page.encode(errors="xmlcharrefreplace"))


def _figure(draw: Callable[..., Axes], caption: str) -> str:
    """Return a picture as an HTML figure. Its text stays text, in the browser's fonts."""
    figure = require("matplotlib.figure", "plot").Figure(figsize=(6, 4.4), layout="constrained")
    settings = {"svg.fonttype": "none", "svg.hashsalt": "plgp", "text.usetex": False}
    image = io.BytesIO()
    with require("matplotlib", "plot").rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        title = draw(ax=figure.subplots()).get_title("left")
        figure.savefig(image, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    return (
        f'<figure><img alt="{escape(title)}" src="{source}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )
