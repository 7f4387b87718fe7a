// The interpreter of programs that are computed as written. Its functions come from the C library
// one value at a time, so it is compiled for the baseline only.
#define PLGP_LEVEL baseline

#include "kernel/handlers.hpp"
#include "program/plain.hpp"

namespace plgp {
namespace {

using Doubles = double __attribute__((vector_size(sizeof(Floats))));

template <Op op>
PLGP_INLINE Floats each_lane(Floats a, Floats b) {
  const auto x = (Doubles)a, y = (Doubles)b;
  return (Floats)Doubles{plain::value(op, x[0], y[0]), plain::value(op, x[1], y[1])};
}

template <Op op>
PLGP_NOINLINE Floats call_each_lane(Floats a, Floats b) {
  return each_lane<op>(a, b);
}

// A vector holds the bits of two float64, and a constant is a position among the frame's numbers.
struct Written {
  static PLGP_INLINE Floats constant(const uint32_t& operand, const Frame* frame) {
    const double value = frame->numbers[static_cast<size_t>(as_float(operand))];
    return (Floats)Doubles{value, value};
  }

  template <Op op>
  static PLGP_INLINE auto of(Floats a, Floats b) {
    if constexpr (op == Op::if_less)
      return (Ints)((Doubles)a < (Doubles)b);
    else if constexpr (is_arithmetic(op))
      return each_lane<op>(a, b);
    else
      return call_each_lane<op>(a, b);
  }
};

}  // namespace

const Interpreter& written_interpreter() {
  static const Interpreter table = assemble<Written>();
  return table;
}

}  // namespace plgp
