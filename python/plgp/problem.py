"""Problems: data laid out for the kernel, and the loss that programs are scored by."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._support.arrays import Floats, Singles
from ._support.checks import check_choice, make_workers, real_array, real_matrix
from .program import Program

#: Takes outputs (programs × rows × outputs) and targets; returns a loss per program and row.
LossFunction = Callable[[Singles, NDArray[Any]], ArrayLike]
#: ``(X, y)`` or ``(X, y, sample_weight)``.
Rows = tuple[ArrayLike, ...]

_LOSS_BLOCK = 2**20  # the most output values that a loss function gets at once
_LOSS_ROWS = 4096


class Problem:
    """What `Classification` and `Regression` share.

    Attributes
    ----------
    X : ndarray of float32, shape (rows, features)
        A read-only view of the problem's own copy.
    y : ndarray
        Class indices (rows), or targets (rows × outputs).
    sample_weight : ndarray or None
        The weights, scaled to a largest value of 1.
    outputs : int
        How many outputs a program needs.
    loss : str or callable
        As given.
    validation : Problem or None
        The same problem on the validation rows.
    data : object
        The native data set, for algorithms to hand to the core.
    measured : object or None
        The table that an estimator made the problem of, with its categories and groups.
    spread : object or None
        The partitions of a larger table, if the problem is only a sample of it.
    """

    outputs: int
    validation: "Problem | None"
    measured: Any = None
    spread: Any = None

    def _lay_out(
        self,
        X: ArrayLike,
        targets: NDArray[Any],
        sample_weight: ArrayLike | None,
        loss: str | LossFunction,
        losses: dict[str, _core.Loss],
    ) -> None:
        features = real_matrix("X", X)
        if 0 in features.shape:
            missing = "rows" if len(features) == 0 else "columns"
            raise ValueError(f"X has no {missing}: its shape is {features.shape}")
        if len(targets) != len(features):
            raise ValueError(f"X has {len(features)} rows, but y has {len(targets)}")
        if self.outputs > _core.MAX_REGISTERS:
            raise ValueError(f"y is past the limit of {_core.MAX_REGISTERS:,} classes or targets")
        if not callable(loss):
            check_choice("loss", loss, losses)
        self.loss = loss
        self.sample_weight = relative_weights(sample_weight, len(features))
        self.data = _core.Dataset(
            features,
            targets,
            None if self.sample_weight is None else self.sample_weight[:, None],
            next(iter(losses.values())) if callable(loss) else losses[loss],
            self.outputs,
        )
        self.X = self.data.features

    def _validate_on(self, rows: Rows | None) -> None:
        self.validation = None
        if rows is None:
            return
        if not isinstance(rows, tuple | list) or len(rows) not in (2, 3):
            raise TypeError("validation must be (X, y) or (X, y, sample_weight)")
        try:
            self.validation = self.on(*rows)
        except ValueError as error:
            raise ValueError(f"in the validation rows: {error}") from None

    def on(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Return the same problem on other rows, such as test rows.

        Parameters
        ----------
        X, y, sample_weight
            As for the constructor.

        Returns
        -------
        Problem
        """
        other = type(self)(X, y, sample_weight=sample_weight, **self._settings())  # type: ignore[call-arg]
        if other.features != self.features:
            raise ValueError(f"X has {other.features} columns, but training has {self.features}")
        if other.outputs != self.outputs:
            raise ValueError(f"y has {other.outputs} columns, but training has {self.outputs}")
        return other

    def _settings(self) -> dict[str, Any]:
        return {"loss": self.loss}

    def _rows(self) -> tuple[Any, ...]:
        return self.X, self.y, self.sample_weight

    def __reduce__(self) -> tuple[Any, ...]:
        X, y, sample_weight = self._rows()
        validation = self.validation and self.validation._rows()
        settings = self._settings() | {"sample_weight": sample_weight, "validation": validation}
        return partial(type(self), **settings), (X, y)

    def __repr__(self) -> str:
        shape = f"{self.rows} rows, {self.features} features, {self.outputs} outputs"
        return f"<{type(self).__name__}: {shape}>"

    @property
    def rows(self) -> int:
        """The number of rows."""
        return int(self.X.shape[0])

    @property
    def features(self) -> int:
        """The number of features."""
        return int(self.X.shape[1])

    @property
    def y(self) -> NDArray[Any]:
        """The targets, as a loss function gets them."""
        return self.data.targets

    def fitness(self, programs: Program | Iterable[Program], n_jobs: int | None = 1) -> Floats:
        """Score programs. Lower is better.

        Parameters
        ----------
        programs : Program or iterable of Program
            Each must have the problem's number of outputs.
        n_jobs : int
            The number of threads, or -1 for every core.

        Returns
        -------
        ndarray, shape (programs,)
            The error rate or mean loss of each. It is never NaN.
        """
        listed = [programs] if isinstance(programs, Program) else programs
        try:
            compiled = tuple([program._native for program in listed])
        except AttributeError:
            raise TypeError("fitness takes Program objects; Program.parse reads text") from None
        return self.score(compiled, make_workers(n_jobs))

    def score(self, programs: tuple[_core.Program, ...], workers: _core.Workers) -> Floats:
        """Score compiled programs. This is `fitness` for algorithms."""
        if not callable(self.loss):
            return _core.score(programs, self.data, workers)
        rows = min(self.rows, _LOSS_ROWS, _LOSS_BLOCK // self.outputs)
        group = _LOSS_BLOCK // (rows * self.outputs)
        weights = np.ones(self.rows) if self.sample_weight is None else self.sample_weight
        totals = np.zeros(len(programs))
        for first in range(0, self.rows, rows):
            block = slice(first, first + rows)
            for start in range(0, len(programs), group):
                outputs = _core.predict(programs[start : start + group], self.X[block], workers)
                totals[start : start + group] += self._custom_loss(outputs, block, weights[block])
        return np.where(np.isnan(totals), np.inf, totals / weights.sum())

    @np.errstate(all="ignore")  # programs that blow up are expected
    def _custom_loss(self, outputs: Singles, block: slice, weights: Floats) -> Floats:
        assert callable(self.loss)
        if outputs.shape[2] != self.outputs:
            raise ValueError(
                f"a program has {outputs.shape[2]} outputs, but the problem needs {self.outputs}"
            )
        losses = real_array("the loss function's result", self.loss(outputs, self.y[block]))
        if losses.shape != outputs.shape[:2]:
            raise ValueError(
                f"the loss function must return the shape (programs, rows), "
                f"{outputs.shape[:2]}, not {losses.shape}"
            )
        return np.where(weights > 0, losses * weights, 0).sum(axis=1)

    def _output_scale(self) -> float:
        raise NotImplementedError

    def fixed_point(self, factors: int) -> tuple[float, float]:
        """Return the step and limit with which that many factors add up exactly in int32."""
        limit = 2.0 ** min(max(math.ceil(math.log2(self._output_scale() or 1)), -90), 100)
        return limit * 2.0 ** (factors.bit_length() - 31), limit


class Classification(Problem):
    """Rows with class labels. A program picks the class whose output is largest, first on ties.

    Parameters
    ----------
    X : array-like, shape (rows, features)
        Finite numbers. They are copied as float32, and used as given.
    y : array-like, shape (rows,)
        Labels of any one type.
    validation : (X, y) or (X, y, sample_weight), optional
        Rows on which a run chooses its best program.
    sample_weight : array-like, shape (rows,), optional
        Non-negative weights.
    loss : "errors" or callable
        The error rate, or ``loss(outputs, y)``. That gets float32 outputs (programs × rows ×
        classes) and class indices for a block of rows, and returns a loss per program and row.
    classes : array-like, optional
        Every label, if some may be absent from `y`.

    Attributes
    ----------
    classes : ndarray
        The sorted labels. Output ``k`` stands for ``classes[k]``.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        validation: Rows | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        loss: str | LossFunction = "errors",
        classes: ArrayLike | None = None,
    ) -> None:
        found, indices = _distinct_labels(y)
        self.classes = found if classes is None else _distinct_labels(classes)[0]
        self.outputs = len(self.classes)
        position = {label: index for index, label in enumerate(self.classes.tolist())}
        if unknown := [label for label in found.tolist() if label not in position]:
            raise ValueError(f"y has the label {unknown[0]!r}, which is not among the classes")
        targets = np.array([position[label] for label in found.tolist()], np.float32)[indices]
        self._lay_out(X, targets[:, None], sample_weight, loss, {"errors": _core.Loss.errors})
        if self.outputs < 2:
            raise ValueError("y has only one class, and classification needs at least two")
        self._validate_on(validation)

    @cached_property
    def y(self) -> NDArray[Any]:
        """Each row's index into `classes`."""
        indices = self.data.targets[:, 0].astype(np.int64)
        indices.flags.writeable = False
        return indices

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"classes": self.classes}

    def _rows(self) -> tuple[Any, ...]:
        return self.X, self.classes[self.y], self.sample_weight

    def _output_scale(self) -> float:
        # The median, so that one huge column does not round all the others away.
        sizes = np.maximum(self.X.max(axis=0), -self.X.min(axis=0))
        return 64 * float(np.median(sizes[sizes > 0].astype(float))) if sizes.any() else 1


