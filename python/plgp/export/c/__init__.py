"""Writes a model as C99 that allocates nothing, and also compiles as C++."""

import sys
from collections.abc import Iterator

from ...model import Model
from ...preparation.targets import Classes, Quantity
from ...program.instructions import LARGEST
from ...program.operators import SPELLED
from .features import Features
from .interface import Interface
from .pieces import staged_pieces
from .precision import in_float32
from .ranges import held_features, stays_finite
from .source import Source, block, literal
from .terms import from_tables, line_by_line, scratch_size, uses_tables


def write_header(model: Model, name: str | None = None, precision: str = "float64") -> str:
    """Return the header of the file that `write` gives."""
    return Interface(model, name, precision).header()


def write(model: Model, name: str | None = None, precision: str = "float64") -> str:
    """Return a file that defines ``predict``. It starts with its own header."""
    interface = Interface(model, name, precision)
    is_plain = model.program.as_written
    if precision == "float32":
        model = in_float32(model)
    source = Source(model.program, interface.real, interface.prefix, is_plain)
    signatures = interface.signatures()
    functions = [block(signatures["predict"], _predict(model, interface, source))]
    if isinstance(model.target, Classes):
        functions += [
            block(signatures["class"], _predict_class(interface)),
            block(signatures["proba"], _predict_proba(model.target, interface)),
        ]
    return f"{interface.header()}\n{source.text(functions)}"


def _predict(model: Model, interface: Interface, source: Source) -> Iterator[str]:
    program = model.program
    terms = list(map(staged_pieces, program.factors))
    unclipped = model.features if source.is_plain else held_features(model, terms)
    features = Features(model, interface, source, unclipped)
    has_tables = uses_tables(source, terms)
    if count := len(features.places) + has_tables * scratch_size(source, terms):
        yield f"{source.work} f[{count}];"
    yield f"{'int32_t' if program.fixed else source.work} total[{interface.outputs}];"
    yield from features.lines or ["(void)x;"]
    yield from (from_tables if has_tables else line_by_line)(source, features, terms)
    is_finite = not source.is_plain and stays_finite(model, terms)
    if isinstance(model.result, Classes):
        value = _output("k", Quantity(""), source, is_finite)
        yield f"for (unsigned long k = 0; k < {interface.outputs}; ++k) out[k] = {value};"
    else:
        for k, item in enumerate(model.result.items):
            yield f"out[{k}] = {_output(str(k), item, source, is_finite)};"


def _output(k: str, item: Quantity, source: Source, is_finite: bool) -> str:
    program, real = source.program, source.real
    value = (
        f"(float)total[{k}] * {source.constant(program.fixed[0])}"
        if program.fixed
        else f"total[{k}]"
    )
    if program.transform:
        value = f"op_{SPELLED[program.transform].name}({value})"
    largest = sys.float_info.max if program.as_written else LARGEST
    is_scaled = item.unit != 1 or item.shift != 0
    if not is_finite and (is_scaled or max(-item.low, item.high) >= largest):
        value = f"clamp({value}, {source.constant(-largest)}, {source.constant(largest)})"
    value = value if real == source.work else f"({real})({value})"
    if is_scaled:
        value = f"{value} * {literal(item.unit, real)} + {literal(item.shift, real)}"
    if is_scaled or min(-item.low, item.high) < largest:
        value = f"clip({value}, {literal(item.low, real)}, {literal(item.high, real)})"
    return value


def _predict_class(interface: Interface) -> Iterator[str]:
    yield f"{interface.real} scores[{interface.outputs}];"
    yield "int best = 0;"
    yield f"{interface.predict}(x, scores);"
    yield block(
        f"for (int k = 1; k < {interface.outputs}; ++k)",
        ["if (scores[k] > scores[best]) best = k;"],
    )
    yield "return best;"


def _predict_proba(target: Classes, interface: Interface) -> Iterator[str]:
    real, each = interface.real, f"for (int k = 0; k < {interface.outputs}; ++k)"
    gap, share = "out[k] - best", "out[k] / sum"
    if target.temperature != 1:
        gap = f"({gap}) / {literal(target.temperature, real)}"
    if target.smoothing:
        kept, even = 1 - target.smoothing, target.smoothing / len(target.labels)
        share += f" * {literal(kept, real)} + {literal(even, real)}"
    yield f"{real} best, sum = 0;"
    yield f"{interface.predict}(x, out);"
    yield "best = out[0];"
    yield f"{each} best = out[k] > best ? out[k] : best;"
    yield f"{each} sum += out[k] = {'exponential' if real == 'float' else 'exp'}({gap});"
    yield f"{each} out[k] = {share};"
