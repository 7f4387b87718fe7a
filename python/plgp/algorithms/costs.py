"""Cost models of the caches. Costs count the time of one instruction over the rows."""

import math

#: Storing or fetching one column of a cache that lies outside the CPU's own caches.
COLUMN_COST = 2.5
#: Adding a stored column to a sum, when many sums share it.
ADDITION_COST = 0.5
#: The first touch of one column of newly allocated memory.
FRESH_COLUMN_COST = 40.0
#: Working out how a child differs from its parent, times the number of rows.
PLANNING_COST = 2000.0
#: From this many rows, a long program may run as machine code, but not with the trace cache.
MACHINE_CODE_ROWS = 65_536


def live_length(length: int, registers: int, outputs: int) -> float:
    """Return about how many instructions of an evolved factor are live."""
    share = min((outputs + 0.5) / registers, 0.8)
    return min(share * length, 2.0 * (registers + outputs))


def factor_cost(length: float, outputs: int) -> float:
    """Return the cost of running a factor, and of adding its results to a sum."""
    return length + min(length, outputs)


def scoring_cost(outputs: int) -> float:
    """Return the cost of the loss."""
    return 1.5 * outputs


def changed_share(outputs: int) -> float:
    """Return about what share of a factor's work lies behind the outputs that a change reaches."""
    return (1 + 2 / outputs) / 3


def trace_saving(points: int) -> float:
    """Return the share of a run that evenly spaced points save, for a uniform change point."""
    return points / (2 * (points + 1))


def best_trace_points(length: float, registers: int) -> int:
    """Return the number of points that costs least, which may be 0.

    A child pays for length / (2 (k + 1)) shared instructions, and for the points that it stores.
    Those are the ones after its change, about k / 2.
    """
    storing = COLUMN_COST * (registers + 1) / 2
    return max(round(math.sqrt(length / (2 * storing)) - 1), 0)


def trace_pays(length: float, registers: int, rows: int) -> bool:
    """Return whether trace caching is clearly faster than none."""
    saved = 0.5 * length * trace_saving(best_trace_points(length, registers))
    planning = 500 * length / rows
    return rows < MACHINE_CODE_ROWS and saved > 2 * COLUMN_COST * (registers + 1) + planning


def basic_speedup(factors: int, length: float, outputs: int) -> float:
    """Return how many times faster basic caching is than none.

    A child runs one factor, and adds the stored outputs of every factor.
    """
    factor, scoring = factor_cost(length, outputs), scoring_cost(outputs)
    return (factors * factor + scoring) / (factor + factors * outputs * ADDITION_COST + scoring)


def difference_speedup(
    factors: int, length: float, outputs: int, rows: int, stored: bool = True
) -> float:
    """Return how many times faster difference caching is than none.

    A child runs part of two factors, and so does each parent, of which there are about half as
    many. Unless sums are `stored`, each parent runs in full too.
    """
    factor, scoring = factor_cost(length, outputs), scoring_cost(outputs)
    running = (3 * changed_share(outputs) + (0 if stored else factors / 2)) * factor
    copying = outputs + 2 * COLUMN_COST
    return (factors * factor + scoring) / (running + copying + scoring + PLANNING_COST / rows)


def storing_sums_pays(factors: int, length: float, outputs: int) -> bool:
    """Return whether a parent's sum is worth fresh memory, even if it is used only once."""
    return factors * factor_cost(length, outputs) > FRESH_COLUMN_COST * outputs