class Regression(Problem):
    """Rows with one or more numeric targets.

    Parameters
    ----------
    X : array-like, shape (rows, features)
        Finite numbers. They are copied as float32, and used as given.
    y : array-like, shape (rows,) or (rows, targets)
        Finite numbers.
    loss : "squared", "absolute" or callable
        The mean error over rows and targets, or ``loss(outputs, y)``. That gets float32 outputs
        (programs × rows × targets) and targets (rows × targets) for a block of rows, and returns
        a loss per program and row.
    validation : (X, y) or (X, y, sample_weight), optional
        Rows on which a run chooses its best program.
    sample_weight : array-like, shape (rows,), optional
        Non-negative weights.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        loss: str | LossFunction = "squared",
        *,
        validation: Rows | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> None:
        targets = real_array("y", y)
        if targets.ndim not in (1, 2) or 0 in targets.shape[1:]:
            raise ValueError(
                f"y must have the shape (rows,) or (rows, targets), not {targets.shape}"
            )
        targets = targets[:, None] if targets.ndim == 1 else targets
        self.outputs = targets.shape[1]
        losses = {"squared": _core.Loss.squared, "absolute": _core.Loss.absolute}
        self._lay_out(X, targets, sample_weight, loss, losses)
        self._validate_on(validation)

    def _output_scale(self) -> float:
        return 16 * float(np.abs(self.y).max())


def _distinct_labels(y: ArrayLike) -> tuple[NDArray[Any], NDArray[np.intp]]:
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y must have the shape (rows,), not {labels.shape}")
    try:
        distinct, indices = np.unique(labels, return_inverse=True)
    except TypeError:
        raise ValueError("y has missing labels, or labels of different types") from None
    if any(label is None or label != label for label in distinct.tolist()):
        raise ValueError("y has a missing label (NaN or None)")
    if labels.dtype.kind == "f" and np.isinf(distinct).any():
        raise ValueError("y has an infinite label")
    return distinct, indices


def relative_weights(sample_weight: ArrayLike | None, rows: int) -> Floats | None:
    """Return checked weights, scaled to a largest value of 1."""
    if sample_weight is None:
        return None
    weights = real_array("sample_weight", sample_weight).astype(np.float64)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have the shape {(rows,)}, not {weights.shape}")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise ValueError("sample_weight has a negative, NaN or infinite value")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row")
    return weights / weights.max()
