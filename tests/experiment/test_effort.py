import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plgp
from plgp.experiment.effort import convergence, koza_effort


def effort_by_counting(generations, population):
    efforts = [math.inf]
    for last in range(31):
        failure = np.mean([generation > last for generation in generations])
        if failure < 1:
            runs = next(n for n in range(1, 1000) if failure**n <= 0.01 + 1e-12)
            efforts.append(population * (last + 1) * runs)
    return min(efforts)


@given(st.lists(st.integers(0, 30) | st.just(math.inf), min_size=1, max_size=40))
def test_effort_follows_its_definition(generations):
    effort = koza_effort(generations, 50)
    assert effort.value == effort_by_counting(generations, 50)
    assert effort.low <= effort.value <= effort.high


def test_a_worked_example():
    # 90 of 100 succeed at generation 4, so two runs of five generations are 99% sure.
    assert koza_effort([4] * 90 + [math.inf] * 10, 100).value == 1000
    assert koza_effort([math.inf] * 100, 100)[::2] == (math.inf, math.inf)


def test_the_interval_covers_the_true_effort():
    rng, steps = np.random.default_rng(0), np.arange(1, 400)
    success = 1 - np.exp(-((steps / 60) ** 2))  # by generation `steps - 1`, of the 70% that can
    truth = (50 * steps * np.ceil(np.log(0.01) / np.log(1 - 0.7 * success))).min()
    efforts = []
    for _ in range(200):
        generations = np.where(rng.random(300) < 0.7, np.floor(60 * rng.weibull(2, 300)), np.inf)
        efforts.append(koza_effort(generations, 50))
    _, low, high = np.transpose(efforts)
    assert ((low <= truth) & (truth <= high)).mean() >= 0.95
    assert np.median(high / low) < 2


def test_convergence_counts_capped_runs():
    X = np.linspace(-1, 1, 20)[:, None]
    problem = plgp.Regression(X, (X + 1) ** 2)
    runs = plgp.evolve_many(plgp.CGP(tolerance=0.01), problem, range(40), 10)
    solved = np.array([run.fitness < 1e-9 for run in runs])
    lengths = np.array([len(run.history) - 1 for run in runs])
    summary = convergence(runs, 50)
    assert 0 < summary.capped == pytest.approx(1 - solved.mean())
    assert np.array_equal(summary.generations, np.where(solved, lengths, np.inf))
    margin = 2.0227 * lengths.std(ddof=1) / math.sqrt(40)
    assert summary.mean == pytest.approx(lengths.mean() + np.array([0, -margin, margin]), rel=1e-4)


@pytest.mark.parametrize("generations", [[], [-1], [np.nan], [[1]]])
def test_bad_generations_are_refused(generations):
    with pytest.raises(ValueError, match="one or more runs"):
        koza_effort(generations, 50)
