import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import median_abs_deviation

import plgp
from plgp import _core
from plgp._support.checks import make_workers
from plgp.algorithms.selection.lexicase import lexicase
from plgp.algorithms.selection.pareto import pareto

SCHEMES = ["lexicase", "epsilon_lexicase", "pareto"]
ALGORITHMS = [plgp.LGP(length=12, population=30), plgp.PLGP(factors=3, population=30), plgp.CGP()]
DRAWS = 20_000


def lexicase_shares(errors, weights, epsilon):
    given = {"errors": np.float32(errors), "weights": weights, "workers": make_workers(2)}
    chosen = lexicase(None, DRAWS, np.random.default_rng(0), **given, epsilon=epsilon)
    return np.bincount(chosen, minlength=len(errors)) / DRAWS


def chances_over_every_order(errors, weights, epsilon):
    slack = median_abs_deviation(errors, axis=0) * epsilon
    chances = np.zeros(len(errors))
    for order in map(list, itertools.permutations(weights.nonzero()[0])):
        pool = np.arange(len(errors))
        for row in order:
            pool = pool[errors[pool, row] <= errors[pool, row].min() + slack[row]]
        chances[pool] += np.prod(weights[order] / weights[order][::-1].cumsum()[::-1]) / len(pool)
    return chances


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 5), st.booleans())
def test_lexicase_has_the_chances_of_its_definition(seed, programs, rows, epsilon):
    rng = np.random.default_rng(seed)
    errors = rng.choice([0, 0, 1, 2, 5.0], (programs, rows))[rng.integers(programs, size=programs)]
    weights = np.r_[1, rng.choice([0, 1e-9, 1, 1, 3], rows - 1)]
    expected, shares = (
        f(errors, weights, epsilon) for f in (chances_over_every_order, lexicase_shares)
    )
    np.testing.assert_allclose(shares, expected, atol=0.015)
    assert not shares[expected == 0].any()


@pytest.mark.parametrize("epsilon", [False, True])
def test_lexicase_finds_the_few_rows_that_decide(epsilon):
    errors = np.zeros((5, 400))
    errors[4] = np.inf
    errors[[1, 2, 3], 7] = errors[[0, 2, 3], 8] = errors[[0, 2, 3], 399] = 1
    np.testing.assert_allclose(
        lexicase_shares(errors, np.ones(400), epsilon), [1 / 3, 2 / 3, 0, 0, 0], atol=0.015
    )


def crowded_order(points):
    """Deb's sorting and crowding distance, where a copy is dominated by the one before."""
    left, keys = set(range(len(points))), {}

    def beats(a, b):
        return (points[a] <= points[b]).all() and ((points[a] < points[b]).any() or a < b)

    for rank in range(len(points)):
        front = [b for b in left if not any(beats(a, b) for a in left)]
        distance = dict.fromkeys(front, 0.0)
        for values in points.T if front else ():
            line = sorted(front, key=values.__getitem__)
            for before, at, after in zip(line, line[1:], line[2:], strict=False):
                distance[at] += (values[after] - values[before]) / np.ptp(values[front])
            distance[line[0]] = distance[line[-1]] = np.inf
        keys |= {at: (rank, -round(distance[at], 9)) for at in front}
        left -= set(front)
    return [keys[at] for at in range(len(points))]


@given(
    arrays(
        int,
        st.tuples(st.integers(1, 25), st.just(2)),
        elements=st.integers(0, 9),
        fill=st.nothing(),
    )
)
def test_pareto_standings_follow_nsga_ii(points):
    standings = _core.variation.pareto_standings(points[:, 0] / 7, points[:, 1])
    keys = crowded_order(points)
    assert standings.astype(int).tolist() == [rank for rank, _ in keys]
    for a, b in itertools.permutations(range(len(points)), 2):
        assert keys[a] >= keys[b] or standings[a] < standings[b]


