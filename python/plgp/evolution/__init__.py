"""The one evolution loop, what it asks of an algorithm, and what a run leaves behind."""
