// The operator table's functions, on vectors. Include this from *.simd.cpp only.
//
// They use no libm and only explicit FMA, so every instruction set gives the same bits. Each passes
// NaN on.
#pragma once

#include "kernel/simd.hpp"

namespace plgp {
namespace {

constexpr float kRounder = 0x1.8p23f;  // adding it leaves a whole number in the low bits
constexpr float kInfinity = __builtin_inff(), kLogOfTwo = 0.69314718f;

// The coefficients, lowest first, are Chebyshev interpolants over each reduced range.
template <class... Higher>
PLGP_INLINE Floats polynomial(Floats x, float lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(lowest);
  } else {
    return fma(x, polynomial(x, higher...), lowest);
  }
}

struct Exponential {
  Floats power, rest;  // exp(x) = power * (1 + rest), where power is a power of two
};

PLGP_INLINE Exponential split_exponential(Floats x) {
  const Floats shifted = fma(x, 1.44269504f, kRounder + 127);  // with the exponent's bias
  const Floats n = shifted - (kRounder + 127);
  const Floats r = fma(n, 1.9046542e-9f, fma(n, -0.6931472f, x));  // ln 2 in two parts
  const Floats r2 = r * r;
  return {(Floats)((Words)shifted << 23),
          fma(r2,
              fma(r2, polynomial(r, 0.041666555f, 0.008363173f, 0.0013926176f),
                  polynomial(r, 0.5f, 0.16666577f)),
              r)};
}

// For x from -87 to 88.
PLGP_INLINE Floats exp(Floats x) {
  const auto [power, rest] = split_exponential(x);
  return fma(power, rest, power);
}

// exp(x) - 1, accurate near 0.
PLGP_INLINE Floats expm1(Floats x) {
  const auto [power, rest] = split_exponential(x);
  return fma(power, rest, power - 1);
}

// `size`, which is not negative, with the sign of x.
PLGP_INLINE Floats with_sign(Floats size, Floats x) {
  return (Floats)((Words)size | ((Words)x & 0x80000000u));
}

PLGP_INLINE Floats tanh(Floats x) {
  const Floats size = lesser(splat(10), abs(x));
  const Floats grown = expm1(size + size);
  return with_sign(grown / (grown + 2), x);
}

// These two are for |x| up to 88.
PLGP_INLINE Floats sinh(Floats x) {
  const Floats grown = expm1(abs(x));
  return with_sign(0.5f * (grown + grown / (grown + 1)), x);
}

PLGP_INLINE Floats cosh(Floats x) {
  const Floats grown = exp(abs(x));
  return 0.5f * (grown + 1 / grown);
}

struct Logarithm {
  Floats exponent, s;  // log(x) = exponent * log(2) + 2 atanh(s)

