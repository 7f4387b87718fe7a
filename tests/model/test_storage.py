import copy
import errno
import json
import os
import pickle
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plgp
from plgp.model import file as model_file
from plgp.model import schema
from released import new_rows, outputs, table
from samples import QUICK, mixed_table

VERSION_1 = Path(__file__).parents[1] / "data" / "model-version-1.json"
DOCUMENT = json.loads(VERSION_1.read_text())


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.json"


def test_a_loaded_model_is_the_same_model(path):
    X, y = mixed_table()
    classifier = plgp.PLGPClassifier(**QUICK, class_weight={True: 2.0})
    for model in classifier.fit(X, y > 7), plgp.PLGPRegressor(**QUICK).fit(X, np.c_[y, 1e45 * y]):
        model.program_ = plgp.Program.parse("r0 = x4 * x6; r1 = x2", outputs=2)
        model.save(path)
        loaded, saved = plgp.load(path), path.read_bytes()
        assert loaded.get_params() == model.get_params()
        assert loaded.front_.equals(model.front_)
        loaded.save(path)
        assert path.read_bytes() == saved
        for row in model.front_.index:
            assert str(loaded.select(row)) == str(model.select(row))
            np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
            np.testing.assert_array_equal(loaded.feature_importances_, model.feature_importances_)


def test_functions_among_the_settings_are_left_out(path):
    algorithm = plgp.LGP(population=20, selection=lambda fitness, count, rng: [0] * count)
    model = plgp.PLGPRegressor(algorithm, generations=1, random_state=np.random.RandomState(0))
    model.fit(np.eye(3), [1, 2, 3]).save(path)
    assert plgp.load(path).algorithm == plgp.LGP(population=20)


def test_format_version_1_still_loads():
    model = plgp.load(VERSION_1)
    rows = pd.DataFrame(
        {"size": [2.0, None, 1e9], "colour": ["red", "blue", "new"], "town": ["b", None, "new"]}
    )
    # cheap = 1 + 0.5 * clip((size - 1) / 2 * town's mean), dear = 2 * [red] + [size is missing]
    assert model.decision_function(rows).tolist() == [0.5, -0.75, -2.25]
    assert model.predict(rows).tolist() == ["dear", "cheap", "cheap"]
    assert model.predict_proba(rows)[0, 1] == pytest.approx(1 / (1 + np.exp(-0.25)))
    assert model.front_["size"].tolist() == [1, 5]


@pytest.mark.parametrize("name", ["model-version-1-duration.json", "model-version-2.json"])
def test_durations_load_from_each_version(name):
    model = plgp.load(VERSION_1.with_name(name))
    assert model.predict(pd.DataFrame({"wait": pd.to_timedelta([90], "s")})).tolist() == [45]


PREDICTIONS = json.loads(VERSION_1.with_name("model-version-2-predictions.json").read_text())


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_released_model_predicts_as_it_did_also_when_saved_again(name, path):
    old, expected = (
        plgp.load(VERSION_1.with_name(f"model-version-2-{name}.json")),
        PREDICTIONS[name],
    )
    old.save(path)
    assert json.loads(path.read_text())["version"] == 3
    for model in plgp.load(path), pickle.loads(pickle.dumps(old)), old:
        assert model.model_.inputs.whole_percentages
        assert model.front_["chosen"].idxmax() == expected["chosen"]
        if expected["labels"]:
            assert model.predict(new_rows()).astype(str).tolist() == expected["labels"]
        for row, values in zip(model.front_.index, expected["outputs"], strict=True):
            np.testing.assert_allclose(outputs(model.select(row), new_rows()), values, 1e-12)


@pytest.mark.filterwarnings("ignore::UserWarning")  # of the rows far from the data
@pytest.mark.parametrize("name", ["table", "classifier", "formula"])
def test_a_model_of_format_3_predicts_as_it_did(name):
    expected = json.loads(VERSION_1.with_name("model-version-3-predictions.json").read_text())
    model = plgp.load(VERSION_1.with_name(f"model-version-3-{name}.json"))
    np.testing.assert_allclose(outputs(model, new_rows()), expected[name], 1e-12)


def test_an_old_model_keeps_its_parameters_and_its_percentages_when_fitted_further():
    model = plgp.load(VERSION_1.with_name("model-version-2-fitted-classifier.json"))
    assert (model.class_weight, model.max_size) == ({"low": 2}, 40)
    model = plgp.load(VERSION_1.with_name("model-version-2-fitted-regressor.json"))
    for warm in True, False:
        model.set_params(warm_start=warm, generations=1).fit(*table(160))
        assert model.model_.inputs.whole_percentages == warm


@pytest.mark.parametrize("record", schema.Record.__subclasses__())
def test_a_record_has_each_field_of_its_class(record):
    assert set(record.__struct_fields__) == {f.name for f in fields(record.holds) if f.init}


