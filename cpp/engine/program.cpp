#include "engine/program.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <unordered_map>

namespace plgp {
namespace {

std::vector<Factor> factors_of(const Population& population, size_t index) {
  std::vector<Factor> factors;
  factors.reserve(population.factors);
  for (size_t slot = 0; slot < population.factors; ++slot) {
    factors.push_back({population.factor(index, slot)});
  }
  return factors;
}

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

void check_written(const Header& header, std::span<const Factor> factors) {
  const auto check_position = [&](float position) {
    require(
        position >= 0 && static_cast<double>(position) < static_cast<double>(header.numbers.size()),
        "a constant is not among the program's numbers");
  };
  const char* unfit = "a program as written has no clip, fixed, standardize or defined operator";
  require(!header.fixed && header.scalings.empty(), unfit);
  for (float bias : header.bias) check_position(bias);
  for (const Factor& factor : factors) {
    require(!factor.clip, unfit);
    for (float weight : factor.weights) check_position(weight);
    for (const Instruction& instruction : factor.code) {
      require(is_built_in(instruction.op), unfit);
      for (Operand operand : instruction.operands()) {
        if (operand.is_constant()) check_position(operand.value());
      }
    }
  }
}

void check(const Header& header, std::span<const Factor> factors) {
  if (!header.numbers.empty()) check_written(header, factors);
  require(header.outputs >= 1 && header.outputs <= kMaxRegisters, "outputs must be 1 to 65536");
  require(header.bias.empty() || header.bias.size() == header.outputs,
          "bias needs one number per output");
  require(!header.transform || (is_built_in(*header.transform) && arity(*header.transform) == 1),
          "transform must be an operator of one argument");
  require(!header.fixed || (header.bias.empty() && !header.transform),
          "fixed cannot be combined with bias or transform");
  header.fixed.check(factors.size());
  for (const Factor& factor : factors) {
    require(factor.weights.empty() || factor.weights.size() == header.outputs,
            "weights needs one number per output");
    require(!header.fixed || factor.weights.empty(), "fixed cannot be combined with weights");
  }
}

// The outputs that some instruction writes, and the first of the others.
std::vector<uint32_t> find_contenders(std::span<const Factor> factors, uint32_t outputs) {
  RegisterSet contends(outputs + 1);
  for (const Factor& factor : factors) {
    for (const Instruction& instruction : factor.code)
      contends[std::min(instruction.target, outputs)] = true;
  }
  contends.back() = false;
  *std::find(contends.begin(), contends.end(), false) = true;
  std::vector<uint32_t> contenders;
  for (uint32_t output = 0; output < outputs; ++output) {
    if (contends[output]) contenders.push_back(output);
  }
  return contenders;
}

// Gives each feature that a program reads a column among the copies, which are scaled or float64.
class CopiedColumns {
 public:
  std::vector<Instruction> redirect(Code code) {
    std::vector<Instruction> redirected(code.begin(), code.end());
    for (Instruction& instruction : redirected) {
      for (Operand& operand : instruction.operands()) {
        if (!operand.is_feature()) continue;
        const auto [entry, is_new] = columns_.try_emplace(operand.index(), count());
        if (is_new) features_.push_back(operand.index());
        operand = Operand::feature(entry->second);
      }
    }
    return redirected;
  }

  // A factor whose outputs are the columns.
  std::vector<Instruction> code(std::span<const Scaling> scalings) const {
    std::vector<Scaling> chosen;
    for (uint32_t feature : features_) chosen.push_back({feature, 0, 1});
    for (const Scaling& scaling : scalings) {
      const auto entry = columns_.find(scaling.feature);
      if (entry != columns_.end()) chosen[entry->second] = scaling;
    }
    std::vector<Instruction> code;
    for (uint32_t r = 0; r < chosen.size(); ++r) {
      const auto [feature, shift, scale] = chosen[r];
      code.push_back({Op::sub, r, Operand::feature(feature), Operand::constant(shift)});
      code.push_back({Op::mul, r, Operand::reg(r), Operand::constant(scale)});
    }
    return code;
  }

  const std::vector<uint32_t>& features() const { return features_; }
  uint32_t count() const { return static_cast<uint32_t>(features_.size()); }

