"""The version of the installed package, and a digest of its code."""

import hashlib
from importlib import metadata
from pathlib import Path

__version__ = next((found.version for found in metadata.distributions(name="plgp")), "source")


def code_digest() -> str:
    """Return text that changes with any of the package's Python source, or its compiled core."""
    from .. import _core  # not needed to show the version

    digest = hashlib.sha256()
    for path in *sorted(Path(__file__).parents[1].rglob("*.py")), Path(_core.__file__):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
