#include "engine/compiler.hpp"

#include <algorithm>

#include "engine/definitions.hpp"

namespace plgp {
namespace {

// This also bounds the stack in builds that do not turn the handlers' calls into jumps.
constexpr size_t kSegmentSteps = 96;
// Fetching features ahead pays on wide tables, and slows those that the CPU's caches hold.
constexpr uint32_t kNearFeatures = 128;

uint32_t bits(float value) { return Operand::constant(value).bits; }

bool is_leaf(const Instruction& instruction) {
  const auto& [op, target, a, b] = instruction;
  return is_arithmetic(op) && !a.is_register() && !b.is_register() &&
         (a.is_feature() || b.is_feature());
}

}  // namespace

void Compiler::compile(Code code, const Delivery& delivery, bool remove_dead_code,
                       Routine& routine) {
  if (remove_dead_code) code = live_(code, delivery.outputs, delivery.columns);
  registers_.assign(std::max(count_registers(code), delivery.outputs), {});
  routine_ = &routine;
  translate(code, delivery, delivery.outputs);
}

Routine Compiler::compile_part(Code code, RegisterSet& written, const RegisterSet& kept,
                               const Delivery& delivery) {
  registers_.assign(written.size(), {});
  for (size_t r = 0; r < written.size(); ++r) registers_[r].written = written[r];
  Routine routine;
  routine_ = &routine;
  translate(code, delivery, registers_.size());
  for (uint32_t r = 0; r < written.size(); ++r) {
    written[r] = registers_[r].written;
    if (kept[r]) keep_in_slot(r);
  }
  return routine;
}

// The first `read_later` registers may be read after the code.
void Compiler::translate(Code code, const Delivery& delivery, size_t read_later) {
  Routine& routine = *routine_;
  routine.interpreter = &interpreter_;
  routine.steps.clear();
  routine.steps.reserve(code.size() * 2 + 2);
  routine.later_segments.clear();
  routine.distant.clear();
  routine.slots = static_cast<uint32_t>(registers_.size()) + 1;
  routine.features = 0;
  routine.instructions = static_cast<uint32_t>(code.size());
  routine.emits = false;
  accumulator_ = kNone;

  count_reads(code, read_later);
  // A result that this code never writes is delivered first, unless it is a 0 to be added.
  const bool adds = delivery.emit != kAssign && delivery.emit != kAssignFixed;
  for (uint32_t r = 0; r < delivery.outputs; ++r) {
    const bool adds_zero = adds && !registers_[r].written && !delivery.clip;
    if (registers_[r].last_write == kNone && !adds_zero) deliver(r, delivery);
  }
  for (uint32_t i = 0; i < code.size(); ++i) {
    const Instruction& instruction = code[i];
    const bool guarded = i > 0 && code[i - 1].is_if();
    end_segment_if_long();
    if (instruction.is_if()) {
      Step step{};
      step.handler = operation(instruction, step)[guarded];
      routine.steps.push_back(step);
      continue;
    }
    if (reads_[i] == 1 && !guarded && is_leaf(instruction)) {
      registers_[instruction.target].leaf = &instruction;
      continue;
    }
    assign(instruction, guarded);
    if (instruction.target < delivery.outputs && registers_[instruction.target].last_write == i) {
      deliver(instruction.target, delivery);
    }
  }
  const Handler* emit = interpreter_.emit[delivery.emit];
  if (!routine.steps.empty() && routine.steps.back().handler == emit[false]) {
    routine.steps.back().handler = emit[true];
  } else {
    routine.steps.push_back({interpreter_.stop, 0, 0, 0});
  }
}

// Also finds each register's last write. A read that is no operand counts twice, since only an
// operand can take a leaf.
void Compiler::count_reads(Code code, size_t read_later) {
  reads_.assign(code.size(), 0);
  const auto read = [&](size_t index, uint32_t times) {
    if (registers_[index].last_write != kNone) reads_[registers_[index].last_write] += times;
  };
  for (uint32_t i = 0; i < code.size(); ++i) {
    for (Operand operand : code[i].operands()) {
      if (operand.is_register()) read(operand.index(), 1);
    }
    if (code[i].is_if()) continue;
    if (i > 0 && code[i - 1].is_if()) read(code[i].target, 2);
    registers_[code[i].target].last_write = i;
  }
  for (size_t r = 0; r < read_later; ++r) read(r, 2);
}

void Compiler::assign(const Instruction& instruction, bool guarded) {
  Step step{nullptr, 0, 0, instruction.target + 1};
  const Handler* forms = operation(instruction, step);
  if (guarded) {
    step.handler = forms[false];
    routine_->steps.push_back(step);
    forms = interpreter_.keep_if_false[locate(Operand::reg(instruction.target), step.a, false)];
  }
  step.handler = forms[false];
  Register& target = registers_[instruction.target];
  target.written = true;
  target.step = static_cast<uint32_t>(routine_->steps.size());
  target.storing = forms[true];
  routine_->steps.push_back(step);
  accumulator_ = instruction.target;
}

const Handler* Compiler::operation(const Instruction& instruction, Step& step) {
  if (const Handler* fused = place_leaves(instruction, step)) return fused;
  const Source left = locate(instruction.a, step.a);
  const Source right = arity(instruction.op) == 2 ? locate(instruction.b, step.b) : kConstant;
  if (is_built_in(instruction.op)) {
    return interpreter_.operate[static_cast<uint32_t>(instruction.op)][left][right];
  }
  step.definition = definition_index(instruction.op);
  return interpreter_.call[left][right];
}

// Runs the leaves that wait for this instruction. If one can share its step, returns that step's
// forms.
const Handler* Compiler::place_leaves(const Instruction& instruction, Step& step) {
  const Instruction* left = take_leaf(instruction.a);
  const Instruction* right = arity(instruction.op) == 2 ? take_leaf(instruction.b) : nullptr;
  if (!left && !right) return nullptr;
  if (left && right) assign(*left, false);
  const Instruction& leaf = right ? *right : *left;
  const Operand other = right ? instruction.a : instruction.b;
  if (!is_arithmetic(instruction.op) || !other.is_register() || other.index() != accumulator_) {
    assign(leaf, false);
    return nullptr;
  }
  const Source a = locate(leaf.a, step.a), b = locate(leaf.b, step.b);
  const Leaf kind = a == kConstant   ? kConstantFeature
                    : b == kConstant ? kFeatureConstant
                                     : kTwoFeatures;
  return interpreter_
      .fuse[static_cast<uint32_t>(instruction.op)][!right][static_cast<uint32_t>(leaf.op)][kind];
}

const Instruction* Compiler::take_leaf(Operand operand) {
  return operand.is_register() ? std::exchange(registers_[operand.index()].leaf, nullptr) : nullptr;
}

Source Compiler::locate(Operand operand, uint32_t& field, bool accumulator_is_usable) {
  if (operand.is_constant()) {
    field = operand.bits;
    return kConstant;
  }
  const uint32_t index = operand.index();
  if (operand.is_feature()) {
    routine_->features = std::max(routine_->features, index + 1);
    if (index >= kNearFeatures) routine_->distant.push_back(index);
    field = index;
    return kFeature;
  }
  if (!registers_[index].written) {
    field = bits(0);
    return kConstant;
  }
  if (index == accumulator_ && accumulator_is_usable) return kAccumulator;
  keep_in_slot(index);
  field = index + 1;
  return kSlot;
}

void Compiler::keep_in_slot(uint32_t index) {
  const Register& source = registers_[index];
  if (source.step != kNone) routine_->steps[source.step].handler = source.storing;
}

void Compiler::deliver(uint32_t index, const Delivery& delivery) {
  const uint32_t column = delivery.columns.empty() ? index : delivery.columns[index];
  if (column == kUnwanted) return;
  std::vector<Step>& steps = routine_->steps;
  const auto emit = [&](uint32_t output, float weight) {
    end_segment_if_long();
    if (accumulator_ != index) {
      Step fetch{};
      fetch.handler = operation({Op::copy, 0, Operand::reg(index), {}}, fetch)[false];
      steps.push_back(fetch);
      accumulator_ = index;
    }
    return Step{interpreter_.emit[delivery.emit][false], bits(weight), 0, output};
  };
  size_t clipped_segment = SIZE_MAX;
  const size_t count = delivery.emit == kAddWeighted ? delivery.weights.size() : 1;
  for (uint32_t i = 0; i < count; ++i) {
    if (delivery.emit == kAddWeighted && delivery.weights[i] == 0) continue;
    const Step step =
        delivery.emit == kAddWeighted ? emit(i, delivery.weights[i]) : emit(column, 1);
    if (delivery.clip && clipped_segment != routine_->later_segments.size()) {
      steps.push_back(
          {interpreter_.clip, bits(delivery.clip->first), bits(delivery.clip->second), 0});
      clipped_segment = routine_->later_segments.size();
    }
    steps.push_back(step);
    routine_->emits = true;
  }
  if (delivery.clip) accumulator_ = kNone;  // later instructions read the unclipped value
}

void Compiler::end_segment_if_long() {
  Routine& routine = *routine_;
  const size_t start = routine.later_segments.empty() ? 0 : routine.later_segments.back();
  if (routine.steps.size() - start < kSegmentSteps) return;
  routine.steps.push_back({interpreter_.stop, 0, 0, 0});
  routine.later_segments.push_back(static_cast<uint32_t>(routine.steps.size()));
  accumulator_ = kNone;
}

}  // namespace plgp
