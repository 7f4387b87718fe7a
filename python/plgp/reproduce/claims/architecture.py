"""PLGP against LGP: program sizes, topologies and the kind of crossover."""

from collections.abc import Mapping, Sequence
from functools import partial

from ...algorithms.lgp import LGP
from ...algorithms.plgp import PLGP
from ...evolution.search import Algorithm
from ..duels import Duel, draw_duels, duel_table
from ..lab import Lab
from . import Finding, claim

GENERATIONS = 200
#: Factors × length, for programs of 25, 100 and 400 instructions.
SIZES = ((5, 5), (10, 10), (20, 20))
#: Ways to divide 100 instructions.
TOPOLOGIES = ((4, 25), (10, 10), (25, 4))


def lgp_and_plgp(factors: int, length: int) -> dict[str, LGP | PLGP]:
    """Return LGP and PLGP with the same number of instructions, under their names."""
    return {
        f"LGP {factors * length}": LGP(length=factors * length),
        f"PLGP {factors} × {length}": PLGP(factors=factors, length=length),
    }


@claim("sizes")
def sizes(lab: Lab) -> Finding:
    """PLGP beats LGP of the same size, most clearly for large programs."""
    return _duels(lab, [lgp_and_plgp(*shape) for shape in SIZES])


@claim("topologies")
def topologies(lab: Lab) -> Finding:
    """PLGP beats LGP however its instructions are divided into factors."""
    return _duels(lab, [lgp_and_plgp(*shape) for shape in TOPOLOGIES])


@claim("crossover")
def crossover(lab: Lab) -> Finding:
    """Crossover between the same slot of two PLGP parents beats crossover between any two."""
    return _duels(lab, [{kind: PLGP(crossover=kind) for kind in ("free", "constrained")}])


def _duels(lab: Lab, pairs: Sequence[Mapping[str, Algorithm]]) -> Finding:
    """Test the second algorithm of each pair against the first, on every table."""
    algorithms = {name: algorithm for pair in pairs for name, algorithm in pair.items()}
    generations = lab.generations(GENERATIONS)
    duels = []
    for table in lab.tables:
        result = lab.compare(algorithms, table, generations=generations)
        duels += [Duel(table.name, result, second, first) for first, second in pairs]
    caption = f"Test accuracy after {generations} generations, over {lab.runs()} runs"
    return Finding({caption: duel_table(duels)}, partial(draw_duels, duels))
