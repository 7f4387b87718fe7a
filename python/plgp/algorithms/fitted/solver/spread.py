"""`Rows` whose blocks lie in partitions: on a cluster's workers, or in files.

Each request names the model that it is about. What a partition's blocks hold of that model is only
a cache, so a partition that was lost, moved or read anew gives the same answer.
"""

import pickle
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from .... import _core
from ...._core.tables import Basis, Columns
from ...._support.arrays import Floats
from ...._support.blas import one_blas_thread
from ...._support.partitions import Partitions
from .losses import Loss
from .rows import Assessment, Block, Rows, Sample


class View(NamedTuple):
    """Some of the rows, under a model."""

    left_out: int | None  # the fold whose rows are held out
    loss: Loss
    model: bytes  # the pickled terms and weights
    token: str  # tells this loss and model from the earlier ones of these rows
    threads: int


class Share:
    """One partition's blocks, by the fold that holds them out."""

    def __init__(self, folds: dict[int, list[Block]]) -> None:
        self.folds = folds
        self._followed: dict[int | None, tuple[str, Rows]] = {}
        self._lock = threading.Lock()  # a job that was given up may still be running

    def __reduce__(self) -> tuple[Any, ...]:
        return Share, (self.folds,)

    def __sizeof__(self) -> int:
        """Tell Dask what it takes to keep or to move it."""
        blocks = (block for own in self.folds.values() for block in own)
        return sum(block.columns.values.nbytes + 4 * block.y.nbytes for block in blocks)

    @contextmanager
    def rows(self, view: View, follows: bool = True) -> Iterator[Rows | None]:
        """Provide a view's rows, if there are any. Unless `follows`, the caller makes them."""
        blocks = [b for fold, own in self.folds.items() if fold != view.left_out for b in own]
        if not blocks:
            yield None
            return
        with self._lock, one_blas_thread(), np.errstate(all="ignore"):
            token, rows = self._followed.pop(view.left_out, (None, None))
            rows = rows or Rows(blocks, _core.Workers(view.threads), keeps_values=False)
            if follows and token != view.token:
                rows.follow(view.loss, *pickle.loads(view.model))
            yield rows
            self._followed[view.left_out] = view.token, rows


class _Followed(NamedTuple):
    """What a search asks of each model that it keeps. One pass gives it all."""

    value: float
    gradient: Floats
    curvature: float
    products: Floats
    assessment: Assessment
    sample: Sample | None


class _Draw(NamedTuple):
    """A sample to take."""

    share: float
    seed: int


class SpreadRows(Rows):
    """The rows of partitions of `Share`, but for those of one fold.

    `typical` is a few of them that are at hand, and `loss` is what they will be assessed by.
    """

    def __init__(
        self, shares: Partitions, left_out: int | None, count: int, typical: Rows, loss: Loss
    ) -> None:
        self.shares, self.count, self.typical, self.loss = shares, count, typical, loss
        self.workers, self.has_quantities = typical.workers, typical.has_quantities
        # A cluster has its own threads, each with a partition.
        threads = self.workers.threads if type(shares) is Partitions else 1
        self.view = View(left_out, loss, b"", "", threads)
        self._latest: _Followed | None = None
        self._draw: _Draw | None = None

    def _pass(self, job: Any, *arguments: Any, combine: Callable[[list[Any]], Any]) -> Any:
        self.workers.check()
        return self.shares.total(partial(job, self.view, *arguments), partial(_of_any, combine))

    def total(self, function: Callable[[Block], Sequence[Any]]) -> list[Any]:
        """Return the sum over the blocks of each of a function's results."""
        return self._pass(_total, function, combine=summed)

    def follow(
        self, loss: Loss, basis: Basis, weights: Floats, with_gradient: bool = False
    ) -> tuple[float, Floats]:
        """Take on a model. Return its summed loss, and if asked the gradient in its weights."""
        self.typical.follow(loss, basis, weights)
        model = pickle.dumps((basis, weights))
        view = self.view._replace(loss=loss, model=model)
        if with_gradient or view != self.view or self._latest is None:
            self.view, self._latest = view._replace(token=uuid.uuid4().hex), None
            draw = None if with_gradient else self._draw  # such a model is only a trial
            self._latest = self._pass(_follow, self.loss, with_gradient, draw, combine=_joined)
        return self._followed.value, self._followed.gradient

    @property
    def _followed(self) -> _Followed:
        assert self._latest is not None
        return self._latest

    def adapted(self, loss: Loss) -> Loss:
        """Return the loss, with any setting that follows the residuals brought up to date."""
        return self.typical.adapted(loss)

    def kurtosis(self) -> float:
        """Return that of the gradients of some of the rows, which is 3 for normal noise."""
        return self.typical.kurtosis()

    def total_curvature(self) -> float:
        """Return the sum of the rows' curvatures."""
        return self._followed.curvature

    def gradient_products(self) -> Floats:
        """Return the products of the outputs' gradients with each other."""
        return self._followed.products

    def assess(self, loss: Loss, model: tuple[Basis, Floats] | None = None) -> Assessment:
        """Return how well some terms and weights do on the rows, or else the latest model."""
        is_known = loss is self.loss and model is None
        return self._followed.assessment if is_known else super().assess(loss, model)

    def sample(self, count: float, rng: np.random.Generator) -> Sample:
        """Return about `count` rows. The next model's sample is then drawn in its own pass."""
        now, later = (_Draw(count / self.count, int(seed)) for seed in rng.integers(2**63, size=2))
        sample = self._followed.sample
        if sample is None or self._draw is None or self._draw.share != now.share:
            sample = self._pass(_sample, now, combine=_stacked)
        self._latest, self._draw = self._followed._replace(sample=None), later
        return sample


