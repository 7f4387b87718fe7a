import numpy as np
import pytest
from scipy.stats import chisquare

from plgp._core import variation
from plgp._support.checks import make_workers
from plgp.program.instructions import decode

ALPHABET = variation.Alphabet([0, 1, 2], 4, 3, (-1, 1))
COUNT = 2000


def children_of_two(*settings):
    """Breed many children of one parent and one donor, each of 4 factors of 10 instructions."""
    parents = variation.random_population(2, 4, 10, ALPHABET, (0, 0, 0), make_workers(1))
    first, second = np.zeros(COUNT, np.int64), np.ones(COUNT, np.int64)
    how = variation.Variation(*settings)
    children = variation.breed(parents, first, second, ALPHABET, how, (0, 1, 0), make_workers(2))
    return parents[1], children, (children != parents[0]).any(axis=3)


def test_random_instructions_are_uniform():
    code = variation.random_population(1, 1, 9000, ALPHABET, (1, 0, 0), make_workers(1))[0, 0]
    operands = [operand for instruction in decode(code) for operand in instruction.operands]
    constants = [operand.value for operand in operands if operand.kind == "constant"]
    for values, kinds in (code[:, 0], 3), (code[:, 1], 4), ([item.kind for item in operands], 3):
        counts = np.unique(values, return_counts=True)[1]
        assert len(counts) == kinds
        assert chisquare(counts).pvalue > 0.001
    assert -1 <= min(constants) < -0.99 < 0.99 < max(constants) < 1


def test_mutation_replaces_one_short_run_at_a_uniform_start():
    _, _, changed = children_of_two(0, 0, False, 3)
    assert changed.any(axis=2).sum(axis=1).max() == 1
    positions = [np.flatnonzero(row) for row in changed.any(axis=1) if row.any()]
    assert {np.ptp(run) + 1 for run in positions} == {1, 2, 3}
    assert chisquare(np.bincount([run[0] for run in positions])).pvalue > 0.001


@pytest.mark.parametrize("free", [False, True])
def test_crossover_of_whole_factors(free):
    donor, children, changed = children_of_two(1, 1, free, 3)
    slots = changed.any(axis=2).argmax(axis=1)
    taken = children[np.arange(COUNT), slots]
    matches = (taken[:, None] == donor).all(axis=(2, 3))
    assert matches.any(axis=1).all()
    assert np.mean(matches.argmax(axis=1) == slots) == pytest.approx(0.25 if free else 1, abs=0.04)


def test_crossover_of_runs_takes_from_the_same_slot():
    donor, children, changed = children_of_two(1, 0, False, 3)
    for child, slot, position in zip(*changed.nonzero(), strict=True):
        assert (donor[slot] == children[child, slot, position]).all(axis=1).any()
