"""What a fitted estimator can be asked about its model."""

from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from .._support.arrays import Floats
from .._support.checks import check_integer
from ..model import display
from ..model.explaining.explanation import Explanation
from ..model.explaining.scores import Rows
from ..preparation.columns import Table


class ExplainingMixin:
    """The members of both estimators that explain a model."""

    n_jobs: int | None

    def _explained(self) -> Explanation:
        raise NotImplementedError

    def _table_like_training(self, X: Any) -> Table:
        raise NotImplementedError

    def _rows(self, X: Any, y: ArrayLike) -> Rows:
        return self._explained().rows(self._table_like_training(X), y)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the variation in predictions, on training rows."""
        return self._explained().column_shares()

    @property
    def terms_(self) -> pd.DataFrame:
        """A row for each term of the model, the most important first.

        ``term`` is its text, in the user's columns and units. ``weight`` multiplies it; with
        several targets or more than two classes, ``weights`` has one for each. ``importance`` is
        its share of the variation. The model is `intercept_` plus these, on the scale that
        `contributions` describes.
        """
        return self._explained().table()

    @property
    def intercept_(self) -> float | Floats:
        """What the weighted `terms_` are added to: one number, or one for each of their weights."""
        bias = self._explained().terms.bias
        return float(bias[0]) if len(bias) == 1 else bias.copy()

    @property
    def tables_(self) -> dict[str, pd.Series]:
        """For each ``table(column)`` in `terms_`, the number that it gives each category."""
        return self._explained().tables()

    def contributions(self, X: Any, output: Any = None) -> pd.DataFrame:
        """Return what each term adds to each row's prediction.

        A row sums to its prediction, or to its logarithm where the loss has that link. With two
        classes it sums to the log-odds of the second. With more, it sums to the log of a class's
        probability, less the mean of those of all classes.

        Parameters
        ----------
        X : DataFrame or array-like, shape (rows, columns)
            The training columns, in order.
        output : str or label, optional
            The target or the class to explain. The default is each row's predicted class, or
            every target under a heading of its own.

        Returns
        -------
        DataFrame
            "baseline", which is the mean on training rows, and then a column for each of
            `terms_`. If the model clips or smooths its predictions, "limits" has what that adds.
        """
        explanation, table = self._explained(), self._table_like_training(X)
        found = explanation.contributions(explanation.model.read(table), output, self.n_jobs)
        found.index = getattr(table, "index", found.index)
        return found

    def describe(self, digits: int = 3) -> str:
        """Return the whole of what `print` shows the leading part of.

        Parameters
        ----------
        digits : int
            How many significant digits each effect has.

        Returns
        -------
        str
        """
        return display.as_text(self._explained(), None, check_integer("digits", digits, 1, 15))
