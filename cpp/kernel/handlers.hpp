// The interpreter's handlers, for either arithmetic. Include this from a kernel only.
//
// `Math` gives `constant(operand, frame)`, and `of<op>(a, b)` on vectors. It may give a
// `Shortcut<op>`.
#pragma once

#include <utility>

#include "kernel/interpreter.hpp"
#include "kernel/simd.hpp"

namespace plgp {
namespace {

constexpr size_t kTile = 8 * kWidth;

// Each handler ends by jumping to the next. Both calling conventions pass eight vectors in
// registers, which is what keeps the accumulator out of memory.
#define PLGP_STATE                                                                          \
  const Step *step, const float *features, size_t stride, float *slots, float *outputs,     \
      const Frame *frame, Floats v0, Floats v1, Floats v2, Floats v3, Floats v4, Floats v5, \
      Floats v6, Floats v7
#define PLGP_NEXT                                                                                 \
  return reinterpret_cast<Signature>(step[1].handler)(step + 1, features, stride, slots, outputs, \
                                                      frame, v0, v1, v2, v3, v4, v5, v6, v7)
#define PLGP_EACH(f) f(v0, 0), f(v1, 1), f(v2, 2), f(v3, 3), f(v4, 4), f(v5, 5), f(v6, 6), f(v7, 7)
#define PLGP_LAMBDA __attribute__((always_inline))

using Signature = void (*)(PLGP_STATE);

PLGP_INLINE float as_float(const uint32_t& bits) { return load<float>(&bits); }

template <class Math, Source source>
PLGP_INLINE auto reader(const uint32_t& operand, const float* features, size_t stride,
                        const float* slots, const Frame* frame) {
  if constexpr (source == kAccumulator)
    return [](Floats v, size_t) PLGP_LAMBDA { return v; };
  else if constexpr (source == kConstant)
    return [c = Math::constant(operand, frame)](Floats, size_t) PLGP_LAMBDA { return splat(c); };
  else
    return [p = source == kSlot ? slots + operand * kTile : features + operand * stride](
               Floats, size_t i) PLGP_LAMBDA { return load(p + i * kWidth); };
}
#define PLGP_STORE_RESULT                                                            \
  if constexpr (stored) {                                                            \
    float* slot = slots + step->target * kTile;                                      \
    auto put = [&](Floats v, size_t i) PLGP_LAMBDA { store(slot + i * kWidth, v); }; \
    PLGP_EACH(put);                                                                  \
  }

// Tells whether the sizes of some vectors are all within a range. NaN is not.
template <class Range>
struct Sizes {
  static constexpr uint32_t kLeast = __builtin_bit_cast(uint32_t, Range::kLeast);
  Words farthest{};  // above the least; a smaller size wraps around

