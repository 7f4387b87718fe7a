from dataclasses import replace

import numpy as np
import pytest

import plgp
from plgp._support.checks import make_workers
from plgp.program.instructions import parse_instruction

SMALL = {"length": 6, "population": 30}


def mix(parents, donors, fresh, rng):
    draws = rng.random((*parents.shape[:3], 1))
    return np.where(draws < 0.1, fresh, np.where(draws < 0.3, donors, parents))


def test_the_children_are_what_the_function_returns(surface):
    seen = []

    def spy(parents, donors, fresh, rng):
        seen.extend([parents.copy(), donors, fresh])
        parents[:] = 0
        return fresh

    def first_two(fitness, count, rng):
        return np.arange(2).repeat(count // 2)

    algorithm = plgp.PLGP(factors=3, **SMALL, selection=first_two, variation=spy)
    search = algorithm.start(plgp.Context(surface, np.zeros(1, np.uint64), make_workers(1)))
    elites = search.step(0).fitness.argsort(kind="stable")[:3]
    before = search.code.copy()
    fitness = search.step(1).fitness
    parents, donors, fresh = seen
    np.testing.assert_array_equal(parents, before[[0] * 27])
    np.testing.assert_array_equal(donors, before[[1] * 27])
    np.testing.assert_array_equal(search.code, np.concatenate([fresh, before[elites]]))
    assert (fresh != before[:27]).any(axis=(1, 2, 3)).all()
    np.testing.assert_array_equal(fitness, surface.fitness(search.program(0, i) for i in range(30)))


@pytest.mark.parametrize(
    "algorithm",
    [
        plgp.LGP(length=30, population=30),
        plgp.PLGP(factors=6, **SMALL),
        plgp.CCPLGP(factors=3, **SMALL),
        plgp.BSPLGP(factors=3, **SMALL),
        plgp.HybridPLGP(factors=3, changeover=3, **SMALL),
    ],
    ids=lambda algorithm: type(algorithm).__name__,
)
def test_every_cache_gives_the_same_run(algorithm, digits):
    def means(**settings):
        return tuple(plgp.evolve(replace(algorithm, **settings), digits, 8).history["mean"])

    (found,) = {means(variation=mix, cache=cache) for cache in algorithm.caches}
    assert found != means()
    assert found[-1] < found[0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda code: None, "must return uint32 of shape"),
        (lambda code: code[1:], r"shape \(27, 1, 6, 4\)"),
        (lambda code: code * 1.0, "not float64"),
        (lambda code: code | np.uint32([999_999, 0, 0, 0]), "function's result.*unknown operator"),
        (lambda code: code * 0 + np.uint32(parse_instruction("r8 = 1")), "r8, but registers is 8"),
        (lambda code: code * 0 + np.uint32(parse_instruction("r7 = x3")), "x3.* has 3 features"),
    ],
)
def test_bad_children_are_refused(surface, spoil, cause):
    with pytest.raises(ValueError, match=cause):
        plgp.evolve(plgp.LGP(**SMALL, variation=lambda parents, *_: spoil(parents)), surface, 1)


def test_variation_must_be_a_function():
    with pytest.raises(TypeError, match="variation must be a function"):
        plgp.LGP(variation="uniform")
