import json

import pytest

from plgp._support.extras import require


def test_an_installed_module_is_returned():
    assert require("json", "plot") is json


def test_a_missing_module_names_its_install_command():
    with pytest.raises(ImportError, match=r'needs no_such_module.*pip install "\.\[plot\]"'):
        require("no_such_module.part", "plot")
