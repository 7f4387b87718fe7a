import os
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_factor_cache import WORKERS, random_factors, subpopulations

import plgp
from plgp import _core
from plgp.algorithms.cc import redraw
from plgp.algorithms.coevolution.credit import factor_fitness
from plgp.algorithms.coevolution.ordering import order_factors
from plgp.algorithms.coevolution.scoring import assemble
from plgp.algorithms.coevolution.subpopulations import Lineage
from plgp.algorithms.generational import GenerationalSearch

SMALL = {"factors": 4, "length": 6, "population": 40, "subpopulation": 10}
DEFAULTS = {
    "cc": plgp.CCPLGP(**SMALL),
    "hybrid": plgp.HybridPLGP(**SMALL, changeover=4),
    "auto": plgp.HybridPLGP(**SMALL, changeover="auto", patience=1),
    "bs": plgp.BSPLGP(**SMALL),
}
ALGORITHMS = DEFAULTS | {
    "published cc": plgp.CCPLGP.published(**SMALL),
    "published hybrid": plgp.HybridPLGP.published(**SMALL, changeover=4),
    "published bs": plgp.BSPLGP.published(**SMALL, iterations=3),
    "sane": plgp.CCPLGP(**SMALL, credit="best5", crossover="free", selection="proportional"),
    "shuffled": plgp.BSPLGP(**SMALL, ordering="shuffled", swarm_slots=3, keep_best=False),
}
each_default = pytest.mark.parametrize("algorithm", DEFAULTS.values(), ids=DEFAULTS)
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS.values(), ids=ALGORITHMS)


def context_for(problem, seed=0):
    return plgp.Context(problem, np.array([seed], np.uint64), WORKERS)


def test_credit_worked_by_hand():
    blueprints = np.array([[0, 0]] * 6 + [[1, 0], [1, 2]])
    fitness = np.array([12.0, 1, 2, 3, 4, 5, 0, 5])  # the mean is 4
    credit = partial(factor_fitness, blueprints, fitness, 3)
    assert credit("mean").tolist() == [[4.5, 2.5, 4], [27 / 7, 4, 5]]
    assert credit("best5").tolist() == [[3, 2.5, 4], [2, 4, 5]]
    assert credit("best").tolist() == [[1, 0, 4], [0, 4, 5]]


@given(seed=st.integers(0, 2**32), count=st.integers(1, 40))
def test_credit_against_a_loop(seed, count):
    rng = np.random.default_rng(seed)
    blueprints, fitness = rng.integers(4, size=(count, 3)), rng.integers(9, size=count) / 8
    for rule, counted in {"mean": None, "best5": 5, "best": 1}.items():
        for (slot, member), credit in np.ndenumerate(factor_fitness(blueprints, fitness, 4, rule)):
            shares = sorted(fitness[blueprints[:, slot] == member])[:counted]
            assert credit == pytest.approx(np.mean(shares or fitness))


def test_pointers_follow_offspring():
    # In slot 0, old member 3 has the children 0 and 2. In slot 1, it has none.
    lineage = Lineage(np.array([[3, 1, 3], [0, 0, 2]]), np.array([[-1, 3, -1, -1]] * 2))
    slots, named = np.array([0, 0, 0, 1, 1]), np.array([3, 3, 3, 3, 2])
    follows, draws = np.array([1, 1, 0, 1, 1], bool), np.array([0.1, 0.9, 0.9, 0.3, 0.0])
    assert redraw(lineage, slots, named, follows, draws).tolist() == [2, 0, 3, 1, 2]


def test_elite_factors_survive_and_children_stay_in_their_slot(digits):
    search = plgp.CCPLGP.published(**SMALL, longest_run=1).start(context_for(digits))
    search.step(0)
    old, credit = search.factors, factor_fitness(search.blueprints, search.fitness, 10, "mean")
    parents, moved_to = search.breed_factors(1)
    for slot, new in enumerate(search.factors):
        kept = moved_to[slot] >= 0
        assert kept.sum() == 3
        assert credit[slot, kept].max() <= credit[slot, ~kept].min()
        np.testing.assert_array_equal(new[moved_to[slot, kept]], old[slot, kept])
        assert (new[:7] != old[slot, parents[slot]]).any(axis=2).sum(axis=1).max() == 1


def test_distance_and_ordering_worked_by_hand(surface):
    factors = subpopulations(["r0 = x0 + 1", "r1 = x1 * 2", "r0 = x0 + 2", "r1 = x0 + 2"])
    assert order_factors("hamming", factors, context_for(surface), 0).tolist() == [[0, 2, 3, 1]]


def greedy_tour(members):
    tour, left = [0], list(range(1, len(members)))
    while left:
        tour.append(min(left, key=lambda other: (members[other] != members[tour[-1]]).sum()))
        left.remove(tour[-1])
    return tour


