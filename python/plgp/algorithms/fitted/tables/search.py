"""The search for a table model, and the solutions that it gives."""

import math

import numpy as np

from ....evolution.search import HeldOut, Solution
from .. import tuning
from .growth import Growth, Stage
from .programs import ProgramWriter
from .terms import WeightedSum, basis_of
from .trends import with_trends


class TableSearch(Growth):
    """The search for a sum of plain and evolved terms."""

    _leader: tuple[Stage, Solution] | None = None

    def _writer(self) -> ProgramWriter:
        classes = self.folds.problem.outputs * self.folds.classifies
        return ProgramWriter(self.columns, self.folds.units, self.loss.link, classes)

    def leader(self) -> Solution:
        """Return the best model so far, as its first fold has it."""
        stage = self.best
        if self._leader is None or self._leader[0] is not stage:
            writer = self._writer()
            program = writer.write(stage.models[0])
            solution = self.folds.solution(program, stage.training, stage.validation)
            self._leader = stage, solution._replace(features=tuple(writer.features))
        return self._leader[1]

    def conclude(self, rng: np.random.Generator) -> list[Solution]:
        """Return the best model, fitted to all the rows, and then the best of each band of size."""
        best, writer, bands = self.best, self._writer(), {}
        for stage in sorted(self.history.stages, key=lambda one: -one.validation.mean_loss):
            bands[int(tuning.FRONT_BANDS * math.log(stage.models[0].size + 1))] = stage
        losses = math.inf
        stages = [best]
        for _, stage in sorted(bands.items()):
            if stage.validation.mean_loss < losses and stage is not best:
                stages.append(stage)
            losses = min(losses, stage.validation.mean_loss)
        solutions = []
        for stage in stages:
            model, training = stage.models[0], stage.training
            if self.folds.splits and (stage is best or not model.terms):
                model = self._refitted(stage, rng)
                training = self.whole.rows.assess(self.loss)
            products, trends = with_trends(model, self.columns)
            solution = self.folds.solution(
                writer.write(model, products, trends), training, stage.validation
            )
            held_out = self._held_out_outputs(stage, writer)
            solutions.append(solution._replace(trends=trends, held_out=held_out))
        return [solution._replace(features=tuple(writer.features)) for solution in solutions]

    def _held_out_outputs(self, stage: Stage, writer: ProgramWriter) -> HeldOut | None:
        """Return what each fold's model gives for some of the rows that it did not see."""
        if not self.folds.splits:
            return None
        rows, folds, scores = [], [], []
        for fold, (held, model) in enumerate(zip(self.held_out, stage.models, strict=True)):
            step = -(-held.count // tuning.MOST_REPORTED_ROWS)
            rows.append(self.folds.splits[fold][1][::step])
            folds.append(np.full(len(rows[-1]), fold))
            scores.append(held.scores(model.basis, model.weights)[:, ::step])
        outputs = writer.outputs(self.loss._predict(np.concatenate(scores, axis=1)).T)
        return HeldOut(np.concatenate(rows), np.concatenate(folds), outputs)

    def _refitted(self, stage: Stage, rng: np.random.Generator) -> WeightedSum:
        """Return a stage's model, fitted to the held-out rows too."""
        whole = self.whole
        whole.start(self.bias)
        if not any(model.terms for model in stage.models):
            return whole.progress.model
        model, *others = stage.models
        gram = None
        lacks_only_held = self.paths[0].rows.count + self.held_out[0].count == whole.rows.count
        if not others and lacks_only_held and len(known := self.history.grams[0]):
            self.held_out[0].follow(self.loss, model.basis, model.weights)
            basis = basis_of(model.terms[: len(known) - 1])
            gram = known + self.held_out[0].moments(basis, 0, False).gram
        whole.take(model, gram)
        most = tuning.FINAL_GROWTH * np.mean([len(one.terms) for one in stage.models]) + 2
        whole.limits = whole.limits._replace(terms=min(self.paths[0].limits.terms, float(most)))
        if stage.level.penalty == math.inf:  # only the initial programs' terms have been fitted
            whole.settle(stage.level._replace(penalty=whole.noise() + 1e-300))
            return whole.progress.model
        # Each fold found other terms, and all the rows choose among them.
        pool = {term.key: term for other in others for term in other.terms}
        for term in model.terms:
            pool.pop(term.key, None)
        penalty, floor = (tuning.FINAL_PENALTY * one for one in stage.level[:2])
        level = stage.level._replace(penalty=penalty, floor=floor)
        if pool:
            whole.refit(level, list(pool.values()))
        if level.style == "polished":
            for _ in range(tuning.FINAL_POLISHING_ROUNDS):
                whole.polish(level, rng)
            whole.settle(level)
        else:
            whole.settle(level) if self.is_spent else whole.advance(level, rng)
        # Other terms may have displaced the model's own, or pruning have taken a rare class's.
        loss = stage.validation.mean_loss
        slack = min(tuning.OVERFIT * self.rating.stake(loss), tuning.MOST_SLACK * abs(loss))
        if whole.rows.assess(self.loss).mean_loss > loss + slack:
            whole.take(model)
            whole.settle(stage.level._replace(pruning=1.0))
        return whole.progress.model
