"""Fits the numbers of a model: its weights under a loss, and its constants."""
