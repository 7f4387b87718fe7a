// Vectors of the level being compiled. Include this from *.simd.cpp only.
//
// Everything here has internal linkage. Kernels must not call inline functions that have external
// linkage (std::min, std::vector): the linker could hand their AVX copy to the baseline.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "kernel/level.hpp"

#define PLGP_INLINE inline __attribute__((always_inline))
#define PLGP_NOINLINE __attribute__((noinline))

namespace plgp {
namespace {

constexpr Level kLevel = Level::PLGP_LEVEL;
constexpr size_t kWidth = kLevel == Level::avx512 ? 16 : kLevel == Level::avx2 ? 8 : 4;

using Floats = float __attribute__((vector_size(4 * kWidth)));
using Ints = int32_t __attribute__((vector_size(4 * kWidth)));
using Words = uint32_t __attribute__((vector_size(4 * kWidth)));

template <class Vector = Floats>
PLGP_INLINE Vector load(const void* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
PLGP_INLINE void store(void* to, Vector vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

PLGP_INLINE Floats splat(Floats vector) { return vector; }
PLGP_INLINE Floats splat(float value) { return value - Floats{}; }

template <class A, class B>
PLGP_INLINE Floats where(Ints condition, A a, B b) {
  return condition ? splat(a) : splat(b);
}

PLGP_INLINE Floats abs(Floats x) { return (Floats)((Ints)x & 0x7FFFFFFF); }
PLGP_INLINE Floats to_floats(Ints x) { return __builtin_convertvector(x, Floats); }

#if defined(__AVX512F__) && defined(__x86_64__)
#define PLGP_X86(name, ...) _mm512_maskz_##name(0xFFFF, __VA_ARGS__)
#elif defined(__AVX2__)
#define PLGP_X86(name, ...) _mm256_##name(__VA_ARGS__)
#elif defined(__x86_64__)
#define PLGP_X86(name, ...) _mm_##name(__VA_ARGS__)
#endif

// `lesser` and `greater` give their second argument when either is NaN.
#if defined(PLGP_X86)
PLGP_INLINE Floats lesser(Floats a, Floats b) { return PLGP_X86(min_ps, a, b); }
PLGP_INLINE Floats greater(Floats a, Floats b) { return PLGP_X86(max_ps, a, b); }
PLGP_INLINE Floats sqrt(Floats x) { return PLGP_X86(sqrt_ps, x); }
PLGP_INLINE Ints round_to_ints(Floats x) { return (Ints)PLGP_X86(cvtps_epi32, x); }
#elif defined(__aarch64__)
PLGP_INLINE Floats lesser(Floats a, Floats b) { return a < b ? a : b; }
PLGP_INLINE Floats greater(Floats a, Floats b) { return a > b ? a : b; }
PLGP_INLINE Floats sqrt(Floats x) { return vsqrtq_f32(x); }
PLGP_INLINE Ints round_to_ints(Floats x) { return vcvtnq_s32_f32(x); }
#else
#error "plgp supports x86-64 and 64-bit Arm"
#endif

#if defined(__x86_64__) && !defined(__FMA__)
// Not inlined: it is long, and the build would take a minute more.
[[maybe_unused]] PLGP_NOINLINE Floats emulated_fma(Floats a, Floats b, Floats c) {
  // The product is exact in float64. Rounding the sum to odd there makes the last rounding right.
  const auto lower_half = [](Floats x, Floats y, Floats z) {
    const __m128d product = _mm_cvtps_pd(x) * _mm_cvtps_pd(y), addend = _mm_cvtps_pd(z);
    const __m128d sum = product + addend, taken = sum - product;
    const __m128d error = (product - (sum - taken)) + (addend - taken);
    const __m128i inexact = (__m128i)((error < 0) | (error > 0));
    const __m128i overshot = (__m128i)(error * sum < 0);
    return _mm_cvtpd_ps((__m128d)(((__m128i)sum + overshot) | (inexact & 1)));
  };
  const auto upper = [](Floats x) { return _mm_movehl_ps(x, x); };
  return _mm_movelh_ps(lower_half(a, b, c), lower_half(upper(a), upper(b), upper(c)));
}
#endif

PLGP_INLINE bool are_all_set(Ints mask) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  return _mm256_movemask_ps((Floats)mask) == 0xFF;
#else
  int32_t all = -1;
  for (size_t lane = 0; lane < kWidth; ++lane) all &= mask[lane];
  return all;
#endif
}

// a * b + c, rounded once.
template <class B, class C>
PLGP_INLINE Floats fma(Floats a, B b, C c) {
#if defined(__aarch64__)
  return vfmaq_f32(splat(c), a, splat(b));
#elif defined(__FMA__)
  return PLGP_X86(fmadd_ps, a, splat(b), splat(c));
#else
  return emulated_fma(a, splat(b), splat(c));
#endif
}

// NaN becomes `low`.
PLGP_INLINE Floats clamp(Floats x, float low, float high) {
  return lesser(greater(x, splat(low)), splat(high));
}

// Sums run in sixteen lanes at every level, so that every level rounds alike.
constexpr size_t kLanes = 16, kParts = kLanes / kWidth;

struct LaneSum {
  Floats parts[kParts] = {};

  PLGP_INLINE float total() const {
    using Four = float __attribute__((vector_size(16)));
    Four q[4];
    __builtin_memcpy(q, parts, sizeof q);
    const Four sum = (q[0] + q[2]) + (q[1] + q[3]);
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
  }
};

// Which lanes of vector `index` are among the first `count` values.
PLGP_INLINE Ints among_first(size_t count, size_t index) {
  constexpr int32_t kLaneIndex[kLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<Ints>(kLaneIndex) <
         static_cast<int32_t>(count) - static_cast<int32_t>(index * kWidth);
}

// Sums term(i) over the vectors that start at i = 0, kWidth, ... and cover `count` values.
// Terms may read up to the next multiple of sixteen; what they find there is ignored.
template <class Term>
PLGP_INLINE float sum_lanes(size_t count, Term term) {
  LaneSum sum;
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (size_t part = 0; part < kParts; ++part) sum.parts[part] += term(i + part * kWidth);
  }
  for (size_t part = 0; i < count && part < kParts; ++part) {
    sum.parts[part] += where(among_first(count - i, part), term(i + part * kWidth), 0);
  }
  return sum.total();
}

}  // namespace
}  // namespace plgp
