import subprocess
import sys

AFTER_THE_SCRIPT = """
import threading, numpy, threadpoolctl
from plgp._support.blas import one_blas_thread

def threads():
    return {library["num_threads"] for library in threadpoolctl.threadpool_info()}

def work():
    threading.main_thread().join()
    before = threads()
    with one_blas_thread():
        print(threads())
    print(threads() == before)

threading.Thread(target=work).start()
"""


def test_the_limit_holds_in_a_thread_that_outlives_the_script(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    result = subprocess.run([sys.executable, "-c", AFTER_THE_SCRIPT], capture_output=True)
    assert result.stdout.split() == [b"{1}", b"True"], result.stderr
