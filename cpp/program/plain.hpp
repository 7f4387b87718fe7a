// The operators as they are written: scalar, in float64, without guards, and with their slopes.
#pragma once

#include <cmath>

#include "program/operators.hpp"

namespace plgp::plain {

// The functions that the operator table may use.
using std::abs, std::acos, std::asin, std::atan, std::cos, std::cosh, std::exp, std::floor,
    std::log, std::log10, std::pow, std::sin, std::sinh, std::sqrt, std::tan, std::tanh;
inline double where(bool holds, double then, double otherwise) { return holds ? then : otherwise; }

// The partial derivatives by the first and the second operand.
struct Slopes {
  double a, b;
};

// The same as below, for operators that were defined at run time.
double defined_value(Op op, double a, double b);
Slopes defined_slopes(Op op, double a, double b);

// An operator of one operand ignores b. With a constant `op`, only its own case is left, so choose
// the operator outside a loop over rows: see `dispatch`.
[[gnu::always_inline]] inline double value(Op op, double a, double b) {
  switch (op) {
#define PLGP_OPERATOR(name, spelling, arity, formula, plain, ...) \
  case Op::name:                                                  \
    return plain;
#include "program/operators.def"
#undef PLGP_OPERATOR
  }
  return defined_value(op, a, b);
}

// `v` is value(op, a, b).
[[gnu::always_inline]] inline Slopes slopes(Op op, double a, double b, double v) {
  switch (op) {
#define PLGP_OPERATOR(name, spelling, arity, formula, plain, slope_a, slope_b) \
  case Op::name:                                                               \
    return {slope_a, slope_b};
#include "program/operators.def"
#undef PLGP_OPERATOR
  }
  return defined_slopes(op, a, b);
}

// Calls action(op), with `op` as a compile-time constant if it is in the table. The action takes
// it as `auto`, and hands it to `value` and `slopes`.
template <class Action>
void dispatch(Op op, Action action) {
  switch (op) {
#define PLGP_OPERATOR(name, ...) \
  case Op::name:                 \
    return action(std::integral_constant<Op, Op::name>());
#include "program/operators.def"
#undef PLGP_OPERATOR
  }
  action(op);
}

}  // namespace plgp::plain
