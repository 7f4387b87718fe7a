"""Lays out a fitted model as text: on one screen, or whole."""

import textwrap
from collections.abc import Sequence

from .explaining.explanation import Explanation
from .explaining.link import DIGITS, percentage
from .explaining.outline import Item, Outline
from .explaining.wording import Line

SCREEN_LINES, _WIDTH = 45, 100
_MARGIN, _INDENT = 7, 9
_MOST_CLAUSES_IN_A_ROW = 10
_SHORT_MODEL = 15
#: An entry with more than this share gets a third row.
_LARGE_SHARE = 0.08
_CUT = "…"
#: With more sums than this, a screen has room for only a line or two of each entry.
_FEW_SUMS, _MOST_SUMS = 2, 10
IN_PYTHON = "model.describe()", "model.program_", f"max_terms={_SHORT_MODEL}"
IN_A_SHELL = "plgp show MODEL --all", "plgp show MODEL --program", f"--max-terms {_SHORT_MODEL}"


def as_text(
    explanation: Explanation,
    lines: int | None = SCREEN_LINES,
    digits: int = DIGITS,
    scores: Sequence[str] | None = None,
    advice: tuple[str, str, str] = IN_PYTHON,
) -> str:
    """Return a model in the user's columns and units, with its scores last.

    Parameters
    ----------
    lines : int or None
        The most lines, or None for the whole model.
    scores : sequence of str, optional
        Lines to end with, instead of the validation scores.
    advice : (str, str, str)
        How the reader gets the whole text, the code, and a shorter model.
    """
    outline = Outline(explanation, digits)
    head = [outline.headline(), *_wrapped(*outline.legend()), ""]
    tail = _wrapped(*(outline.scores() if scores is None else scores))
    tail = ["", *tail] if tail else []
    if lines is None:
        notes = ["", *_wrapped(*outline.small_print())] if outline.form != "code" else []
        return "\n".join([*head, *_whole(outline), *notes, *tail])
    return "\n".join([*head, *_leading(outline, lines - len(head) - len(tail), advice), *tail])


def _whole(outline: Outline) -> list[str]:
    if outline.form == "equations":
        return _wrapped(*outline.equations())
    if outline.form == "code":
        return [*_wrapped(outline.leading_columns()), "", *str(outline.model).split("\n")]
    rows = []
    for output in range(len(outline.link.names)):
        rows += ["", *_wrapped(outline.opening(output) + ":")]
        rows += [row for item in outline.items(output) for row in _item(item, None)]
    return rows[1:]


def _leading(outline: Outline, room: int, advice: tuple[str, str, str]) -> list[str]:
    whole, code, shorter = advice
    if outline.form != "scorecard":
        rows = _whole(outline)
        if outline.form == "equations" and not outline.model.laws:
            rows += ["", f"{whole} adds its limits, its tables, and how it reads missing values."]
        if len(rows) <= room:
            return rows
        if outline.form == "equations":
            return [*rows[: room - 1], f"{_CUT} {whole} has the rest."]
        steps = (
            f"It is register code with no short formula, and too long for a screen. {code} has it."
        )
        return _wrapped(outline.leading_columns(16), steps)[:room]
    sums = len(outline.link.names)
    shown, rows = min(sums, _MOST_SUMS), []
    if sums > _FEW_SUMS:
        rows = _wrapped(outline.leading_columns(4))[:2]
    cards, room = [], room - len(rows) - 3
    for output in range(shown):
        cards.append(card := _card(outline, output, room // (shown - output), sums <= _FEW_SUMS))
        room -= len(card[0])
    rows += [row for card, *_ in cards for row in card]
    if shown == sums and all(is_whole for *_, is_whole in cards):
        return rows
    carried = percentage(sum(share for _, share, _ in cards) / sums)
    what = f"These are the first {shown} of {sums:,}" if shown < sums else ""
    what = what or f"These entries carry {carried} of the variation"
    what += f". Those marked '{_CUT}' are cut short" * any(_CUT in row for row in rows)
    is_long = len(outline.terms.items) > _SHORT_MODEL
    rest = f"{whole} has the whole model" + f", and {shorter} fits a shorter one" * is_long
    return [*rows, "", f"{what}.", f"{rest}."]


def _card(
    outline: Outline, output: int, room: int, is_roomy: bool
) -> tuple[list[str], float, bool]:
    """Return a scorecard's leading rows, the share that they carry, and whether they are all."""
    opening = _wrapped(outline.opening(output) + ":")[: max(room, 1)]
    items, length = [], len(opening)
    for item in outline.items(output):
        items.append(item)
        length += len(_item(item, room + 1))
        if len(items) > room:
            break
    if length <= room:
        return opening + [row for item in items for row in _item(item, None)], 1.0, True
    rows, carried = opening, 0.0
    for item in items:
        if len(rows) < room:
            rows += _item(
                item, min(1 + is_roomy * (1 + ((item.share or 0) > _LARGE_SHARE)), room - len(rows))
            )
            carried += item.share or 0
    return rows, carried, False


def _item(item: Item, room: int | None) -> list[str]:
    """Return an entry in at most so many rows, with its share in the margin."""
    rows: list[str] = []
    for line in item.lines:
        if room is not None and len(rows) >= room:
            rows = _marked(rows)
            break
        rows += _line(line, None if room is None else room - len(rows))
    share = "" if item.share is None else percentage(item.share)
    return [f"{share:>{_MARGIN - 2}}  {rows[0][_MARGIN:]}", *rows[1:]]


def _line(line: Line, room: int | None) -> list[str]:
    """Return a line in at most so many rows."""
    if room is None:
        return _filled(line)
    for count in range(min(len(line.clauses), _MOST_CLAUSES_IN_A_ROW * room), 0, -1):
        if len(rows := _filled(line.cut(count))) <= room:
            return rows
    return _marked(_filled(line, by_word=True)[:room])


def _marked(rows: list[str]) -> list[str]:
    """Return the rows with a mark at the end, to show that there is more."""
    last = rows[-1] if len(rows[-1]) <= _WIDTH - 2 else rows[-1][: _WIDTH - 2].rsplit(" ", 1)[0]
    return rows if last.endswith((_CUT, " more")) else [*rows[:-1], f"{last} {_CUT}"]


def _filled(line: Line, by_word: bool = False) -> list[str]:
    """Return rows that break between clauses, and inside one only if it is longer than a row."""
    *clauses, last = line.clauses
    rows = [" " * (_MARGIN - 1)]
    for part in [*[f"{line.subject}:"] * bool(line.subject), *(f"{c};" for c in clauses), last]:
        for word in part.split(" ") if by_word or len(part) > _WIDTH - _INDENT else [part]:
            if len(rows[-1]) + 1 + len(word) > _WIDTH and rows[-1].strip():
                rows.append(" " * (_INDENT - 1))
            rows[-1] += " " + word
    return rows


def _wrapped(*paragraphs: str) -> list[str]:
    wrapper = textwrap.TextWrapper(
        _WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return [row for paragraph in paragraphs for row in wrapper.wrap(paragraph)]
