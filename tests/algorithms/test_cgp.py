import pickle
from dataclasses import replace

import numpy as np
import pytest

import plgp
import reference
from plgp import CGP, _core
from plgp.algorithms.cgp.crossover import CROSSOVERS

X = np.random.default_rng(0).uniform(-1, 1, (50, 1))
SEXTIC = plgp.Regression(X, X**6 - 2 * X**4 + X**2, "absolute")
QUADRATIC = plgp.Regression(X, X**2 + 2 * X + 1)
VARIANTS = {
    **{name: CGP(crossover=name, encoding=kind.encoding) for name, kind in CROSSOVERS.items()},
    "variable": CGP(crossover_rate="variable", population=21, selection="rank"),
    "no elites": CGP(offspring=50, mutation="one_gene", selection="proportional"),
    "1+4": CGP(scheme="1+lambda", mutation="active", encoding="integer", nodes=30),
    "random": CGP(scheme="random"),
    "grid": CGP(rows=3, columns=30, levels_back=2, operators="+ * if abs", constants=(0.5, -1)),
    "tiny": CGP(nodes=1, population=2),
}
each_variant = pytest.mark.parametrize("cgp", VARIANTS.values(), ids=VARIANTS)


def outcome(run):
    return run.best, run.fitness, run.stopped, run.history.iloc[:, [0, 1, 2, 4, 5]].values.tolist()


def started(cgp, problem):
    return cgp.start(plgp.Context(problem, np.array([3], np.uint64), _core.Workers(1)))


@each_variant
def test_a_run_in_lockstep_equals_the_run_alone(cgp):
    cgp, seeds = replace(cgp, tolerance=0.01), [5, 0, 2**63, 5, 9, 11]
    together = plgp.evolve_many(cgp, QUADRATIC, seeds, 25)
    alone = [plgp.evolve(cgp, QUADRATIC, 25, seed) for seed in seeds]
    assert list(map(outcome, together)) == list(map(outcome, alone))
    assert outcome(together[0]) != outcome(together[1])


@each_variant
def test_every_fitness_is_its_programs(cgp, surface):
    search = started(cgp, surface)
    for generation in range(6):
        fitness = search.step(generation).fitness[0]
        programs = [search.program(0, member) for member in range(cgp.individuals)]
        assert np.array_equal(fitness, surface.fitness(programs))
    errors = reference.run(programs[fitness.argmin()], surface.X) - surface.y
    assert fitness.min() == pytest.approx((errors**2).mean(), rel=1e-5)


@each_variant
def test_a_checkpoint_resumes_the_same_run(cgp, tmp_path):
    plgp.evolve(cgp, SEXTIC, 7, checkpoint=tmp_path / "run")
    resumed = plgp.evolve(cgp, SEXTIC, 15, checkpoint=tmp_path / "run")
    assert outcome(resumed) == outcome(plgp.evolve(cgp, SEXTIC, 15))


def test_threads_change_nothing(digits):
    cgp = CGP(nodes=600, mutation_rate=0.01, population=100)
    one, two = (plgp.evolve_many(cgp, digits, range(2), 5, n_jobs=count) for count in (1, 2))
    assert list(map(outcome, one)) == list(map(outcome, two))


def test_it_classifies(digits):
    cgp = CGP(scheme="1+lambda", mutation="active", nodes=100)
    run = plgp.evolve(cgp, digits, 2_000)
    assert run.fitness == pytest.approx((run.best(digits.X).argmax(axis=1) != digits.y).mean())
    assert run.fitness < 0.5


def test_the_defaults_solve_the_sextic_and_keep_the_best():
    runs = plgp.evolve_many(CGP(tolerance=0.01), SEXTIC, range(30), 300)
    errors = np.array([np.abs(run.best(X) - SEXTIC.y).max() for run in runs])
    assert [run.stopped == "finished" for run in runs] == list(errors < 0.01)
    assert (errors < 0.01).mean() > 0.5
    assert all(run.history.best.is_monotonic_decreasing for run in runs)


@pytest.mark.parametrize("loss", ["absolute", "squared", lambda out, y: np.abs(out - y)[..., 0]])
def test_the_tolerance_is_for_every_row_that_counts(loss):
    y = X[:, 0] + 0.005
    y[0] += 0.01  # the mean error of x0 is still under 0.01

    def stopped(weights):
        problem = plgp.Regression(X, y, loss, sample_weight=weights)
        run = plgp.evolve(CGP(tolerance=0.01), problem, 3, initial=plgp.Program.parse("r0 = x0"))
        return run.stopped, run.generations

    assert stopped(None) == ("generations", 3)
    assert stopped(np.arange(50)) == ("finished", 0)


