#include "kernel/pieces.hpp"

#include "kernel/simd.hpp"

namespace plgp {
namespace {

template <class Value>
PLGP_INLINE void write(const float* column, float* out, size_t rows, bool multiplies, Value value) {
  if (multiplies) {
    for (size_t i = 0; i < rows; i += kWidth)
      store(out + i, load(out + i) * value(load(column + i)));
  } else {
    for (size_t i = 0; i < rows; i += kWidth) store(out + i, value(load(column + i)));
  }
}

void apply(const Piece& piece, const float* column, float* out, size_t rows, bool multiplies) {
  const float low = piece.low, high = piece.high;
  const auto run = [&](auto value) { write(column, out, rows, multiplies, value); };
  switch (piece.shape) {
    case Shape::rising:
    case Shape::falling: {
      const bool rises = piece.shape == Shape::rising;
      const float origin = rises ? low : high, slope = (rises ? 1 : -1) / (high - low);
      return run([=](Floats x) { return (clamp(x, low, high) - origin) * slope; });
    }
    case Shape::above:
      return run([=](Floats x) { return where(x > low, 1, 0); });
    case Shape::below:
      return run([=](Floats x) { return where(x < low, 1, 0); });
    case Shape::equal:
      return run([=](Floats x) { return where(abs(x - low) < 0.5f, 1, 0); });
    case Shape::unequal:
      return run([=](Floats x) { return where(abs(x - low) > 0.5f, 1, 0); });
  }
}

float weighted_squares(const float* column, const float* weights, size_t rows) {
  return sum_lanes(
      rows, [&](size_t i) { return load(column + i) * load(column + i) * load(weights + i); });
}

void find_bins(const float* column, size_t rows, const Cuts& cuts, uint32_t* bins) {
  for (size_t first = 0; first < rows; first += kLanes) {
    Ints passed[kParts] = {};
    for (size_t knot = 0; knot + 1 < cuts.count; ++knot) {
      for (size_t part = 0; part < kParts; ++part)
        passed[part] -= load(column + first + part * kWidth) > cuts.knots[knot];
    }
    for (size_t part = 0; part < kParts; ++part) store(bins + first + part * kWidth, passed[part]);
  }
}

void accumulate(const uint32_t* bins, const Cell* rows, size_t count, Cell* histogram) {
  for (size_t row = 0; row < count; ++row) {
    auto* to = reinterpret_cast<float*>(histogram + bins[row]);
    const auto* from = reinterpret_cast<const float*>(rows + row);
    for (size_t i = 0; i < 3 * kParents; i += kWidth) store(to + i, load(to + i) + load(from + i));
  }
}

// A Cell's sums for some of the parents.
struct Sums {
  Floats gradient{}, mass{}, squares{};

  static Sums of(const Cell& cell, size_t lane) {
    return {load(cell.gradient + lane), load(cell.mass + lane), load(cell.squares + lane)};
  }
  Sums operator+(const Sums& other) const {
    return {gradient + other.gradient, mass + other.mass, squares + other.squares};
  }
  Sums operator-(const Sums& other) const {
    return {gradient - other.gradient, mass - other.mass, squares - other.squares};
  }
  // The sums of the parent times a constant.
  Sums times(float value) const {
    return {gradient * value, mass * value, squares * (value * value)};
  }
};

// Keeps the best candidate of each lane.
class Contest {
 public:
  Contest(const Scoring& scoring, const Sums& total, BestPieces& best, size_t lane)
      : scoring_(scoring),
        share_(1 / scoring.curvature),
        floor_(scoring.prior + 1e-4f * total.squares),  // the second part covers rounding
        best_(best),
        lane_(lane),
        gain_(load(best.gain + lane)) {}

  PLGP_INLINE void offer(const Sums& sums, float worth, Shape shape, size_t from, size_t to) {
    const Floats variance =
        greater(sums.squares - sums.mass * sums.mass * share_, splat(0)) + floor_;
    const Floats squared = sums.gradient * sums.gradient * worth;
    const float slope = shape == Shape::rising || shape == Shape::above ? 1 : -1;
    const Ints wins =
        (squared > gain_ * variance) & (sums.gradient * (slope * scoring_.direction) <= 0);
    gain_ = wins ? squared / variance : gain_;
    choice_ = wins ? static_cast<int32_t>(shape) + static_cast<int32_t>(to << 3) + Ints{} : choice_;
    from_ = wins ? static_cast<int32_t>(from) + Ints{} : from_;
  }

  void finish() {
    const Ints won = gain_ > load(best_.gain + lane_);
    const auto update = [&](int32_t* field, Ints value) {
      store(field + lane_, won ? value : load<Ints>(field + lane_));
    };
    update(best_.shape, choice_ & 7);
    update(best_.from, from_);
    update(best_.to, choice_ >> 3);
    store(best_.gain + lane_, gain_);
  }

