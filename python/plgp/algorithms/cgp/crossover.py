"""Crossovers, as array code. Each gives the share of each gene that comes from the other parent."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._support.arrays import Floats, Indices, Mask
from .genome import NODE_GENES, Genes

#: ``draw(children, count)`` gives numbers in [0, 1) with the shape (runs, children, pairs, count).
#: With 2, each child of a pair has its own. With 1 they share them, and so are complementary.
Draw = Callable[[int, int], Floats]


def _below(count: int, draw: Draw) -> Indices:
    return (draw(1, 1) * count).astype(np.int64)


def one_point(draw: Draw, nodes: int, genes: int) -> Mask:
    """Take every gene after a random one."""
    return np.arange(genes) > _below(genes - 1, draw)


def node_point(draw: Draw, nodes: int, genes: int) -> Mask:
    """Take every gene after a random node."""
    return np.arange(genes) // NODE_GENES > _below(nodes, draw)


def node_swap(draw: Draw, nodes: int, genes: int) -> Mask:
    """Take one random node."""
    return np.equal(np.arange(genes) // NODE_GENES, _below(nodes, draw))


def uniform(draw: Draw, nodes: int, genes: int) -> Mask:
    """Take each gene with a probability of one half."""
    return draw(1, genes) < 0.5


def arithmetic(draw: Draw, nodes: int, genes: int) -> Floats:
    """Go a random part of the way from one parent to the other."""
    return draw(2, 1)


def arithmetic_per_gene(draw: Draw, nodes: int, genes: int) -> Floats:
    """Go a different part of the way for each gene."""
    return draw(2, genes)


class Crossover(NamedTuple):
    """A crossover and the encoding that it suits."""

    encoding: str
    shares: Callable[[Draw, int, int], NDArray[Any]]


CROSSOVERS = {
    "arithmetic": Crossover("real", arithmetic),
    "arithmetic_per_gene": Crossover("real", arithmetic_per_gene),
    "one_point": Crossover("integer", one_point),
    "node_point": Crossover("integer", node_point),
    "node_swap": Crossover("integer", node_swap),
    "uniform": Crossover("integer", uniform),
}


def cross(
    name: str,
    rate: float,
    genomes: Genes,
    pairs: int,
    nodes: int,
    random: Callable[[str, int], Floats],
) -> None:
    """Replace a share `rate` of the pairs of parents with their two children.

    `genomes` has the shape (runs, individuals, genes), and pair i is individuals i and `pairs` + i.
    ``random(purpose, count)`` gives numbers in [0, 1) with the shape (runs, count).
    """
    runs, _, genes = genomes.shape

    def draw(children: int, count: int, purpose: str = "crossover") -> Floats:
        return random(purpose, children * pairs * count).reshape(runs, children, pairs, count)

    share = CROSSOVERS[name].shares(draw, nodes, genes) * (draw(1, 1, "crossover rate") < rate)
    mothers, fathers = genomes[:, :pairs], genomes[:, pairs : 2 * pairs]
    # With shares of 0 and 1, as in the integer crossovers, these steps exchange genes.
    steps = share.astype(genomes.dtype) * (fathers - mothers)[:, None]
    mothers += steps[:, 0]
    fathers -= steps[:, -1]


def variable_rate(generation: int) -> float:
    """Return Clegg's variable crossover rate: 90% at generation 1, falling to 0 at 180."""
    return 0.9 * max(180 - generation, 0) / 179
