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
  const char* textbook;
};

inline constexpr Operator kOperators[] = {
#define PLGP_OPERATOR(name, spelling, arity, formula, textbook) \
  {#name, spelling, arity, #formula, textbook},
#include "program/operators.def"
#undef PLGP_OPERATOR
};

inline constexpr uint32_t kOperatorCount = sizeof(kOperators) / sizeof(Operator);

// + - * and / lead the table.
inline constexpr uint32_t kArithmeticCount = static_cast<uint32_t>(Op::div) + 1;

constexpr bool is_arithmetic(Op op) { return static_cast<uint32_t>(op) < kArithmeticCount; }
constexpr int arity(Op op) { return kOperators[static_cast<uint32_t>(op)].arity; }

}  // namespace plgp