def _total(view: View, function: Any, _: int, share: Share) -> list[Any] | None:
    with share.rows(view) as rows:
        return rows.total(function) if rows else None


def _follow(
    view: View, loss: Loss, with_gradient: bool, draw: _Draw | None, number: int, share: Share
) -> _Followed | None:
    with share.rows(view, follows=False) as rows:
        if rows is None:
            return None
        basis, weights = pickle.loads(view.model)
        return _Followed(
            *rows.follow(view.loss, basis, weights, with_gradient),
            rows.total_curvature(),
            rows.gradient_products(),
            rows.assess(loss),
            draw and _drawn(rows, draw, number),
        )


def _sample(view: View, draw: _Draw, number: int, share: Share) -> Sample | None:
    with share.rows(view) as rows:
        return _drawn(rows, draw, number) if rows else None


def _drawn(rows: Rows, draw: _Draw, number: int) -> Sample:
    count, rng = draw.share * rows.count, np.random.default_rng([draw.seed, number])
    sample = rows.sample(count, rng)
    # Every block gives some rows, which is too many if there are more blocks than rows wanted.
    return sample.thinned(int(count) + 1, rng) if len(sample.curvature) > 2 * count else sample


def _of_any(combine: Callable[[list[Any]], Any], results: list[Any]) -> Any:
    """Combine the results of the partitions that have rows."""
    present = [one for one in results if one is not None]
    return combine(present) if len(present) > 1 else next(iter(present), None)


def summed(results: Sequence[Sequence[Any]]) -> list[Any]:
    """Add up each part of some results, in order."""
    return [reduce(add, parts) for parts in zip(*results, strict=True)]


def _joined(results: list[_Followed]) -> _Followed:
    samples = [one.sample for one in results if one.sample]
    sums = summed([one[:-1] for one in results])
    return _Followed._make([*sums, _stacked(samples) if samples else None])


def _stacked(samples: list[Sample]) -> Sample:
    """Return samples as one, in the largest of their units."""
    curvature_units = np.array([one.curvature_unit for one in samples])
    gradient_units = np.sqrt([one.unit for one in samples]) * np.sqrt(curvature_units)

    def joined(parts: list[Any], units: Floats) -> Any:
        shares = (units / units.max()).astype(np.float32)
        return np.concatenate([a * b for a, b in zip(parts, shares, strict=True)], axis=-1)

    return Sample(
        Columns(np.concatenate([one.columns.values for one in samples], axis=1).T),
        joined([one.gradient for one in samples], gradient_units),
        joined([one.curvature for one in samples], curvature_units),
        float(gradient_units.max() ** 2 / curvature_units.max()),
        float(curvature_units.max()),
    )
