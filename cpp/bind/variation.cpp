#include "variation/variation.hpp"

#include "bind/common.hpp"
#include "selection/errors.hpp"
#include "selection/lexicase.hpp"
#include "selection/pareto.hpp"

namespace plgp::bind {
namespace {

Alphabet make_alphabet(const std::vector<uint32_t>& opcodes, uint32_t registers, uint32_t features,
                       std::pair<float, float> constants) {
  std::vector<Op> operators;
  for (uint32_t opcode : opcodes) operators.push_back(static_cast<Op>(opcode));
  return {operators, registers, features, constants.first, constants.second};
}

Array<double> uniform(const Array<uint64_t>& seeds, uint64_t generation, uint64_t purpose,
                      size_t count) {
  Array<double> values({static_cast<size_t>(seeds.size()), count});
  double* to = values.mutable_data();
  for (uint64_t seed : span_of(seeds)) {
    Random random({seed, generation, purpose}, 0);
    for (size_t i = 0; i < count; ++i) *to++ = random.uniform();
  }
  return values;
}

CodeArray random_population(size_t size, size_t factors, size_t length, const Alphabet& alphabet,
                            const KeyTuple& key, Workers& workers) {
  CodeArray code({size, factors, length, size_t{4}});
  const std::span all(instructions_of(code), size * factors * length);
  without_gil([&] { randomize(all, alphabet, key_of(key), workers); });
  return code;
}

CodeArray breed_population(const CodeArray& code, const Array<int64_t>& first,
                           const Array<int64_t>& second, const Alphabet& alphabet,
                           const Variation& variation, const KeyTuple& key, Workers& workers) {
  const Population parents = population_of(code);
  CodeArray children(
      {static_cast<size_t>(first.size()), parents.factors, parents.length, size_t{4}});
  Instruction* to = instructions_of(children);
  without_gil([&] {
    breed(parents, span_of(first), span_of(second), alphabet, variation, key_of(key), workers, to);
  });
  return children;
}

// How many registers and features a population's code names, dead code included.
std::pair<uint32_t, uint32_t> extent(const CodeArray& array) {
  const Population population = population_of(array);
  const Code code(population.data, population.size * population.factors * population.length);
  uint32_t features = 0;
  for (const Instruction& instruction : code) {
    for (Operand operand : {instruction.a, instruction.b}) {
      if (operand.is_feature()) features = std::max(features, operand.index() + 1);
    }
  }
  return {count_registers(code), features};
}

Array<float> errors_of(const py::tuple& tuple, const Dataset& data, Workers& workers) {
  const auto programs = tuple.cast<std::vector<const Program*>>();
  if (std::count(programs.begin(), programs.end(), nullptr)) throw py::type_error("not a program");
  Array<float> errors({programs.size(), data.rows()});
  float* to = errors.mutable_data();
  without_gil([&] { errors_by_row(programs, data, workers, to); });
  return errors;
}

Array<int64_t> choose_by_lexicase(const Array<float>& errors, const Array<double>& weights,
                                  bool tolerant, size_t count, const KeyTuple& key,
                                  Workers& workers) {
  std::vector<int64_t> chosen(count);
  without_gil(
      [&] { lexicase(span_of(errors), span_of(weights), tolerant, key_of(key), workers, chosen); });
  return array_of(chosen);
}

}  // namespace

void bind_variation(py::module_ module) {
  py::class_<Alphabet>(module, "Alphabet").def(py::init(&make_alphabet));
  py::class_<Variation>(module, "Variation")
      .def(py::init<double, double, bool, size_t>(), "crossover_rate"_a, "whole_factor_rate"_a,
           "free_crossover"_a, "longest_run"_a);
  module.def("uniform", &uniform);
  module.def("random_population", &random_population);
  module.def("breed", &breed_population);
  module.def("extent", &extent);
  module.def("errors_by_row", &errors_of);
  module.def("lexicase", &choose_by_lexicase);
  module.def("pareto_standings", [](const Array<double>& fitness, const Array<int64_t>& sizes) {
    return array_of(pareto_standings(span_of(fitness), span_of(sizes)));
  });
}

}  // namespace plgp::bind