  // whole + 2 atanh(s)
  PLGP_INLINE Floats added_to(Floats whole) const {
    const Floats s2 = s * s;
    return fma(s * s2, polynomial(s2, 0.66666685f, 0.39988781f, 0.29579949f), fma(s, 2, whole));
  }
};

constexpr uint32_t kSmallestNormal = 1 << 23;

PLGP_INLINE Logarithm split_logarithm_of_bits(Words given) {
  constexpr uint32_t kRootHalf = 0x3F3504F3;
  const Words bits = given - kRootHalf;
  const Floats exponent = to_floats((Ints)bits >> 23);
  const Floats mantissa = (Floats)((bits & 0x7FFFFFu) + kRootHalf);
  return {exponent, (mantissa - 1) / (mantissa + 1)};
}

PLGP_INLINE Logarithm split_logarithm(Floats x) {
  // The bits of a subnormal count steps of 2^-149, and converting that count normalises it. The
  // two parts add up to the bits that x would have if its exponent could go on down.
  const Ints given = (Ints)x, edge = Ints{} + kSmallestNormal;
  const Words below = (Words)to_floats(given < edge ? given : edge) - 150 * kSmallestNormal;
  return split_logarithm_of_bits(below + (Words)(given > edge ? given : edge));
}

// For x that is positive, finite and not subnormal.
PLGP_INLINE Floats log_of_normal(Floats x) {
  const Logarithm parts = split_logarithm_of_bits((Words)x);
  return parts.added_to(parts.exponent * kLogOfTwo);
}

// These two are for positive x.
PLGP_INLINE Floats log(Floats x) {
  const Logarithm parts = split_logarithm(x);
  // The second is the greater only if x is infinite or NaN.
  return parts.added_to(greater(parts.exponent * kLogOfTwo, x - __FLT_MAX__));
}

PLGP_INLINE Floats log10(Floats x) { return log(x) * 0.43429448f; }

PLGP_INLINE Floats floor(Floats x) {
  const Ints has_fraction = abs(x) < 0x1p23f;
  const Floats nearest = to_floats(round_to_ints(where(has_fraction, x, 0)));
  return where(has_fraction, where(nearest > x, nearest - 1, nearest), x);
}

// 2 to a whole power from -126 to 127.
PLGP_INLINE Floats two_to(Floats n) { return (Floats)((Words)(n + (kRounder + 127)) << 23); }

// For x other than 0, and for whole y if x is negative. The exponent of x is multiplied by y
// without rounding, so the error grows with y, and not with the size of the result.
PLGP_INLINE Floats pow(Floats x, Floats y) {
  const Floats size = abs(x), power = clamp(y, -1e30f, 1e30f);
  const Logarithm parts = split_logarithm(size);
  const Floats high = power * parts.exponent, low = fma(power, parts.exponent, -high);
  const Floats rest = power * parts.added_to(Floats{});
  const Floats log2 = where(size < kInfinity, fma(rest, 1.44269504f, high), y * size);
  const Floats n = floor(clamp(log2, -160, 160)), half = floor(0.5f * n);
  const Floats reduced = clamp(fma((high - n) + low, kLogOfTwo, rest), -2, 2);
  Floats result = exp(reduced) * two_to(half) * two_to(n - half);
  result = where(log2 > 129, kInfinity, where(log2 < -151, 0, result));
  result = where(0.5f * y == floor(0.5f * y), result, where(x < 0, -result, result));
  return where((y == 0) | (x == 1), 1, where((x != x) | (y != y), x + y, result));
}

PLGP_INLINE Floats atan(Floats x) {
  const Ints is_large = abs(x) > 1;
  const Floats t = where(is_large, 1 / abs(x), abs(x)), t2 = t * t;
  const Floats series =
      polynomial(t2, -0.3333333f, 0.1999974f, -0.14278568f, 0.110337645f, -0.0865688f, 0.06250169f,
                 -0.03587154f, 0.013507771f, -0.0023869972f);
  const Floats angle = fma(t * t2, series, t);
  return with_sign(where(is_large, 1.5707964f - angle, angle), x);
}

// These two are for |x| up to 1.
PLGP_INLINE Floats asin(Floats x) { return atan(x / sqrt(fma(x, -x, 1))); }
PLGP_INLINE Floats acos(Floats x) { return 2 * atan(sqrt((1 - x) / (1 + x))); }

// sin(x - half_turns * pi), with its sign flipped where `parity` is odd.
PLGP_INLINE Floats reduced_sine(Floats x, Floats half_turns, Floats parity) {
  Floats r = fma(half_turns, 8.742278e-08f, fma(half_turns, -3.1415927f, x));  // pi in two parts
  const Floats r2 = r * r;
  r = (Floats)((Words)r ^ ((Words)parity << 31));
  return fma(r * r2, polynomial(r2, -0.16666666f, 0.00833322f, -0.00019819831f, 2.6256814e-06f), r);
}

// These three are for |x| up to 2^20.
PLGP_INLINE Floats sin(Floats x) {
  const Floats shifted = fma(x, 0.31830988f, kRounder);
  return reduced_sine(x, shifted - kRounder, shifted);
}

PLGP_INLINE Floats cos(Floats x) {
  const Floats shifted = fma(x, 0.31830988f, 0.5f) + kRounder;
  return reduced_sine(x, (shifted - kRounder) - 0.5f, shifted);
}

PLGP_INLINE Floats tan(Floats x) { return sin(x) / cos(x); }

}  // namespace
}  // namespace plgp
