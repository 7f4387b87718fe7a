"""Explains a model: its terms, its scorecard, and what its training rows say about it."""
