"""The version of the installed package."""

from importlib import metadata

__version__ = next((found.version for found in metadata.distributions(name="plgp")), "source")
