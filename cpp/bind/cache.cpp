#include "bind/common.hpp"
#include "cache/scorer.hpp"

namespace plgp::bind {
namespace {

std::unique_ptr<Scorer> make_scorer(const std::string& cache, std::shared_ptr<Dataset> data,
                                    const FixedPair& fixed, bool remove_dead_code,
                                    size_t budget_bytes, uint32_t registers, size_t points) {
  if (!data) throw py::type_error("a scorer needs a dataset");
  Scoring scoring{std::move(data), fixed_of(fixed), remove_dead_code, budget_bytes};
  if (cache == "none") return std::make_unique<Scorer>(std::move(scoring));
  if (cache == "basic") return make_basic_cache(std::move(scoring));
  if (cache == "difference") return make_difference_cache(std::move(scoring));
  if (cache == "trace") return make_trace_cache(std::move(scoring), registers, points);
  throw py::value_error("unknown cache");
}

Array<int64_t> changed(const CodeArray& children, const CodeArray& parents,
                       const Array<int64_t>& parent_of, uint32_t outputs, bool remove_dead_code,
                       Workers& workers) {
  check_outputs(outputs);
  const Generation generation{
      population_of(children), population_of(parents), span_of(parent_of), {}};
  return array_of(without_gil(
      [&] { return changed_children(generation, outputs, remove_dead_code, workers); }));
}

py::tuple score(Scorer& scorer, const CodeArray& children, const CodeArray& parents,
                const Array<int64_t>& parent_of, const Array<int64_t>& pending, Workers& workers) {
  const Generation generation{population_of(children), population_of(parents), span_of(parent_of),
                              span_of(pending)};
  Array<double> fitness(pending.size());
  double* to = fitness.mutable_data();
  const size_t instructions = without_gil([&] { return scorer.score(generation, workers, to); });
  return py::make_tuple(fitness, instructions);
}

}  // namespace

void bind_cache(py::module_ module) {
  module.def("changed", &changed);
  py::class_<Scorer>(module, "Scorer")
      .def(py::init(&make_scorer))
      .def("score", &score)
      .def_property_readonly("cached_bytes", &Scorer::cached_bytes);
}

}  // namespace plgp::bind
