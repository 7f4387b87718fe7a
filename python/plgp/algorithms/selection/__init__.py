"""Selection of parents and elites. Lower fitness is better."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._support.arrays import Floats, Indices
from ..._support.checks import check_choice, check_integer
from ...evolution.search import Context
from .by_fitness import by_rank, proportional, ranking
from .lexicase import lexicase
from .offers import OF_PROGRAMS, OFFERS, Compiled, Offers
from .pareto import pareto

__all__ = ["Selection", "check_selection", "needs_programs", "ranking", "select"]

#: ``scheme(fitness, count, rng)`` returns the indices of `count` parents. It gets any further
#: parameter that has no default from `Offers`, by name.
SelectionFunction = Callable[..., ArrayLike]
Selection = str | SelectionFunction

_FUNCTIONS: dict[str, SelectionFunction] = {
    "lexicase": lexicase,
    "epsilon_lexicase": partial(lexicase, epsilon=True),
    "pareto": pareto,
}
SCHEMES = ("tournament", "proportional", "rank", *_FUNCTIONS)


def check_selection(selection: Selection, tournament_size: object) -> None:
    """Refuse settings that `select` cannot use."""
    if not callable(selection):
        check_choice("selection", selection, SCHEMES)
    for name in _asked(selection):
        check_choice("a selection function's parameter after (fitness, count, rng)", name, OFFERS)
    check_integer("tournament_size", tournament_size, 1, 10_000)


def needs_programs(selection: Selection) -> bool:
    """Tell whether a scheme asks for something that only whole programs have."""
    return not set(OF_PROGRAMS).isdisjoint(_asked(selection))


def select(
    selection: Selection,
    tournament_size: int,
    fitness: Floats,
    count: int,
    context: Context,
    generation: int,
    purpose: str = "selection",
    compiled: Callable[[int], Compiled] = lambda _: (),
) -> Indices:
    """Choose `count` parents from each population, with replacement.

    `fitness` has the shape (..., individuals), and the result (..., count). If the context has
    several runs, they are the first axis. `compiled` gives a population's programs by its position,
    for a scheme that `needs_programs`.
    """
    populations = fitness.reshape(-1, fitness.shape[-1])
    per_run = len(populations) // len(context.seeds)
    if scheme := _function(selection):
        chosen, asked = np.empty((len(populations), count), np.int64), _asked(scheme)
        for at, population in enumerate(populations):
            key = *context.key(generation, purpose, at // per_run), at % per_run
            offers = Offers(context, tournament_size, partial(compiled, at))
            given = {name: getattr(offers, name) for name in asked}
            chosen[at] = _call(scheme, population, count, key, given)
    else:
        draws = context.uniform(generation, purpose, per_run * 2 * count)
        draws = draws.reshape(len(populations), 2, count)
        if selection == "proportional":
            chosen = proportional(populations, draws[:, 0])
        else:
            size = tournament_size if selection == "tournament" else None
            chosen = by_rank(populations, size, draws)
    return chosen.reshape(*fitness.shape[:-1], count)


def _function(selection: Selection) -> SelectionFunction | None:
    return selection if callable(selection) else _FUNCTIONS.get(selection)


def _asked(selection: Selection) -> list[str]:
    if (scheme := _function(selection)) is None:
        return []
    try:
        signature = inspect.signature(scheme)
    except ValueError:  # a compiled function may have none
        return []
    try:
        usual = signature.bind_partial(*range(3)).arguments
    except TypeError:
        raise TypeError("a selection function must take (fitness, count, rng)") from None
    further = [p for name, p in signature.parameters.items() if name not in usual]
    named = [p for p in further if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return [p.name for p in named if p.default is p.empty]


def _call(
    scheme: SelectionFunction,
    fitness: Floats,
    count: int,
    key: tuple[int, ...],
    given: dict[str, Any],
) -> Indices:
    chosen = np.asarray(scheme(fitness.copy(), count, np.random.default_rng(key), **given))
    if chosen.shape != (count,) or chosen.dtype.kind not in "iu":
        raise ValueError(
            f"the selection function must return {count} integer indices, "
            f"not {chosen.dtype} of shape {chosen.shape}"
        )
    if count and not 0 <= chosen.min() <= chosen.max() < len(fitness):
        raise ValueError(f"the selection function gave an index outside 0 to {len(fitness) - 1}")
    return chosen
