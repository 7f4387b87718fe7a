"""Losses. The solver asks one for its derivatives, and never which one it is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._support.arrays import Floats
from ...._support.checks import check_choice, check_number, check_probability
from ....problem import Classification, Problem

Array = NDArray[Any]

#: The scores of a log link are held to this, so that their exponentials stay finite.
_LARGEST_LOG = 300.0
#: Huber's threshold over the median absolute residual, for 95% efficiency on normal noise.
_HUBER_MEDIANS = 2.0


class Derivatives(NamedTuple):
    """The loss of some rows, and its derivatives by their scores."""

    value: Array  # one per row
    gradient: Array  # outputs × rows
    curvature: Array  # one per row, which all outputs share


class Loss(ABC):
    """What a regression model minimises. Subclass it, and define `value`.

    The methods get targets and scores as arrays of one shape, and return that shape. A score is
    the prediction, or with ``link = "log"`` its logarithm. `value` should be convex in the score.
    Defining `gradient` and `curvature` too makes fitting faster and more exact.

    Attributes
    ----------
    link : "identity" or "log"
        With "log", terms multiply and predictions are positive.

    Examples
    --------
    >>> class CostlyShortfall(Loss):
    ...     def value(self, y, score):
    ...         return np.where(score < y, 4, 1) * (score - y) ** 2
    """

    link: ClassVar[Literal["identity", "log"]] = "identity"
    #: Whether the best model of a multiple of the target is that multiple of the best model.
    _is_scale_free: ClassVar[bool] = False
    #: Whether `curvature` is the second derivative, so that one Newton step goes most of the way.
    _is_smooth: ClassVar[bool] = False
    _is_quadratic: ClassVar[bool] = False

    @abstractmethod
    def value(self, y: Array, score: Array) -> Array:
        """Return the loss of each entry."""

    def gradient(self, y: Array, score: Array) -> Array:
        """Return the derivative of `value` by the score. The default takes differences."""
        step = 1e-4 * self._width(y, score)
        return (self.value(y, score + step) - self.value(y, score - step)) / (2 * step)

    def curvature(self, y: Array, score: Array) -> Array:
        """Return the second derivative, or a positive stand-in for it.

        The default is the slope of `gradient` over a typical residual, which also serves a loss
        with a corner.
        """
        width = self._width(y, score)
        slopes = np.abs(self.gradient(y, score + width) - self.gradient(y, score - width))
        return (slopes + slopes.mean()) / (4 * width)

    def check(self, y: Array) -> None:
        """Raise a ValueError if the loss is not defined for those targets."""
        if self.link == "log" and not (y.min() >= 0 and y.any()):
            raise ValueError(f"{self} needs a target that is never negative, and not always 0")

    def __call__(self, outputs: Array, y: Array) -> Array:
        """Score predictions, as the `loss` of a `Regression` does."""
        scores = np.log(outputs, dtype=float) if self.link == "log" else outputs.astype(float)
        return self.value(np.broadcast_to(y.astype(float), scores.shape), scores).mean(axis=-1)

    def _width(self, y: Array, score: Array) -> float:
        if self.link == "log":
            return 0.5
        errors = np.abs(y - score)
        median, upper = np.quantile(errors, [0.5, 0.8])
        # Most errors may be 0, as they are for a target that is mostly 0.
        return float(max(max(median, upper / 4) or errors.mean(), 1e-9 * np.abs(score).mean()) or 1)

    def _predict(self, scores: Array) -> Array:
        return np.exp(np.minimum(scores, _LARGEST_LOG)) if self.link == "log" else scores

    def _start(self, y: Array, weights: Floats | None) -> Floats:
        """Return scores that are near the best constant ones."""
        mean = np.average(y, axis=1, weights=weights)
        return np.log(np.maximum(mean, 1e-300)) if self.link == "log" else mean

    def _adapted(self, y: Array, scores: Array) -> "Loss":
        """Return the loss to fit by in the next round, given some of the present scores."""
        return self

    def _derivatives(self, y: Array, scores: Array) -> Derivatives:
        parts = [method(y, scores) for method in (self.value, self.gradient, self.curvature)]
        if any(np.shape(part) != scores.shape for part in parts):
            raise ValueError(f"the methods of {self} must return the shape of their arguments")
        return Derivatives(parts[0].sum(axis=0), parts[1], parts[2].mean(axis=0))

    def _assessed(self, y: Array, scores: Array) -> tuple[Array, Array]:
        """Return each row's loss, and each output's squared error or else whether it is wrong."""
        return self.value(y, scores).mean(axis=0), (self._predict(scores) - y) ** 2

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


@dataclass(frozen=True)
class Squared(Loss):
    """The squared error, which fits the mean."""

    _is_scale_free = _is_smooth = _is_quadratic = True

    def value(self, y: Array, score: Array) -> Array:
        """Return the loss of each entry."""
        return (score - y) ** 2

    def _derivatives(self, y: Array, scores: Array) -> Derivatives:
        errors = scores - y
        return Derivatives(
            np.einsum("kn,kn->n", errors, errors), 2 * errors, np.full(y.shape[1], 2)
        )


@dataclass(frozen=True)
class Quantile(Loss):
    """The pinball loss, which fits the value that this share of the targets lies under."""

    quantile: float = 0.5
    _is_scale_free = True

    def __post_init__(self) -> None:
        check_probability("quantile", self.quantile)

    def value(self, y: Array, score: Array) -> Array:
        """Return the loss of each entry."""
        return (score - y) * self.gradient(y, score)

    def gradient(self, y: Array, score: Array) -> Array:
        """Return the derivative by the score."""
        return (np.sign(score - y) + 1) / 2 - self.quantile

    def _start(self, y: Array, weights: Floats | None) -> Floats:
        return np.quantile(y, self.quantile, axis=1, weights=weights, method="inverted_cdf")


@dataclass(frozen=True)
class Absolute(Loss):
    """The absolute error, which fits the median."""

    _is_scale_free = True

    def value(self, y: Array, score: Array) -> Array:
        """Return the loss of each entry."""
        return np.abs(score - y)

    def gradient(self, y: Array, score: Array) -> Array:
        """Return the derivative by the score."""
        return np.sign(score - y)

    def _start(self, y: Array, weights: Floats | None) -> Floats:
        return Quantile()._start(y, weights)


@dataclass(frozen=True)
class Huber(Absolute):
    """The absolute error, rounded to a parabola within `width` of 0.

    Fitting sets the width to twice the median residual in each round. Models of different rounds
    are then compared at a width of 0, by their absolute error.
    """

    width: float = 0.0

    def value(self, y: Array, score: Array) -> Array:
        """Return the loss of each entry."""
        slope = self.gradient(y, score)
        return slope * (score - y - slope * self.width / 2)

    def gradient(self, y: Array, score: Array) -> Array:
        """Return the derivative by the score."""
        return np.clip((score - y) / self.width, -1, 1) if self.width else np.sign(score - y)

    def _adapted(self, y: Array, scores: Array) -> Loss:
        return replace(self, width=_HUBER_MEDIANS * self._width(y, scores))


@dataclass(frozen=True)
class Tweedie(Loss):
    """The deviance of a target whose variance is a power of its mean, from 1 to 2.

    1 is Poisson's, for counts, and 2 is the gamma's, for positive amounts. Powers between them suit
    amounts that are often 0.
    """

    power: float = 1.5
    link = "log"
    _is_scale_free = _is_smooth = True

    def __post_init__(self) -> None:
        check_number("the power", self.power, 1, 2)

    def check(self, y: Array) -> None:
        """Raise a ValueError if the loss is not defined for those targets."""
        if self.power == 2 and y.min() <= 0:
            raise ValueError("the gamma loss needs a target above 0; 'tweedie' also takes 0")
        if y.min() < 0 or not y.any():
            name = "poisson" if self.power == 1 else "tweedie"
            raise ValueError(f"the {name} loss needs a target that is never negative, nor all 0")

    def _parts(self, y: Array, score: Array) -> tuple[Array, Array]:
        score = np.clip(score, -_LARGEST_LOG, _LARGEST_LOG)
        return np.exp((2 - self.power) * score), y * np.exp((1 - self.power) * score)

    def value(self, y: Array, score: Array) -> Array:
        """Return the loss of each entry."""
        (predicted, observed), p = self._parts(y, score), self.power
        if p == 1:
            return 2 * (y * np.log(y + (y == 0)) - y * score + predicted - y)
        if p == 2:
            return 2 * (score - np.log(y) + observed - 1)
        return 2 * (y ** (2 - p) / ((1 - p) * (2 - p)) - observed / (1 - p) + predicted / (2 - p))

    def gradient(self, y: Array, score: Array) -> Array:
        """Return the derivative by the score."""
        return 2 * np.subtract(*self._parts(y, score))

    def curvature(self, y: Array, score: Array) -> Array:
        """Return the expected second derivative, which an outlier does not sway."""
        return 2 * self._parts(y, score)[0]


@dataclass(frozen=True)
class Softmax(Loss):
    """The log loss of classes, whose indices are the one row of `y`.

    Each class has a score, except that two classes have one: the second's log-odds.
    """

    classes: int
    _is_smooth = True

    def value(self, y: Array, score: Array) -> Array:
        """Return the loss of each row."""
        return self._derivatives(y, score).value[None]

    def _start(self, y: Array, weights: Floats | None) -> Floats:
        weights = None if weights is None else weights / weights.mean()
        logs = np.log(np.maximum(np.bincount(y[0], weights, self.classes), 1e-3))
        return np.diff(logs) if self.classes == 2 else logs - logs.mean()

    def _derivatives(self, y: Array, scores: Array) -> Derivatives:
        if self.classes == 2:
            against = scores[0] * (1 - 2 * y[0]).astype(scores.dtype)
            wrong = 1 / (1 + np.exp(-against.clip(-30, 30)))  # clear of slow subnormal numbers
            value = np.maximum(against, 0) - np.log(np.maximum(wrong, 1 - wrong))
            # A row that is confidently wrong has little curvature, yet must not be stepped past.
            curvature = wrong * np.maximum(1 - wrong, 0.125)
            return Derivatives(value, np.where(y, -wrong, wrong), curvature)
        own = y[0], np.arange(y.shape[1])
        shifted = scores - scores.max(axis=0)
        own_scores = shifted[own]
        chances = np.exp(np.maximum(shifted, -30, out=shifted), out=shifted)
        totals = chances.sum(axis=0)
        chances /= totals
        impurity = 1 - np.einsum("kn,kn->n", chances, chances)
        chances[own] -= 1
        curvature = np.maximum(impurity, -0.25 * chances[own]) / (self.classes - 1)
        return Derivatives(np.log(totals) - own_scores, chances, curvature + 1e-12)

    def _assessed(self, y: Array, scores: Array) -> tuple[Array, Array]:
        predicted = scores[0] > 0 if self.classes == 2 else scores.argmax(axis=0)
        return self.value(y, scores)[0], predicted != y


def loss_of(problem: Problem) -> Loss:
    """Return the loss to fit a problem by."""
    if callable(problem.loss) and (
        isinstance(problem, Classification) or not isinstance(problem.loss, Loss)
    ):
        raise ValueError(
            "FittedPLGP needs the derivatives of its loss, so the loss cannot be a function: for a "
            "numeric target, subclass plgp.Loss. PLGP and LGP take any loss"
        )
    if isinstance(problem, Classification):
        return Softmax(problem.outputs)
    loss = loss_named(problem.loss)
    loss.check(problem.y)
    return loss


def loss_named(loss: str | Loss, quantile: float = 0.5) -> Loss:
    """Return the loss that a regressor's parameters describe."""
    if isinstance(loss, Loss):
        check_choice("the link of a loss", loss.link, ("identity", "log"))
        return loss
    named = {
        "squared": Squared(),
        "absolute": Absolute(),
        "huber": Huber(),
        "poisson": Tweedie(1),
        "gamma": Tweedie(2),
        "tweedie": Tweedie(),
        "quantile": Quantile(quantile),
    }
    check_choice("loss, unless a plgp.Loss,", loss, named)
    return named[loss]
