import json
import shlex
import sys

import pytest

from plgp._support.extras import require


def test_an_installed_module_is_returned():
    assert require("json", "plot") is json


def test_a_missing_module_names_the_pip_of_this_environment(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my clone/.venv/bin/python")
    with pytest.raises(ImportError, match="needs no_such_module") as caught:
        require("no_such_module.part", "plot")
    command = shlex.split(str(caught.value).split("run: ")[1])
    assert command == [sys.executable, "-m", "pip", "install", ".[plot]"]
