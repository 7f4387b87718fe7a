import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plgp
import reference
from plgp import CGP, Program, _core

X = np.random.default_rng(0).uniform(-2, 2, (40, 3)).astype(np.float32)
THREE_X = [2, 0, 1, 0, 1, 1, 1, 3, 1, 0, 2, 3, 2, 4, 1, 5]
SQUARE = [0, 0, 1, 2, 2, 1, 1, 2, 2, 0, 3, 2, 0, 5, 1, 5]
SLIDES = {"nodes": 5, "operators": "+ - *"}
FUNCTIONS = reference.EXACT | {"if": lambda a, b: (a < b).astype(np.float32)}
UNARY = {"abs", "sqrt", "copy", "square", "inv"}


def allowed_values(cgp, features, outputs):
    terminals = len(cgp.constants) + features
    allowed = []
    for node in range(cgp.nodes):
        reach = cgp.levels_back or cgp.nodes
        earlier = [n for n in range(cgp.nodes) if 0 < node // cgp.rows - n // cgp.rows <= reach]
        inputs = [*range(terminals), *(terminals + n for n in earlier)]
        allowed += [list(range(len(cgp.operators))), inputs, inputs]
    return allowed + [list(range(terminals + cgp.nodes))] * outputs


@np.errstate(all="ignore")
def run_every_node(cgp, genome, X):
    values = [np.full(len(X), value, np.float32) for value in cgp.constants] + list(X.T)
    for function, a, b in np.reshape(genome[: 3 * cgp.nodes], (-1, 3)):
        name = cgp.operators[function]
        inputs = [values[a]] if name in UNARY else [values[a], values[b]]
        values.append(FUNCTIONS[name](*inputs))
    outputs = np.stack([values[address] for address in genome[3 * cgp.nodes :]], axis=1)
    return reference.clamp(outputs, -reference.LARGEST, reference.LARGEST)


@st.composite
def layouts(draw):
    settings = {
        "rows": draw(st.integers(1, 4)),
        "columns": draw(st.integers(1, 40)),
        "levels_back": draw(st.none() | st.integers(1, 5)),
        "operators": draw(st.lists(st.sampled_from(sorted(FUNCTIONS)), min_size=1, max_size=6)),
        "constants": draw(st.lists(st.sampled_from([0, 1, -2.5, 0.1]), max_size=3)),
    }
    return settings, draw(st.integers(1, 5)), np.random.default_rng(draw(st.integers(0, 1000)))


@pytest.mark.parametrize(
    ("genome", "formula", "size"),
    [(THREE_X, lambda x: 3 * x, 3), (SQUARE, lambda x: x**2 + 2 * x + 1, 3)],
)
def test_worked_genomes_decode_to_their_formulas(genome, formula, size):
    x = np.arange(-5.0, 6.0)[:, None]
    program = CGP(encoding="integer", **SLIDES).decode(genome)
    assert np.array_equal(program(x), formula(x))
    assert program.size == size == len(program.factors[0].code)
    choices = [len(values) for values in allowed_values(CGP(**SLIDES), 1, 1)]
    assert CGP(**SLIDES).decode((np.array(genome) + 0.5) / choices) == program


@given(layouts())
def test_decoding_equals_running_every_node(layout):
    settings, outputs, rng = layout
    real, integer = CGP(**settings), CGP(encoding="integer", **settings)
    allowed = allowed_values(real, 3, outputs)
    genes = rng.random(len(allowed))
    genome = [values[int(gene * len(values))] for gene, values in zip(genes, allowed, strict=True)]
    program = integer.decode(genome, 3, outputs)
    assert np.array_equal(program(X), run_every_node(integer, genome, X))
    assert real.decode(genes, 3, outputs) == program == Program.parse(str(program))
    assert program.live() == program


def test_the_ends_of_a_real_gene_are_the_first_and_last_choice():
    assert str(CGP(nodes=1).decode([0, 0, 0, 1])) == "r0 = 1 + 1"
    assert str(CGP(nodes=1).decode([1, 1, 1, 1])) == "r0 = div1(x0, x0)"
    assert str(CGP(nodes=1).decode([0.25, 0.5, 0.499, 0.7])) == "r0 = x0 - 1"


@pytest.mark.parametrize(
    ("position", "gene", "message"),
    [
        (0, 3, r"gene 0 \(the function of node 2\).* from 0 to 2, not 3"),
        (4, 3, r"gene 4 \(an input of node 3\).* from 0 to 2, not 3"),
        (13, 6, "gene 13"),  # an inactive node
        (1, -1, "not -1"),
        (1, 2**32, "not 4294967296"),
        (15, 7, r"output 0.* from 0 to 6, not 7"),
        (15, 0.5, "must be integers"),
    ],
)
def test_a_gene_out_of_range_is_refused(position, gene, message):
    genome = [*THREE_X[:position], gene, *THREE_X[position + 1 :]]
    with pytest.raises(ValueError, match=message):
        CGP(encoding="integer", **SLIDES).decode(genome)


@pytest.mark.parametrize("gene", [-1e-9, 1 + 1e-9, np.nan, np.inf])
def test_a_real_gene_out_of_range_is_refused(gene):
    with pytest.raises(ValueError, match=r"gene 2 .* from 0 to 1"):
        CGP(nodes=1).decode([0, 0, gene, 0])


def test_levels_back_and_length_are_checked():
    with pytest.raises(ValueError, match=r"gene 10 .*by levels_back, from 4 to 4, not 2"):
        CGP(encoding="integer", levels_back=1, **SLIDES).decode(
            [0, 0, 0, 0, 2, 2, 0, 3, 3, 0, 2, 4, 0, 5, 5, 6]
        )
    with pytest.raises(ValueError, match="16 genes"):
        CGP(**SLIDES).decode([0.5] * 15)
    with pytest.raises(ValueError, match="at most 65,536"):
        CGP(nodes=65_535).decode([], outputs=2)


@pytest.mark.parametrize("encoding", ["real", "integer"])
@given(layout=layouts())
def test_an_initial_program_survives_encoding(encoding, layout):
    settings, outputs, rng = layout
    source = CGP(**settings)
    program = source.decode(rng.random(3 * source.nodes + outputs), 3, outputs)
    problem = plgp.Regression(X, np.zeros((len(X), outputs)))
    cgp = CGP(encoding=encoding, **settings | {"levels_back": None})
    context = plgp.Context(problem, np.arange(2, dtype=np.uint64), _core.Workers(1), (program,))
    assert np.array_equal(cgp.start(context).program(1, 0)(X), program(X))


@pytest.mark.parametrize("encoding", ["real", "integer"])
def test_a_run_starts_from_an_initial_program(encoding):
    program = Program.parse("r0 = x0 * x1; r0 = r0 + x2; r0 = r0 * r0; r0 = r0 - 1")
    cgp = CGP(encoding=encoding, rows=2, columns=4, levels_back=1)
    assert plgp.evolve(cgp, plgp.Regression(X, program(X)), 0, initial=program).fitness == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("r0 = x0 * 2.5", "constant 2.5"),
        ("r0 = r1 + x0", "constant 0"),
        ("r0 = sin(x0)", "uses sin"),
        ("r0 = x0; ---; r0 = x1", "one factor"),
        ("bias 1; r0 = x0", "one factor"),
        ("if x0 < x1; r0 = x2", "if only"),
        ("r0 = x0" + "; r0 = r0 + x1" * 11, "does not fit"),
    ],
)
def test_an_initial_program_that_no_genome_expresses_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        plgp.evolve(CGP(), plgp.Regression(X, X[:, 0]), initial=Program.parse(text))


def test_the_core_refuses_arrays_that_do_not_fit():
    graph, workers = CGP(nodes=1, encoding="integer").layout(3, 1).graph, _core.Workers(1)
    data, genomes = plgp.Regression(X, X[:, 0]).data, np.zeros((1, 2, 4), np.int32)
    for children, parent_of in [(genomes + 99, []), (genomes, [0, 2]), (genomes, [0])]:
        with pytest.raises(ValueError, match=r"out of range|parent"):
            graph.score(children, genomes, np.array(parent_of, int), data, workers)
    with pytest.raises(ValueError, match="do not fit"):
        graph.mutate(genomes, 3, _core.cgp.Mutation.point, 1, [0], 0, 0, workers)
