"""Writes a model's data flow as a Graphviz graph, from its columns to its outputs."""

from collections.abc import Iterator

from ..model.model import Model, quoted
from ..program import Factor
from .flow import Origin, factor_flow
from .statements import number_format

_STYLE = """\
  graph [rankdir=LR, fontname=Helvetica, fontsize=10, color="#b0b0b0", style=rounded];
  node [shape=box, style="rounded,filled", fillcolor=white, height=0.3,
        fontname=Helvetica, fontsize=11];
  edge [color="#606060", fontname=Helvetica, fontsize=9, arrowsize=0.6];"""


def write(model: Model) -> str:
    """Return the graph, with a box around each factor."""
    program = model.program
    lines, number = [], number_format(program.as_written)
    for index in model.features:
        notes = model.feature_steps(index)
        if index in program.scaling:
            shift, scale = map(number, program.scaling[index])
            notes.append(f"minus {shift}, times {scale}")
        lines.append(_node(f"x{index}", [model.feature_names[index], *notes], "#dbeafe"))
    for position, factor in enumerate(program.factors):
        lines += _factor(f"f{position}", factor, program.outputs)
    for output, name in enumerate(model.target.names):
        notes = [f"sum plus {number(program.bias[output])}"] if program.bias else ["sum"]
        notes += [program.transform] if program.transform else []
        notes += model.output_steps(output)
        lines.append(_node(f"y{output}", [quoted(name), *notes], "#dcfce7"))
    return "\n".join(["digraph model {", _STYLE, *(f"  {line}" for line in lines), "}\n"])


def _node(name: str, label: list[str], colour: str | None = None) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    text = "\\n".join(line.translate(escapes) for line in label)
    fill = f', fillcolor="{colour}"' if colour else ""
    return f'{name} [label="{text}"{fill}];'


def _edge(source: str, target: str, label: str = "") -> str:
    return f'{source} -> {target} [label="{label}"];' if label else f"{source} -> {target};"


def _factor(prefix: str, factor: Factor, outputs: int) -> Iterator[str]:
    def name(origin: Origin) -> str:
        return f"{prefix}n{origin}" if isinstance(origin, int) else f"x{origin.number}"

    number = number_format(factor.constants is not None)
    steps, results = factor_flow(factor, outputs)
    if steps:
        yield f"subgraph cluster_{prefix} {{"
        yield from (f"  {_node(name(at), [step.label])}" for at, step in enumerate(steps))
        yield "}"
    for at, step in enumerate(steps):
        yield from (_edge(name(origin), name(at), role) for origin, role in step.reads)
    for at, output, weight in results:
        yield _edge(name(at), f"y{output}", "" if weight is None else f"× {number(weight)}")