def test_keys_with_defaults_may_be_absent(path):
    front = {
        "inputs": {
            "columns": [{"name": "a"}, {"name": "day", "kind": "time"}],
            "features": [
                {"type": "number", "column": 0},
                {"type": "calendar", "column": 1, "part": "month"},
            ],
        },
        "target": {"type": "quantities", "items": [{"name": "y"}], "is_vector": True},
        "candidates": [{"program": ["r0 = x0 * x1"]}],
        "chosen": 0,
    }
    header = {"format": "plgp-model", "version": 3, "named_columns": True}
    path.write_text(json.dumps(header | {"front": front}))
    rows = pd.DataFrame({"a": [2], "day": [pd.Timestamp("2024-03-09")]})
    assert plgp.load(path).predict(rows).tolist() == [6]


def test_any_text_and_label_is_kept(path):
    X = np.eye(10)
    for labels in np.array(["\udce9", "b"]), np.array([2**64 - 1, 0], np.uint64):
        plgp.PLGPClassifier(**QUICK).fit(X, np.tile(labels, 5)).save(path)
        assert set(plgp.load(path).classes_) == set(labels)


def test_a_pickle_carries_the_model_file_and_all_that_a_file_leaves_out():
    X, y = mixed_table()
    model = plgp.PLGPRegressor(**QUICK, random_state=np.random.RandomState(0)).fit(X, y)
    data = pickle.dumps(model)
    assert b"plgp-model" in data and b"plgp.model" not in data and b"plgp.preparation" not in data
    loaded = pickle.loads(data)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert loaded.run_.history.equals(model.run_.history)
    assert loaded.random_state.rand() == model.random_state.rand()


def test_labels_that_no_file_can_hold_still_pickle(path):
    labels = [pd.Timestamp(0).date(), pd.Timestamp(10**18).date()]
    model = plgp.PLGPClassifier(**QUICK).fit(np.eye(6), labels * 3)
    assert pickle.loads(pickle.dumps(model)).classes_.tolist() == labels
    with pytest.raises(ValueError, match="cannot be written out"):
        model.save(path)


def changed(*keys, to):
    document = place = copy.deepcopy(DOCUMENT)
    for key in keys[:-1]:
        place = place[key]
    place[keys[-1]] = to
    return json.dumps(document).encode()


PROGRAM = ("front", "candidates", 0, "program")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "truncated"),
        (VERSION_1.read_bytes()[:500], "truncated"),
        (b"\x80\x04\x95pickle", "not a plgp model"),
        (b'{"weights": []}', "not a plgp model"),
        (b"[" * 100_000, "not a plgp model"),
        (changed("version", to=model_file.VERSION + 1), "newer plgp"),
        (changed(*PROGRAM, to=["outputs 2", "r0 = x5"]), "reads feature x5, but there are only 5"),
        (changed(*PROGRAM, to=["outputs 2", "r7 = x99"]), "reads feature x99"),
        (changed(*PROGRAM, to=["outputs 2", "r0 = r99999"]), "past the limit of 65,536 registers"),
        (changed(*PROGRAM, to=["outputs 3"]), "3 outputs"),
        (changed("front", "chosen", to=2), "chooses program 2"),
        (changed("front", "inputs", "features", 0, "column", to=3), "reads column 3"),
        (changed("front", "inputs", "features", 0, "low", to=np.nan), r"features\[0\].low"),
        (changed("front", "inputs", "features", 2, "table", to=[1]), "'town'"),
        (changed("parameters", "algorithm", to={"name": "os.system"}), "algorithm must be one of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_named(data, message, path):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=message):
        plgp.load(path)


def test_an_oversized_file_is_refused(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(2**34)
    with pytest.raises(ValueError, match="too large"):
        plgp.load(tmp_path / "huge.json")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    model, path = plgp.load(VERSION_1), tmp_path / "model.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"model\.json"):
        model.save(path)
    monkeypatch.setattr(model_file, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="past the limit"):
        model.save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(path.name, "old")]


def places(value, keys=()):
    yield keys
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*keys, key))


WORDS = ["number", "time", "category", "lookup", "r0 = x4", "---", "int8", "datetime64[D]", "bool"]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 6)
    | st.sampled_from([2**64, 10**400, *WORDS])
    | st.floats()
    | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("type"), inner),
    max_leaves=3,
)


def loads_and_works_or_is_refused(path):
    try:
        model = plgp.load(path)
    except ValueError as error:
        assert str(path) in str(error)
        return
    names = getattr(model, "feature_names_in_", None)
    rows = pd.DataFrame([[0.0] * 3, [np.nan] * 3, [1e308] * 3], columns=names)
    for row in model.front_.index:
        assert np.isfinite(model.select(row).predict_proba(rows)).all()
        assert np.isfinite(model.feature_importances_).all()
        compile(model.export("python"), "export", "exec")
        assert str(model) and model.export("c") and model.export("dot")
    model.save(path)


@settings(max_examples=250)
@given(st.sampled_from(list(places(DOCUMENT))[1:]), VALUES)
def test_any_value_in_any_place(path, keys, value):
    path.write_bytes(changed(*keys, to=value))
    loads_and_works_or_is_refused(path)


@settings(max_examples=200)
@given(
    st.integers(0, VERSION_1.stat().st_size),
    st.integers(0, 8),
    st.text('019-.e,"rx[]{} ', max_size=3),
)
def test_any_damage_to_the_text(path, start, length, text):
    data = VERSION_1.read_bytes()
    path.write_bytes(data[:start] + text.encode() + data[start + length :])
    loads_and_works_or_is_refused(path)
