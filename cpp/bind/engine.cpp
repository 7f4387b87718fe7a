#include "bind/common.hpp"
#include "engine/definitions.hpp"
#include "engine/evaluate.hpp"
#include "program/plain.hpp"

namespace plgp::bind {
namespace {

using FactorTuple = std::tuple<CodeArray, std::vector<float>, FixedPair>;
using ScalingTuple = std::tuple<uint32_t, float, float>;

void raise_pending_signal() {
  const py::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

Program make_program(const std::vector<FactorTuple>& given, uint32_t outputs,
                     const FixedPair& fixed, const std::vector<float>& bias,
                     std::optional<uint32_t> transform, const std::vector<ScalingTuple>& scalings,
                     const std::vector<double>& numbers) {
  Header header{outputs, fixed_of(fixed), bias};
  header.numbers = numbers;
  if (transform) header.transform = static_cast<Op>(*transform);
  for (const auto& [feature, shift, scale] : scalings)
    header.scalings.push_back({feature, shift, scale});
  std::vector<Factor> factors;
  for (const auto& [code, weights, clip] : given) factors.push_back({code_of(code), weights, clip});
  Compiler compiler;
  return Program(header, factors, true, compiler);
}

std::vector<Program> compile_population(const CodeArray& code, uint32_t outputs,
                                        const FixedPair& fixed, bool remove_dead_code) {
  const Population population = population_of(code);
  const Header header{outputs, fixed_of(fixed)};
  return without_gil([&] {
    std::vector<Program> programs;
    Compiler compiler;
    for (size_t i = 0; i < population.size; ++i) {
      programs.emplace_back(header, population, i, remove_dead_code, compiler);
    }
    return programs;
  });
}

// A tuple cannot change, so it keeps its programs alive while the GIL is released.
std::vector<const Program*> programs_of(const py::tuple& tuple) {
  std::vector<const Program*> programs;
  programs.reserve(tuple.size());
  for (py::handle item : tuple) programs.push_back(&item.cast<const Program&>());
  return programs;
}

py::array view_of(const Columns& columns, py::handle owner) {
  py::array_t<float> view({columns.rows(), columns.count()},
                          {sizeof(float), columns.stride() * sizeof(float)}, columns.column(0),
                          owner);
  view.attr("setflags")("write"_a = false);
  return view;
}

void bind_tables(py::module_& module) {
  py::list operators, levels;
  for (const Operator& op : kOperators) {
    operators.append(py::make_tuple(op.name, op.spelling, op.arity, op.formula, op.plain));
  }
  for (Level level : supported_levels()) levels.append(level_name(level));
  module.attr("OPERATORS") = operators;
  module.attr("INSTRUCTION_SETS") = levels;
  module.attr("INSTRUCTION_SET") = level_name(active_level());
  module.attr("REGISTER_TAG") = Operand::kRegisterTag;
  module.attr("FEATURE_TAG") = Operand::kFeatureTag;
  module.attr("MAX_REGISTERS") = kMaxRegisters;
  module.attr("MAX_FEATURES") = kMaxFeatures;

  module.def("define_operator",
             [](uint32_t opcode, const CodeArray& code, const std::vector<double>& constants) {
               define_operator(static_cast<Op>(opcode), code_of(code), constants);
             });
  module.def("value_and_slopes", [](uint32_t opcode, double a, double b) {
    const auto op = static_cast<Op>(opcode);
    if (!is_known(op)) throw py::value_error("the operator is unknown");
    const double value = plain::value(op, a, b);
    const plain::Slopes slopes = plain::slopes(op, a, b, value);
    return std::tuple(value, slopes.a, slopes.b);
  });
}

void bind_dataset(py::module_& module) {
  py::enum_<Loss>(module, "Loss")
      .value("errors", Loss::errors)
      .value("squared", Loss::squared)
      .value("absolute", Loss::absolute);

  py::class_<Dataset, std::shared_ptr<Dataset>>(module, "Dataset")
      .def(py::init([](const py::array& features, const py::array& targets,
                       const std::optional<py::array>& weights, Loss loss, uint32_t outputs) {
        const Matrix x = matrix_of(features), y = matrix_of(targets);
        const auto w = weights ? std::optional(matrix_of(*weights)) : std::nullopt;
        return without_gil([&] { return std::make_shared<Dataset>(x, y, w, loss, outputs); });
      }))
      .def_property_readonly(
          "features",
          [](py::handle self) { return view_of(self.cast<Dataset&>().features(), self); })
      .def_property_readonly("targets", [](py::handle self) {
        return view_of(self.cast<Dataset&>().targets(), self);
      });
}

}  // namespace

void bind_engine(py::module_ module) {
  bind_tables(module);
  bind_dataset(module);
  py::register_exception<OutOfTime>(module, "OutOfTime");

  py::class_<Workers>(module, "Workers")
      .def(py::init(
          [](size_t threads) { return std::make_unique<Workers>(threads, raise_pending_signal); }))
      .def_property_readonly("threads", &Workers::threads)
      .def("set_time_limit", &Workers::set_time_limit)
      .def("check", [](Workers& workers) { workers.check(0); });

  py::class_<Program>(module, "Program")
      .def(py::init(&make_program))
      .def_property_readonly("features", &Program::features)
      .def_property_readonly("instructions", &Program::instructions);

  module.def("compile_population", &compile_population);
  module.def("live_code", [](const CodeArray& code, uint32_t outputs) {
    check_outputs(outputs);
    return array_of(LiveCode()(code_of(code), outputs));
  });

  module.def("score", [](const py::tuple& tuple, const Dataset& data, Workers& workers) {
    const auto programs = programs_of(tuple);
    Array<double> fitness(programs.size());
    double* to = fitness.mutable_data();
    without_gil([&] { score(programs, data, workers, to); });
    return fitness;
  });

  module.def("predict", [](const py::tuple& tuple, const py::array& features, Workers& workers) {
    const auto programs = programs_of(tuple);
    const Matrix x = matrix_of(features);
    const size_t width = programs.empty() ? 0 : programs[0]->outputs();
    Array<float> outputs({programs.size(), x.rows, width});
    float* to = outputs.mutable_data();
    without_gil([&] { predict(programs, x, workers, to); });
    return outputs;
  });

  module.def("predict_written",
             [](const Program& program, const py::array& features, Workers& workers) {
               const Matrix x = matrix_of(features);
               Array<double> outputs({x.rows, size_t{program.outputs()}});
               double* to = outputs.mutable_data();
               without_gil([&] { predict_written(program, x, workers, to); });
               return outputs;
             });
}

}  // namespace plgp::bind