def test_only_children_whose_active_nodes_changed_are_scored():
    seen = []

    def loss(outputs, y):
        seen.append(len(outputs))
        return np.abs(outputs - y)[..., 0]

    cgp = CGP(scheme="1+lambda", offspring=40, mutation_rate=0.05)
    search = started(cgp, plgp.Regression(X, X**3, loss))
    scores = search.step(0)
    for generation in range(1, 10):
        parent = search.program(0, scores.fitness.argmin())
        scores = search.step(generation)
        different = sum(search.program(0, child) != parent for child in range(40))
        assert different <= seen[-1] == scores.evaluations[0] < 30
    frozen = plgp.evolve(CGP(mutation_rate=0, crossover=None), SEXTIC, 5)
    assert list(frozen.history.evaluations) == [50] * 6


def test_one_plus_lambda_drifts_between_equal_genomes():
    flat = plgp.Regression(X, X, lambda outputs, y: np.ones(outputs.shape[:2]))
    search = started(CGP(scheme="1+lambda"), flat)
    search.step(0)
    for generation in range(1, 5):
        child = search.genomes[0, 0].copy()
        search.step(generation)
        assert np.array_equal(search.genomes[0, -1], child)


def test_random_search_ignores_fitness():
    searches = [started(CGP(scheme="random"), problem) for problem in (SEXTIC, QUADRATIC)]
    for search in searches:
        for generation in range(3):
            search.step(generation)
    assert np.array_equal(searches[0].genomes[:, :48], searches[1].genomes[:, :48])
    assert len(np.unique(searches[0].genomes[0, :48], axis=0)) == 48


def test_a_numpy_loss_with_weights_gives_the_same_run(digits):
    weights = np.arange(digits.rows) % 3
    native, custom = (
        plgp.Classification(digits.X, digits.y, sample_weight=weights, loss=loss)
        for loss in ("errors", lambda outputs, y: 1.0 * (outputs.argmax(axis=2) != y))
    )
    assert outcome(plgp.evolve(CGP(), native, 5)) == outcome(plgp.evolve(CGP(), custom, 5))


def test_an_interrupt_keeps_each_runs_best():
    def rate(generation):
        if generation == 4:
            raise KeyboardInterrupt
        return 0.5

    runs = plgp.evolve_many(CGP(crossover_rate=rate), SEXTIC, range(3))
    assert {run.stopped for run in runs} == {"interrupt"}
    assert [run.best for run in runs] == [
        r.best for r in plgp.evolve_many(CGP(), SEXTIC, range(3), 3)
    ]


def test_settings_are_plain_values():
    assert CGP() == CGP(nodes=10, encoding="real", crossover="arithmetic", crossover_rate=0.5)
    assert pickle.loads(pickle.dumps(VARIANTS["grid"])) == VARIANTS["grid"]
    assert CGP(encoding="integer").crossover is CGP(crossover="none").crossover is None
    assert replace(CGP(), nodes=50).nodes == CGP(rows=5, columns=10).nodes == 50


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoding": "integer", "crossover": "arithmetic"}, "needs encoding='real'"),
        ({"crossover": "uniform"}, "needs encoding='integer'"),
        ({"crossover": "onepoint"}, "Did you mean 'one_point'"),
        ({"crossover_rate": 50}, "from 0 to 1"),
        ({"crossover_rate": "varying"}, "'variable'"),
        ({"crossover_rate": lambda generation: 2}, "at generation 1"),
        ({"nodes": 0}, "nodes must be at least 1"),
        ({"nodes": 10**6}, "nodes must be at most"),
        ({"rows": 3}, "do not fill 3 rows"),
        ({"nodes": 10, "columns": 4}, "rows × columns is 4"),
        ({"levels_back": 0}, "levels_back"),
        ({"offspring": 51}, "offspring must be at most 50"),
        ({"constants": [np.nan]}, "each constant"),
        ({"constants": 1}, "list of numbers"),
        ({"tolerance": 0}, "above 0"),
        ({"mutation_rate": -1}, "mutation_rate"),
        ({"scheme": "steady"}, "scheme"),
        ({"nodes": 60_000, "population": 10**9}, "GiB"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        plgp.evolve(CGP(**settings), SEXTIC, 1)


def test_a_tolerance_needs_regression(digits):
    with pytest.raises(ValueError, match="target=0"):
        plgp.evolve(CGP(tolerance=0.01), digits)
