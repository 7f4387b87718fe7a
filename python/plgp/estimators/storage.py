"""Loads saved models."""

from .._support.files import StrPath
from ..model import file as model_file
from ..model.explaining.explanation import Explanation
from ..preparation.targets import Classes
from .classifier import PLGPClassifier
from .parameters import parameters_from_json
from .regressor import PLGPRegressor


def load(path: StrPath) -> PLGPClassifier | PLGPRegressor:
    """Read a model that ``model.save`` or ``plgp fit`` wrote. No code in the file is run.

    Parameters
    ----------
    path : path
        The JSON file.

    Returns
    -------
    PLGPClassifier or PLGPRegressor
        Fitted, and predicting exactly as the saved one did.

    Raises
    ------
    ValueError
        If the file is truncated, foreign, too large, from a newer plgp, or inconsistent.
    """
    contents = model_file.read(path)
    estimator = PLGPClassifier() if isinstance(contents.front.target, Classes) else PLGPRegressor()
    try:
        estimator.set_params(**parameters_from_json(contents.parameters, estimator.get_params()))
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"the model file {path} is damaged: in its parameters, {error}") from None
    estimator._adopt(Explanation(contents.front, contents.evidence), contents.named_columns)
    return estimator
