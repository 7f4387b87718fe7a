"""Follows one model down a path of falling penalties. Each round adds terms and refits them all."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...._support.arrays import Floats, Indices
from .. import tuning
from ..solver.losses import Loss
from ..solver.rows import Rows, Sample
from ..solver.weights import Limits, Penalty, newton_step, refined
from . import rare
from .categories import Wanted, fitted_tables, merged, tables_of
from .columns import TableColumns
from .evolved import evolved_terms
from .neighbours import neighbours
from .plain import PlainProposals
from .terms import Term, WeightedSum, basis_of, term_sizes

#: A step is taken again, shorter, if the loss bends this much more than its quadratic model.
_MOST_BENDING = 0.9
_MOST_ATTEMPTS = 8
#: A candidate is tried if its strength on the sample is at least this share of the penalty.
_PROMISING = 0.5


class Level(NamedTuple):
    """A point on a path."""

    penalty: float  # the strength that a new term needs
    floor: float = 0.0  # the least that a product or an evolved term needs
    pruning: float = 1.0  # raises the price that a term pays for being in the model
    style: str = "plain"  # a key of `tuning.STYLES`


@dataclass
class Progress:
    """All that a path's next round depends on."""

    model: WeightedSum
    importances: Floats  # each term's effect, in the units of the penalty
    #: The Gram matrix of the constant and the first terms, if it does not change.
    gram: Floats = field(default_factory=lambda: np.empty((0, 0)))
    populations: float = tuning.FIRST_POPULATIONS  # to evolve in a round, on average
    work: float = 0.0  # in seconds of one core, estimated without a clock so that runs repeat
    evaluations: int = 0
    instructions: int = 0


