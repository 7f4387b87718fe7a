import itertools

import numpy as np
import pytest

import plgp
from plgp._support.checks import make_workers
from plgp.algorithms.selection import select

FITNESS = np.array([3.0, 1.0, 0.0, 1.0, 7.0])


def choose(scheme, fitness=FITNESS, count=100_000, seeds=(0,)):
    context = plgp.Context(None, np.array(seeds, np.uint64), make_workers(1))
    return select(scheme, 3, fitness, count, context, 1)


def every_tournament():
    wins = np.zeros(len(FITNESS))
    for entrants in itertools.product(range(len(FITNESS)), repeat=3):
        wins[min(entrants, key=FITNESS.__getitem__)] += 1
    return wins


@pytest.mark.parametrize(
    ("scheme", "weights"),
    [
        ("tournament", every_tournament()),
        ("proportional", 1 / (1 + FITNESS)),
        ("rank", np.array([2, 3.5, 5, 3.5, 1])),
    ],
)
def test_chances(scheme, weights):
    shares = np.bincount(choose(scheme)) / 100_000
    np.testing.assert_allclose(shares, weights / weights.sum(), atol=0.005)


def uniformly(fitness, count, rng):
    return rng.integers(len(fitness), size=count)


@pytest.mark.parametrize("scheme", ["tournament", "proportional", "rank", uniformly])
def test_a_run_in_a_batch_chooses_as_it_would_alone(scheme):
    batch = choose(scheme, np.stack([FITNESS[::-1], FITNESS]), 50, seeds=(4, 9))
    np.testing.assert_array_equal(batch[1], choose(scheme, FITNESS, 50, seeds=(9,)))


@pytest.mark.parametrize("scheme", ["tournament", "proportional", "rank"])
@pytest.mark.parametrize("fitness", [[np.inf, np.inf], [-5.0, np.inf], [-np.inf, 2.0]])
def test_extreme_fitness(scheme, fitness):
    assert np.mean(choose(scheme, np.array(fitness), 1000) == 0) > 0.45


@pytest.mark.parametrize("answer", [[0], [0.5, 1], [0, 5], [-1, 0]])
def test_a_faulty_scheme_is_named(answer):
    with pytest.raises(ValueError, match="selection function"):
        choose(lambda fitness, count, rng: answer, count=2)
