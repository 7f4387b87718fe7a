#include "bind/common.hpp"
#include "cache/factor.hpp"
#include "cache/known.hpp"
#include "engine/distance.hpp"
#include "program/fingerprint.hpp"

namespace plgp::bind {
namespace {

Array<uint64_t> fingerprints(const CodeArray& code, uint32_t outputs) {
  check_outputs(outputs);
  const Population factors = population_of(code);
  Array<uint64_t> names({factors.size, factors.factors});
  uint64_t* to = names.mutable_data();
  without_gil([&] {
    Fingerprints hash;
    for (size_t slot = 0; slot < factors.size; ++slot) {
      for (size_t member = 0; member < factors.factors; ++member) {
        *to++ = Fingerprints::of_factor(hash.of_outputs(factors.factor(slot, member), outputs));
      }
    }
  });
  return names;
}

// A program's fingerprint is the sum of its factors'.
Array<uint64_t> program_names(const Array<uint64_t>& factor_names,
                              const Array<int64_t>& blueprints) {
  const auto factors = factor_names.unchecked<2>();
  const auto members = blueprints.unchecked<2>();
  if (members.shape(1) != factors.shape(0))
    throw py::value_error("blueprints must be count x slots");
  std::vector<uint64_t> names(members.shape(0));
  const size_t slots = factors.shape(0), choices = factors.shape(1);
  const uint64_t* table = factor_names.data();
  const int64_t* next = blueprints.data();
  for (uint64_t& name : names) {
    uint64_t sum = 0;
    for (size_t slot = 0; slot < slots; ++slot) {
      const auto member = static_cast<uint64_t>(*next++);
      if (member >= choices) throw py::value_error("a blueprint names no such factor");
      sum += table[slot * choices + member];
    }
    name = sum;
  }
  return array_of(names);
}

Array<int64_t> tours(const CodeArray& code, Workers& workers) {
  const Population factors = population_of(code);
  Array<int64_t> members({factors.size, factors.factors});
  int64_t* to = members.mutable_data();
  without_gil([&] { nearest_neighbour_tours(factors, workers, to); });
  return members;
}

std::unique_ptr<FactorCache> make_cache(const CodeArray& code, std::shared_ptr<Dataset> data,
                                        const FixedPair& fixed, bool remove_dead_code,
                                        size_t budget_bytes) {
  if (!data) throw py::type_error("a cache needs a dataset");
  return std::make_unique<FactorCache>(
      Scoring{std::move(data), fixed_of(fixed), remove_dead_code, budget_bytes},
      population_of(code));
}

Array<uint64_t> load(FactorCache& cache, const CodeArray& code, Workers& workers) {
  const Population factors = population_of(code);
  const auto names = without_gil([&] { return cache.load(factors, workers); });
  return Array<uint64_t>({factors.size, factors.factors}, names.data());
}

py::tuple score(FactorCache& cache, const Array<int64_t>& blueprints, Workers& workers) {
  if (blueprints.ndim() != 2 || static_cast<size_t>(blueprints.shape(1)) != cache.slots()) {
    throw py::value_error("blueprints must be count x slots");
  }
  std::vector<double> fitness(blueprints.shape(0));
  const auto members = span_of(blueprints);
  const double instructions =
      without_gil([&] { return cache.add_losses(members, workers, fitness.data()); });
  for (double& total : fitness) total = cache.data().mean(total);
  return py::make_tuple(array_of(fitness), instructions);
}

}  // namespace

void bind_coevolution(py::module_ module) {
  module.def("fingerprints", &fingerprints);
  module.def("program_names", &program_names);
  module.def("nearest_neighbour_tours", &tours);
  using Names = const Array<uint64_t>&;
  py::class_<KnownFitness>(module, "KnownFitness")
      .def(py::init())
      .def("claim",
           [](KnownFitness& known, Names names) { return array_of(known.claim(span_of(names))); })
      .def("add", [](KnownFitness& known, Names names,
                     const Array<double>& fitness) { known.add(span_of(names), span_of(fitness)); })
      .def("of", [](const KnownFitness& known, Names names) {
        return array_of(known.of(span_of(names)));
      });
  py::class_<FactorCache>(module, "FactorCache")
      .def(py::init(&make_cache))
      .def("load", &load)
      .def("score", &score)
      .def_property_readonly("fits", &FactorCache::fits)
      .def_property_readonly("cached_bytes", &FactorCache::cached_bytes);
}

}  // namespace plgp::bind