class Path:
    """A model of some rows."""

    def __init__(
        self, columns: TableColumns, rows: Rows, loss: Loss, limits: Limits, evolves: bool
    ) -> None:
        self.columns, self.rows, self.loss, self.limits = columns, rows, loss, limits
        self.evolves = evolves and bool(columns.scalings)

    def start(self, bias: Floats) -> None:
        """Begin with the best constant, which is near that one."""
        self.resume(Progress(WeightedSum((), bias[None]), np.empty(0)))
        self.prior = 0.0
        for _ in range(1 if self.loss._is_smooth else 3):
            self.refit(Level(1.0))
        self._constant_value = self.value
        self.prior = tuning.PRIOR_ROWS * self.rows.total_curvature() / self.rows.count

    def resume(self, progress: Progress) -> None:
        """Continue from where a checkpoint left it."""
        self.progress = progress
        self.rows.follow(self.loss, progress.model.basis, progress.model.weights)
        self.adapted = self.rows.adapted(self.loss)
        self.value = math.nan  # the summed loss, once `adapted` has been followed

    def take(self, model: WeightedSum, gram: Floats | None = None) -> None:
        """Continue from a model of an earlier round or of other rows, and its Gram matrix."""
        self.progress.model, self.progress.gram = model, np.empty((0, 0)) if gram is None else gram
        self.progress.importances = np.ones(len(model.terms))
        self.resume(self.progress)

    def noise(self) -> float:
        """Return the strength that a term typically has by chance."""
        return float(np.sqrt(np.trace(self.rows.gradient_products()) / self.rows.total_curvature()))

    def strongest(self, rng: np.random.Generator) -> float:
        """Return the penalty under which the first new term would join."""
        plain = self._plain(self._sample(rng), rng)
        strengths = plain.strengths, plain.table_strengths, plain.lines
        return max(float(one.max(initial=0)) for one in strengths)

    def _sample(self, rng: np.random.Generator) -> Sample:
        width = min(len(self.columns), 4 * tuning.MOST_COLUMNS) + len(
            self.progress.model.weights[0]
        )
        return self.rows.sample(tuning.SAMPLE_CELLS / width, rng)

    def _plain(self, sample: Sample, rng: np.random.Generator) -> PlainProposals:
        model, importances = self.progress.model, self.progress.importances
        workers = self.rows.workers
        return PlainProposals(self.columns, model, importances, sample, self.prior, rng, workers)

    def advance(self, level: Level, rng: np.random.Generator) -> None:
        """Make a round at that level."""
        progress, terms = self.progress, self.progress.model.terms
        sample, style = self._sample(rng), tuning.STYLES[level.style]
        plain, share = self._plain(sample, rng), _PROMISING / len(sample.gradient) ** 0.5
        least = share * level.penalty, share * level.floor
        count = tuning.FEWEST_CANDIDATES + int(tuning.CANDIDATE_SHARE * len(terms))
        seen = {term.key for term in terms}
        candidates = _new(plain.strong_lines(least[0], 4 * count), seen, 4 * count)
        candidates += _new(plain.revised(), seen, 2 * tuning.REVISIONS)
        candidates += _new(plain.products(*least), seen, count)
        candidates += self._tables(plain, least, rng)
        if self.rows.count >= rare.FEWEST_ROWS:
            candidates += _new(rare.rare_rules(self.columns, sample, rng), seen, count)
        evolves = self.evolves and style.populations > 0
        if populations := int(progress.populations + rng.random()) * evolves:
            model, importances, workers = progress.model, progress.importances, self.rows.workers
            evolved, evaluations, instructions = evolved_terms(
                self.columns, model, importances, sample, style, populations, rng, workers
            )
            candidates += _new(evolved, seen, len(evolved))
            progress.evaluations += evaluations
            progress.instructions += instructions
            progress.work += evaluations * 6e-6
        progress.evaluations += plain.strengths.size
        progress.work += 2.5e-3 + plain.strengths.size * len(sample.curvature) * 3e-10
        self.refit(level, candidates)
        if populations:
            self._share_effort(candidates, style.populations)

    def polish(self, level: Level, rng: np.random.Generator) -> None:
        """Make a round whose candidates are neighbours of the model's terms."""
        model = self.progress.model
        seen = {term.key for term in model.terms}
        self.progress.work += 3e-3
        self.refit(level, _new(neighbours(self.columns, model, rng), seen, tuning.NEIGHBOURS))

    def _share_effort(self, candidates: Sequence[Term], fewest: float) -> None:
        """Evolve more while evolved terms join the model, and hardly at all while they do not."""
        kept = set(self.progress.model.terms)
        joined = sum(term in kept for term in candidates if term.evolved)
        wanted = min(1.5 * joined + fewest, tuning.MOST_POPULATIONS)
        self.progress.populations += (wanted - self.progress.populations) / 2

    def settle(self, level: Level) -> None:
        """Refit the model and its tables, but seek no new terms."""
        tables = fitted_tables(tables_of(self.progress.model), self.columns, self.rows)
        self.refit(level, list(filter(None, tables)))

    def _tables(
        self, plain: PlainProposals, least: tuple[float, float], rng: np.random.Generator
    ) -> list[Term]:
        """Return new tables of categories, and new versions of some of the model's."""
        present = tables_of(self.progress.model)
        wanted = [one for one in present if rng.random() < tuning.REFITTED_TABLES]
        seen, count = {(one.pieces, one.column) for one in present}, len(wanted) + tuning.NEW_TABLES
        for pieces, column, direction in plain.tables(*least):
            if len(wanted) == count:
                break
            if (pieces, column) not in seen:
                seen.add((pieces, column))
                wanted.append(Wanted(pieces, column, direction))
        return list(filter(None, fitted_tables(wanted, self.columns, self.rows)))

    def refit(self, level: Level, candidates: Sequence[Term] = ()) -> None:
        """Refit the weights on all the rows, with any candidates that pay."""
        progress, model = self.progress, self.progress.model
        if math.isnan(self.value) or self.adapted is not self.loss:
            self.adapted = self.rows.adapted(self.loss)
            self.value = self.rows.follow(self.adapted, model.basis, model.weights)[0]
        terms, outputs, known = (
            (*model.terms, *candidates),
            len(model.weights[0]),
            len(progress.gram),
        )
        weights = np.concatenate([model.weights, np.zeros((len(candidates), outputs))])
        with_noise = outputs == 1 and self.rows.has_quantities
        gradient, later, noise = self.rows.moments(basis_of(terms), known, with_noise)
        gram = np.empty((len(weights), len(weights)))
        gram[:known, :known], gram[known:], gram[:, known:] = progress.gram, later, later.T
        per_value = 1.5e-9 + len(later) * (3e-11 if known else 2e-11)
        progress.work += self.rows.count * len(gram) * per_value + len(gram) ** 3 * 1e-10
        progress.instructions += model.size
        if not (np.isfinite(gram).all() and np.isfinite(gradient).all() and gram[0, 0] > 0):
            return
        own, spreads = self._penalty(terms, weights, gram, noise if with_noise else None, level)
        found = self._step(terms, weights, gram, gradient, own, level.style == "polished")
        if found is None:
            self.value = self.rows.follow(self.adapted, model.basis, model.weights)[0]
            return
        progress.model, kept, unchanged = found
        progress.importances = spreads[kept] * np.linalg.norm(progress.model.weights[1:], axis=1)
        if self.loss._is_quadratic:
            first = np.r_[0, kept[:unchanged] + 1]
            progress.gram = gram[np.ix_(first, first)]

    def _penalty(
        self,
        terms: Sequence[Term],
        weights: Floats,
        gram: Floats,
        noise: Floats | None,
        level: Level,
    ) -> tuple[Penalty, Floats]:
        """Return each term's penalty, and its spread."""
        means = gram[0, 1:] / gram[0, 0]
        variances = (gram.diagonal()[1:] - means * gram[0, 1:]).clip(0)
        costs, ridges, signs = np.reshape([(t.cost, t.ridge, t.sign) for t in terms], (-1, 3)).T
        spreads = np.sqrt(variances + ridges + self.prior)
        if noise is not None and noise[0, 0] > 0:
            # A term that rests on a few wild rows has more noise than its curvature says.
            own = noise[1, 1:] - 2 * means * noise[0, 1:] + means**2 * noise[0, 0]
            ratios = (own.clip(0) / noise[0, 0] * gram[0, 0] + self.prior) / (
                variances + self.prior
            )
            costs = costs * ratios.clip(1) ** tuning.ROBUSTNESS
        style = tuning.STYLES[level.style]
        of_products = style.product_cost * max(level.penalty, level.floor)
        bases = np.where([term.is_simple for term in terms], level.penalty, of_products)
        if style.plain_cost != 1:
            bases *= [
                1 if term.evolved or term.cost < tuning.HINGE_COST else style.plain_cost
                for term in terms
            ]
        levels = bases * costs
        effects = spreads * np.linalg.norm(weights[1:], axis=1)
        lasso = style.lasso_share * levels * spreads / (1 + style.relaxation * effects / levels)
        price = (costs**2 + level.pruning - 1) * ((1 - style.lasso_share) * bases) ** 2 / 2
        ridge = style.ridge + min(style.ridge_rows / self.rows.count, tuning.MOST_RIDGE)
        ridges = ridges + ridge * variances / (1 + (effects / bases / style.ridge_reach) ** 2)
        ridges = ridges + self._wild_rows() * self.prior
        return Penalty(
            lasso, ridges, price, signs.copy(), term_sizes(terms, weights.shape[1])
        ), spreads

    def _wild_rows(self) -> float:
        """Return the rows of ridge that keep a term from learning one wild target among others.

        A rare rule looks wild too, but only until it is fitted.
        """
        if not (self.loss._is_quadratic and self.prior and self._constant_value > 0):
            return 0.0
        rows = min(self.rows.kurtosis() / tuning.KURTOSIS_PER_ROW - 1, tuning.MOST_WILD_ROWS)
        return max(rows, 0) * min(self.value / self._constant_value, 1)

    def _step(
        self,
        terms: Sequence[Term],
        weights: Floats,
        gram: Floats,
        gradient: Floats,
        penalty: Penalty,
        is_stepwise: bool,
    ) -> tuple[WeightedSum, Indices, int] | None:
        """Return the new model, its terms' positions, and how many lead it unchanged."""
        versions: dict[object, list[int]] = {}
        for at, term in enumerate(terms):
            if term.table:
                versions.setdefault(term.key, []).append(at)
        pairs = [places for places in versions.values() if len(places) > 1]
        coupling = _coupling(terms, pairs)
        needs_refining = weights.shape[1] > 1 and not self.loss._is_quadratic
        needs_refining |= not self.loss._is_smooth
        for attempt in range(_MOST_ATTEMPTS):
            stiff = gram * 3.0**attempt if attempt else gram
            new = newton_step(stiff, gradient, weights, penalty, self.limits, coupling, is_stepwise)
            if not np.isfinite(new).all():
                return None
            model, kept, unchanged = _compacted(terms, new, pairs)
            follow = partial(self.rows.follow, self.adapted, model.basis)
            result, change = follow(model.weights, needs_refining), new - weights
            bending = result[0] - self.value - np.vdot(gradient, change)
            allowed = _MOST_BENDING * np.vdot(change, stiff @ change) + 1e-6 * abs(self.value)
            if bending <= allowed * (3 if needs_refining else 1):
                break
        else:
            return None
        self.value = result[0]
        if needs_refining:
            first = np.r_[0, kept + 1]
            better, self.value = refined(
                partial(follow, with_gradient=True),
                stiff[np.ix_(first, first)],
                model.weights,
                result,
                penalty.of(kept),
                tuning.REFINEMENTS,
            )
            model = WeightedSum(model.terms, better)
            passes = (tuning.REFINEMENTS + 1) * self.rows.count * weights.shape[1]
            self.progress.work += passes * (1e-8 + len(first) * 7e-11)
        return model, kept, unchanged