 private:
  const Scoring scoring_;
  const float share_;
  const Floats floor_;
  BestPieces& best_;
  const size_t lane_;
  Floats gain_;
  Ints choice_{}, from_{};
};

// The widths, in bins, of the ramps that are tried between two inner knots: 1 to 4, 6, 8, 11, ...
constexpr uint64_t kWidths = 0b1'0000000'1'00000'1'0000'1'000'1'00'1'0'1'0'1111'0;

void search_cuts(const Cell* histogram, const Cuts& cuts, const Scoring& scoring,
                 BestPieces& best) {
  const size_t last = cuts.count - 1;
  for (size_t lane = 0; lane < kParents; lane += kWidth) {
    Sums after[Cuts::kMost];  // of the later bins
    for (size_t bin = last; bin > 0; --bin)
      after[bin - 1] = after[bin] + Sums::of(histogram[bin], lane);
    const Sums total = after[0] + Sums::of(histogram[0], lane);
    Contest contest(scoring, total, best, lane);
    for (size_t from = 0; from < last; ++from) {
      const float step = last == 1 ? scoring.line : scoring.step;
      contest.offer(after[from], step, Shape::above, from, from);
      contest.offer(total - after[from], step, Shape::below, from, from);
      // Sums over the bins on the slope. As the ramp widens, its values there all shrink alike.
      Sums slope;
      Floats firsts{};  // of curvature * parent * parent * ramp
      for (size_t to = from + 1; to <= last; ++to) {
        const float unit = 1 / (cuts.knots[to] - cuts.knots[from]);
        const float shrink = (cuts.knots[to - 1] - cuts.knots[from]) * unit;
        const float value = (cuts.means[to] - cuts.knots[from]) * unit;
        const Sums bin = Sums::of(histogram[to], lane);
        slope = slope.times(shrink) + bin.times(value);
        firsts = firsts * shrink + bin.squares * value;
        if (to == from + 1 && cuts.least[to] == cuts.greatest[to]) continue;  // it is a step
        const int edges = (from == 0) + (to == last);
        if (edges == 0 && !(kWidths >> (to - from) & 1)) continue;
        const Sums rising = slope + after[to];
        Sums falling = total - rising;
        falling.squares = total.squares - 2 * (firsts + after[to].squares) + rising.squares;
        const float worth = edges == 2 ? scoring.line : edges == 1 ? scoring.hinge : scoring.ramp;
        contest.offer(rising, worth, Shape::rising, from, to);
        contest.offer(falling, worth, Shape::falling, from, to);
      }
    }
    contest.finish();
  }
}

Sums total_of(const Cell* histogram, size_t levels, size_t lane) {
  Sums total;
  for (size_t level = 0; level < levels; ++level) total = total + Sums::of(histogram[level], lane);
  return total;
}

void search_levels(const Cell* histogram, size_t levels, const Scoring& scoring, BestPieces& best) {
  for (size_t lane = 0; lane < kParents; lane += kWidth) {
    const Sums total = total_of(histogram, levels, lane);
    Contest contest(scoring, total, best, lane);
    for (size_t level = 0; level < levels; ++level) {
      const Sums own = Sums::of(histogram[level], lane);
      contest.offer(own, scoring.level, Shape::equal, level, 0);
      if (levels <= Cuts::kMost) contest.offer(total - own, scoring.step, Shape::unequal, level, 0);
    }
    contest.finish();
  }
}

void screen_table(const Cell* histogram, size_t levels, float prior, const float* dispersion,
                  float* gains) {
  for (size_t lane = 0; lane < kParents; lane += kWidth) {
    const Sums total = total_of(histogram, levels, lane);
    const Floats mean = total.gradient / (total.squares + prior);
    Floats gain{}, freedom{}, spread{};
    for (size_t level = 0; level < levels; ++level) {
      const Sums own = Sums::of(histogram[level], lane);
      const Floats gradient = own.gradient - mean * own.squares,
                   inverse = 1 / (own.squares + prior);
      gain += gradient * gradient * inverse;
      freedom += own.squares * inverse;
      spread += (own.squares * inverse) * (own.squares * inverse);
    }
    store(gains + lane, gain - load(dispersion + lane) * (freedom + sqrt(2 * spread)));
  }
}

}  // namespace

template <>
const Pieces& kernel_for<Pieces, kLevel>() {
  static constexpr Pieces table{apply,       weighted_squares, find_bins,   accumulate,
                                search_cuts, search_levels,    screen_table};
  return table;
}

}  // namespace plgp
