#!/usr/bin/env bash
# Builds the core for 64-bit Arm, and checks under qemu that NEON gives the same bits as this CPU.
# Needs cmake, qemu-user and g++-aarch64-linux-gnu. Arguments go to CMake for this CPU's build.
set -euo pipefail
cd "$(dirname "$0")/../.."

build() {
  cmake -S . -B "build/$1" -DPLGP_PYTHON=OFF -DPLGP_WERROR=ON -DCMAKE_BUILD_TYPE=Release "${@:2}"
  cmake --build "build/$1" --parallel "$(nproc)"
} >/dev/null

build host "$@"
build arm -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_EXE_LINKER_FLAGS=-static
arm=$(qemu-aarch64 build/arm/digest)
echo "$arm"
for level in baseline avx2 avx512; do
  host=$(PLGP_INSTRUCTION_SET=$level build/host/digest)
  echo "$host"
  [ "neon ${host#* }" = "$arm" ]
done
