cmake_minimum_required(VERSION 3.20)
project(plgp LANGUAGES CXX)

option(PLGP_WERROR "Treat warnings as errors" OFF)
option(PLGP_PYTHON "Build the Python module; otherwise build the digest program" ON)
set(PLGP_SANITIZE "" CACHE STRING "Value for -fsanitize, such as address,undefined")

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "plgp needs the vector extensions of g++ or clang")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
include_directories(cpp)

# Contraction into FMA would make results depend on the instruction set.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno)
if(PLGP_WERROR)
  add_compile_options(-Werror)
endif()
if(PLGP_SANITIZE)
  add_compile_options(-fsanitize=${PLGP_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${PLGP_SANITIZE})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS cpp/*.simd.cpp)
file(GLOB bindings CONFIGURE_DEPENDS cpp/bind/*.cpp)
list(REMOVE_ITEM sources ${kernels} ${bindings})

find_package(Threads REQUIRED)
add_library(engine STATIC ${sources})
target_link_libraries(engine PUBLIC Threads::Threads)

# Every *.simd.cpp is compiled once per instruction set.
function(add_kernels level)
  add_library(${level} OBJECT ${kernels})
  target_compile_definitions(${level} PRIVATE PLGP_LEVEL=${level})
  target_compile_options(${level} PRIVATE ${ARGN} -fno-stack-protector -Wno-psabi)
  # Interleaving the eight vectors of a tile hides the latency of exp, log, sin and cos.
  target_compile_options(${level} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
  target_sources(engine PRIVATE $<TARGET_OBJECTS:${level}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Each level turns off the next, which the compiler's defaults or CXXFLAGS may have turned on.
  add_kernels(baseline -mno-avx)
  set_source_files_properties(cpp/kernel/written.cpp PROPERTIES COMPILE_OPTIONS -mno-avx)
  add_kernels(avx2 -mavx2 -mfma -mno-avx512f)
  add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
else()
  add_kernels(baseline)
endif()

if(PLGP_PYTHON)
  set(PYBIND11_FINDPYTHON ON)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core ${bindings})
  target_compile_options(_core PRIVATE -O1) # glue only; this halves the build time
  target_link_libraries(_core PRIVATE engine)
  install(TARGETS _core DESTINATION plgp)
else()
  add_executable(digest tests/native/digest.cpp)
  target_link_libraries(digest PRIVATE engine)
endif()
