#pragma once

#include <cstdint>

namespace plgp {

enum class Op : uint32_t {
#define PLGP_OPERATOR(name, ...) name,
#include "program/operators.def"
#undef PLGP_OPERATOR
};

struct Operator {
  const char* name;
  const char* spelling;
  int arity;
  const char* formula;
  const char* plain;
};

inline constexpr Operator kOperators[] = {
#define PLGP_OPERATOR(name, spelling, arity, formula, plain, ...) \
  {#name, spelling, arity, #formula, #plain},
#include "program/operators.def"
#undef PLGP_OPERATOR
};

inline constexpr uint32_t kOperatorCount = sizeof(kOperators) / sizeof(Operator);

// + - * and / lead the table.
inline constexpr uint32_t kArithmeticCount = static_cast<uint32_t>(Op::div) + 1;

constexpr bool is_arithmetic(Op op) { return static_cast<uint32_t>(op) < kArithmeticCount; }

// An operator that is defined at run time has an opcode past the table's, odd if it is binary.
constexpr bool is_built_in(Op op) { return static_cast<uint32_t>(op) < kOperatorCount; }
bool is_defined(Op op);
inline bool is_known(Op op) { return is_built_in(op) || is_defined(op); }

constexpr int arity(Op op) {
  const auto opcode = static_cast<uint32_t>(op);
  return is_built_in(op) ? kOperators[opcode].arity : static_cast<int>(opcode % 2) + 1;
}

}  // namespace plgp
