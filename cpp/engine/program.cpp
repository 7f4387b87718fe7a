#include "engine/program.hpp"

#include <algorithm>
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

void check(const Header& header, std::span<const Factor> factors) {
  const auto require = [](bool condition, const char* message) {
    if (!condition) throw std::invalid_argument(message);
  };
  require(header.outputs >= 1 && header.outputs <= kMaxRegisters, "outputs must be 1 to 65536");
  require(header.bias.empty() || header.bias.size() == header.outputs,
          "bias needs one number per output");
  require(!header.transform || (static_cast<uint32_t>(*header.transform) < kOperatorCount &&
                                arity(*header.transform) == 1),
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

// Gives each feature that a program reads a column among the scaled ones.
class ScaledColumns {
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

  uint32_t count() const { return static_cast<uint32_t>(features_.size()); }

 private:
  std::unordered_map<uint32_t, uint32_t> columns_;
  std::vector<uint32_t> features_;
};

}  // namespace

Program::Program(const Header& header, std::span<const Factor> factors, bool remove_dead_code,
                 Compiler& compiler)
    : header_(header) {
  check(header, factors);
  assigns_outputs_ =
      factors.size() == 1 && !header.fixed && header.bias.empty() && factors[0].weights.empty();
  const Emit emit = header.fixed ? kAddFixed : assigns_outputs_ ? kAssign : kAdd;
  std::vector<uint32_t> columns;
  if (header.only_contenders) {
    contenders_ = find_contenders(factors, header.outputs);
    columns.assign(header.outputs, kUnwanted);
    for (uint32_t i = 0; i < contenders_.size(); ++i) columns[contenders_[i]] = i;
  }
  ScaledColumns scaled;
  factors_.reserve(factors.size());
  for (const Factor& factor : factors) {
    const Delivery delivery = factor.weights.empty()
                                  ? Delivery{header.outputs, emit, {}, factor.clip, columns}
                                  : Delivery{1, kAddWeighted, factor.weights, factor.clip};
    Routine routine = compiler.compile(factor.code, delivery, remove_dead_code);
    features_ = std::max(features_, routine.features);
    instructions_ += routine.instructions;
    if (!header.scalings.empty()) {
      routine =
          compiler.compile(scaled.redirect(LiveCode()(factor.code, delivery.outputs)), delivery);
    }
    if (routine.emits || !remove_dead_code) factors_.push_back(std::move(routine));
  }
  if (scaled.count() > 0) {
    scaled_features_ = scaled.count();
    scaling_ = compiler.compile(scaled.code(header.scalings), {scaled_features_, kAssign});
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
  const auto as_inputs = [&](const Outputs& columns) {
    return Inputs{columns.values, columns.stride, columns.count, given.rows};
  };
  Inputs inputs = given;
  if (scaling_) {
    const Outputs scaled = machine.outputs(scaled_features_, given.rows, {}, 1);
    machine.run(*scaling_, given, scaled);
    inputs = as_inputs(scaled);
  }
  const size_t count = header_.only_contenders ? contenders_.size() : header_.outputs;
  Outputs outputs = machine.outputs(count, inputs.rows, header_.fixed);
  if (header_.only_contenders) outputs.classes = contenders_.data();
  if (!assigns_outputs_) fill(outputs, inputs.rows, header_.bias);
  for (const Routine& factor : factors_) machine.run(factor, inputs, outputs, header_.fixed);
  if (transform_) machine.run(*transform_, as_inputs(outputs), outputs);
  return outputs;
}

}  // namespace plgp