@pytest.mark.parametrize("length", [1, 13])  # short factors have many ties
def test_tours_are_greedy_and_take_the_first_on_ties(digits, length):
    factors = random_factors(digits, 3, 30, length)
    tours = order_factors("hamming", factors, context_for(digits), 0)
    assert tours.tolist() == [greedy_tour(members) for members in factors]


def test_shuffles_differ_by_generation(digits):
    factors, context = random_factors(digits, 3, 9, 13), context_for(digits)
    first, second = (order_factors("shuffled", factors, context, step) for step in (0, 1))
    assert (np.sort(first) == np.arange(9)).all()
    assert (first != second).any()


def test_a_swarm_changes_only_its_own_slots(digits):
    search = plgp.BSPLGP(**SMALL, swarm_slots=2, iterations=1).start(context_for(digits))
    search.step(0)
    assert len(search.blueprints) == 2 * 40 + 1
    first_flight, start = search.blueprints[40:80], search.blueprints[-1]
    assert (first_flight != start).sum(axis=1).max() == 2
    assert (first_flight != start).any(axis=0).all()


@each_algorithm
@pytest.mark.parametrize("name", ["digits", "surface"])
def test_runs_improve_and_report_true_fitness(request, algorithm, name):
    problem = request.getfixturevalue(name)
    run = plgp.evolve(algorithm, problem, 20)
    assert run.fitness == problem.fitness(run.best) < run.history["best"][0]
    assert len(run.best.factors) == 4
    assert run.best != plgp.evolve(algorithm, problem, 20, seed=1).best
    if algorithm.keep_best:
        assert run.history["best"].is_monotonic_decreasing


@each_algorithm
def test_every_member_has_the_fitness_of_its_program(digits, algorithm):
    search = algorithm.start(context_for(digits))
    for generation in range(7):
        fitness = search.step(generation).fitness
    programs = [search.program(0, member) for member in range(len(fitness))]
    assert digits.fitness(programs).tolist() == fitness.tolist()


@pytest.mark.parametrize("make", [plgp.CCPLGP, plgp.BSPLGP])
def test_the_best_is_kept_whatever_the_credit_and_elitism(digits, make):
    own = {"blueprint_elitism": 0} if make is plgp.CCPLGP else {}
    run = plgp.evolve(make(**SMALL, credit="mean", elitism=0, **own), digits, 15)
    assert run.history["best"].is_monotonic_decreasing


def test_hybrid_is_cc_and_then_plgp(digits):
    hybrid = plgp.HybridPLGP(**SMALL, changeover=3).start(context_for(digits))
    cc = plgp.CCPLGP(**SMALL).start(context_for(digits))
    for generation in range(4):
        np.testing.assert_array_equal(hybrid.step(generation).fitness, cc.step(generation).fitness)
    second = plgp.PLGP(factors=4, length=6, population=40)
    then = second.start_from(context_for(digits), assemble(cc.factors, cc.blueprints))
    then.step(3)
    for generation in range(4, 8):
        expected = then.step(generation).fitness
        np.testing.assert_array_equal(hybrid.step(generation).fitness, expected)


def test_a_lost_best_program_returns_at_the_changeover(digits):
    forgetful = SMALL | {"elitism": 0, "blueprint_elitism": 0}
    best = plgp.evolve(plgp.CCPLGP.published(**forgetful), digits, 30).history["best"]
    worst = int((best - best.cummin()).idxmax())
    hybrid = plgp.HybridPLGP.published(**forgetful, changeover=worst)
    after = plgp.evolve(hybrid, digits, worst + 1).history["best"].iloc[-1]
    assert best[worst] > best[:worst].min() >= after


def test_auto_changes_over_when_coevolution_stalls(digits):
    best = plgp.evolve(plgp.CCPLGP(**SMALL), digits, 40).history["best"]
    stalled = next(g for g in range(2, 40) if best[g] == best[g - 2])
    search = plgp.HybridPLGP(**SMALL, changeover="auto", patience=2).start(context_for(digits))
    for generation in range(stalled + 3):
        search.step(generation)
        assert isinstance(search.stage, GenerationalSearch) == (generation > stalled)


@each_algorithm
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, surface, algorithm):
    problem = plgp.Regression(surface.X, surface.y, validation=(surface.X[:50], surface.y[:50]))
    for generations in 0, 2, 4, 5, 12:
        run = plgp.evolve(algorithm, problem, generations, checkpoint=tmp_path / "run")
    whole = plgp.evolve(algorithm, problem, 12)
    assert (run.best, run.validation) == (whole.best, whole.validation)
    columns = ["generation", "best", "mean", "validation", "evaluations"]
    assert run.history[columns].equals(whole.history[columns])


@each_algorithm
def test_initial_programs_are_in_generation_0(surface, algorithm):
    exact = plgp.Program.parse("r0 = x0 * x1\n---\nr0 = x2\n---\nr1 = x0 * x0", outputs=2)
    poor = plgp.Program.parse("r0 = 9", outputs=2)
    assert plgp.evolve(algorithm, surface, 0, initial=[poor, exact]).fitness < 1e-9