  PLGP_INLINE void add(Floats v) {
    const Words distance = (Words)abs(v) - kLeast;
    farthest = distance > farthest ? distance : farthest;
  }
  PLGP_INLINE bool are_within() const {
    return are_all_set(farthest <= __builtin_bit_cast(uint32_t, Range::kMost) - kLeast);
  }
};

template <class Math, Op op, Source left, Source right, bool stored>
void operate(PLGP_STATE) {
  auto a = reader<Math, left>(step->a, features, stride, slots, frame);
  auto b = reader<Math, right>(step->b, features, stride, slots, frame);
  if constexpr (op == Op::if_less) {
    auto test = [&](Floats v, size_t i) PLGP_LAMBDA {
      float* condition = slots + kConditionSlot * kTile + i * kWidth;
      const Ints holds = Math::template of<op>(a(v, i), b(v, i));
      store(condition, stored ? holds & load<Ints>(condition) : holds);
    };
    PLGP_EACH(test);
  } else {
    auto apply = [&](Floats& v, size_t i)
                     PLGP_LAMBDA { v = Math::template of<op>(a(v, i), b(v, i)); };
    // AVX2's sixteen registers cannot hold a long function's work on all eight vectors at once.
    [[maybe_unused]] auto in_turn = [&](auto function) PLGP_LAMBDA {
      auto finish = [&](Floats& v, size_t i) PLGP_LAMBDA {
        function(v, i);
#if defined(__AVX2__) && !defined(__AVX512F__)
        asm volatile(""
                     : "+x"(v0), "+x"(v1), "+x"(v2), "+x"(v3), "+x"(v4), "+x"(v5), "+x"(v6),
                       "+x"(v7));
#endif
      };
      PLGP_EACH(finish);
    };
    if constexpr (requires { Math::template Shortcut<op>::kMost; }) {
      using Shortcut = typename Math::template Shortcut<op>;
      Sizes<Shortcut> sizes;
      auto fetch = [&](Floats& v, size_t i) PLGP_LAMBDA { sizes.add(v = a(v, i)); };
      auto unguarded = [](Floats& v, size_t) PLGP_LAMBDA { v = Shortcut::of(v); };
      auto guarded = [](Floats& v, size_t) PLGP_LAMBDA { v = Math::template of<op>(v, v); };
      PLGP_EACH(fetch);
      if (sizes.are_within()) [[likely]] {
        in_turn(unguarded);
      } else {
        in_turn(guarded);
      }
    } else if constexpr (op == Op::sin || op == Op::cos || op == Op::exp) {
      in_turn(apply);
    } else {
      PLGP_EACH(apply);
    }
    PLGP_STORE_RESULT
  }
  PLGP_NEXT;
}

template <class Math, Op op, bool leaf_is_left, Op leaf_op, Leaf leaf, bool stored>
void fuse(PLGP_STATE) {
  auto a = reader<Math, leaf == kConstantFeature ? kConstant : kFeature>(step->a, features, stride,
                                                                         slots, frame);
  auto b = reader<Math, leaf == kFeatureConstant ? kConstant : kFeature>(step->b, features, stride,
                                                                         slots, frame);
  auto apply = [&](Floats& v, size_t i) PLGP_LAMBDA {
    const Floats value = Math::template of<leaf_op>(a(v, i), b(v, i));
    v = leaf_is_left ? Math::template of<op>(value, v) : Math::template of<op>(v, value);
  };
  PLGP_EACH(apply);
  PLGP_STORE_RESULT
  PLGP_NEXT;
}

template <class Math, Source source, bool stored>
void keep_if_false(PLGP_STATE) {
  auto old = reader<Math, source>(step->a, features, stride, slots, frame);
  auto choose = [&](Floats& v, size_t i) PLGP_LAMBDA {
    v = where(load<Ints>(slots + kConditionSlot * kTile + i * kWidth) < 0, v, old(v, i));
  };
  PLGP_EACH(choose);
  PLGP_STORE_RESULT
  PLGP_NEXT;
}

// Runs an operator that was defined at run time, with the operands as its two features.
template <class Math, Source left, Source right, bool stored>
void call(PLGP_STATE) {
  auto a = reader<Math, left>(step->a, features, stride, slots, frame);
  auto b = reader<Math, right>(step->b, features, stride, slots, frame);
  float* operands = frame->scratch;
  auto pass = [&](Floats v, size_t i) PLGP_LAMBDA {
    store(operands + i * kWidth, a(v, i));
    store(operands + kTile + i * kWidth, b(v, i));
  };
  PLGP_EACH(pass);
  const Step* body = defined_steps[step->definition];
  reinterpret_cast<Signature>(body->handler)(body, operands, kTile, operands + 2 * kTile, operands,
                                             frame, v0, v1, v2, v3, v4, v5, v6, v7);
  auto fetch = [&](Floats& v, size_t i) PLGP_LAMBDA { v = load(operands + i * kWidth); };
  PLGP_EACH(fetch);
  PLGP_STORE_RESULT
  PLGP_NEXT;
}

void clip(PLGP_STATE) {
  const float low = as_float(step->a), high = as_float(step->b);
  auto apply = [&](Floats& v, size_t) PLGP_LAMBDA { v = clamp(v, low, high); };
  PLGP_EACH(apply);
  PLGP_NEXT;
}

template <class Math, Emit how, bool last>
void emit(PLGP_STATE) {
  float* output = outputs + step->target * frame->output_stride;
  const Floats weight = how == kAddWeighted ? splat(Math::constant(step->a, frame)) : Floats{};
  const float limit = frame->limit, scale = frame->scale;
  auto put = [&](Floats v, size_t i) PLGP_LAMBDA {
    float* to = output + i * kWidth;
    if (how == kAssign) store(to, v);
    if (how == kAddWeighted) v = Math::template of<Op::mul>(weight, v);
    if (how == kAdd || how == kAddWeighted) store(to, Math::template of<Op::add>(load(to), v));
    if (how == kAssignFixed || how == kAddFixed) {
      const auto steps = (Words)round_to_ints(clamp(v, -limit, limit) * scale);
      store(to, how == kAddFixed ? load<Words>(to) + steps : steps);
    }
  };
  PLGP_EACH(put);
  if (!last) PLGP_NEXT;
}

void stop(const Step*, const float*, size_t, float*, float*, const Frame*, Floats, Floats, Floats,
          Floats, Floats, Floats, Floats, Floats) {}

void run(const Step* steps, const Frame& frame) {
  const auto first = reinterpret_cast<Signature>(steps->handler);
  const Floats none{};
  float* slots = frame.slots;
  for (size_t row = 0; row < frame.rows; row += kTile, slots += frame.slots_per_tile * kTile) {
    for (size_t i = 0; i < frame.distant_count; ++i) {
      const float* ahead =
          frame.features + frame.distant[i] * frame.feature_stride + row + kMaxTile;
      for (size_t j = 0; j < kTile; j += kLanes) __builtin_prefetch(ahead + j);
    }
    first(steps, frame.features + row, frame.feature_stride, slots, frame.outputs + row, &frame,
          none, none, none, none, none, none, none, none);
  }
#if defined(__AVX__)
  _mm256_zeroupper();  // g++ leaves it out here, and the caller's SSE code would then stall
#endif
}

Handler erased(Signature handler) { return reinterpret_cast<Handler>(handler); }

// `index` counts through Interpreter::operate.
template <class Math, size_t index>
constexpr Signature operation() {
  constexpr auto op = static_cast<Op>(index / 32);
  constexpr auto left = static_cast<Source>(index / 8 % 4);
  constexpr auto right = arity(op) == 1 ? kConstant : static_cast<Source>(index / 2 % 4);
  return operate<Math, op, left, right, index % 2 == 1>;
}

template <class Math>
Interpreter assemble() {
  Interpreter table{};
  table.tile = kTile;
  [&]<size_t... index>(std::index_sequence<index...>) {
    const Signature operations[] = {operation<Math, index>()...};
    for (size_t i = 0; i < sizeof...(index); ++i) {
      table.operate[i / 32][i / 8 % 4][i / 2 % 4][i % 2] = erased(operations[i]);
    }
  }(std::make_index_sequence<kOperatorCount * 32>());
  [&]<size_t... i>(std::index_sequence<i...>) {
    ((table.call[i / 8][i / 2 % 4][i % 2] =
          erased(call<Math, Source(i / 8), Source(i / 2 % 4), i % 2>)),
     ...);
  }(std::make_index_sequence<32>());
  [&]<size_t... i>(std::index_sequence<i...>) {
    ((table.fuse[i / 48][i / 24 % 2][i / 6 % 4][i / 2 % 3][i % 2] =
          erased(fuse<Math, Op{i / 48}, i / 24 % 2, Op{i / 6 % 4}, Leaf(i / 2 % 3), i % 2>)),
     ...);
  }(std::make_index_sequence<sizeof table.fuse / sizeof(Handler)>());
  table.keep_if_false[kSlot][false] = erased(keep_if_false<Math, kSlot, false>);
  table.keep_if_false[kSlot][true] = erased(keep_if_false<Math, kSlot, true>);
  table.keep_if_false[kConstant][false] = erased(keep_if_false<Math, kConstant, false>);
  table.keep_if_false[kConstant][true] = erased(keep_if_false<Math, kConstant, true>);
  table.clip = erased(clip);
  [&]<int... how>(std::integer_sequence<int, how...>) {
    ((table.emit[how][false] = erased(emit<Math, Emit{how}, false>)), ...);
    ((table.emit[how][true] = erased(emit<Math, Emit{how}, true>)), ...);
  }(std::make_integer_sequence<int, kEmitCount>());
  table.stop = erased(stop);
  table.run = run;
  return table;
}

}  // namespace
}  // namespace plgp
