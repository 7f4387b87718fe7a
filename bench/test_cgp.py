import numpy as np
import pytest
from pyoperon.sklearn import SymbolicRegressor

import plgp
from plgp._support.checks import make_workers


def sextic(rows):
    X = np.random.default_rng(0).uniform(-1, 1, (rows, 1))
    return X, (X**6 - 2 * X**4 + X**2)[:, 0]


def operon_evaluations(X, y, seed):
    """Run Operon with Clegg's population and operators, and no local search."""
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,constant,variable",
        objectives=["mae"],
        population_size=50,
        tournament_size=20,
        generations=500,
        optimizer_iterations=0,
        epsilon=0.0,
        max_length=21,  # as many operations as CGP has nodes
        random_state=seed,
    )
    return model.fit(X, y).stats_["evaluation_count"]


@pytest.mark.parametrize(("runs", "generations"), [(1, 5_000), (1_000, 50)])
def test_sextic_against_operon(race, report, runs, generations):
    """Only programs that are scored count, not the children that inherit a fitness."""
    X, y = sextic(50)
    problem, results = plgp.Regression(X, y, "absolute"), {}
    seconds = race(
        rounds=3,
        plgp=lambda: results.update(
            plgp=plgp.evolve_many(plgp.CGP(), problem, range(runs), generations)
        ),
        operon=lambda: results.update(operon=[operon_evaluations(X, y, seed) for seed in range(4)]),
    )
    ours = sum(run.history.evaluations.iloc[-1] for run in results["plgp"]) / seconds["plgp"]
    theirs = sum(results["operon"]) / seconds["operon"]
    report(f"{ours / theirs:.1f}x Operon ({ours:,.0f} against {theirs:,.0f} individuals a second)")


def test_a_cell_of_cleggs_tables(race, report):
    problem, cgp = plgp.Regression(*sextic(50), "absolute"), plgp.CGP(tolerance=0.01)
    seconds = race(rounds=1, cell=lambda: plgp.evolve_many(cgp, problem, range(1_000), 5_000))
    report(f"{seconds['cell']:.1f} s for 1,000 runs")


@pytest.mark.parametrize(
    ("rows", "population", "runs"),
    [(10_000, 50, 1), (10_000, 500, 1), (10_000, 50, 16), (100_000, 50, 1)],
)
def test_against_the_interpreter_alone(race, report, rows, population, runs):
    """Whole runs, against `fitness` on the same children, already compiled."""
    problem, cgp = plgp.Regression(*sextic(rows), "absolute"), plgp.CGP(population=population)
    generations = 40 if runs > 1 else 100_000_000 // (rows * population)
    search = cgp.start(plgp.Context(problem, np.arange(runs, dtype=np.uint64), make_workers(1)))
    programs, executed = [], 0
    for generation in range(generations + 1):
        executed += search.step(generation).instructions.sum()
        programs += [search.program(*child) for child in np.ndindex(runs, population - 2)]
    instructions = {"runs": executed, "alone": sum(program.size for program in programs)}
    seconds = race(
        runs=lambda: plgp.evolve_many(cgp, problem, range(runs), generations),
        alone=lambda: problem.fitness(programs),
    )
    rate = {name: instructions[name] * rows / seconds[name] / 1e9 for name in seconds}
    report(
        f"{rate['runs'] / rate['alone']:.2f}x the interpreter alone "
        f"({rate['runs']:.1f} against {rate['alone']:.1f} billion operations x rows a second)"
    )
