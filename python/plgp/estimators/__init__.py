"""scikit-learn estimators. They prepare the data, and run any algorithm of the package."""

import lazy_loader

# The command line uses this package without scikit-learn, which is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
