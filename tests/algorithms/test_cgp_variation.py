import numpy as np
import pytest
from scipy import stats

from plgp import CGP, _core
from plgp.algorithms.cgp.crossover import CROSSOVERS, cross

NODES, GENES, PAIRS = 5, 16, 2_000


def children_of(name, rate=1.0):
    """Cross mothers of zeros with fathers of ones. One more genome has no mate."""
    genomes = np.zeros((1, 2 * PAIRS + 1, GENES), np.int32)
    genomes[:, PAIRS:] = 1
    genomes = genomes.astype(np.float32) if CROSSOVERS[name].encoding == "real" else genomes
    rng = np.random.default_rng(0)
    cross(name, rate, genomes, PAIRS, NODES, lambda _, count: rng.random((1, count)))
    assert (genomes[0, -1] == 1).all()
    return genomes[0, :PAIRS], genomes[0, PAIRS:-1]


@pytest.mark.parametrize(
    ("name", "patterns"),
    [
        ("one_point", {"0" * cut + "1" * (16 - cut) for cut in range(1, 16)}),
        ("node_point", {"0" * cut + "1" * (16 - cut) for cut in (3, 6, 9, 12, 15)}),
        ("node_swap", {"000" * node + "111" + "000" * (4 - node) + "0" for node in range(5)}),
    ],
)
def test_integer_crossovers_exchange_what_they_should(name, patterns):
    first, second = children_of(name)
    assert {"".join(map(str, child)) for child in first} == patterns
    assert (first + second == 1).all()


def test_uniform_crossover_exchanges_each_gene_by_itself():
    first, second = children_of("uniform")
    assert (first + second == 1).all()
    assert first.mean() == pytest.approx(0.5, abs=0.02)
    assert np.abs(np.corrcoef(first.T) - np.eye(GENES)).max() < 0.1


@pytest.mark.parametrize("name", ["arithmetic", "arithmetic_per_gene"])
def test_each_arithmetic_child_has_its_own_uniform_share(name):
    first, second = children_of(name)
    assert (first == first[:, :1]).all() == (name == "arithmetic")
    assert stats.kstest(np.r_[first[:, 3], second[:, 3]], "uniform").pvalue > 0.01
    assert abs(np.corrcoef(first[:, 3], second[:, 3])[0, 1]) < 0.1


@pytest.mark.parametrize("name", CROSSOVERS)
def test_the_rate_is_the_share_of_pairs_that_cross(name):
    first, second = children_of(name, rate=0.25)
    assert first.any(axis=1).mean() == pytest.approx(0.25, abs=0.03)
    assert np.array_equal(first.any(axis=1), (second != 1).any(axis=1))


def test_the_variable_rate_is_cleggs():
    rates = [CGP(crossover_rate="variable").crossover_rate_at(g) for g in range(1, 301)]
    assert rates[:180] == pytest.approx(np.linspace(0.9, 0, 180))
    assert not any(rates[179:])


def mutants(graph, parent, kind, rate, count=4_000):
    genomes = np.tile(parent, (1, count + 1, 1))
    graph.mutate(
        genomes, count, getattr(_core.cgp.Mutation, kind), rate, [7], 1, 0, _core.Workers(1)
    )
    assert np.array_equal(genomes[0, -1], parent)
    return genomes[0, :-1]


@pytest.mark.parametrize("rate", [0, 0.003, 0.2, 0.5, 0.9, 1])
def test_point_mutation_hits_each_gene_independently(rate):
    graph = CGP(nodes=50).layout(1, 1).graph
    hit = mutants(graph, np.ones(graph.genes, np.float32), "point", rate) != 1
    error = np.sqrt(rate * (1 - rate) / len(hit))
    assert np.abs(hit.mean(axis=0) - rate).max() <= 4.5 * error
    assert abs(hit.mean() - rate) <= 4 * error / np.sqrt(graph.genes)
    assert hit.sum(axis=1).var() == pytest.approx(graph.genes * rate * (1 - rate), rel=0.15)


def test_mutation_draws_evenly_from_what_a_gene_may_be():
    graph = CGP(encoding="integer", rows=2, columns=4, levels_back=1).layout(2, 1).graph
    genomes = mutants(graph, np.zeros(graph.genes, np.int32), "point", 1)
    for position, allowed in {0: range(4), 4: range(3), 22: [0, 1, 2, 7, 8], 24: range(11)}.items():
        values, counts = np.unique(genomes[:, position], return_counts=True)
        assert list(values) == list(allowed)
        assert stats.chisquare(counts).pvalue > 0.001


def test_one_gene_mutation_has_its_rate_per_child():
    graph = CGP().layout(1, 1).graph
    hits = (mutants(graph, np.ones(graph.genes, np.float32), "one_gene", 0.2) != 1).sum(axis=1)
    assert hits.max() == 1
    assert hits.mean() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("encoding", ["real", "integer"])
def test_active_mutation_changes_exactly_one_active_gene(encoding):
    graph = CGP(nodes=5, operators="+ abs").layout(1, 1).graph
    parent = np.array([0, 0, 1, 0, 1, 1, 1, 2, 3, 0, 2, 3, 0, 4, 1, 4], np.int32)  # abs(1 + x0)
    if encoding == "real":
        genomes = mutants(graph, graph.real_genes(parent), "active", 0, 500)
        genomes = np.array([graph.integer_genes(genome.astype(float)) for genome in genomes])
    else:
        genomes = mutants(graph, parent, "active", 0, 500)
    changed = genomes != parent
    assert (changed[:, [0, 1, 2, 6, 7, 15]].sum(axis=1) == 1).all()
    assert changed.any(axis=0).all()


def test_active_mutation_passes_over_genes_with_one_choice():
    graph = CGP(nodes=1, operators="+", constants=()).layout(1, 1).graph
    assert (mutants(graph, np.array([0, 0, 0, 1], np.int32), "active", 0) == 0).all()
