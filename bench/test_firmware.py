"""Flash and instructions of exported C on microcontrollers, against emlearn's.

Each of emlearn's models is the smallest of a grid whose test accuracy is within half a point of
plgp's. Choosing it on the test rows favours emlearn. Every function returns only the class.
"""

import subprocess
import warnings
from itertools import product

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import plgp
from firmware import ATMEGA328P, CORTEX_M4F
from plgp.export import export

with warnings.catch_warnings(action="ignore"):  # it imports distutils
    import emlearn

TABLES = ["optdigits", "pendigits", "satimage", "segment", "vehicle", "yeast"]
SLACK = 0.005
TREES, LEAVES = (1, 3, 10, 30), (8, 16, 32, 64, 128, 256, 512)
HIDDEN_UNITS = (2, 4, 8, 12, 16, 24, 32, 64)
ROWS = 20
FLAGS = ["-w", f"-I{emlearn.includedir}"]
ENTRY = "\nvoid entry(const float *x, float *out) { %s }\n"


def own_source(model):
    text = export(model, "c", name="m", precision="float32")
    return text + ENTRY % "*out = (float)m_predict_class(x);"


def forest_sources(X, y, is_enough):
    """Yield the good-enough forest with the fewest nodes, in each form that suits the data."""
    for trees, leaves in sorted(product(TREES, LEAVES), key=np.prod):
        forest = RandomForestClassifier(
            trees,
            max_leaf_nodes=leaves,
            max_features=None if trees == 1 else 0.3,
            bootstrap=trees > 1,
            random_state=0,
        )
        if is_enough(forest.fit(X, y)):
            break
    else:
        return
    columns = X.shape[1]
    forms = [("inline", "float")]
    forms += [("inline", "int16_t"), ("loadable", "int16_t")] if (X % 1 == 0).all() else []
    for method, kind in forms:
        text = emlearn.convert(forest, method=method, dtype=kind).save(name="m", inference=[method])
        copy = f"{kind} v[{columns}]; for (int i = 0; i < {columns}; ++i) v[i] = x[i];"
        call = (
            f"m_predict(v, {columns})"
            if method == "inline"
            else f"eml_trees_predict(&m, v, {columns})"
        )
        yield text + ENTRY % f"{copy} *out = {call};"


def network_sources(X, y, is_enough):
    """Yield the narrowest good-enough network, with the scaling folded into its first layer."""
    scaler = StandardScaler().fit(X)
    for units in HIDDEN_UNITS:
        network = MLPClassifier(
            [units], learning_rate_init=0.01, alpha=0.01, max_iter=300, random_state=0
        )
        network.fit(scaler.transform(X), y)
        network.coefs_[0] /= scaler.scale_[:, None]
        network.intercepts_[0] -= scaler.mean_ @ network.coefs_[0]
        if is_enough(network):
            text = emlearn.convert(network).save(name="m")
            yield text + ENTRY % f"*out = m_predict(x, {X.shape[1]});"
            return


def instructions(folder, source, X):
    """Return the instructions per row on Cortex-M4F, counted by qemu."""
    counts = []
    for text in source, ENTRY % "*out = 0;":
        firmware = CORTEX_M4F.firmware(folder, text, "entry", X[:ROWS], 1, FLAGS)
        trace = [*CORTEX_M4F.simulator, "-singlestep", "-d", "exec,nochain", firmware]
        counts.append(subprocess.run(trace, capture_output=True, check=True).stderr.count(b"\n"))
    return (counts[0] - counts[1]) / ROWS


@pytest.mark.parametrize("max_terms", [None, 15])
@pytest.mark.parametrize("name", TABLES)
def test_against_emlearn(name, max_terms, split, report, benchmark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # emlearn compiles in the current folder
    CORTEX_M4F.require()
    X, X_test, y, y_test = split(name)
    y, y_test = (np.searchsorted(np.unique(y), labels) for labels in (y, y_test))
    model = plgp.PLGPClassifier(max_terms=max_terms).fit(X, y)
    accuracy = model.score(X_test, y_test)

    def is_enough(peer):
        return peer.score(X_test, y_test) >= accuracy - SLACK

    with warnings.catch_warnings(action="ignore"):
        sources = {
            "plgp": [benchmark.pedantic(own_source, [model])],
            "forest": list(forest_sources(X, y, is_enough)),
            "network": list(network_sources(X, y, is_enough)),
        }
    flash, notes = {}, [f"accuracy {accuracy:.3f}"]
    for kind, forms in sources.items():
        if not forms:
            notes.append(f"no {kind} is as accurate")
            continue
        sizes = [CORTEX_M4F.flash(tmp_path, text, "entry", FLAGS) for text in forms]
        flash[kind], smallest = min(zip(sizes, forms, strict=True))
        count = instructions(tmp_path, smallest, X_test)
        notes.append(f"{kind} {flash[kind]:,} bytes and {count:,.0f} instructions")
    own = flash.pop("plgp")
    notes += [f"flash ratio {own / min(flash.values()):.2f}"] if flash else []
    report("; ".join(notes))


def test_a_straight_line_and_iris(report, benchmark, tmp_path):
    CORTEX_M4F.require()
    x = np.linspace(0, 1023, 200)[:, None]
    line = plgp.PLGPRegressor().fit(x, 0.37 * x[:, 0] - 12.5)
    text = benchmark.pedantic(export, [line, "c"], {"name": "m", "precision": "float32"})
    report(f"line {CORTEX_M4F.flash(tmp_path, text, 'm_predict')} bytes")
    iris = plgp.PLGPClassifier().fit(*load_iris(return_X_y=True))
    text = export(iris, "c", name="m", precision="float32")
    for function in "m_predict", "m_predict_proba":
        report(f"iris, {function} {CORTEX_M4F.flash(tmp_path, text, function)} bytes")


def test_digits_on_an_arduino(report, benchmark, tmp_path):
    ATMEGA328P.require()
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, random_state=0, stratify=y)
    model = plgp.PLGPClassifier().fit(X, y)
    text = benchmark.pedantic(own_source, [model])
    on_board = ATMEGA328P.run(tmp_path, text, "entry", X_test[:ROWS], 1)
    np.testing.assert_array_equal(on_board[:, 0], model.predict(X_test[:ROWS]))
    flash = ATMEGA328P.flash(tmp_path, text, "entry")
    report(f"accuracy {model.score(X_test, y_test):.3f}, {flash:,} bytes")
