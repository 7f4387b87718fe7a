"""Rates table models by their validation loss, and by what they ask of a reader."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .. import tuning
from .terms import WeightedSum


class Rating(NamedTuple):
    """What the ratings of one search depend on."""

    constant_loss: float  # in validation
    chance: float  # what one free number for each output removes from that loss by chance
    outputs: int
    classifies: bool
    is_capped: bool  # whether the user has set a size, and so wants the best within it

    def cost(self, loss: float, size: float, models: Sequence[WeightedSum]) -> float:
        """Return what the choice lowers, for the models of all the folds and their mean size."""
        large = max(size / tuning.LARGE_SIZE, 1)
        price = tuning.SIZE_PRICE * math.sqrt(size / large) * large**tuning.LARGE_POWER
        price /= self.outputs**0.25  # a term with many weights is no harder to read
        charges = price * self.stake(loss) + self._doubt(loss, models)
        chance = min(tuning.SIGNIFICANCE * self.chance, abs(self.constant_loss) / 2)
        return loss + charges * (tuning.CAPPED_PRICE if self.is_capped else 1) + chance * bool(size)

    def _doubt(self, loss: float, models: Sequence[WeightedSum]) -> float:
        """Return what some terms must gain in validation, before they are worth reading."""
        evolved = min(evolved_count(models), tuning.PRICED_EVOLVED_TERMS)
        multiple = tuning.EVOLVED_SIGNIFICANCE * evolved
        if not self.classifies:
            terms = [term for model in models for term in model.terms]
            pieces = sum(len(term.pieces) + bool(term.table) for term in terms) / len(models)
            multiple += tuning.PIECE_SIGNIFICANCE * min(pieces, tuning.PRICED_PIECES)
            # `chance` was measured on the constant's errors.
            multiple *= min(abs(loss) / (abs(self.constant_loss) + 1e-300), 1)
        return multiple * self.chance / self.outputs

    def stake(self, loss: float) -> float:
        """Return the loss that a model leaves, or that it removes if that is less."""
        negligible = tuning.NEGLIGIBLE_SHARE * abs(self.constant_loss)
        if self.classifies:
            negligible = min(tuning.NEGLIGIBLE_LOG_LOSS, self.constant_loss / 4)
        return min(abs(loss) + negligible, abs(self.constant_loss - loss))


def evolved_count(models: Sequence[WeightedSum]) -> float:
    """Return how many evolved terms some models have, on average."""
    return sum(bool(term.evolved) for model in models for term in model.terms) / len(models)