def test_pareto_holds_tournaments_even_at_infinite_fitness():
    fitness, sizes = np.array([np.inf, 2, 1, 3]), np.array([0, 4, 9, 5])
    chosen = pareto(fitness, DRAWS, np.random.default_rng(0), sizes=sizes, tournament_size=2)
    # The two ends of the front, then its middle, then the dominated one.
    np.testing.assert_allclose(np.bincount(chosen) / DRAWS, np.r_[6, 3, 6, 1] / 16, atol=0.015)


def cubed(outputs, y):
    return np.where(outputs[..., 0] > 3, np.nan, np.abs(outputs - y).sum(axis=2) ** 3)


@pytest.mark.parametrize("algorithm", ALGORITHMS, ids=lambda algorithm: type(algorithm).__name__)
@pytest.mark.parametrize("loss", ["errors", "squared", "absolute", cubed])
def test_a_scheme_gets_what_it_asks_for(algorithm, loss):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(700, 3)), rng.uniform(size=700)
    if loss == "errors":
        problem = plgp.Classification(X, X.argmax(axis=1), sample_weight=weight)
    else:
        problem = plgp.Regression(X, X[:, :2] ** 2, loss, sample_weight=weight)
    seen = {}

    def spy(fitness, count, rng, errors, *, sizes, weights):
        seen.update(fitness=fitness, errors=errors, sizes=sizes, weights=weights)
        return np.zeros(count, int)

    context = plgp.Context(problem, np.zeros(1, np.uint64), make_workers(2))
    search = replace(algorithm, selection=spy).start(context)
    programs = [search.program(0, at) for at in range(search.step(0).fitness.size)]
    search.step(1)
    outputs = np.array([program(X) for program in programs], float)
    if loss == "errors":
        expected = outputs.argmax(axis=2) != problem.y
    elif loss == cubed:
        expected = np.fmin(cubed(outputs, problem.y), np.inf)
    else:
        expected = (np.abs(outputs - problem.y) ** (1 + (loss == "squared"))).mean(axis=2)
    np.testing.assert_allclose(seen["errors"], expected, rtol=1e-5)
    means = np.average(seen["errors"], axis=1, weights=seen["weights"])
    np.testing.assert_allclose(means, seen["fitness"], rtol=1e-4)
    assert seen["sizes"].tolist() == [program.size for program in programs]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("algorithm", ALGORITHMS, ids=lambda algorithm: type(algorithm).__name__)
def test_a_seed_fixes_the_run(algorithm, scheme, surface, tmp_path):
    algorithm = replace(algorithm, selection=scheme)
    run = plgp.evolve(algorithm, surface, 12, seed=1)
    assert run.fitness < run.history["best"][0]
    plgp.evolve(algorithm, surface, 5, seed=1, checkpoint=tmp_path / "run")
    resumed = plgp.evolve(algorithm, surface, 12, seed=1, n_jobs=2, checkpoint=tmp_path / "run")
    together = plgp.evolve_many(algorithm, surface, [0, 1], 12)[1]
    for other in resumed, together:
        assert other.history["mean"].equals(run.history["mean"])


def test_a_parameter_with_a_default_is_left_alone(surface):
    def scheme(fitness, count, rng, sizes=(2, 3), **options):
        assert (sizes, options) == ((2, 3), {})
        return np.zeros(count, int)

    assert plgp.evolve(plgp.CCPLGP(selection=scheme), surface, 1).stopped == "generations"


@pytest.mark.parametrize(
    ("kind", "selection", "cause"),
    [
        (plgp.LGP, lambda fitness, count, rng, error: 0, "Did you mean 'errors'"),
        (plgp.LGP, lambda fitness: 0, r"must take \(fitness, count, rng\)"),
        (plgp.LGP, "epsilon-lexicase", "Did you mean 'epsilon_lexicase'"),
        (plgp.CCPLGP, "lexicase", "CCPLGP selects factors"),
        (plgp.BSPLGP, lambda fitness, count, rng, sizes: 0, "BSPLGP selects factors"),
    ],
)
def test_a_scheme_that_cannot_be_served_is_refused(kind, selection, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        kind(selection=selection)
