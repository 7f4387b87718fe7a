"""Reruns the published claims about the algorithms."""