def _new(terms: Iterable[Term | None], seen: set[object], count: int) -> list[Term]:
    """Return up to that many of the terms whose keys are not yet seen."""

    def is_new(term: Term) -> bool:
        was_seen = term.key in seen
        seen.add(term.key)
        return not was_seen

    return list(islice(filter(is_new, filter(None, terms)), count))


def _coupling(terms: Sequence[Term], pairs: list[list[int]]) -> Floats | None:
    """Let two versions of a table pay as the one table that they will become."""
    if not pairs:
        return None
    coupling = np.zeros((len(terms), len(terms)))
    for old, new in pairs:
        before, after = terms[old].table, terms[new].table
        assert before and after
        product = after.shrinkage * float(before.values @ after.values)
        coupling[old, new] = coupling[new, old] = product
        change = (after.shrinkage - before.shrinkage) * float(before.values @ before.values)
        coupling[old, old] = change
    return coupling


def _compacted(
    terms: Sequence[Term], weights: Floats, pairs: list[list[int]]
) -> tuple[WeightedSum, Indices, int]:
    """Drop the terms without weight, and merge each pair of versions of a table, as the last."""
    is_used = np.count_nonzero(weights[1:], axis=1) > 0
    pairs = [pair for pair in pairs if is_used[pair].all()]
    is_used[[at for pair in pairs for at in pair]] = False
    kept = np.flatnonzero(is_used)
    joined = [merged([terms[at] for at in pair], weights[1:][pair]) for pair in pairs]
    model = WeightedSum(
        (*(terms[at] for at in kept.tolist()), *(term for term, _ in joined)),
        np.array([weights[0], *weights[kept + 1], *(own for _, own in joined)]),
    )
    return model, np.array([*kept, *(new for _, new in pairs)], np.intp), len(kept)
