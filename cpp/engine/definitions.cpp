#include "engine/definitions.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "engine/compiler.hpp"
#include "program/plain.hpp"

namespace plgp {

const Step* defined_steps[kMaxDefinitions];

namespace {

struct Definition {
  Op op;
  std::vector<Instruction> code;
  std::vector<double> constants;
  Routine routine;
};

// A hash table that only grows, and always keeps a free place, so that readers need no lock.
std::atomic<const Definition*> definitions[kMaxDefinitions];
uint32_t definition_count = 0;

struct Dual {
  double value = 0;
  plain::Slopes slopes = {0, 0};
};

// The chain rule. An operand that does not move adds nothing, even where the slope is infinite.
double chain(plain::Slopes outer, double left, double right) {
  return (left == 0 ? 0 : outer.a * left) + (right == 0 ? 0 : outer.b * right);
}

template <bool with_slopes>
Dual differentiate(Op op, double a, double b) {
  const Definition& definition = *definitions[definition_index(op)];
  const Dual features[] = {{a, {1, 0}}, {b, {0, 1}}};
  std::array<Dual, kDefinitionSlots> registers;
  const double* constants = definition.constants.data();
  const auto read = [&](Operand operand) {
    const double constant = *constants++;
    if (operand.is_constant()) return Dual{constant};
    return operand.is_feature() ? features[operand.index()] : registers[operand.index()];
  };
  for (const Instruction& instruction : definition.code) {
    const Dual left = read(instruction.a), right = read(instruction.b);
    Dual& result = registers[instruction.target];
    result.value = plain::value(instruction.op, left.value, right.value);
    if constexpr (with_slopes) {
      const auto outer = plain::slopes(instruction.op, left.value, right.value, result.value);
      result.slopes = {chain(outer, left.slopes.a, right.slopes.a),
                       chain(outer, left.slopes.b, right.slopes.b)};
    }
  }
  return registers[0];
}

}  // namespace

uint32_t definition_index(Op op) {
  uint32_t index = static_cast<uint32_t>(op) % kMaxDefinitions;
  for (const Definition* found; (found = definitions[index]) && found->op != op;) {
    index = (index + 1) % kMaxDefinitions;
  }
  return index;
}

bool is_defined(Op op) { return definitions[definition_index(op)] != nullptr; }

void define_operator(Op op, Code code, std::vector<double> constants) {
  if (is_defined(op)) return;
  if (definition_count + 1 == kMaxDefinitions) {
    throw std::invalid_argument("too many operators have been defined");
  }
  const auto is_unfit = [&](const Instruction& instruction) {
    const auto is_unknown = [&](Operand operand) {
      return operand.is_feature() && operand.index() >= static_cast<uint32_t>(arity(op));
    };
    return !is_built_in(instruction.op) || instruction.is_if() || is_unknown(instruction.a) ||
           is_unknown(instruction.b);
  };
  Routine routine = Compiler().compile(code, {1, kAssign});
  if (is_built_in(op) || constants.size() != 2 * code.size() ||
      count_registers(code) >= kDefinitionSlots || !routine.later_segments.empty() ||
      std::any_of(code.begin(), code.end(), is_unfit)) {
    throw std::invalid_argument("an operator's definition is malformed, or too long");
  }
  const auto* definition =
      new Definition{op, {code.begin(), code.end()}, std::move(constants), std::move(routine)};
  defined_steps[definition_index(op)] = definition->routine.steps.data();
  definitions[definition_index(op)] = definition;
  ++definition_count;
}

double plain::defined_value(Op op, double a, double b) {
  return differentiate<false>(op, a, b).value;
}

plain::Slopes plain::defined_slopes(Op op, double a, double b) {
  return differentiate<true>(op, a, b).slopes;
}

}  // namespace plgp
