"""Says what was made of a file."""

import numpy as np

from ..tables import Table
from ..tables.cells import counted, listed, quote


def summary(table: Table) -> list[str]:
    """Return sentences on a table's shape, the kinds of its columns, and the task."""
    X, y = table.X, table.y
    codes = np.array([dtype.kind for dtype in X.dtypes])
    counts = [f"{(codes == 'f').sum():,} numeric"]
    for code, kind in ("O", "categorical"), ("M", "of dates"), ("m", "of durations"):
        if len(names := X.columns[codes == code]):
            counts.append(f"{len(names):,} {kind} ({listed(names, 6)})")
    lines = [f"Read {counted(len(X), 'row')}; the inputs are {', '.join(counts)}."]
    for name in X.columns[codes == "M"][:6]:  # which shows how day, month and century were read
        lines.append(f"{quote(name)} runs from {X[name].min().date()} to {X[name].max().date()}.")
    if (gaps := X.isna().sum()).any():
        where = listed(gaps.index[gaps > 0], 6)
        lines.append(f"Found {counted(int(gaps.sum()), 'missing value')}, in {where}.")
    task = f"Task: {table.task} of {quote(y.name)}"
    if table.task == "classification":
        labels = sorted(y.unique().tolist())
        task += f" into {len(labels):,} classes ({listed(labels, 5)})"
    reason = f", as it {table.reason}; --task overrides" if table.reason else ""
    return [*lines, f"{task}{reason}."]
