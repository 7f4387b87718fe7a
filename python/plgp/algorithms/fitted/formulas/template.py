"""A form that the user gives: with constants to fit, and perhaps functions to search for."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...._support.arrays import Floats
from ....program import Program
from ....program.formula import Operation, Tree, Unknown, Variable, fold, nodes, substitute
from ....program.notation import error_at, function_hint, parse_formula, similar_name
from ....program.printing import format_formula
from . import tuning
from .conversion import from_tree
from .dimensions import constant_dimensions
from .expression import Sum, factors_of, fixed, free, numbers_of, product, unknowns_of

#: The most operations in a template and in an argument of an unknown function, and the most levels.
_MOST_OPERATIONS, _MOST_ARGUMENT_OPERATIONS, _MOST_LEVELS = 2000, 100, 100


class Template:
    """A parsed template. `as_columns` names a column for each constant that is to be read as one.

    Attributes
    ----------
    constants : list of str
        The names of its free constants.
    places : dict of str to int
        Where in the text each is first named.
    functions : list of Unknown
        The calls of its unknown functions.
    inputs : list of Tree
        What the search sees as features: the columns that it reads, and those calls' arguments.
    """

    def __init__(
        self, text: str, names: Sequence[str], as_columns: Mapping[str, str] | None = None
    ) -> None:
        self.text, self.names = text, names
        self.tree = parse_formula(text, names, template=True)
        _check_size(_operations(self.tree))
        if as_columns:
            columns = {Unknown(k): Variable(names.index(v)) for k, v in as_columns.items()}
            self.tree = substitute(self.tree, dict[Tree, Tree](columns.items()))
        unknowns = [node for node in nodes(self.tree) if isinstance(node, Unknown)]
        self.constants = list(dict.fromkeys(node.name for node in unknowns if not node.operands))
        self.places = {node.name: node.place for node in reversed(unknowns)}
        self.functions = [node for node in unknowns if node.operands]
        self._check_functions()
        self.columns = sorted(
            {node.index for node in nodes(self.tree) if isinstance(node, Variable)}
        )
        arguments = [tree for function in self.functions for tree in function.operands]
        self.inputs: list[Tree] = list(dict.fromkeys([*map(Variable, self.columns), *arguments]))
        if len(self.constants) > tuning.MOST_CONSTANTS or len(self.inputs) > tuning.MOST_INPUTS:
            raise ValueError(
                f"a template may have at most {tuning.MOST_CONSTANTS} constants "
                f"and {tuning.MOST_INPUTS} columns and arguments"
            )
        if not self.columns:
            alike = filter(None, (similar_name(name, names) for name in self.constants))
            raise ValueError(
                f"the template names none of the columns, such as {next(alike, names[0])!r}"
            )
        self._check_expansion()

    def _check_functions(self) -> None:
        taken = set(self.constants)
        for function in self.functions:
            problem, place = "", function.place
            parts = (node for tree in function.operands for node in nodes(tree))
            if function.name in taken:
                problem = "can be used only once"
            elif inner := next((node for node in parts if isinstance(node, Unknown)), None):
                problem, place = "takes only columns and formulas of them", inner.place
            elif max(map(_operations, function.operands)) > _MOST_ARGUMENT_OPERATIONS:
                problem = f"takes arguments of at most {_MOST_ARGUMENT_OPERATIONS} operations"
            if problem:
                what = f"the unknown function {function.name!r}{function_hint(function.name)}"
                raise error_at(self.text, place, f"{what} {problem}")
            taken.add(function.name)

    def _check_expansion(self) -> None:
        """Refuse what grows past a limit in the core's form, or in the text of its result."""
        known: dict[int, tuple[int, int]] = {}

        def measure(terms: Sum, level: int) -> tuple[int, int]:
            """Return the factors and the levels of a sum, whose parts may be shared."""
            if terms and id(terms) not in known and level <= _MOST_LEVELS:
                inner = [measure(one[3], level + 1) for _, factors in terms for one in factors]
                sizes, depths = zip((0, 0), *inner, strict=True)
                known[id(terms)] = len(inner) + sum(sizes), 1 + max(depths)
            return known.get(id(terms), (0, 0))

        formula = self.formula([product()] * len(self.functions))
        size, levels = measure(formula, 0)
        _check_size(size)
        try:
            parse_formula(format_formula(self.tree), template=True)
        except ValueError:
            levels = _MOST_LEVELS + 1
        if levels > _MOST_LEVELS:
            raise ValueError(
                f"written out, the template is past the limit of {_MOST_LEVELS} levels"
            )
        places = unknowns_of(formula)
        for index, function in enumerate(self.functions):
            if places.count(index) > 1:
                problem = (
                    f"the unknown function {function.name!r} cannot be searched for inside this "
                    "function, whose formula would use it twice"
                )
                raise error_at(self.text, function.place, problem)

    def is_form_of(self, formula: Sum) -> bool:
        """Return whether a formula has this template's constants, and its functions once each."""
        names = {name for _, _, name in numbers_of(formula) if name >= 0}
        counts = len(names), len(unknowns_of(formula))
        return counts == (len(self.constants), len(self.functions))

    @property
    def arguments(self) -> list[list[int]]:
        """For each unknown function, the places of its arguments among the inputs."""
        return [[self.inputs.index(tree) for tree in one.operands] for one in self.functions]

    def read(self, features: Floats) -> Floats:
        """Return the inputs of each row."""
        return Program.from_trees(self.inputs).raw_outputs(features)

    def formula(self, functions: Sequence[Sum]) -> Sum:
        """Return it for the core, with a first guess at each unknown function."""

        def leaf(node: Variable | Unknown) -> Sum:
            if isinstance(node, Variable):
                return product(("feature", self.inputs.index(node), fixed(1), []))
            if not node.operands:
                place = self.constants.index(node.name)
                return [(free(1 + place / 7, place), [])]
            index = self.functions.index(node)
            return product(("unknown", index, fixed(1), functions[index]))

        return from_tree(self.tree, leaf)

    def found_functions(self, formula: Sum) -> list[Sum]:
        """Return what the search made of each unknown function."""
        found = {index: inner for kind, index, _, inner in factors_of(formula) if kind == "unknown"}
        return [found[index] for index in range(len(self.functions))]

    def filled(self, functions: Sequence[Tree]) -> Tree:
        """Return its tree with those for the unknown functions, and constants named c0, c1, …."""

        def rebuild(node: Tree, operands: list[Tree]) -> Tree:
            if isinstance(node, Unknown) and operands:
                return functions[self.functions.index(node)]
            if isinstance(node, Unknown):
                return Unknown(f"c{self.constants.index(node.name)}")
            return (
                Operation(node.spelling, tuple(operands)) if isinstance(node, Operation) else node
            )

        return fold(self.tree, rebuild)

    def starts(self, inputs: Floats, y: Floats, rng: np.random.Generator) -> list[Floats]:
        """Return values to start each constant from.

        Each column and the target is taken for a dimension of its own. A constant's dimension then
        says what it should be near: a place in a column's range, one over its spread, and so on.
        """
        count, bases = tuning.STARTS, np.c_[inputs[:, : len(self.columns)], y]
        basis = np.eye(bases.shape[1])
        features = np.zeros((self.columns[-1] + 1, len(basis)))
        features[self.columns] = basis[:-1]
        powers = constant_dimensions(self.tree, dict.fromkeys(self.constants), features, basis[-1])[
            0
        ]

        def rows() -> Floats:
            return bases[rng.integers(len(bases), size=count)]

        starts = []
        for dimension in powers:
            sizes = np.where(rng.random((count, 1)) < 0.5, rows(), rows() - rows())
            scales = np.prod(np.where(sizes == 0, 1, np.abs(sizes)) ** dimension, axis=1)
            spreads = rng.choice(tuning.START_SPREADS, count)
            signs = np.where(rng.random(count) < tuning.NEGATIVE_STARTS, -1, 1)
            values = signs * scales * np.exp(spreads * rng.normal(size=count))
            if np.allclose(np.sort(dimension), basis[-1]):
                values[::2] = rows()[::2, dimension.argmax()] * (
                    1 + 1e-6 * rng.normal(size=count // 2)
                )
            starts.append(np.nan_to_num(values))
        return starts


def _operations(tree: Tree) -> int:
    """Count a shared part each time that it is used."""
    return fold(tree, lambda _, counts: sum(counts) + bool(counts))


def _check_size(operations: int) -> None:
    if operations > _MOST_OPERATIONS:
        raise ValueError(
            f"written out, the template is past the limit of {_MOST_OPERATIONS:,} operations"
        )
