import subprocess
import sys

import pytest

from plgp.evolution.identity import describe

PRELUDE = "import dataclasses, functools, threading, numpy as np, pandas as pd, plgp\n"
#: Each defines `f` in a way that depends on N.
SOURCES = {
    "constant": "def f(): return N",
    "default": "def f(k=N): return k",
    "keyword default": "def f(*, k=N): return k",
    "tuple": "def f(): return 0, N",
    "set": "def f(k): return k in {'a', 'b', 'c', N}",
    "comprehension": "def f(): return [k + N for k in range(3)]",
    "inner function": "def f(): return lambda: N",
    "captured scalar": "f = (lambda k: lambda: k)(np.int64(N))",
    "captured array": "f = (lambda k: lambda: k)(np.r_[np.zeros(2000), N, np.zeros(2000)])",
    "global": "k = pd.Series([N])\ndef f(): return [k for _ in 'a']",
    "helper that calls back": "def g(): return f() + N\ndef f(): return g()",
    "cached helper": "@functools.cache\ndef g(): return N\ndef f(): return g()",
    "partial": "f = functools.partial(lambda k: k + N, k=0)",
    "partial's argument": "f = functools.partial(np.full, fill_value=N)",
    "object": "class F:\n def __call__(self): pass\nf = F(); f.k = N; f.lock = threading.Lock()",
    "method": "class F:\n def g(self): return N\nf = F().g",
    "library": "from scipy.special import softmax\ndef f(): return softmax(np.ones(N))",
    "setting": "f = plgp.PLGP(factors=N)",
    "algorithm": (
        "@dataclasses.dataclass(frozen=True, kw_only=True)\nclass A(plgp.PLGP):\n"
        " def start(self, context): return super().start(context) + N\nf = A()"
    ),
}


def described(source, number):
    exec(PRELUDE + source.replace("N", str(number)), names := {"__name__": "__main__"})
    return describe(names["f"])


@pytest.mark.parametrize("name", SOURCES)
def test_a_change_shows_and_nothing_else_does(name):
    assert described(SOURCES[name], 3) == described(SOURCES[name], 3) != described(SOURCES[name], 4)


def test_another_process_agrees():
    code = "import test_identity as t; print([t.described(s, 3) for s in t.SOURCES.values()])"
    setup = f"import sys; sys.path[:0] = {sys.path!r}; "
    output = subprocess.check_output([sys.executable, "-c", setup + code], text=True)
    assert output.strip() == str([described(source, 3) for source in SOURCES.values()])
