#include "bind/common.hpp"
#include "fitted/columns.hpp"
#include "fitted/island.hpp"

namespace plgp::bind {
namespace {

Columns columns_of(const py::array& array) {
  const Matrix matrix = matrix_of(array);
  return without_gil([&] { return Columns(matrix, "a sample"); });
}

// Factors that cannot be expressions are left out.
std::vector<Expression> expressions_of(const std::vector<CodeArray>& factors) {
  std::vector<Expression> expressions;
  for (const CodeArray& code : factors) {
    if (auto expression = Expression::from_code(code_of(code))) expressions.push_back(*expression);
  }
  return expressions;
}

struct Features : Columns {};

py::tuple run(const Features& features, const std::vector<CodeArray>& factors, Workers& workers) {
  std::vector<Code> codes;
  for (const CodeArray& code : factors) codes.push_back(code_of(code));
  Array<float> values({codes.size(), features.rows()});
  Array<double> summaries({codes.size(), size_t{4}});
  float* to = values.mutable_data();
  auto* summarised = reinterpret_cast<Summary*>(summaries.mutable_data());
  without_gil([&] { run_factors(codes, features, workers, to, summarised); });
  return py::make_tuple(values, summaries);
}

std::optional<CodeArray> tidy(const CodeArray& given) {
  const auto expression = Expression::from_code(code_of(given));
  if (!expression) return std::nullopt;
  std::vector<Instruction> code;
  expression->write_code(code);
  return array_of(Code(code));
}

Goal make_goal(const py::array& features, const py::array& weights, const py::array& directions,
               size_t basis, float ridge, float fewest_rows) {
  return {columns_of(features), columns_of(weights), columns_of(directions), basis, ridge,
          fewest_rows};
}

py::tuple evolve(const Goal& goal, const Alphabet& alphabet, const IslandSettings& settings,
                 size_t islands, const std::vector<CodeArray>& seed_code,
                 const std::vector<CodeArray>& donor_code, const KeyTuple& key, Workers& workers) {
  const auto seeds = expressions_of(seed_code), donors = expressions_of(donor_code);
  const auto harvests = without_gil([&] {
    return evolve_islands(goal, alphabet, settings, islands, seeds, donors, key_of(key), workers);
  });
  py::list found;
  size_t evaluations = 0, instructions = 0;
  std::vector<Instruction> code;
  for (const Harvest& harvest : harvests) {
    py::list candidates;
    for (const Candidate& candidate : harvest.candidates) {
      candidate.expression.write_code(code);
      candidates.append(py::make_tuple(array_of(Code(code)), candidate.loss));
    }
    found.append(candidates);
    evaluations += harvest.evaluations;
    instructions += harvest.instructions;
  }
  return py::make_tuple(found, evaluations, instructions);
}

}  // namespace

void bind_fitted(py::module_ module) {
  py::class_<Features>(module, "Features")
      .def(py::init([](const py::array& X) { return Features{columns_of(X)}; }))
      .def("run", &run);
  py::class_<Goal>(module, "Goal").def(py::init(&make_goal));
  py::class_<IslandSettings>(module, "IslandSettings")
      .def(py::init<size_t, size_t, size_t, double, double>(), "candidates"_a, "longest"_a,
           "beam"_a, "tuning_rate"_a, "overhead"_a);
  module.def("tidy", &tidy);
  module.def("evolve", &evolve);
}

}  // namespace plgp::bind
