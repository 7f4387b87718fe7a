"""Compares algorithms over many runs."""

from .comparison import compare
from .results import Comparison

__all__ = ["Comparison", "compare"]
