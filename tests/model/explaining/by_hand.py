"""Works out predictions from a model's printed text alone, as its reader would."""

import re

import numpy as np
import pandas as pd

DAY = 86400
PERIODS = {"unit": 1, "second": 1, "hour": 3600, "day": DAY, "year": 365.25 * DAY}
DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
RELATIONS = {">": np.greater, "<": np.less, "≥": np.greater_equal, "≤": np.less_equal}
FUNCTIONS = {name: getattr(np, name) for name in ("clip", "abs", "sqrt", "exp", "log", "tanh")}
FUNCTIONS |= {"min": np.minimum, "max": np.maximum, "sin": np.sin, "cos": np.cos, "atan": np.arctan}
FUNCTIONS |= {"days": lambda seconds: seconds / DAY, "seconds": lambda seconds: seconds}


def number(text):
    text = text.strip("'")
    if re.match(r"\d{4}-\d\d-\d\d", text):
        return pd.Timestamp(text).timestamp()
    return float(text.replace(",", ""))


def effect(text):
    """Return an amount, or the logarithm of a factor."""
    if text.startswith("×exp("):
        return number(text[5:-1])
    return np.log(number(text[1:])) if text.startswith("×") else number(text)


class Reader:
    """Rows of a table. A missing number counts as the median of the training rows."""

    def __init__(self, X, training, tables=()):
        self.X, self.numbers, self.labels = X, {}, {}
        for name, values in X.items():
            if values.dtype.kind == "M":
                parts = {"weekday": values.dt.day_of_week, "month": values.dt.month}
                parts |= {"day_of_year": values.dt.day_of_year}
                parts |= {"hour": values.dt.hour + values.dt.minute / 60}
                self.numbers |= {f"{part}({name})": own.to_numpy() for part, own in parts.items()}
                self.labels[f"weekday({name})"] = np.array(DAYS)[parts["weekday"]]
                self.labels[f"month({name})"] = np.array(MONTHS)[parts["month"] - 1]
                self.numbers[name] = (values - pd.Timestamp(0)).dt.total_seconds().to_numpy()
            elif values.dtype.kind in "fi":
                median = training[name].quantile(0.5, "nearest")
                self.numbers[name] = values.fillna(median).to_numpy(float)
                self.labels[name] = np.where(values.isna(), "missing", "known")
            else:
                self.labels[name] = np.array(["missing" if pd.isna(v) else repr(v) for v in values])
        for name, table in dict(tables).items():
            values = X[name[name.index("(") + 1 : -1]].astype(object)
            entries = [
                table.iloc[-1] if pd.isna(v) else table.get(v, table.iloc[-2]) for v in values
            ]
            self.numbers[name] = np.array(entries)

    def condition(self, text):
        holds = np.ones(len(self.X), bool)
        for one in text.split(" and "):
            name, relation, value = re.fullmatch(r"(\S+) (is not|is|[<>≤≥]) (.+)", one).groups()
            if relation in RELATIONS:
                holds &= RELATIONS[relation](self.numbers[name], number(value))
            elif re.fullmatch(r"[-\d.]+", value):
                holds &= (np.abs(self.numbers[name] - number(value)) < 0.5) == (relation == "is")
            else:
                holds &= np.isin(self.labels[name], re.split(" n?or ", value)) == (relation == "is")
        return holds * 1.0

    def levels(self, name, clauses, read):
        given = {label: read(text) for text, label in (one.split(" for ") for one in clauses)}
        return np.array([given.get(one, given.get("any other", 0)) for one in self.labels[name]])

    def expression(self, text):
        found = []

        def keep(values):
            found.append(values)
            return f"found[{len(found) - 1}]"

        text = re.sub(r"\[([^]]+)\]", lambda match: keep(self.condition(match[1])), text)
        text = re.sub(
            r"\{(\S+) gives ([^}]+)\}",
            lambda match: keep(self.levels(match[1], match[2].split(", "), number)),
            text,
        )
        text = re.sub(
            r"\w+\(\w+\)",
            lambda m: keep(self.numbers[m[0]]) if m[0] in self.numbers else m[0],
            text,
        )
        text = re.sub(r"'[^']+'", lambda match: repr(number(match[0])), text)
        text = re.sub(r"(?<=\d),(?=\d{3})", "", text).replace("×", "*").replace("^", "**")
        return eval(text, {**FUNCTIONS, **self.numbers, "found": found}) + np.zeros(len(self.X))

    def curve(self, name, clauses):
        x = self.numbers[name]
        if all(" at exactly " in one for one in clauses):
            pairs = (one.split(" at exactly ") for one in clauses)
            return sum(effect(size) * (np.abs(x - number(at)) < 0.5) for size, at in pairs)
        if re.fullmatch(r"\S+ (up to|under) \S+", clauses[0]):
            result = np.full(len(x), effect(clauses[0].split()[0]))
            for size, word, at in map(str.split, clauses[1:]):
                result[x > number(at) if word == "over" else x >= number(at)] = effect(size)
            return result
        return self._sloping(name, x, clauses)

    def _sloping(self, name, x, clauses):
        def rate(text):
            size, _, unit = text.partition(" per ")
            period = 1 if "(" in name and "seconds" not in name else PERIODS.get(unit)
            return effect(size) / (period or number(unit)) if unit else 0

        points, slopes, trends = [], [], {"below": 0, "above": 0}
        for clause in clauses:
            if match := re.fullmatch(r"goes on (.+?)(?: at (.+))?", clause):
                for side in match[1].split(" and "):
                    trends[side] = rate(match[2]) if match[2] else slopes[-(side == "above")]
            elif re.fullmatch(r"\S+ per \S+", clause):
                trends = dict.fromkeys(trends, rate(clause))
            elif match := re.fullmatch(r"(.+) up to (\S+)", clause):
                slopes.append(rate(match[1]))
                value = points[-1][3] + slopes[-1] * (number(match[2]) - points[-1][0])
                points.append((number(match[2]), value, value, value, True))
            else:
                pattern = r"(?:(\S+) → )?(through )?(\S+) at (\S+)(?: → (\S+))?"
                before, through, at, place, after = re.fullmatch(pattern, clause).groups()
                sizes = (effect(size or at) for size in (before, at, after))
                points.append((number(place), *sizes, not through))
        result = points[0][1] + trends["below"] * (x - points[0][0])
        stretch = []
        for place, before, at, after, is_knot in points:
            stretch.append((place, before))
            if is_knot:
                if len(stretch) > 1:
                    through = np.polynomial.Polynomial.fit(*np.transpose(stretch), len(stretch) - 1)
                    result = np.where(x > stretch[0][0], through(x), result)
                result, stretch = np.where(x == place, at, result), [(place, after)]
        return np.where(x > place, after + trends["above"] * (x - place), result)

    def line(self, text):
        if match := re.fullmatch(r"(?:if (.+?): )?(?:×exp\((.+)\)|([-+]\S+ × .+))", text):
            return self.expression(match[2] or match[3]) * (
                self.condition(match[1]) if match[1] else 1
            )
        subject, clauses = text.split(": ")
        clauses = clauses.split("; ")
        match = re.fullmatch(r"([^\s,]+)(?:, per unit of (.+?))?(?:, if (.+))?", subject)
        if not match:
            return self.condition(subject) * effect(clauses[0])
        name, multiplier, condition = match.groups()
        if " for " in clauses[0]:
            values = self.levels(name, clauses, effect)
        else:
            values = self.curve(name, clauses) if " " in clauses[0] else effect(clauses[0])
        values = values * (self.expression(multiplier) if multiplier else 1)
        return values * (self.condition(condition) if condition else 1)

    def scorecards(self, text):
        """Return each sum of a whole model's text, as a column."""
        sums = []
        for block in re.sub(r"\n {9}(?=\S)", " ", text).split("\n\n"):
            opening, *lines = re.sub(r"\n {4}(?=\S)", " ", block).split("\n")
            if match := re.search(r" starts? at (\S+?)\.? (\(a chance|Each line (\w+))", opening):
                start = effect("×" * (match[3] != "adds") + match[1])
                sums.append(
                    sum((self.line(line[7:]) for line in lines), np.full(len(self.X), start))
                )
        return np.transpose(sums)
