"""Makes identifiers of a user's text."""

import re
import unicodedata
from collections.abc import Iterable

_LONGEST = 40


def word(text: str) -> str:
    """Return the text's ASCII letters and digits, joined by underscores. It may be empty."""
    unaccented = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    return "_".join(re.findall("[A-Za-z0-9]+", unaccented))[:_LONGEST].rstrip("_")


def distinct(words: Iterable[str]) -> list[str]:
    """Return the words, with its position after each one that repeats another in any case."""
    taken: dict[str, str] = {}
    for position, name in enumerate(words):
        while name.lower() in taken:
            name += f"_{position}"
        taken[name.lower()] = name
    return list(taken.values())
