"""Grows table models: paths on several folds go down in step, and validation says how far."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ...._support.arrays import Floats, Indices
from ....evolution.search import Context
from ....preparation.measured import Measured
from .. import tuning
from ..folds import Folds
from ..solver.losses import Loss
from ..solver.rows import Assessment, Rows
from ..solver.weights import Limits
from .columns import TableColumns
from .path import Level, Path, Progress
from .programs import terms_of
from .rating import Rating, evolved_count
from .terms import WeightedSum

if TYPE_CHECKING:
    from .. import FittedPLGP


@dataclass(frozen=True, eq=False)
class Stage:
    """A penalty, the model that each fold reached at it, and how they did."""

    level: Level
    models: tuple[WeightedSum, ...]
    training: Assessment  # of the first
    validation: Assessment  # of each on its own held-out rows
    size: float  # their mean
    cost: float  # what the choice among stages lowers


@dataclass
class History:
    """All that the search's next round depends on."""

    level: Level
    stages: list[Stage] = field(default_factory=list)
    paths: list[Progress] = field(default_factory=list)
    grams: list[Floats] = field(default_factory=list)  # of the best stage, as in `Progress`
    effort: float = 1.0
    first: int = 0  # the first stage since the paths last started
    least_cost: float = math.inf  # since the paths last started
    best_size: float = 0.0
    since_best: int = 0
    #: Whether a product must be stronger than the best that chance would give.
    is_wary: bool = True
    is_over: bool = False


