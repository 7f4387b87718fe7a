"""Reads a formula in ordinary notation into a tree. No code from the text is ever run."""

import difflib
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple, NoReturn

from .._core import MAX_FEATURES
from .formula import Constant, Operation, Tree, Unknown, Variable, apply, nodes, substitute
from .operators import IF, NAMED

MAX_LENGTH, MAX_NESTING = 100_000, 100

#: A column with such a name needs no quotes.
BARE_NAME = re.compile(r"[^\W\d]\w*(?:[ .]\w+)*")
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
      | (?P<name>[^\W\d²³][^\W²³]*)
      | (?P<quoted>`(?:[^`]|``)*`|'(?:[^']|'')*'|"(?:[^"]|"")*")
      | (?P<sign>\*\*|[<>]=|[-+*/^<>=,()\[\]−×·÷≤≥²³])""",
    re.VERBOSE,
)
_SPACE = re.compile(r"\s*")
_SYNONYMS = {"**": "^", "−": "-", "×": "*", "·": "*", "÷": "/", "≤": "<=", "≥": ">="}
_CLOSING = {"(": ")", "[": "]"}
_SUPERSCRIPTS = {"²": 2.0, "³": 3.0}

#: How tightly each kind of operator binds.
COMPARISON, SUM, PRODUCT, NEGATION, POWER, ATOM = range(6)
_E = Constant(math.e)


def _is_euler(base: Tree, other: Tree) -> bool:
    """In a template, e^x is Euler's, but e^2 is a constant's square, as of an eccentricity."""
    return base is _E or (base == Unknown("e") and not isinstance(other, Constant))


def _power(base: Tree, exponent: Tree) -> Tree:
    return apply("exp", exponent) if _is_euler(base, exponent) else apply("pow", base, exponent)


_INFIX: dict[str, tuple[int, Callable[[Tree, Tree], Tree]]] = {
    "<": (COMPARISON, partial(apply, "<")),
    ">": (COMPARISON, lambda a, b: apply("<", b, a)),
    "<=": (COMPARISON, lambda a, b: apply("-", 1, apply("<", b, a))),
    ">=": (COMPARISON, lambda a, b: apply("-", 1, apply("<", a, b))),
    **{sign: (SUM, partial(apply, sign)) for sign in "+-"},
    **{sign: (PRODUCT, partial(apply, sign)) for sign in "*/"},
    "^": (POWER, _power),
}
_ALIASES = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan", "Abs": "abs"}
_ALIASES |= {"Min": "min", "Max": "max", "arcsinh": "asinh", "arccosh": "acosh", "arctanh": "atanh"}
#: Functions that have no operator of their own.
_DERIVED = {
    "log2": "log(a) / log(2)",
    "cot": "1 / tan(a)",
    "sec": "1 / cos(a)",
    "csc": "1 / sin(a)",
    "coth": "1 / tanh(a)",
    "sech": "1 / cosh(a)",
    "asinh": "(1 - 2*(a < 0)) * log(abs(a) + sqrt(a^2 + 1))",
    "acosh": "log(a + sqrt(a^2 - 1))",
    "atanh": "log((1 + a) / (1 - a)) / 2",
    "cbrt": "sign(a) * abs(a)^(1/3)",
    "sign": "(0 < a) - (a < 0)",
    "step": "0 < a",
}


class _Token(NamedTuple):
    kind: str
    text: str
    place: int


def parse_formula(text: str, names: Sequence[str] | None = None, template: bool = False) -> Tree:
    """Return the tree of a formula over the named features, or else over x0, x1 and so on.

    In a `template`, other names are `Unknown`, but for the ``e`` of ``e^x`` and ``log(x, e)``.
    Otherwise they are errors, and every ``e`` is Euler's.
    """
    if not isinstance(text, str):
        raise TypeError(f"a formula must be a str, not {type(text).__name__}")
    if isinstance(names, str):
        raise TypeError(f"names must be a list of names, not {names!r}")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"the formula is past the limit of {MAX_LENGTH:,} characters")
    return _Parser(text, None if names is None else list(map(str, names)), template).formula()


def error_at(text: str, place: int, problem: str) -> ValueError:
    """Return an error that shows the text, with a mark under that place."""
    shown = 40  # characters on each side
    start = max(place - shown, 0)
    line = "".join(c if c.isprintable() else " " for c in text[start : place + shown])
    return ValueError(f"{problem}, at character {place + 1}:\n  {line}\n  {' ' * (place - start)}^")


def is_function(name: str) -> bool:
    """Return whether formulas have a function of that name built in."""
    return name in _ALIASES or name in _DERIVED or (name in NAMED and NAMED[name].is_built_in)


class _Parser:
    """Precedence climbing, with one token of lookahead."""

    def __init__(self, text: str, names: list[str] | None, template: bool) -> None:
        self.text, self.names, self.template = text, names, template
        self.columns = {name: index for index, name in enumerate(names or ())}
        self.uses = Counter(names or ())
        self.end = 0

    def formula(self) -> Tree:
        self.token = self._scan()
        if self.token.kind in ("name", "quoted") and self.text[self.end :].lstrip()[:1] == "=":
            self._advance()  # the name of the result
            self._advance()
        tree = self._expression(COMPARISON, 0)
        if self.token.kind != "end":
            self._unexpected("an operator")
        return tree

    def _error(self, token: _Token, problem: str) -> ValueError:
        return error_at(self.text, token.place, problem)

    def _unexpected(self, wanted: str) -> NoReturn:
        token = self.token
        if token.kind == "end":
            raise self._error(token, f"the formula ends where it needs {wanted}")
        if token.kind != "sign" or token.text in _CLOSING:
            raise self._error(token, "an operator such as * is missing")
        raise self._error(token, f"expected {wanted}, not {token.text!r}")

    def _scan(self) -> _Token:
        place = _SPACE.match(self.text, self.end).end()  # type: ignore[union-attr]
        if place == len(self.text):
            return _Token("end", "", place)
        whole = BARE_NAME.match(self.text, place)
        if whole and whole[0] in self.columns:
            self.end = whole.end()
            return _Token("name", whole[0], place)
        match = _TOKEN.match(self.text, place)
        if not match:
            first = self.text[place]
            problem = "this quote is never closed" if first in "`'\"" else f"cannot read {first!r}"
            raise error_at(self.text, place, problem + self._quoting_hint())
        self.end, kind, text = match.end(), str(match.lastgroup), match[0]
        if kind == "quoted":
            return _Token(kind, text[1:-1].replace(text[0] * 2, text[0]), place)
        return _Token(kind, _SYNONYMS.get(text, text), place)

    def _quoting_hint(self) -> str:
        awkward = (name for name in self.columns if name and not BARE_NAME.fullmatch(name))
        name = next((name for name in awkward if name in self.text), None)
        return "" if name is None else f" (a name such as `{name}` needs quotes)"

    def _advance(self) -> _Token:
        token, self.token = self.token, self._scan()
        return token

    def _sees(self, *signs: str) -> bool:
        return self.token.kind == "sign" and self.token.text in signs

    def _checked(self, token: _Token, tree: Tree) -> Tree:
        """Refuse an operation on constants that `apply` found no value for."""
        if isinstance(tree, Operation) and all(isinstance(o, Constant) for o in tree.operands):
            raise self._error(token, "this is undefined, or too large")
        return tree

    def _expression(self, loosest: int, depth: int) -> Tree:
        if depth > MAX_NESTING:
            raise self._error(self.token, f"the formula is past the limit of {MAX_NESTING} levels")
        left = self._operand(depth)
        while self._sees(*_SUPERSCRIPTS):
            token = self._advance()
            left = self._checked(token, apply("pow", left, _SUPERSCRIPTS[token.text]))
        compared = False
        while self._sees(*_INFIX) and _INFIX[self.token.text][0] >= loosest:
            token = self._advance()
            binding, join = _INFIX[token.text]
            if binding == COMPARISON and compared:
                raise self._error(token, "write a range as a product, such as (0 < x) * (x < 1)")
            compared = binding == COMPARISON
            right = self._expression(NEGATION if binding == POWER else binding + 1, depth + 1)
            left = self._checked(token, join(left, right))
        return left

    def _operand(self, depth: int) -> Tree:
        if self._sees("+", "-"):
            is_negative = self._advance().text == "-"
            operand = self._expression(NEGATION, depth + 1)
            return apply("*", -1, operand) if is_negative else operand
        if self._sees(*_CLOSING):
            return self._bracketed(depth, several=False)[0]
        if self.token.kind in ("sign", "end"):
            self._unexpected("a number, a name or a bracket")
        token = self._advance()
        if token.kind == "number":
            if not math.isfinite(value := float(token.text.replace("−", "-"))):
                raise self._error(token, "this number is too large")
            return Constant(value)
        if token.kind == "name" and self._sees(*_CLOSING):
            return self._checked(token, self._call(token, self._bracketed(depth, several=True)))
        return self._name(token)

    def _bracketed(self, depth: int, several: bool) -> list[Tree]:
        opening = self._advance()
        trees = [self._expression(COMPARISON, depth + 1)]
        while several and self._sees(","):
            self._advance()
            trees.append(self._expression(COMPARISON, depth + 1))
        if self.token.kind == "end":
            raise self._error(opening, "this bracket is never closed")
        if not self._sees(_CLOSING[opening.text]):
            self._unexpected(repr(_CLOSING[opening.text]))
        self._advance()
        return trees

    def _feature(self, token: _Token) -> Variable | None:
        name = token.text
        if self.uses[name] > 1:
            raise self._error(token, f"several columns are called {name!r}")
        if name in self.columns:
            return Variable(self.columns[name])
        if self.names is not None or not re.fullmatch("x[0-9]{1,12}", name):
            return None
        if int(name[1:]) >= MAX_FEATURES:
            raise self._error(token, f"{name} is past the limit of {MAX_FEATURES:,} features")
        return Variable(int(name[1:]))

    def _name(self, token: _Token) -> Tree:
        name = token.text
        if feature := self._feature(token):
            return feature
        if token.kind == "name":
            if name in ("pi", "π"):
                return Constant(math.pi)
            if is_function(name) and self.token.kind not in ("sign", "end"):
                raise self._error(token, f"{name} needs brackets, as in {name}(x)")
            if self.template:
                return Unknown(name, place=token.place)
            if name == "e":
                return _E
        if self.names is None:
            raise self._error(
                token, f"{name!r} is unknown (without names, the columns are x0, x1, …)"
            )
        hint = self._quoting_hint() or _nearest(name, self.names)
        raise self._error(token, f"there is no column {name!r}{hint}")

    def _call(self, token: _Token, operands: list[Tree]) -> Tree:
        name = _ALIASES.get(token.text, token.text)
        if name in ("min", "max") and len(operands) > 2:
            return reduce(partial(apply, name), operands)
        if name == "pow" and len(operands) == 2:
            return _power(*operands)
        if name == "log" and len(operands) == 2:
            if _is_euler(operands[1], operands[0]):
                return apply("log", operands[0])
            return apply("/", *(self._checked(token, apply("log", part)) for part in operands))
        operator = NAMED.get(name)
        if name in _DERIVED or (operator and operator != IF):
            arity = operator.arity if operator else 1
            if len(operands) != arity:
                raise self._error(token, f"{token.text} takes {arity} argument{'s' * (arity > 1)}")
            if operator:
                return apply(operator.spelling, *operands)
            tree = substitute(parse_formula(_DERIVED[name], ["a"]), {Variable(0): operands[0]})
            for part in nodes(tree) if isinstance(operands[0], Constant) else ():
                self._checked(token, part)
            return tree
        if self._feature(token) or name in ("pi", "π"):
            hint = self._quoting_hint() or " (a product needs *)"
            raise self._error(token, f"{name} is not a function{hint}")
        is_miscased = name != name.lower() and is_function(name.lower())  # as SQRT is
        if self.template and not is_miscased:
            return Unknown(name, tuple(operands), token.place)
        hint = self._quoting_hint() or function_hint(name)
        raise self._error(token, f"there is no function {name!r}{hint}")


def similar_name(name: str, names: Sequence[str]) -> str | None:
    """Return the name that is most like it, whatever their letter case, if any is close."""
    folded = {other.casefold(): other for other in reversed(names)}
    close = difflib.get_close_matches(name.casefold()[:100], folded, n=1)
    return folded[close[0]] if close else None


def function_hint(name: str) -> str:
    """Return a question that names the built-in function most like it, if any is close."""
    known = [*(one for one in NAMED if NAMED[one] != IF), *_ALIASES, *_DERIVED]
    return _nearest(name, known) if len(name) > 1 else ""


def _nearest(name: str, names: list[str]) -> str:
    return f" (did you mean {like!r}?)" if (like := similar_name(name, names)) else ""
