"""A fitted model, its front of sizes and scores, and its file."""

from .model import Model

__all__ = ["Model"]
