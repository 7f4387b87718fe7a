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

// An operator without its guards, for operands whose sizes are all from `kLeast` to `kMost`. With
// AVX2's few registers and no masks, testing a whole tile costs less than guarding each vector.
template <Op>
struct Unguarded;

#if defined(__AVX2__) && !defined(__AVX512F__)
template <>
struct Unguarded<Op::log> {
  static constexpr float kLeast = __FLT_MIN__, kMost = __FLT_MAX__;
  static PLGP_INLINE Floats of(Floats a) { return log_of_normal(abs(a)); }
};
#endif

struct Guarded {
  template <Op op>
  using Shortcut = Unguarded<op>;

  static PLGP_INLINE float constant(const uint32_t& operand, const Frame*) {
    return as_float(operand);
  }

  template <Op op>
  static PLGP_INLINE auto of(Floats a, Floats b) {
    if constexpr (op >= Op::pow)
      return call_formula<op>(a, b);
    else if constexpr (op == Op::exp)  // the same, but g++ would not find this one instruction
      return where(a < -87, 0, exp(lesser(splat(88), a)));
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