 private:
  std::unordered_map<uint32_t, uint32_t> columns_;
  std::vector<uint32_t> features_;
};

}  // namespace

Program::Program(const Header& header, std::span<const Factor> factors, bool remove_dead_code,
                 Compiler& float_compiler)
    : header_(header) {
  check(header, factors);
  std::optional<Compiler> written;
  Compiler& compiler = is_written() ? written.emplace(written_interpreter()) : float_compiler;
  assigns_outputs_ =
      factors.size() == 1 && !header.fixed && header.bias.empty() && factors[0].weights.empty();
  const Emit emit = header.fixed ? kAddFixed : assigns_outputs_ ? kAssign : kAdd;
  std::vector<uint32_t> columns;
  if (header.only_contenders) {
    contenders_ = find_contenders(factors, header.outputs);
    columns.assign(header.outputs, kUnwanted);
    for (uint32_t i = 0; i < contenders_.size(); ++i) columns[contenders_[i]] = i;
  }
  CopiedColumns copies;
  factors_.reserve(factors.size());
  for (const Factor& factor : factors) {
    const Delivery delivery = factor.weights.empty()
                                  ? Delivery{header.outputs, emit, {}, factor.clip, columns}
                                  : Delivery{1, kAddWeighted, factor.weights, factor.clip};
    Routine routine = compiler.compile(factor.code, delivery, remove_dead_code);
    features_ = std::max(features_, routine.features);
    instructions_ += routine.instructions;
    if (!header.scalings.empty() || is_written()) {
      routine =
          compiler.compile(copies.redirect(LiveCode()(factor.code, delivery.outputs)), delivery);
    }
    if (routine.emits || !remove_dead_code) factors_.push_back(std::move(routine));
  }
  copied_ = copies.features();
  if (copies.count() > 0 && !is_written()) {
    scaling_ = compiler.compile(copies.code(header.scalings), {copies.count(), kAssign});
  }
  if (header.transform) {
    std::vector<Instruction> code;
    for (uint32_t r = 0; r < header.outputs; ++r) {
      code.push_back({*header.transform, r, Operand::feature(r), {}});
    }
    transform_ = compiler.compile(code, {header.outputs, kAssign});
  }
}

Program::Program(const Header& header, const Population& population, size_t index,
                 bool remove_dead_code, Compiler& compiler)
    : Program(header, factors_of(population, index), remove_dead_code, compiler) {}

Outputs Program::run(const Inputs& given, Machine& machine) const {
  if (is_written()) return run_and_round(given, machine);
  Inputs inputs = given;
  if (scaling_) {
    const Outputs scaled = machine.outputs(copied_.size(), given.rows, {}, 1);
    machine.run(*scaling_, given, scaled);
    inputs = {scaled.values, scaled.stride, scaled.count, given.rows};
  }
  const size_t count = header_.only_contenders ? contenders_.size() : header_.outputs;
  Outputs outputs = machine.outputs(count, inputs.rows, header_.fixed);
  if (header_.only_contenders) outputs.classes = contenders_.data();
  if (!assigns_outputs_) fill(outputs, inputs.rows, header_.bias);
  add_factors(inputs, outputs, machine);
  return outputs;
}

void Program::add_loss(double& total, const Dataset& data, Block block, Machine& machine) const {
  const bool is_one_routine = assigns_outputs_ && !scaling_ && !transform_ && !is_written();
  if (is_one_routine && !factors_.empty() &&
      machine.add_fused_loss(total, factors_[0], data, block))
    return;
  data.add_loss(total, run(data.features().inputs(block), machine), block);
}

Outputs Program::run_written(const Matrix& features, Block block, Machine& machine) const {
  check_features(features_, features.columns);
  const size_t floats = 2 * block.rows;
  const Outputs copies = machine.outputs(copied_.size(), floats, {}, 1);
  load_doubles(features, block, copied_, copies.values, copies.stride);
  const Outputs outputs = machine.outputs(header_.outputs, floats);
  for (size_t k = 0; k < outputs.count; ++k) {
    const double bias =
        header_.numbers[header_.bias.empty() ? 0 : static_cast<size_t>(header_.bias[k])];
    for (size_t i = 0; i < outputs.stride; i += 2) {
      std::memcpy(outputs.values + k * outputs.stride + i, &bias, sizeof bias);
    }
  }
  add_factors({copies.values, copies.stride, copies.count, floats, header_.numbers.data()}, outputs,
              machine);
  return outputs;
}

void Program::add_factors(const Inputs& inputs, const Outputs& outputs, Machine& machine) const {
  for (const Routine& factor : factors_) machine.run(factor, inputs, outputs, header_.fixed);
  if (!transform_) return;
  const Inputs sums{outputs.values, outputs.stride, outputs.count, inputs.rows, inputs.numbers};
  machine.run(*transform_, sums, outputs);
}

// Lets a program that is computed as written be scored like any other.
Outputs Program::run_and_round(const Inputs& inputs, Machine& machine) const {
  const Matrix features{reinterpret_cast<const char*>(inputs.values),
                        inputs.rows,
                        inputs.count,
                        sizeof(float),
                        static_cast<ptrdiff_t>(inputs.stride * sizeof(float)),
                        false};
  const Outputs outputs = run_written(features, {0, inputs.rows}, machine);
  for (size_t k = 0; k < outputs.count; ++k) {
    float* column = outputs.values + k * outputs.stride;
    for (size_t row = 0; row < inputs.rows; ++row) {
      double value;
      std::memcpy(&value, column + 2 * row, sizeof value);
      column[row] = static_cast<float>(value);
    }
    std::fill(column + inputs.rows, column + round_up(inputs.rows, kMaxTile), 0.0f);
  }
  return outputs;
}

}  // namespace plgp
