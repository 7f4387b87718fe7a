"""Lets objects of the core travel to other processes."""

from functools import partial
from typing import Any


class Rebuilt:
    """Put before a native base class, it pickles an object as the arguments that made it."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._made_of = arguments, options

    def __reduce__(self) -> tuple[Any, ...]:
        arguments, options = self._made_of
        return partial(type(self), **options), arguments
