"""CC PLGP, Hybrid PLGP and Blueprint Search against PLGP, and against each other."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from ...algorithms.bs import BSPLGP
from ...algorithms.cc import CCPLGP
from ...algorithms.hybrid import HybridPLGP
from ...algorithms.plgp import PLGP
from ...evolution.search import Algorithm
from ...experiment.results import Comparison
from ..duels import Duel, draw_duels, duel_table
from ..lab import Lab
from ..sources import NamedTable
from . import Finding, claim

#: Generations. The last is the length of a run in the later papers of the thesis's group.
EARLY, LATE, LAST = 25, 150, 400
#: Most rows to train on. All the others are test rows.
TRAINING_ROWS = 1024
#: The budget at equal cost, unless some run makes fewer.
EVALUATIONS = 45_000
SECONDS = 0.5
CHANGEOVERS = (10, 50, 100)


@claim("coevolution")
def coevolution(lab: Lab) -> Finding:
    """CC PLGP leads PLGP early and then falls behind, and Hybrid PLGP gets the best of both."""
    generations = lab.generations(LATE)
    early, late = {"generation": min(EARLY, generations // 2)}, {"generation": generations}
    results = _on_every_table(lab, {"PLGP": PLGP, "CC": CCPLGP, "Hybrid": HybridPLGP})
    ours = [
        Duel(where, result, name, "PLGP", at)
        for name, at in [("CC", early), ("CC", late), ("Hybrid", late)]
        for where, result in results.items()
    ]

    shape = _shapes(lab)[-1]
    hybrids: dict[str, Algorithm] = {
        f"published Hybrid at {at}": HybridPLGP.published(**shape, changeover=at)
        for at in lab.pick(CHANGEOVERS, (3,))
    }
    hybrids['Hybrid at "auto"'] = HybridPLGP(**shape, changeover="auto")
    rivals = {"PLGP": PLGP(**shape), "published CC": CCPLGP.published(**shape)}
    table, last = lab.tables[0], {"generation": lab.generations(LAST)}
    where, result = _where(table, shape), _compare(lab, rivals | hybrids, table, LAST)
    variants = [Duel(where, result, "published CC", "PLGP", at) for at in (early, late, last)]
    variants += [Duel(where, result, name, "PLGP", at) for at in (late, last) for name in hybrids]
    variants += [Duel(where, result, name, "published CC", last) for name in hybrids]
    return _finding(lab, {"Default settings": ours, "Published variants": variants})


@claim("blueprint-search")
def blueprint_search(lab: Lab) -> Finding:
    """Blueprint Search beats both PLGP and CC PLGP."""
    generations = lab.generations(LATE)
    early, late = {"generation": min(EARLY, generations)}, {"generation": generations}
    results = _on_every_table(lab, {"PLGP": PLGP, "CC": CCPLGP, "BS": BSPLGP})
    ours = [
        Duel(where, result, "BS", rival, at)
        for at in (late, _equal_cost(*results.values()))
        for rival in ("PLGP", "CC")
        for where, result in results.items()
    ]

    table, shape = lab.tables[0], _shapes(lab)[-1]
    where, default = _where(table, shape), BSPLGP(**shape)
    controls = {
        "BS": default,
        "PLGP": PLGP(**shape),
        "shuffled BS": replace(default, ordering="shuffled"),
        "dense BS": replace(default, initial_density=1.0),
        # A hybrid that changes over at once is PLGP from the first population of CC.
        "sparse PLGP": HybridPLGP(
            **shape, changeover=0, initial_density=default.initial_density, longest_run=3
        ),
    }
    result = _compare(lab, controls, table)
    equal_cost = _equal_cost(result)
    pairs = [("BS", "shuffled BS"), ("BS", "sparse PLGP"), ("dense BS", "PLGP")]
    causes = [Duel(where, result, *pair, at) for pair in pairs for at in (late, equal_cost)]

    published = {
        "published BS": BSPLGP.published(**shape),
        "PLGP": PLGP(**shape),
        "published CC": CCPLGP.published(**shape),
        "shuffled published BS": BSPLGP.published(**shape, ordering="shuffled"),
    }
    result = _compare(lab, published, table)
    as_published = [
        Duel(where, result, "published BS", rival, at)
        for at in (early, late, _equal_cost(result))
        for rival in list(published)[1:]
    ]
    return _finding(lab, {"Default settings": ours, "Controls": causes, "Published": as_published})


@claim("blueprint-time")
def blueprint_time(lab: Lab) -> Finding:
    """Blueprint Search beats cached PLGP in equal time (our claim, not the thesis's)."""
    shape, seconds = _shapes(lab)[-1], lab.pick(SECONDS, 0.05)
    algorithms = {"PLGP": PLGP(**shape), "BS": BSPLGP(**shape)}
    duels = []
    for table in lab.tables:
        budget = {"time_limit": seconds, "test_size": _test_size(table)}
        result = lab.alone().compare(algorithms, table, **budget)
        duels.append(Duel(_where(table, shape), result, "BS", "PLGP"))
    return _finding(lab, {f"After {seconds} seconds": duels}, against="seconds")


def _shapes(lab: Lab) -> list[dict[str, Any]]:
    return [{"factors": size, "length": size} for size in lab.pick((10, 20), (4,))]


def _where(table: NamedTable, shape: Mapping[str, int]) -> str:
    return f"{table.name}, {shape['factors']} × {shape['length']}"


def _test_size(table: NamedTable) -> float:
    return max(0.3, 1 - (TRAINING_ROWS + 0.5) / len(table.y))


def _compare(
    lab: Lab, algorithms: Mapping[str, Algorithm], table: NamedTable, generations: int = LATE
) -> Comparison:
    budget = {"generations": lab.generations(generations), "test_size": _test_size(table)}
    return lab.compare(algorithms, table, **budget)


def _on_every_table(lab: Lab, kinds: Mapping[str, type[Algorithm]]) -> dict[str, Comparison]:
    return {
        _where(table, shape): _compare(lab, {n: kind(**shape) for n, kind in kinds.items()}, table)
        for shape in _shapes(lab)
        for table in lab.tables
    }


def _equal_cost(*results: Comparison) -> dict[str, int]:
    """Return evaluations that every run reached, but enough for every run's first generation."""
    counts = [result.histories.groupby(["algorithm", "run"])["evaluations"] for result in results]
    reached = min(EVALUATIONS, *(count.last().min() for count in counts))
    return {"evaluations": int(max(reached, *(count.first().max() for count in counts)))}


def _finding(lab: Lab, parts: Mapping[str, Sequence[Duel]], against: str = "generation") -> Finding:
    sizes = f"test accuracy over {lab.runs()} runs, on at most {TRAINING_ROWS:,} training rows"
    tables = {f"{title}: {sizes}": duel_table(duels) for title, duels in parts.items()}
    return Finding(tables, partial(draw_duels, list(chain(*parts.values())), against=against))
