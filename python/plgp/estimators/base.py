"""What the classifier and the regressor share."""

import dataclasses
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import validate_data

from .._support.checks import check_choice
from .._support.files import StrPath
from ..evolution.loop import Callback
from ..evolution.search import Algorithm
from ..export import export, to_sympy
from ..model import Model, display, markup
from ..model import file as model_file
from ..model.explaining.evidence import Scores
from ..model.explaining.explanation import Explanation
from ..model.front import Front
from ..preparation.columns import Table, as_table, column_names
from ..preparation.survey import Part
from ..program import Program
from . import training
from .asking import ExplainingMixin
from .learners import Callbacks, Learner

_NESTED = "algorithm__"


class PLGPEstimator(ExplainingMixin, Learner, BaseEstimator):
    """The parameters, attributes and methods of both `PLGPClassifier` and `PLGPRegressor`.

    Parameters
    ----------
    algorithm : Algorithm or str, optional
        Such as ``plgp.PLGP(factors=20)`` or ``"lgp"``. The default is `FittedPLGP`. A grid search
        reaches its settings as ``algorithm__factors``.
    time_limit : float, optional
        Seconds for the whole of `fit`. The search goes on until then, unless the fit is exact.
        Without it, the amount of work is fixed, and `random_state` fixes the result.
    random_state : int, RandomState, Generator or None
        The seed.
    n_jobs : int
        The number of threads, or -1 for every core.
    max_size : int, optional
        The most live instructions plus non-zero weights. For `FittedPLGP` only.
    max_terms : int, optional
        The most terms, for a model that fits on a page. For `FittedPLGP` only.
    monotonic_cst : dict or array-like, optional
        1 for a column that predictions must never fall with, and -1 for one that they must never
        rise with: by name, or one of 1, -1 and 0 for each column. For `FittedPLGP` only.
    generations : int, optional
        The most generations. By default `FittedPLGP` ends by itself, and other algorithms run for
        200 generations, or until `time_limit` if there is one.
    warm_start : bool
        Whether `fit` continues from the current program, with the same features.
    verbose : bool
        Whether to show a progress bar.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if the table had any.
    run_ : Run
        The latest run, with its `history`. A model file does not hold it.
    """

    _explanation: Explanation

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, and with `deep` the algorithm's settings too."""
        parameters = super().get_params(deep=False)
        if deep and isinstance(self.algorithm, Algorithm):
            for field in dataclasses.fields(self.algorithm):
                parameters[_NESTED + field.name] = getattr(self.algorithm, field.name)
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. ``algorithm__NAME`` replaces a setting of the algorithm."""
        nested = [name for name in parameters if name.startswith(_NESTED)]
        settings = {name.removeprefix(_NESTED): parameters.pop(name) for name in nested}
        super().set_params(**parameters)
        if settings:
            algorithm = training.choose_algorithm(self.algorithm)
            for name in settings:
                known = [field.name for field in dataclasses.fields(algorithm)]
                check_choice(f"a setting of {type(algorithm).__name__}", name, known)
            self.algorithm = dataclasses.replace(algorithm, **settings)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.non_deterministic = self.time_limit is not None
        return tags

    def _scores_poorly(self) -> bool:
        """Return whether the algorithm falls short of the scores that scikit-learn checks for."""
        return isinstance(self.algorithm, Algorithm) and not self.algorithm.standardizes

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_explanation")

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        callbacks: Callback | Iterable[Callback] = (),
    ) -> Self:
        """Evolve a program.

        Ctrl-C during the search leaves the estimator fitted with the best program so far, and then
        raises KeyboardInterrupt. Any other error leaves it as it was.

        Parameters
        ----------
        X : DataFrame or array-like, shape (rows, columns)
            Numbers, booleans, times or categories. Any may be missing. If it is a Dask
            collection, so must the others be, and the rows stay in their partitions.
        y : array-like
            The target of each row.
        sample_weight : array-like, shape (rows,), optional
            Non-negative weights.
        groups : array-like, shape (rows,), optional
            A label for rows that belong together, such as one patient's visits. They stay on one
            side of every split, so that the model is chosen and scored for new groups.
        callbacks : callable or iterable of callable
            As for `evolve`.

        Returns
        -------
        self
        """
        return self._fit(Part(X, y, sample_weight, groups), callbacks)

    def _fit(self, given: Part, callbacks: Callbacks) -> Self:
        earlier = self._front if self.warm_start and self.__sklearn_is_fitted__() else None
        explanation, named_columns, run = self._learn(given, callbacks, earlier)
        self._adopt(explanation, hasattr(self, "feature_names_in_") if earlier else named_columns)
        self.run_ = run
        if run.stopped == "interrupt":
            raise KeyboardInterrupt
        return self

    def _adopt(self, explanation: Explanation, named_columns: bool) -> None:
        names = [column.name for column in explanation.front.inputs.columns]
        self.__dict__.pop("feature_names_in_", None)
        if named_columns:
            self.feature_names_in_ = np.array(names, object)
        self.n_features_in_ = len(names)
        self._explanation = explanation

    @property
    def _front(self) -> Front:
        return self._explanation.front

    @_front.setter
    def _front(self, front: Front) -> None:
        self._explanation = self._explanation.of(front)

    def _fitted_front(self) -> Front:
        return self._explained().front

    def _explained(self) -> Explanation:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        return self._explanation

    def _table_like_training(self, X: Any) -> Table:
        table = as_table(X)
        names, expected = column_names(table), getattr(self, "feature_names_in_", None)
        same_names = names == (None if expected is None else expected.tolist())
        if not same_names or table.shape[1] != self.n_features_in_:
            # Only here, because scikit-learn's check takes longer than predicting a row.
            header = pd.DataFrame(np.zeros((1, table.shape[1])), columns=names)
            validate_data(self, header, reset=False, skip_check_array=True)
        return table

    def _scores(self, X: Any, y: ArrayLike) -> Scores:
        return self._explained().scores(self._rows(X, y), self._quantile())

    def _run(self, X: Any, labels: bool = False) -> NDArray[Any]:
        model = self.model_
        return model.run(model.read(self._table_like_training(X)), self.n_jobs, labels)

    @property
    def model_(self) -> Model:
        """The program in use, with the preparation of its inputs and outputs."""
        return self._fitted_front().model

    @property
    def program_(self) -> Program:
        """The program in use. It reads ``model_.prepare(X)``. Assign an edited one to use that."""
        return self.model_.program

    @program_.setter
    def program_(self, program: Program) -> None:
        front = self._fitted_front()
        if not isinstance(program, Program):
            raise TypeError("program_ must be a Program; Program.parse reads text")
        self._front = front.with_program(program)

    @property
    def size_(self) -> int:
        """The program's live instructions plus its non-zero weights."""
        return self.program_.size

    @property
    def front_(self) -> pd.DataFrame:
        """The best program found at each size, smallest first. `select` switches to any of them.

        The columns are ``size``, ``validation_score`` and ``training_score`` (accuracy or R²),
        ``validation_loss`` (the log loss, or the regressor's `loss`), ``extrapolates`` (whether it
        is a formula, which is computed at any distance from the data), ``chosen`` and ``formula``.
        """
        return self._fitted_front().table()

    def select(self, index: int | None = None, *, max_size: int | None = None) -> Self:
        """Switch to another program of `front_`.

        Parameters
        ----------
        index : int, optional
            Its row in `front_`.
        max_size : int, optional
            Instead, take the one with the least validation loss among those of at most this size.

        Returns
        -------
        self
        """
        front = self._fitted_front()
        if (index is None) == (max_size is None):
            raise TypeError("select takes either a row of front_ or max_size")
        self._front = front.select(front.best_within(max_size) if index is None else index)
        return self

    def save(self, path: StrPath) -> None:
        """Write the model, with all of `front_`, to a JSON file that `plgp.load` reads.

        Parameters
        ----------
        path : path
            It is replaced only once the new file is whole.
        """
        model_file.write(path, self._contents())

    def _contents(self) -> model_file.Contents:
        return self._file_contents(self._explained(), hasattr(self, "feature_names_in_"))

    def __getstate__(self) -> dict[str, Any]:
        """Carry the model as its file, which later releases can read though classes move."""
        state = dict(super().__getstate__())
        if state.pop("_explanation", None):  # which has a sample of the training rows
            state["_front"] = self._contents()
            with suppress(ValueError):  # labels that no file can hold
                state["_front"] = model_file.encode(state["_front"])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if contents := state.pop("_front", None):
            if isinstance(contents, bytes):
                contents = model_file.decode(contents, "<pickle>")
            state["_explanation"] = Explanation(contents.front, contents.evidence)
        super().__setstate__(state)

    def export(
        self,
        to: str,
        *,
        name: str | None = None,
        precision: str | None = None,
        dialect: str | None = None,
    ) -> str:
        """Return the model as text in another language, with the preparation of its data.

        Parameters
        ----------
        to : "python", "c", "h", "sql", "latex" or "dot"
            The language; "h" is the header of "c". LaTeX needs the extra ``sympy``.
        name, precision, dialect : str, optional
            For C and SQL, as for `plgp.export.export`.

        Returns
        -------
        str
        """
        return export(self.model_, to, name=name, precision=precision, dialect=dialect)

    def to_sympy(self, steps: bool = False) -> Any:
        """Return the model as a SymPy expression, whose symbols bear the names of the columns.

        Parameters
        ----------
        steps : bool
            As for `plgp.export.to_sympy`.

        Returns
        -------
        Expr or list of Expr
            A list if there are several targets or classes.
        """
        return to_sympy(self.model_, steps)

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        return display.as_text(self._explanation)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": str(self), "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        if not self.__sklearn_is_fitted__():
            return estimator_html_repr(self)
        return markup.notebook_view(self._explanation)
