// Vector functions in float64. Include this from *.simd.cpp only.
//
// They use neither libm nor FMA, so every instruction set gives the same bits. Each passes NaN on.
#pragma once

#include "kernel/simd.hpp"

namespace plgp::formulas {
namespace {

constexpr size_t kDoubles = kWidth / 2;
using Reals = double __attribute__((vector_size(8 * kDoubles)));
using Bits = uint64_t __attribute__((vector_size(8 * kDoubles)));

constexpr double kHalfPi = 1.5707963267948966;
constexpr double kWholeMaker = 0x1.8p52;  // adding it leaves a whole number in the low bits
constexpr double kLn2High = 0x1.62e42fee00000p-1, kLn2Low = 0x1.a39ef35793c76p-33;
constexpr uint64_t kSignBit = uint64_t{1} << 63;

PLGP_INLINE Reals all(double value) { return value - Reals{}; }
PLGP_INLINE Reals size_of(Reals x) { return (Reals)((Bits)x & ~kSignBit); }
PLGP_INLINE Reals times_sign(Reals x, Reals of) { return (Reals)((Bits)x ^ ((Bits)of & kSignBit)); }

PLGP_INLINE Reals root(Reals x) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_pd(0xFF, x);
#elif defined(__AVX2__)
  return _mm256_sqrt_pd(x);
#elif defined(__x86_64__)
  return _mm_sqrt_pd(x);
#else
  return vsqrtq_f64(x);
#endif
}

constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

// The sum of coefficient(i) * x^i for i below `count`, which is even, as two chains for speed.
template <int count, class Coefficient>
PLGP_INLINE Reals series(Reals x, Coefficient) {
  struct Table {
    double at[count];
  };
  constexpr Table table = [] {
    Table made{};
    for (int i = 0; i < count; ++i) made.at[i] = Coefficient{}(i);
    return made;
  }();
  const Reals square = x * x;
  Reals even = all(table.at[count - 2]), odd = all(table.at[count - 1]);
#pragma GCC unroll 8
  for (int i = count - 4; i >= 0; i -= 2) {
    even = even * square + table.at[i];
    odd = odd * square + table.at[i + 1];
  }
  return even + x * odd;
}

struct SplitExponential {
  Reals power, rest;  // exp(x) = power * (1 + rest)
};

PLGP_INLINE SplitExponential split_exp(Reals x) {
  const Reals shifted = x * 1.4426950408889634 + (kWholeMaker + 1023);
  const Reals n = shifted - (kWholeMaker + 1023);
  const Reals r = (x - n * kLn2High) - n * kLn2Low;
  return {(Reals)((Bits)shifted << 52),
          r * series<12>(r, [](int i) { return 1 / factorial(i + 1); })};
}

PLGP_INLINE Reals exp_of(Reals x) {
  const auto [power, rest] = split_exp(x);
  return x < -700 ? all(0) : x > 709 ? all(__builtin_inf()) : power + power * rest;
}

PLGP_INLINE Reals tanh_of(Reals x) {
  const Reals size = size_of(x) > 20 ? all(20) : size_of(x);
  const auto [power, rest] = split_exp(size + size);
  const Reals grown = power * rest + (power - 1);
  return times_sign(grown / (grown + 2), x);
}

// log |x|. That of zero is about -709, so that a power of zero has a finite derivative.
PLGP_INLINE Reals log_size_of(Reals x) {
  constexpr uint64_t kRootHalf = 0x3FE6A09E667F3BCD, kOne = 0x3FF0000000000000;
  const Reals size = size_of(x);
  const Bits bits = (Bits)size + (kOne - kRootHalf);
  const Reals exponent = (Reals)((bits >> 52) | 0x4330000000000000) - (0x1p52 + 1023);
  const Reals mantissa = (Reals)((bits & 0xFFFFFFFFFFFFF) + kRootHalf);
  const Reals s = (mantissa - 1) / (mantissa + 1);
  const Reals rest = s * series<10>(s * s, [](int i) { return 2.0 / (2 * i + 1); });
  return size < __builtin_inf() ? exponent * kLn2High + (rest + exponent * kLn2Low) : size;
}

// sin(x + quarter_turns * pi / 2), for 0 or 1 quarter turns. It is NaN where x has no digits left.
PLGP_INLINE Reals sine_of(Reals x, double quarter_turns) {
  const Reals shifted = (x * 0.3183098861837907 + quarter_turns / 2) + kWholeMaker;
  const Reals n = (shifted - kWholeMaker) - quarter_turns / 2;
  const Reals r = ((x - n * 0x1.921fb54p+1) - n * 0x1.10b46p-29) - n * 0x1.1a62633145c07p-53;
  const Reals sine =
      r * series<10>(r * r, [](int i) { return (i % 2 ? -1 : 1) / factorial(2 * i + 1); });
  return size_of(x) < 1e8 ? (Reals)((Bits)sine ^ ((Bits)shifted << 63)) : all(__builtin_nan(""));
}

PLGP_INLINE Reals atan_of(Reals x) {
  const Reals size = size_of(x);
  Reals t = size > 1 ? 1 / size : size;
  for (int halving = 0; halving < 2; ++halving) t = t / (1 + root(1 + t * t));
  const Reals angle =
      t * series<12>(t * t, [](int i) { return (i % 2 ? -4.0 : 4.0) / (2 * i + 1); });
  return times_sign(size > 1 ? kHalfPi - angle : angle, x);
}

PLGP_INLINE Reals asin_of(Reals x) { return atan_of(x / root((1 - x) * (1 + x))); }

}  // namespace
}  // namespace plgp::formulas
