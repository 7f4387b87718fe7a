#include "kernel/losses.hpp"

#include "kernel/classes.hpp"

namespace plgp {
namespace {

PLGP_INLINE const float* column_at(const Outputs& outputs, size_t column) {
  return outputs.columns ? outputs.columns[column] : outputs.values + column * outputs.stride;
}

template <bool fixed>
PLGP_INLINE Floats read(const float* at, float step) {
  return fixed ? to_floats(load<Ints>(at)) * step : load(at);
}

template <class Term>
PLGP_INLINE float sum_weighted(const Targets& targets, size_t first, size_t rows, Term term) {
  if (!targets.weights) return sum_lanes(rows, [&](size_t i) { return term(first + i); });
  return sum_lanes(rows,
                   [&](size_t i) { return term(first + i) * load(targets.weights + first + i); });
}

// `score` gives a vector of scores from its address.
template <class Score>
PLGP_INLINE float count_errors(const Outputs& outputs, const Targets& targets, size_t first,
                               size_t rows, Score score) {
  LaneSum errors;
  for (size_t row = first; row < first + rows; row += kStrip) {
    Contest contest;
    Floats position{};  // counting is cheaper than converting
    for (size_t column = 0; column < outputs.count; ++column, position += 1) {
      const float* strip = column_at(outputs, column) + row;
      contest.enter(outputs.classes ? splat(outputs.classes[column]) : position,
                    [&](size_t i) { return score(strip + i * kWidth); });
    }
    Marking(targets, row).charge(contest, errors);
  }
  return errors.total();
}

template <bool fixed>
float count_errors(const Outputs& outputs, const Targets& targets, size_t first, size_t rows) {
  constexpr uint32_t kMantissa = 0x7FFFFF;
  const float step = outputs.step;
  const auto by = [&](auto score) { return count_errors(outputs, targets, first, rows, score); };
  if (!fixed) return by([](const float* at) { return lesser(splat(kLargest), load(at)); });
  // A step that is a power of two changes no comparison.
  if (load<uint32_t>(&step) & kMantissa)
    return by([=](const float* at) { return read<true>(at, step); });
  return by([](const float* at) { return to_floats(load<Ints>(at)); });
}

PLGP_INLINE bool is_in_range(float sum) { return sum > 1e-25f && sum <= kLargest; }

// For chunks whose sum overflows or underflows float32.
template <bool fixed, Loss loss>
double sum_distance_slowly(const Outputs& outputs, const Targets& targets, size_t column,
                           size_t first, size_t rows) {
  using Doubles = double __attribute__((vector_size(8 * kWidth)));
  double terms[kChunk], lanes[4] = {};
  for (size_t i = 0; i < rows; i += kWidth) {
    const Floats value = clamp(read<fixed>(column_at(outputs, column) + first + i, outputs.step),
                               -kLargest, kLargest);
    const Floats target = load(targets.values + column * targets.stride + first + i);
    store(terms + i,
          __builtin_convertvector(value, Doubles) - __builtin_convertvector(target, Doubles));
  }
  for (size_t i = 0; i < rows; ++i) {
    terms[i] = loss == Loss::squared ? terms[i] * terms[i] : __builtin_fabs(terms[i]);
  }
  for (size_t i = 0; targets.weights && i < rows; ++i) terms[i] *= targets.weights[first + i];
  for (size_t i = rows; i % 4; ++i) terms[i] = 0;
  for (size_t i = 0; i < rows; i += 4) {
    for (size_t lane = 0; lane < 4; ++lane) lanes[lane] += terms[i + lane];
  }
  return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

template <bool fixed, Loss loss>
double sum_distance(const Outputs& outputs, const Targets& targets, size_t first, size_t rows) {
  double total = 0;
  for (size_t column = 0; column < outputs.count; ++column) {
    const float* given = column_at(outputs, column);
    const float* wanted = targets.values + column * targets.stride;
    const float sum = sum_weighted(targets, first, rows, [&](size_t row) {
      const Floats error = read<fixed>(given + row, outputs.step) - load(wanted + row);
      return loss == Loss::squared ? error * error : abs(error);
    });
    total += is_in_range(sum)
                 ? sum
                 : sum_distance_slowly<fixed, loss>(outputs, targets, column, first, rows);
  }
  return total;
}

template <bool fixed>
double add_chunks(double total, Loss loss, const Outputs& outputs, const Targets& targets) {
  for (size_t first = 0; first < targets.rows; first += kChunk) {
    const size_t rows = targets.rows - first < kChunk ? targets.rows - first : kChunk;
    if (loss == Loss::errors) {
      total += count_errors<fixed>(outputs, targets, first, rows);
    } else if (loss == Loss::squared) {
      total += sum_distance<fixed, Loss::squared>(outputs, targets, first, rows);
    } else {
      total += sum_distance<fixed, Loss::absolute>(outputs, targets, first, rows);
    }
  }
  return total;
}

double add(double total, Loss loss, const Outputs& outputs, const Targets& targets) {
  return outputs.step != 0 ? add_chunks<true>(total, loss, outputs, targets)
                           : add_chunks<false>(total, loss, outputs, targets);
}

double add_lanes(double total, const float* lanes, size_t chunks) {
  static_assert(kLanes == kSumLanes);
  for (size_t chunk = 0; chunk < chunks; ++chunk) {
    LaneSum lane_sum;
    for (size_t part = 0; part < kParts; ++part)
      lane_sum.parts[part] = load(lanes + chunk * kLanes + part * kWidth);
    const float sum = lane_sum.total();
    if (!is_in_range(sum)) return __builtin_nan("");
    total += sum;
  }
  return total;
}

void settle(const Outputs& outputs, size_t rows) {
  for (size_t column = 0; column < outputs.count; ++column) {
    for (size_t row = 0; row < rows; row += kWidth) {
      float* at = outputs.values + column * outputs.stride + row;
      const Floats value = outputs.step != 0 ? read<true>(at, outputs.step) : load(at);
      store(at, clamp(value, -kLargest, kLargest));
    }
  }
}

}  // namespace

template <>
const Losses& kernel_for<Losses, kLevel>() {
  static constexpr Losses table{add, add_lanes, settle};
  return table;
}

}  // namespace plgp
