"""A plain NumPy interpreter that works from a program's text, and shares no code with plgp."""

import re

import numpy as np

F = np.float32
LARGEST = np.finfo(F).max


def in_float64(function):
    return lambda *operands: function(*(a.astype(np.float64) for a in operands)).astype(F)


def angle(a):
    return np.where(np.abs(a) > 2**20, 0, a)


EXACT = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda a, b: np.where(b == 0, 0, a / b),
    "div1": lambda a, b: np.where(b == 0, 1, a / b),
    "min": np.minimum,
    "max": np.maximum,
    "aq": lambda a, b: a / np.sqrt(1 + b * b),
    "abs": np.abs,
    "sqrt": lambda a: np.sqrt(np.abs(a)),
    "copy": lambda a: a,
    "square": np.square,
    "inv": lambda a: np.where(a == 0, 0, 1 / a),
    "<": lambda a, b: np.where(np.isnan(a) | np.isnan(b), F("nan"), (a < b).astype(a.dtype)),
}
APPROXIMATE = {
    "exp": in_float64(lambda a: np.where(a < -87, 0, np.exp(np.minimum(a, 88)))),
    "log": in_float64(lambda a: np.where(a == 0, 0, np.log(np.abs(a)))),
    "sin": in_float64(lambda a: np.sin(angle(a))),
    "cos": in_float64(lambda a: np.cos(angle(a))),
    "tanh": in_float64(np.tanh),
    "pow": in_float64(lambda a, b: np.where(a == 0, b == 0, np.where(b % 1 == 0, a, abs(a)) ** b)),
    "atan": in_float64(np.arctan),
    "asin": in_float64(lambda a: np.arcsin(a.clip(-1, 1))),
    "acos": in_float64(lambda a: np.arccos(a.clip(-1, 1))),
    "tan": in_float64(lambda a: np.tan(angle(a))),
    "sinh": in_float64(lambda a: np.sinh(a.clip(-88, 88))),
    "cosh": in_float64(lambda a: np.cosh(a.clip(-88, 88))),
    "log10": in_float64(lambda a: np.where(a == 0, 0, np.log10(np.abs(a)))),
}
OPERATORS = EXACT | APPROXIMATE


def clamp(values, low, high):
    return np.where(np.isnan(values), low, np.clip(values, low, high)).astype(F)


def run_factor(lines, X, operators=OPERATORS):
    registers, zero, runs = {}, np.zeros(len(X), X.dtype), True

    def value(name):
        if name[0] == "x":
            return X[:, int(name[1:])]
        return registers.get(name, zero) if name[0] == "r" else np.full(len(X), name, X.dtype)

    for words in lines:
        if words[0] == "if":
            runs = runs & (value(words[1]) < value(words[3]))
        elif words[1] == "=":
            target, _, *rest = words
            if rest[0] not in OPERATORS:
                rest = ["copy", *rest] if len(rest) == 1 else [rest[1], rest[0], rest[2]]
            result = operators[rest[0]](*map(value, rest[1:]))
            registers[target], runs = np.where(runs, result, value(target)), True
    return value


def split_factors(text):
    return [
        [re.findall(r"[^\s(),]+", line) for line in re.split("[\n;]", part) if line.strip()]
        for part in str(text).split("---")
    ]


def numbers(lines, keyword):
    return next((np.array(words[1:], F) for words in lines if words[0] == keyword), None)


@np.errstate(all="ignore")
def run(text, X, outputs=1):
    X = np.array(X, F)
    factors = split_factors(text)
    header = factors[0]
    outputs = next((int(words[1]) for words in header if words[0] == "outputs"), outputs)
    for _, name, shift, scale in (words for words in header if words[0] == "standardize"):
        X[:, int(name[1:])] = (X[:, int(name[1:])] - F(shift)) * F(scale)
    fixed, bias = numbers(header, "fixed"), numbers(header, "bias")
    total = np.zeros((len(X), outputs), F if fixed is None else np.int64)
    if bias is not None:
        total += bias
    for lines in factors:
        value, weights = run_factor(lines, X), numbers(lines, "weights")
        result = np.stack([value(f"r{k}") for k in range(outputs if weights is None else 1)], 1)
        if (clip := numbers(lines, "clip")) is not None:
            result = clamp(result, *clip)
        if weights is not None:
            result = np.where(weights == 0, 0, result * weights)
        if fixed is not None:
            result = np.rint(clamp(result, -fixed[1], fixed[1]) * (1 / fixed[0])).astype(np.int64)
        total += result
    if fixed is not None:
        total = total.astype(F) * fixed[0]
    for _, name in (words for words in header if words[0] == "transform"):
        total = OPERATORS[name](total)
    return clamp(total, -LARGEST, LARGEST)


def random_text(rng, *, features, length, factors=1, registers=4, operators=(*EXACT, "if", "if")):
    """Write a random program. Some of its constants are zero, or large enough to overflow."""

    def operand():
        kind = rng.integers(3)
        if kind < 2:
            return f"r{rng.integers(registers)}" if kind else f"x{rng.integers(features)}"
        return str(F(rng.choice([rng.uniform(-2, 2), 0, 1e30], p=[0.9, 0.05, 0.05])))

    def instruction():
        name, target = rng.choice(operators), f"r{rng.integers(registers)}"
        if name == "if":
            return f"if {operand()} < {operand()}"
        if name in "+-*/<":
            return f"{target} = {operand()} {name} {operand()}"
        count = 2 if name in ("min", "max", "aq", "div1", "pow") else 1
        return f"{target} = {name}({', '.join(operand() for _ in range(count))})"

    return "\n---\n".join("\n".join(instruction() for _ in range(length)) for _ in range(factors))


PLAIN = {
    **EXACT,
    **{name: getattr(np, name) for name in (*APPROXIMATE, "sqrt")},
    **{"/": np.divide, "div1": np.divide, "inv": np.reciprocal},
}


@np.errstate(all="ignore")
def run_written(text, X, outputs):
    """Run a program that is computed as written, and has nothing but instructions."""
    total = np.zeros((len(X), outputs))
    for lines in split_factors(text):
        value = run_factor(lines, X, PLAIN)
        total += np.stack([value(f"r{k}") for k in range(outputs)], 1)
    return total
