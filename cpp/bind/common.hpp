// Conversions between NumPy arrays and the core's views.
//
// Views borrow from their arrays for the length of one call. Objects that outlive a call (Program,
// Dataset, Scorer) own or share all they use. Calls release the GIL once the views are made.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <tuple>

#include "engine/dataset.hpp"
#include "engine/machine.hpp"
#include "program/liveness.hpp"
#include "variation/random.hpp"

namespace plgp::bind {

namespace py = pybind11;
using namespace py::literals;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using CodeArray = Array<uint32_t>;
using KeyTuple = std::tuple<uint64_t, uint64_t, uint64_t>;
using FixedPair = std::optional<std::pair<float, float>>;

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

template <class T>
Array<T> array_of(const std::vector<T>& values) {
  return Array<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

inline Code code_of(const CodeArray& array) {
  if (array.ndim() != 2 || array.shape(1) != 4) throw py::value_error("code must be length x 4");
  const Code code(reinterpret_cast<const Instruction*>(array.data()), array.shape(0));
  count_registers(code);  // which refuses bad instructions, even dead ones
  return code;
}

inline CodeArray array_of(Code code) {
  return CodeArray({code.size(), size_t{4}}, reinterpret_cast<const uint32_t*>(code.data()));
}

inline Instruction* instructions_of(CodeArray& array) {
  return reinterpret_cast<Instruction*>(array.mutable_data());
}

inline Population population_of(const CodeArray& array) {
  if (array.ndim() != 4 || array.shape(3) != 4 || array.shape(1) == 0 || array.shape(2) == 0) {
    throw py::value_error("a population must be programs x factors x length x 4");
  }
  return {reinterpret_cast<const Instruction*>(array.data()), static_cast<size_t>(array.shape(0)),
          static_cast<size_t>(array.shape(1)), static_cast<size_t>(array.shape(2))};
}

inline Matrix matrix_of(const py::array& array) {
  const bool is_double = py::isinstance<py::array_t<double>>(array);
  if (array.ndim() != 2 || !(is_double || py::isinstance<py::array_t<float>>(array))) {
    throw py::value_error("expected a matrix of float32 or float64");
  }
  return {static_cast<const char*>(array.data()),
          static_cast<size_t>(array.shape(0)),
          static_cast<size_t>(array.shape(1)),
          array.strides(0),
          array.strides(1),
          is_double};
}

inline void check_outputs(uint32_t outputs) {
  if (outputs > kMaxRegisters) throw py::value_error("outputs is past the limit");
}

inline Key key_of(const KeyTuple& key) {
  return {std::get<0>(key), std::get<1>(key), std::get<2>(key)};
}

inline Fixed fixed_of(const FixedPair& pair) {
  if (pair && pair->first == 0) throw py::value_error("fixed needs a positive STEP");
  return pair ? Fixed{pair->first, pair->second} : Fixed{};
}

// Runs `action` with the GIL released.
template <class Action>
auto without_gil(Action action) {
  const py::gil_scoped_release release;
  return action();
}

void bind_engine(py::module_ module);
void bind_variation(py::module_ module);
void bind_cache(py::module_ module);
void bind_terms(py::module_ module);
void bind_formulas(py::module_ module);
void bind_cgp(py::module_ module);
void bind_coevolution(py::module_ module);

}  // namespace plgp::bind
