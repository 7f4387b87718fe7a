"""The classifier."""

from typing import Any

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from .._support.arrays import Floats
from ..preparation.targets import Classes
from .base import PLGPEstimator
from .lazy import ScoringMixin, lazy_on_dask
from .learners import ClassLearner


class PLGPClassifier(ScoringMixin, ClassifierMixin, ClassLearner, PLGPEstimator):
    """A classifier that is a small program, with one output per class.

    It has the parameters, attributes and methods of `plgp.estimators.base.PLGPEstimator`.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        A weight for each label, which multiplies the sample weights.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> PLGPClassifier().fit(X, y).predict(X[:2]).tolist()
    [0, 0]
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self._scores_poorly()
        return tags

    @property
    def _classes(self) -> Classes:
        target = self._fitted_front().target
        assert isinstance(target, Classes)
        return target

    @property
    def classes_(self) -> NDArray[Any]:
        """The sorted labels."""
        return self._classes.labels

    @lazy_on_dask
    def predict(self, X: Any) -> NDArray[Any]:
        """Return the label of each row.

        Parameters
        ----------
        X : DataFrame or array-like, shape (rows, columns)
            The training columns, in order.

        Returns
        -------
        ndarray, shape (rows,)
        """
        return self.classes_[self._run(X, labels=True)]

    @lazy_on_dask
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class, in the order of `classes_`.

        Parameters
        ----------
        X : DataFrame or array-like, shape (rows, columns)
            The training columns, in order.

        Returns
        -------
        ndarray, shape (rows, classes)
        """
        return self._classes.probabilities(self._run(X))

    @lazy_on_dask
    def decision_function(self, X: Any) -> Floats:
        """Return the program's output for each class.

        Parameters
        ----------
        X : DataFrame or array-like, shape (rows, columns)
            The training columns, in order.

        Returns
        -------
        ndarray, shape (rows, classes) or (rows,)
            With two classes, the second's output less the first's.
        """
        scores = self._run(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
