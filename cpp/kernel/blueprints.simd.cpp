#include "kernel/blueprints.hpp"

#include "kernel/classes.hpp"

namespace plgp {
namespace {

// One strip of a sum, which stays in registers while the terms go by.
struct Strip {
  Words vectors[kStripVectors] = {};

  PLGP_INLINE void add(const float* from) {
    for (size_t i = 0; i < kStripVectors; ++i) vectors[i] += load<Words>(from + i * kWidth);
  }
  PLGP_INLINE void subtract(const float* from) {
    for (size_t i = 0; i < kStripVectors; ++i) vectors[i] -= load<Words>(from + i * kWidth);
  }
  PLGP_INLINE void put(float* to) const {
    for (size_t i = 0; i < kStripVectors; ++i) store(to + i * kWidth, vectors[i]);
  }
};

PLGP_INLINE Strip sum_strip(const Sums& sums, size_t index, const float* values, size_t stride) {
  Strip sum;
  const uint32_t *term = sums.terms + sums.ends[index - 1], *end = sums.terms + sums.ends[index];
  do {
    sum.add(values + *term * stride);
  } while (++term < end);
  return sum;
}

void sum(Sums sums, Cells cells, Cells to, size_t rows) {
  for (size_t i = 0; i < sums.count; ++i) {
    for (size_t row = 0; row < rows; row += kStrip) {
      sum_strip(sums, i, cells.values + row, cells.stride).put(to.values + i * to.stride + row);
    }
  }
}

// Cells lie too far apart for the CPU to see what is needed next.
PLGP_INLINE void prefetch(const Cells& cells, uint32_t cell) {
  const float* strip = cells.values + cell * cells.stride;
  for (size_t row = 0; row < kStrip; row += kLanes) __builtin_prefetch(strip + row, 0, 2);
}

void make_parts(Recipe recipe, Cells cells, Cells parts, size_t rows) {
  constexpr size_t kAhead = 24;
  sum(recipe.common, cells, parts, rows);
  float* to = parts.values + recipe.common.count * parts.stride;
  for (size_t i = 0; i < recipe.difference_count; ++i, to += parts.stride) {
    if (i + kAhead < recipe.difference_count) prefetch(cells, recipe.differences[i + kAhead].added);
    const auto [added, subtracted] = recipe.differences[i];
    for (size_t row = 0; row < rows; row += kStrip) {
      Strip part;
      part.add(cells.values + added * cells.stride + row);
      part.subtract(cells.values + subtracted * cells.stride + row);
      part.put(to + row);
    }
  }
}

// Goes strip by strip, so that all the parts fit the CPU's cache, and no sum is ever stored.
void count_errors(Recipe recipe, Cells cells, const Targets& targets, float* room, double* errors) {
  const Sums columns = recipe.columns;
  const size_t outputs = recipe.common.count, blueprints = columns.count / outputs;
  const size_t common = recipe.common.ends[outputs - 1],
               cell_count = common + recipe.difference_count;
  const size_t fetches = cell_count / blueprints + 1;
  float* parts = room + blueprints * kLanes;
  __builtin_memset(room, 0, blueprints * sizeof(LaneSum));
  for (size_t row = 0; row < targets.rows; row += kStrip) {
    make_parts(recipe, {cells.values + row, cells.stride}, {parts, kStrip}, kStrip);
    const Marking marking(targets, row);
    const Cells next{cells.values + row + kStrip, cells.stride};
    for (size_t blueprint = 0, column = 0, i = 0; blueprint < blueprints; ++blueprint) {
      for (; i < (blueprint + 1) * fetches && i < cell_count; ++i) {
        prefetch(next, i < common ? recipe.common.terms[i] : recipe.differences[i - common].added);
      }
      Contest contest;
      Floats entrant{};
      for (size_t output = 0; output < outputs; ++output, ++column, entrant += 1) {
        const Strip sum = sum_strip(columns, column, parts, kStrip);
        contest.enter(entrant, [&](size_t v) { return to_floats((Ints)sum.vectors[v]); });
      }
      auto so_far = load<LaneSum>(room + blueprint * kLanes);
      marking.charge(contest, so_far);
      store(room + blueprint * kLanes, so_far);
    }
  }
  for (size_t i = 0; i < blueprints; ++i) errors[i] = load<LaneSum>(room + i * kLanes).total();
}

void words_apart(const void* one, const void* others, size_t words, size_t count, float* apart) {
  const auto *left = static_cast<const char*>(one), *right = static_cast<const char*>(others);
  for (size_t other = 0; other < count; ++other, right += 4 * words) {
    uint32_t differing = 0;
    for (size_t i = 0; i < words; ++i) {  // compilers vectorise this
      differing += load<uint32_t>(left + 4 * i) != load<uint32_t>(right + 4 * i);
    }
    apart[other] = static_cast<float>(differing);
  }
}

}  // namespace

template <>
const BlueprintKernels& kernel_for<BlueprintKernels, kLevel>() {
  static constexpr BlueprintKernels table{make_parts, sum, count_errors, words_apart};
  return table;
}

}  // namespace plgp
