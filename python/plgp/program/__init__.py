"""Programs and their text."""

from .definitions import operator
from .factor import Factor
from .program import Program

__all__ = ["Factor", "Program", "operator"]
