// The interpreter of float32 programs.
#include "kernel/functions.hpp"
#include "kernel/handlers.hpp"

namespace plgp {
namespace {

template <Op>
struct Formula;

#define PLGP_OPERATOR(name, spelling, arity, formula, ...)                              \
  template <>                                                                           \
  struct Formula<Op::name> {                                                            \
    static PLGP_INLINE auto of(Floats a, [[maybe_unused]] Floats b) { return formula; } \
  };
#include "program/operators.def"
#undef PLGP_OPERATOR

// The operators from `pow` on are long and rarely used. Inlining them would double the build time.
template <Op op>
PLGP_NOINLINE Floats call_formula(Floats a, Floats b) {
  return Formula<op>::of(a, b);
}

struct Guarded {
  static PLGP_INLINE float constant(const uint32_t& operand, const Frame*) {
    return as_float(operand);
  }

  template <Op op>
  static PLGP_INLINE auto of(Floats a, Floats b) {
    if constexpr (op >= Op::pow)
      return call_formula<op>(a, b);
    else
      return Formula<op>::of(a, b);
  }
};

}  // namespace

template <>
const Interpreter& kernel_for<Interpreter, kLevel>() {
  static const Interpreter table = assemble<Guarded>();
  return table;
}

}  // namespace plgp