class Growth:
    """The rounds of a table search, and the stages that they have reached."""

    def __init__(
        self, settings: "FittedPLGP", context: Context, measured: Measured, folds: Folds, loss: Loss
    ) -> None:
        self.folds, self.loss, self.has_time_limit = folds, loss, context.time_limit is not None
        monotonic = settings.directions(context.problem, measured)
        self.columns = TableColumns(context.problem, measured, monotonic, settings.operators)
        self.offered = [term for one in context.initial for term in terms_of(one, self.columns)]
        self.style = "classes" if self.columns.has_many_classes else "plain"
        self.is_capped = bool(settings.max_terms or settings.max_size)
        most = min(tuning.MOST_TERMS, max(folds.count // tuning.ROWS_PER_TERM, 1))
        limits = Limits(min(settings.max_terms or most, most), settings.max_size or math.inf)

        def path(rows: Rows) -> Path:
            return Path(self.columns, rows, loss, limits, settings.evolved_terms)

        everything, pairs = folds.sides(self.columns, context.workers)
        self.whole = path(everything)
        self.paths = [path(fitted) for fitted, _ in pairs]
        self.held_out = [held for _, held in pairs]
        self.bias = loss._start(*folds.targets())
        self.history = History(level=Level(math.inf, style=self.style), effort=settings.effort)
        self._start()
        # What one free number removes from the summed loss by chance.
        self.chance = self.paths[0].noise() ** 2 / 2
        self._record()
        if self.offered:
            self._fit_offered()
            self._record()

    def _start(self) -> None:
        for path in self.paths:
            path.start(self.bias)
        self.history.paths = [path.progress for path in self.paths]

    def resume(self, history: History) -> None:
        """Continue from an earlier round."""
        self.history = history
        for path, progress in zip(self.paths, history.paths, strict=True):
            path.resume(progress)

    @property
    def best(self) -> Stage:
        """The stage whose validation loss best repays its size."""
        return min(self.history.stages, key=lambda stage: stage.cost)

    @property
    def is_over(self) -> bool:
        """Whether more rounds are unlikely to pay. Under a time limit, whether none can."""
        has_more = self._second_style or (self.has_time_limit and not self.is_exact)
        return self.history.is_over and not has_more

    @property
    def _second_style(self) -> str | None:
        """The style of a path that is due next, with more evolved terms or with none."""
        terms, style = self.best.models[0].terms, self._path_style
        if style == "classes":
            is_short = len(terms) <= tuning.READABLE_TERMS
            return "plain classes" if is_short and evolved_count(self.best.models) else None
        is_long = len(terms) >= min(tuning.SMOOTH_TERMS, self.paths[0].limits.terms)
        is_smooth = self.best.validation.mean_loss < tuning.SMOOTH_SHARE * self._constant_loss
        is_open = style == "plain" and self.paths[0].evolves
        return "smooth" if is_open and is_long and is_smooth else None

    @property
    def _path_style(self) -> str:
        """The style with which the paths last started."""
        first = self.history.stages[self.history.first :][:1]
        return (first[0].level if first else self.history.level).style

    @property
    def _constant_loss(self) -> float:
        return self.history.stages[0].validation.mean_loss

    @property
    def rating(self) -> Rating:
        """How stages are rated, once the constant's is known."""
        chance, classifies = self.chance / self.folds.validated, self.folds.classifies
        return Rating(self._constant_loss, chance, self.bias.size, classifies, self.is_capped)

    @property
    def is_exact(self) -> bool:
        """Whether no table model could do better."""
        constant = self._constant_loss
        is_perfect = 0 <= self.best.validation.mean_loss <= tuning.NEGLIGIBLE_SHARE * constant
        return is_perfect or not len(self.columns.searched)

    @property
    def work(self) -> float:
        """The seconds of one core since the paths last started, estimated without a clock."""
        return sum(progress.work for progress in self.history.paths)

    def counts(self) -> Indices:
        """Return how many candidates have been scored, and how many instructions run."""
        return np.sum([(one.evaluations, one.instructions) for one in self.history.paths], axis=0)

    def advance(self, rng: np.random.Generator) -> None:
        """Make a round on every fold: of growth, pruning or polishing, and then of another path."""
        if self.history.is_over:
            self._start_again()
        if self.history.level.penalty == math.inf:
            self._begin(rng)
        if self.history.level.style == "polished":
            self._polish(rng)
            return
        self._prune(rng) if self.history.level.pruning > 1 else self._grow(rng)
        if self.history.is_over:
            self._begin_polishing()

    def _start_again(self) -> None:
        evaluations, instructions = self.counts().tolist()
        old = self.history
        second = self._second_style
        style, effort = (second, old.effort) if second else (self.style, 2 * old.effort)
        self.history = History(
            Level(math.inf, style=style),
            old.stages,
            first=len(old.stages),
            grams=old.grams,
            effort=effort,
        )
        self._start()
        first = self.paths[0].progress
        first.evaluations, first.instructions = evaluations, instructions
        if self.offered and style == self.style:
            self._fit_offered()

    def _fit_offered(self) -> None:
        """Start from the terms of the initial programs. The second pass knows the noise better."""
        for _ in range(2):
            level = Level(self.paths[0].noise() + 1e-300, style=self.style)
            for path in self.paths:
                present = {term.key for term in path.progress.model.terms}
                path.refit(level, [term for term in self.offered if term.key not in present])

    def _begin(self, rng: np.random.Generator) -> None:
        """Find the penalty at which new terms join."""
        first = self.paths[0]
        penalty = first.strongest(rng) if len(self.columns.searched) else 0.0
        self.history.level = self.history.level._replace(penalty=penalty)

    def _grow(self, rng: np.random.Generator) -> None:
        history, noise = self.history, self.paths[0].noise()
        if not (noise > 0 and 0 < history.level.penalty < math.inf):  # nothing is left to explain
            self._record()
            history.is_over = True
            return
        history.level = self._lowered(history.level, noise)
        for path in self.paths:
            path.advance(history.level, rng)
        stage = self._record()
        is_early = not stage.size and history.level.penalty > tuning.LOWEST_PENALTY * noise
        gain = tuning.LEAST_GAIN * self.rating.stake(stage.validation.mean_loss)
        if stage.cost < history.least_cost - gain or is_early:
            history.least_cost, history.best_size = min(stage.cost, history.least_cost), stage.size
            history.since_best = 0
        else:
            history.since_best += 1
        if self.is_exact or self.is_spent:
            self._begin_pruning()
        elif self._has_stalled(stage):
            self._begin_products() if history.is_wary else self._begin_pruning()

    def _lowered(self, level: Level, noise: float) -> Level:
        """Return the level of the next round of growth."""
        history, lowest = self.history, tuning.LOWEST_PENALTY * noise
        heights = tuning.NEAR_NOISE, tuning.FAR_ABOVE_NOISE
        usual = np.interp(level.penalty / noise, heights, (tuning.SLOW_DECAY, tuning.FAST_DECAY))
        decay = float(usual ** (history.effort**-0.5))
        terms, outputs = self.paths[0].progress.model.terms, len(self.bias)
        chance = noise * (1 + (tuning.CHANCE_PRODUCTS - 1) / outputs**0.5)  # several vary less
        products = sum(not term.is_simple for term in terms)
        if products >= tuning.STYLES[level.style].many_products:
            history.is_wary = False
        if history.is_wary:
            return level._replace(penalty=max(level.penalty * decay, lowest), floor=chance)
        floor = max(max(level[:2]) * decay, lowest)
        return level._replace(penalty=min(level.penalty, floor), floor=floor)

    def _begin_products(self) -> None:
        """Go back to the best models, and let in products that chance alone could have made."""
        self.history.is_wary = False
        self.history.is_over, self.history.since_best = not self.best.size, 0
        if self._is_of_this_path(self.best):
            self._go_back(self.best.level)

    def _is_of_this_path(self, stage: Stage) -> bool:
        return stage.level.penalty < math.inf and stage in self.history.stages[self.history.first :]

    def _go_back(self, level: Level) -> None:
        self.history.level, self.history.since_best = level, 0
        for path, model, gram in zip(self.paths, self.best.models, self.history.grams, strict=True):
            path.take(model, gram)

    @property
    def is_spent(self) -> bool:
        """Whether growth has done all the work that it may."""
        values = self.folds.count * max(len(self.columns), tuning.TYPICAL_COLUMNS)
        usual = float(np.interp(self.folds.count, tuning.WORK_ROWS, tuning.WORK))
        most = max(usual, tuning.WORK_PER_VALUE * values)
        return self.work > most * max(self.history.effort, 0.1)

    def _has_stalled(self, stage: Stage) -> bool:
        history = self.history
        has_outgrown = stage.size >= tuning.OVERGROWTH * history.best_size + tuning.SMALL_SIZE
        loss = self.best.validation.mean_loss
        has_outgrown &= stage.validation.mean_loss > loss + tuning.OVERFIT * self.rating.stake(loss)
        patience = tuning.PATIENCE if has_outgrown else tuning.LONG_PATIENCE
        patience = tuning.WARY_PATIENCE if history.is_wary and not has_outgrown else patience
        patience *= 1 + (self.is_capped and not history.is_wary)
        return history.since_best >= patience * max(history.effort, 0.1) ** 0.5

    def _begin_pruning(self) -> None:
        """Go back to the best models. Cut down, they beat those that grew only to that size."""
        best = self.best
        is_own = self._is_of_this_path(best)
        is_noisy = best.validation.mean_loss > tuning.NOISY_SHARE * self._constant_loss
        fewest = tuning.FEWEST_PRUNED_TERMS if is_noisy else 2
        self.history.is_over = not is_own or len(best.models[0].terms) < fewest
        if not self.history.is_over:
            self._go_back(best.level._replace(pruning=best.level.pruning * tuning.PRUNING_STEP))

    def _prune(self, rng: np.random.Generator) -> None:
        history, is_spent = self.history, self.is_spent
        for path in self.paths:
            path.refit(history.level) if is_spent else path.advance(history.level, rng)
        stage = self._record()
        history.since_best = 0 if stage is self.best else history.since_best + 1
        patience = tuning.PATIENCE + (len(stage.models[0].terms) < tuning.FEWEST_PRUNED_TERMS)
        history.is_over = history.since_best >= patience or not stage.size
        history.level = history.level._replace(pruning=history.level.pruning * tuning.PRUNING_STEP)

    def _begin_polishing(self) -> None:
        """Go back to the best models, if they are short, to put their knots in the right places."""
        best, most = self.best, tuning.POLISHED_SHARE * self._constant_loss
        is_short = 0 < len(best.models[0].terms) <= tuning.MOST_POLISHED_TERMS
        is_clear = not self.folds.classifies and best.validation.mean_loss < most
        if is_short and is_clear and self._is_of_this_path(best) and not self.is_exact:
            self._go_back(best.level._replace(style="polished"))
            self.history.is_over = False

    def _polish(self, rng: np.random.Generator) -> None:
        history, best = self.history, self.best
        sigmas = tuning.CAPPED_POLISHING_PENALTY if self.is_capped else tuning.POLISHING_PENALTY
        penalty = sigmas * self.paths[0].noise() + 1e-300
        history.level = Level(penalty, pruning=tuning.POLISHING_PRUNING, style="polished")
        for path in self.paths:
            path.polish(history.level, rng)
        stage = self._record()
        gain = tuning.LEAST_GAIN * self.rating.stake(stage.validation.mean_loss)
        history.since_best = 0 if stage.cost < best.cost - gain else history.since_best + 1
        rounds = sum(one.level.style == "polished" for one in history.stages[history.first :])
        is_idle = history.since_best >= tuning.POLISHING_PATIENCE
        history.is_over = is_idle or rounds >= tuning.POLISHING_ROUNDS

    def _record(self) -> Stage:
        models = tuple(path.progress.model for path in self.paths)
        first, *others = (
            rows.assess(self.loss, (model.basis, model.weights))
            for rows, model in zip(self.held_out, models, strict=True)
        )
        validation, training = sum(others, first), self.paths[0].rows.assess(self.loss)
        size = sum(model.size for model in models) / len(models)
        loss = validation.mean_loss
        cost = self.rating.cost(loss, size, models) if self.history.stages else loss
        cost = cost if math.isfinite(cost) else math.inf
        self.history.stages.append(
            Stage(self.history.level, models, training, validation, size, cost)
        )
        if self.best is self.history.stages[-1]:
            self.history.grams = [path.progress.gram for path in self.paths]
        return self.history.stages[-1]
