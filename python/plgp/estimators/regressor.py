"""The regressor."""

from collections.abc import Iterable
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from .._support.arrays import Floats
from ..evolution.loop import Callback
from ..model.laws import constants_table
from ..preparation.survey import Part
from ..preparation.targets import Quantities
from .base import PLGPEstimator
from .lazy import ScoringMixin, lazy_on_dask
from .learners import QuantityLearner


class PLGPRegressor(ScoringMixin, RegressorMixin, QuantityLearner, PLGPEstimator):
    """A regressor that is a small program or a formula, with one output per target.

    It has the parameters, attributes and methods of `plgp.estimators.base.PLGPEstimator`.

    Parameters
    ----------
    loss : str or Loss
        "squared" fits the mean, and "absolute" the median. "huber" resists outliers. "poisson" is
        for counts, "gamma" for positive amounts and "tweedie" for amounts that are often 0; with
        these, terms multiply. "quantile" fits the `quantile`. Or give a `plgp.Loss` of your own.
    quantile : float
        The share of the targets that should lie under the prediction, for that loss.
    noise : "auto", "constant" or "relative"
        Whether the rows scatter about a formula by a fixed amount, or by a share of its value. By
        default, whichever describes them better.
    template : str, optional
        The form of the formula, such as ``"A*exp(-g*t)*f(t)"``. Columns go by name. Other names but
        ``pi`` are constants to fit, and unknown functions are searched for.
        ``e^x`` is ``exp(x)``.
    units : dict, optional
        The unit of each column, such as ``{"g": "m/s^2"}``. A column that is left out has none. The
        model is then a formula whose units agree.
    target_unit : str, optional
        The unit of the target.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(1, 5, (200, 2))
    >>> PLGPRegressor().fit(X, X[:, 0] / X[:, 1]).predict([[3, 2]]).round(2).tolist()
    [1.5]
    """

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        *,
        callbacks: Callback | Iterable[Callback] = (),
    ) -> Self:
        """Evolve a program, as `PLGPEstimator.fit` does.

        Parameters
        ----------
        X, y, sample_weight, groups, callbacks
            As there.
        sigma : float or array-like, shape (rows,), optional
            Error bars: the standard deviation of each measurement of y. The errors of a formula's
            constants then follow from these, and not from the scatter.

        Returns
        -------
        self
        """
        return self._fit(Part(X, y, sample_weight, groups, sigma), callbacks)

    @property
    def constants_(self) -> pd.DataFrame:
        """A formula's constants: ``name``, ``value`` and standard ``error``.

        With units there is a column ``unit``, and with several targets one for the ``target``. An
        error is NaN if the data do not determine that constant. A table model has no rows here.
        """
        return constants_table(self.model_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.regressor_tags.poor_score = self._scores_poorly()
        return tags

    @lazy_on_dask
    def predict(self, X: Any) -> Floats:
        """Return the prediction for each row. It is always finite.

        Parameters
        ----------
        X : DataFrame or array-like, shape (rows, columns)
            The training columns, in order.

        Returns
        -------
        ndarray, shape (rows,) or (rows, targets)
            With as many dimensions as `y` had.
        """
        values, target = self._run(X), self.model_.target
        return values[:, 0] if isinstance(target, Quantities) and target.is_vector else values

    @lazy_on_dask
    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Return for each row the ends between which its true value should lie.

        It comes from the model's errors on held-out rows, and is wider where those were larger. A
        formula's comes from its residuals or its noise, and from the errors of its constants.

        Parameters
        ----------
        X : DataFrame or array-like, shape (rows, columns)
            The training columns, in order.
        coverage : float
            The share of new rows, like those of training, whose true value it should hold.

        Returns
        -------
        ndarray, shape (rows, 2) or (rows, targets, 2)
            The second if `y` had several columns.
        """
        ends = self._explained().intervals(self._table_like_training(X), coverage, self.n_jobs)
        return ends[:, 0] if ends.shape[1] == 1 else ends
