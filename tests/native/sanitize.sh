#!/usr/bin/env bash
# Runs the tests on a core built with sanitizers: "address,undefined" or "thread". Needs g++.
set -euo pipefail
cd "$(dirname "$0")/../.."
sanitizers=$1
folder=build/sanitize-${sanitizers//,/-}

"${PYTHON:-python3}" -m venv "$folder/venv"
CXX=g++ "$folder/venv/bin/pip" install --quiet ".[test]" -C "build-dir=$folder/core" \
  -C "cmake.define.PLGP_SANITIZE=$sanitizers" -C install.strip=false

# The thread sanitizer cannot start threads after a fork.
runnable=$([ "$sanitizers" != thread ] || echo "not forked_child")

# Arrow's allocator holds more locks during a fork than the deadlock detector can follow.
thread_options="halt_on_error=1 allocator_may_return_null=1 die_after_fork=0 detect_deadlocks=0"
thread_options+=" ignore_noninstrumented_modules=1"

# Python is not built with them, so their runtime must be loaded first, and C++ exceptions with it.
runtime=$([ "$sanitizers" = thread ] && echo libtsan.so || echo libasan.so)
LD_PRELOAD="$(g++ -print-file-name="$runtime") $(g++ -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
  TSAN_OPTIONS=$thread_options \
  OPENBLAS_NUM_THREADS=1 "$folder/venv/bin/python" -m pytest \
  -m "not emulated" -k "$runnable" "${@:2}"
