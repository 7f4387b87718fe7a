import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from plgp import _core

TESTS = Path(__file__).parents[1]
RUNS = """
import hashlib, numpy as np, plgp
X = np.random.default_rng(0).uniform(-3, 3, (333, 4)) * [1, 1, 50, 1e15]
operators = [operator.spelling for operator in plgp.OPERATORS]
digest = hashlib.sha256()
for problem in plgp.Regression(X, X[:, 0] * X[:, 1]), plgp.Classification(X, X[:, :3].argmax(1)):
    for kind in plgp.LGP, plgp.PLGP:
        run = plgp.evolve(kind(population=40, operators=operators), problem, 8)
        digest.update(run._table[:, :6].tobytes() + str(run.best).encode())
print(plgp.INSTRUCTION_SET, digest.hexdigest())
"""


def python(*arguments, level="", launcher=()):
    return subprocess.run(
        [*launcher, sys.executable, *arguments],
        env=os.environ | {"PLGP_INSTRUCTION_SET": level},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("level", _core.INSTRUCTION_SETS[:-1])
def test_lower_levels_pass_the_kernel_tests(level):
    files = [TESTS / f"program/test_{name}.py" for name in ("interpreter", "machine_code")]
    result = python("-m", "pytest", "-q", *files, level=level)
    assert result.returncode == 0, result.stdout


def test_a_seed_fixes_the_run_at_every_level():
    results = [python("-c", RUNS, level=level).stdout.split() for level in _core.INSTRUCTION_SETS]
    assert [level for level, _ in results] == _core.INSTRUCTION_SETS
    assert len({digest for _, digest in results}) == 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user")
@pytest.mark.emulated
def test_a_cpu_without_avx_gives_the_same_runs(monkeypatch):
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)  # it would name the host's CPU
    emulated = python("-c", RUNS, launcher=["qemu-x86_64", "-cpu", "Nehalem"])
    assert emulated.stdout.split() == ["baseline", python("-c", RUNS).stdout.split()[1]]


def test_an_unknown_level_is_named():
    assert "PLGP_INSTRUCTION_SET must be" in python("-c", RUNS, level="mmx").stderr
