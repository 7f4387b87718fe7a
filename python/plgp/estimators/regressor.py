"""The regressor."""

from typing import Any

from sklearn.base import RegressorMixin

from .._support.arrays import Floats
from ..algorithms.fitted.solver.losses import Loss, loss_named
from ..evolution.search import Algorithm
from ..preparation.outcomes import read_quantities
from ..preparation.targets import Quantities
from .base import PLGPEstimator
from .training import Task, check_rows


class PLGPRegressor(RegressorMixin, PLGPEstimator):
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

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(1, 5, (200, 2))
    >>> PLGPRegressor().fit(X, X[:, 0] / X[:, 1]).predict([[3, 2]]).round(2).tolist()
    [1.5]
    """

    def __init__(
        self,
        algorithm: Algorithm | str | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = 1,
        *,
        loss: str | Loss = "squared",
        quantile: float = 0.5,
        max_size: int | None = None,
        max_terms: int | None = None,
        monotonic_cst: Any = None,
        generations: int | None = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            algorithm,
            time_limit,
            random_state,
            n_jobs,
            max_size=max_size,
            max_terms=max_terms,
            monotonic_cst=monotonic_cst,
            generations=generations,
            warm_start=warm_start,
            verbose=verbose,
        )
        self.loss = loss
        self.quantile = quantile

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.regressor_tags.poor_score = self._scores_poorly()
        return tags

    def _task(
        self,
        y: Any,
        rows: int,
        weights: Floats | None,
        standardize: bool,
        earlier: Quantities | None,
    ) -> Task:
        names, values = read_quantities(y)
        check_rows(len(values), rows)
        loss = loss_named(self.loss, self.quantile)
        is_native = self.loss in ("squared", "absolute")  # which every algorithm has in the core
        return Task.of_quantities(
            names, values, weights, standardize, earlier, self.loss if is_native else loss
        )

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
