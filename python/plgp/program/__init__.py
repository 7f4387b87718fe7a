"""Programs and their text."""

from .program import Factor, Program

__all__ = ["Factor", "Program"]