@each_default
def test_a_custom_loss_and_weights_equal_the_native_ones(digits, algorithm):
    weights = np.arange(600) % 2
    native, custom = (
        plgp.evolve(
            algorithm, plgp.Classification(digits.X, digits.y, sample_weight=weights, loss=loss), 6
        )
        for loss in ("errors", lambda outputs, y: outputs.argmax(axis=2) != y)
    )
    assert (custom.best, custom.fitness) == (native.best, native.fitness)
    assert native.fitness == digits.on(digits.X[1::2], digits.y[1::2]).fitness(native.best)


@each_algorithm
def test_a_loss_may_be_infinite(surface, algorithm):
    def loss(outputs, y):
        return np.where(outputs.any(axis=(1, 2))[:, None], np.inf, np.ones(len(y)))

    problem = plgp.Regression(surface.X, surface.y, loss)
    assert plgp.evolve(algorithm, problem, 6).fitness in (1, np.inf)


@each_default
def test_no_time_at_all_still_gives_a_program(digits, algorithm):
    run = plgp.evolve(algorithm, digits, time_limit=0)
    assert (run.stopped, run.fitness) == ("time", digits.fitness(run.best))


@each_default
def test_the_smallest_settings_work(surface, algorithm):
    tiny = replace(algorithm, factors=1, length=1, population=2, subpopulation=np.int8(2))
    assert plgp.evolve(tiny, surface, 8).generations == 8


def test_blanks_are_dead_code(digits):
    def first_size(density):
        return plgp.evolve(plgp.CCPLGP(initial_density=density), digits, 0).best.size

    assert 0 == first_size(0) < first_size(0.2) < first_size(1)


RUNS = """
import numpy as np, plgp
X = np.random.default_rng(0).random((333, 5)) - 0.5
for problem in plgp.Classification(X, X.argmax(axis=1)), plgp.Regression(X, X * X):
    for kind in plgp.CCPLGP, plgp.BSPLGP:
        run = plgp.evolve(kind(factors=16, population=60, initial_density=1), problem, 5)
        print(run.best, run.fitness)
"""


def test_every_instruction_set_gives_the_same_runs():
    environments = [os.environ | {"PLGP_INSTRUCTION_SET": name} for name in _core.INSTRUCTION_SETS]
    outputs = {subprocess.check_output([sys.executable, "-c", RUNS], env=e) for e in environments}
    assert len(outputs) == 1


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (plgp.CCPLGP, {"subpopulation": 1}, "subpopulation must be at least 2"),
        (plgp.CCPLGP, {"credit": "bset"}, "Did you mean 'best'"),
        (plgp.CCPLGP, {"keep_best": "yes"}, "keep_best must be True or False"),
        (plgp.CCPLGP, {"cache": "difference"}, "cache must be one of 'auto', 'none', 'factor'"),
        (plgp.CCPLGP, {"blueprint_elitism": 1}, "blueprint_elitism must be under 1"),
        (plgp.CCPLGP, {"follow_offspring": 2}, "follow_offspring must be from 0 to 1"),
        (plgp.CCPLGP, {"initial_density": -1}, "initial_density must be from 0 to 1"),
        (plgp.HybridPLGP, {"changeover": -1}, "changeover must be at least 0"),
        (plgp.HybridPLGP, {"changeover": 2.5}, "changeover must be an integer"),
        (plgp.HybridPLGP, {"changeover": "later"}, "changeover.*'auto'"),
        (plgp.HybridPLGP, {"patience": 0}, "patience must be at least 1"),
        (plgp.HybridPLGP, {"plgp_elitism": 1}, "plgp_elitism must be under 1"),
        (plgp.BSPLGP, {"swarms": 101}, "swarms is 101, but population gives only 100"),
        (plgp.BSPLGP, {"swarm_slots": 11}, "swarm_slots is 11, but factors is 10"),
        (plgp.BSPLGP, {"swarm_slots": "some"}, "swarm_slots.*'all'"),
        (plgp.BSPLGP, {"iterations": 0}, "iterations must be at least 1"),
        (plgp.BSPLGP, {"ordering": "random"}, "ordering must be one of"),
        (plgp.BSPLGP, {"inertia": float("nan")}, "inertia must be from"),
        (plgp.BSPLGP, {"max_speed": 0}, "max_speed must be over 0"),
    ],
)
def test_impossible_settings(kind, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kind(**settings)


def test_impossible_runs(surface):
    program = plgp.Program.parse("r0 = x0", outputs=2)
    with pytest.raises(ValueError, match="3 initial programs for 2 places"):
        plgp.evolve(plgp.CCPLGP(population=2), surface, initial=[program] * 3)
    with pytest.raises(ValueError, match="3 initial programs for 2 places"):
        plgp.evolve(plgp.BSPLGP(subpopulation=2), surface, initial=[program] * 3)
    for kind in plgp.CCPLGP, plgp.BSPLGP:
        with pytest.raises(MemoryError, match="blueprints"):
            plgp.evolve(kind(population=2**31 - 1, factors=10_000), surface)
