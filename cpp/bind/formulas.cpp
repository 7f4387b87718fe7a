// Formulas cross the boundary as nested sequences: a sum is a list of terms, a term is
// (number, factors), a factor is (kind, index, number, sum), and a number is (value, is_free,
// name).
#include "bind/common.hpp"
#include "engine/workers.hpp"
#include "formulas/assessment.hpp"

namespace plgp::bind {
namespace {

using namespace formulas;

constexpr const char* kKinds[] = {"feature", "group", "unknown", "exp", "log",  "sin", "cos",
                                  "tanh",    "atan",  "asin",    "abs", "ramp", "step"};
constexpr size_t kDeepest = 200, kMostUnknowns = 256;
constexpr double kAssessmentShare = 0.25;  // of a run's work

void require(bool holds, const char* message) {
  if (!holds) throw py::value_error(message);
}

Kind kind_of(const std::string& name) {
  const auto found = std::ranges::find(kKinds, name);
  require(found != std::end(kKinds), "a formula has an unknown kind of factor");
  return static_cast<Kind>(found - kKinds);
}

uint32_t bits_of(const std::vector<std::string>& kinds) {
  uint32_t bits = 0;
  for (const std::string& kind : kinds) bits |= 1u << static_cast<int>(kind_of(kind));
  return bits;
}

struct Limits {
  size_t features, unknowns, names;
};

Number number_of(py::handle given, const Limits& limits) {
  const auto [value, is_free, name] = given.cast<std::tuple<double, bool, int>>();
  require(name < static_cast<int>(limits.names), "a formula has an unknown constant");
  return {value, is_free, name};
}

Sum sum_of(py::handle given, const Limits& limits, size_t depth = 0) {
  require(depth < kDeepest, "a formula is nested too deeply");
  Sum sum;
  for (py::handle item : given) {
    const auto [coefficient, factors] = item.cast<std::pair<py::object, py::object>>();
    Term& term = sum.emplace_back(constant(number_of(coefficient, limits)));
    for (py::handle part : factors) {
      const auto [name, index, power, inner] =
          part.cast<std::tuple<std::string, size_t, py::object, py::object>>();
      const Kind kind = kind_of(name);
      term.factors.push_back({kind, static_cast<int>(index), number_of(power, limits),
                              sum_of(inner, limits, depth + 1)});
      const size_t indices = kind == Kind::feature   ? limits.features
                             : kind == Kind::unknown ? limits.unknowns
                                                     : 1;
      require(index < indices && term.factors.back().sum.empty() == (kind == Kind::feature),
              "a factor is malformed");
    }
  }
  return sum;
}

py::tuple python_of(Number number) {
  return py::make_tuple(number.value, number.is_free, number.name);
}

py::list python_of(const Sum& sum) {
  py::list terms;
  for (const Term& term : sum) {
    py::list factors;
    for (const Factor& factor : term.factors) {
      factors.append(py::make_tuple(kKinds[static_cast<int>(factor.kind)], factor.index,
                                    python_of(factor.power), python_of(factor.sum)));
    }
    terms.append(py::make_tuple(python_of(term.coefficient), factors));
  }
  return terms;
}

Column column_of(const Array<double>& array) { return {array.data(), array.data() + array.size()}; }

Sample make_sample(const Array<double>& X, const Array<double>& y, const Array<double>& weights,
                   bool is_logarithmic) {
  require(X.ndim() == 2 && X.shape(0) > 0 && X.shape(1) > 0 && X.shape(1) <= 64 &&
              y.size() == X.shape(0) && weights.size() == y.size(),
          "a sample needs rows, 1 to 64 features, and a target and a weight for each row");
  Sample sample{std::vector<Column>(X.shape(1)), column_of(y), column_of(weights), is_logarithmic};
  const auto cells = X.unchecked<2>();
  for (py::ssize_t j = 0; j < X.shape(1); ++j) {
    for (py::ssize_t i = 0; i < X.shape(0); ++i) sample.features[j].push_back(cells(i, j));
  }
  return sample;
}

Evidence make_evidence(const std::vector<std::pair<Sample, double>>& noises,
                       const Sample& surroundings, size_t between,
                       const std::vector<std::string>& kinds, bool has_quotients, bool has_roots,
                       bool has_real_powers, size_t max_size, size_t max_terms,
                       const std::vector<Dimension>& units, const py::object& groups,
                       const std::optional<std::vector<FeatureSet>>& arguments) {
  require(!noises.empty() && between <= surroundings.target.size(), "the evidence is incomplete");
  const Sample& first = noises[0].first;
  Grammar grammar{bits_of(kinds),
                  has_quotients,
                  has_roots,
                  has_real_powers,
                  true,
                  max_size,
                  max_terms,
                  first.features.size(),
                  first.target.size(),
                  0,
                  0,
                  units,
                  arguments.has_value(),
                  arguments.value_or(std::vector<FeatureSet>{})};
  for (size_t j = 0; j < grammar.features; ++j) {
    grammar.never_negative |= FeatureSet{std::ranges::min(first.features[j]) >= 0} << j;
    grammar.never_zero |= FeatureSet{std::ranges::count(first.features[j], 0.0) == 0} << j;
  }
  require(surroundings.features.size() == grammar.features &&
              (units.empty() || units.size() >= grammar.features),
          "the features do not match");
  Evidence evidence{grammar, {}, sum_of(groups, {grammar.features, 0, 0}), surroundings, between};
  for (const auto& [sample, offset] : noises) {
    require(sample.features.size() == grammar.features && sample.target.size() == grammar.rows,
            "the samples do not match");
    evidence.noises.push_back({sample, offset});
  }
  return evidence;
}

Plan make_plan(const Evidence& evidence, const Sample& sample, double rows, double work,
               size_t library_size, double regrowth_share, size_t expressions, FeatureSet features,
               const py::list& seeds, double longest, const std::vector<std::string>& kinds,
               bool has_real_powers, bool has_nesting,
               const std::optional<std::tuple<std::string, double, double>>& outer,
               const std::vector<Array<double>>& starts) {
  const Grammar& grammar = evidence.grammar;
  require(sample.features.size() == grammar.features && features &&
              !(features >> 1 >> (grammar.features - 1)),
          "the features do not match");
  require(rows > 0 && longest > 0 && longest < 1e4 && !seeds.empty(),
          "a plan needs rows and seeds");
  Plan plan{sample,   rows, work,    library_size,   regrowth_share,  expressions,
            features, {},   longest, bits_of(kinds), has_real_powers, has_nesting,
            {},       0,    {}};
  for (py::handle seed : seeds)
    plan.seeds.push_back(sum_of(seed, {grammar.features, grammar.arguments.size(), starts.size()}));
  if (outer) {
    const auto& [kind, power, offset] = *outer;
    plan.outer = call(kind_of(kind), {}, {power});
    plan.offset = offset;
  }
  for (const Array<double>& values : starts) {
    require(values.size() > 0, "a constant has no starting values");
    plan.starts.push_back(column_of(values));
  }
  return plan;
}

// Runs after one that has found an exact formula count for nothing, whether or not they had begun.
// `first` is the number of the first plan in its round.
py::tuple run(const Evidence& evidence, const std::vector<Plan>& plans,
              const std::vector<std::pair<double, double>>& front, const KeyTuple& key,
              Workers& workers, size_t first) {
  std::vector<std::vector<Assessment>> found(plans.size());
  std::vector<Tally> tallies(plans.size());
  std::atomic<size_t> last{plans.size()};
  without_gil([&] {
    workers.for_each(plans.size(), 1e9, [&](size_t item, size_t worker) {
      const auto is_cancelled = [&] { return workers.check(worker), item > last; };
      if (is_cancelled()) return;
      Random random(key_of(key), first + item);
      const Plan& plan = plans[item];
      require(plan.sample.features.size() == evidence.grammar.features,
              "the features do not match");
      found[item] = assess(
          evolve(plan, evidence.grammar, evidence.groups, random, is_cancelled, tallies[item]),
          evidence, front, kAssessmentShare * plan.work, is_cancelled, tallies[item]);
      if (std::ranges::none_of(found[item], &Assessment::is_exact)) return;
      for (size_t seen = last; item < seen && !last.compare_exchange_weak(seen, item);) {
      }
    });
  });
  py::list results;
  Tally total;
  for (size_t item = 0; item < plans.size() && item <= last; ++item) {
    for (const Assessment& one : found[item]) {
      results.append(py::make_tuple(python_of(one.formula), hash(one.formula, Detail::shape),
                                    one.noise, one.loss, one.length, one.nats, one.is_exact,
                                    one.is_fine));
    }
    total.work += tallies[item].work, total.evaluations += tallies[item].evaluations,
        total.instructions += tallies[item].instructions;
  }
  return py::make_tuple(results, total.work, total.evaluations, total.instructions);
}

// Returns the fitted formula, its values, its constants with their names, and the weighted
// derivatives by each.
py::tuple fit(const py::object& given, const Sample& sample, int steps) {
  Sum formula = sum_of(given, {sample.features.size(), kMostUnknowns, Fitter::kMostParameters});
  Fitter fitter(sample);
  const double loss = without_gil([&] {
    if (steps > 0) fitter.fit(formula, {steps, 1e-13, kInfinity, 1e-6});
    return fitter.linearise(formula);
  });
  const size_t size = loss < kInfinity ? fitter.parameters().size() : 0, rows = fitter.count();
  std::vector<int> names;
  Array<double> values(rows), constants(size), jacobian({size, rows});
  std::copy_n(loss < kInfinity ? fitter.output() : fitter.evaluate(formula), rows,
              values.mutable_data());
  for (size_t i = 0; i < size; ++i) {
    const Parameter& parameter = fitter.parameters()[i];
    constants.mutable_at(i) = parameter.value;
    names.push_back(parameter.name);
    std::copy_n(fitter.jacobian(i), rows, jacobian.mutable_data(i));
    if (parameter.scaled < 0) continue;
    const double amount = parameter.drift * fitter.parameters()[parameter.scaled].value;
    for (size_t row = 0; row < rows; ++row)
      jacobian.mutable_at(i, row) += amount * jacobian.at(parameter.scaled, row);
  }
  return py::make_tuple(python_of(formula), values, constants, names, jacobian);
}

Array<double> values_of(const py::object& given, const Array<double>& X) {
  const Array<double> ones = array_of(Column(X.ndim() ? X.shape(0) : 0, 1.0));
  const Sample sample = make_sample(X, ones, ones, false);
  Sum formula = sum_of(given, {sample.features.size(), kMostUnknowns, Fitter::kMostParameters});
  Fitter fitter(sample);
  return Array<double>(ones.size(), fitter.evaluate(formula));
}

}  // namespace

void bind_formulas(py::module_ module) {
  py::class_<Sample>(module, "Sample")
      .def(py::init(&make_sample), "X"_a, "y"_a, "weights"_a, "is_logarithmic"_a = false);
  py::class_<Evidence>(module, "Evidence")
      .def(py::init(&make_evidence), "noises"_a, "surroundings"_a, "between"_a, "kinds"_a,
           "has_quotients"_a, "has_roots"_a, "has_real_powers"_a, "max_size"_a, "max_terms"_a,
           "units"_a, "groups"_a, "arguments"_a);
  py::class_<Plan>(module, "Plan")
      .def(py::init(&make_plan), "evidence"_a, "sample"_a, "rows"_a, "work"_a, "library_size"_a,
           "regrowth_share"_a, "expressions"_a, "features"_a, "seeds"_a, "longest"_a, "kinds"_a,
           "has_real_powers"_a, "has_nesting"_a, "outer"_a, "starts"_a);
  module.def("run", &run);
  module.def("fit", &fit, "formula"_a, "sample"_a, "steps"_a);
  module.def("values", &values_of, "formula"_a, "X"_a);
}

}  // namespace plgp::bind
