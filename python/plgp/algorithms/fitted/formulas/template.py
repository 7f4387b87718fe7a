"""A form that the user gives: with constants to fit, and perhaps functions to search for."""

from collections.abc import Sequence

import numpy as np

from ...._support.arrays import Floats
from ....program import Program
from ....program.formula import Operation, Tree, Unknown, Variable, fold, nodes
from ....program.notation import error_at, parse_formula
from . import tuning
from .conversion import from_tree
from .dimensions import constant_dimensions
from .expression import Sum, factors_of, fixed, free, product


class Template:
    """A parsed template.

    Attributes
    ----------
    constants : list of str
        The names of its free constants.
    functions : list of Unknown
        The calls of its unknown functions.
    inputs : list of Tree
        What the search sees as features: the columns that it reads, and those calls' arguments.
    """

    def __init__(self, text: str, names: Sequence[str]) -> None:
        self.tree = parse_formula(text, names, template=True)
        unknowns = [node for node in nodes(self.tree) if isinstance(node, Unknown)]
        self.constants = list(dict.fromkeys(node.name for node in unknowns if not node.operands))
        self.functions = [node for node in unknowns if node.operands]
        for index, function in enumerate(self.functions):
            if function.name in (*self.constants, *(one.name for one in self.functions[:index])):
                raise error_at(text, function.place, "an unknown function can be used only once")
            for inner in (node for tree in function.operands for node in nodes(tree)):
                if isinstance(inner, Unknown):
                    problem = "an unknown function takes only columns and formulas of them"
                    raise error_at(text, inner.place, problem)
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
            raise ValueError(f"the template names none of the columns, such as {names[0]!r}")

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
