"""Makes a round's independent runs: on threads, or on the cluster of joblib's Dask backend."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from .... import _core
from ...._support.checks import make_workers
from ...._support.native import Rebuilt
from ...._support.partitions import joblib_client

#: The formulas that were found, the work, the evaluations and the instructions.
Outcome = tuple[list[Any], float, int, int]
_IS_EXACT = 6


class Sample(Rebuilt, _core.formulas.Sample):
    """Rows for a run."""


class Evidence(Rebuilt, _core.formulas.Evidence):
    """The rows and the grammar by which all runs are judged."""


class Plan(Rebuilt, _core.formulas.Plan):
    """What one run does."""


def run(
    evidence: _core.formulas.Evidence,
    plans: Sequence[_core.formulas.Plan],
    known: Sequence[tuple[float, float]],
    key: tuple[int, int, int],
    workers: _core.Workers,
) -> Outcome:
    """Return what the runs find, up to the first that is exact. Where they run changes nothing."""
    if (client := joblib_client()) is None:
        return _core.formulas.run(evidence, plans, known, key, workers, 0)
    from ...._support.cluster import results_on  # needs Dask

    found, work, evaluations, instructions = [], 0.0, 0, 0
    for own in results_on(client, partial(_run_one, evidence, known, key), plans, workers.check):
        found += own[0]
        work, evaluations, instructions = work + own[1], evaluations + own[2], instructions + own[3]
        if any(one[_IS_EXACT] for one in own[0]):
            break
    return found, work, evaluations, instructions


def _run_one(evidence: Any, known: Any, key: Any, number: int, plan: Plan) -> Outcome:
    return _core.formulas.run(evidence, [plan], known, key, make_workers(1), number)
