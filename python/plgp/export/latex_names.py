"""Sets a user's names in LaTeX as they were typed, in a form that pdfLaTeX compiles."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from .escapes import LATEX

#: The Greek letters that do not look like Latin ones. Nu is a number, and not a capital ν.
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξρστυφχψω"
}
_GREEK |= {letter: _GREEK[letter.lower()].capitalize() for letter in "ΓΔΘΛΞΣΥΦΨΩ"} | {"Π": "Pi"}
_SIGNS = {"°": r"{}^\circ", "²": "{}^2", "³": "{}^3", "·": r"\cdot", "×": r"\times", "−": "-"}
_SIGNS |= {"π": r"\pi", "±": r"\pm", "≤": r"\leq", "≥": r"\geq"}
_SIGNS |= {letter: "\\" + name for letter, name in _GREEK.items()}
#: What LaTeX's default fonts have beyond ASCII.
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_LETTERS = "ßæÆœŒøØłŁı–—‘’“”¡¿"
_LAST_LATIN = "\u017f"


def set_text(text: str) -> str:
    """Return any text as text. A character that the default fonts lack is given by its number."""
    return rf"\text{{{''.join(map(_character, unicodedata.normalize('NFC', text)))}}}"


def _character(character: str) -> str:
    if not character.isprintable():
        return " "
    if character.isascii() or character in _LETTERS:
        return LATEX.get(character, character)
    if character <= _LAST_LATIN and unicodedata.normalize("NFD", character)[-1] in _ACCENTS:
        return character
    plain = unicodedata.normalize("NFKC", character)  # µ is μ, and ₂ is 2
    if sign := _SIGNS.get(character) or _SIGNS.get(plain):
        return rf"\ensuremath{{{sign}}}"
    return plain if plain.isascii() and plain.isalnum() else f"[U+{ord(character):04X}]"


def set_names(names: Iterable[str]) -> dict[str, str]:
    """Return each name as mathematics, or as text where two would look alike."""
    typeset = {name: _name(name) for name in names}
    uses = Counter(typeset.values())
    return {name: text if uses[text] == 1 else set_text(name) for name, text in typeset.items()}


def _name(name: str) -> str:
    match = re.fullmatch(r"([^\W\d_]+)(?:_?([0-9]+)|_([A-Za-z0-9]+))?", name)
    letter = _letter(match[1]) if match else None
    if not match or not letter:
        return rf"\mathrm{{{name}}}" if name.isascii() and name.isalnum() else set_text(name)
    if not (subscript := match[2] or match[3]):
        return letter
    plain = subscript if subscript.isdigit() else _letter(subscript)
    return f"{letter}_{{{plain}}}" if plain else rf"{letter}_{{\mathrm{{{subscript}}}}}"


def _letter(word: str) -> str | None:
    if len(word) == 1 and word.isascii():
        return word
    word = _GREEK.get(unicodedata.normalize("NFKC", word), word)
    return "\\" + word if word in _GREEK.values() else None
