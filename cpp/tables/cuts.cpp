#include "tables/cuts.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <vector>

#include "kernel/level.hpp"

namespace plgp::tables {
namespace {

// The number of fewest digits from `low` up to, but not including, `high`.
float roundest(float low, double high) {
  if (low <= 0 && high > 0) return 0;
  if (!(high > low)) return low;
  double step = 1;
  while (step < high - low) step *= 10;
  while (step > 10 * (high - low)) step /= 10;
  for (double unit : {10 * step, step, step / 2, step / 10}) {
    for (double count : {std::floor(low / unit), std::ceil(low / unit)}) {
      const double value = count * unit;
      if (value < high && std::abs(value) < FLT_MAX && static_cast<float>(value) >= low)
        return static_cast<float>(value);
    }
  }
  return low;
}

// Evenly spaced ones of the sorted, distinct values, and both ends of their widest gap, which may
// part a code for missing values from the real ones.
std::vector<float> thinned(const std::vector<float>& values, size_t most, Random& random) {
  size_t widest = 0;
  for (size_t i = 1; i + 1 < values.size(); ++i) {
    if (values[i + 1] - values[i] > values[widest + 1] - values[widest]) widest = i;
  }
  const double stride = static_cast<double>(values.size()) / static_cast<double>(most - 4);
  double next = stride * random.uniform();
  std::vector<float> kept;
  for (size_t i = 0; i < values.size(); ++i) {
    const bool is_due = static_cast<double>(i + 1) > next;
    next += is_due ? stride : 0;
    if (is_due || i == 0 || i + 1 == values.size() || i == widest || i == widest + 1)
      kept.push_back(values[i]);
  }
  kept.erase(kept.begin() + std::min(kept.size(), most) - 1, kept.end() - 1);
  return kept;
}

void place_knots(std::vector<float> values, size_t most, Random& random, Cuts& cuts) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  if (values.size() > most) values = thinned(values, most, random);
  for (size_t i = 0; i < values.size(); ++i) {
    float knot = values[i];
    if (i > 0 && i + 1 < values.size()) {
      const double gap = std::min(double{values[i + 1]} - knot, double{knot} - values[i - 1]);
      knot = roundest(knot, knot + gap / 2);
    }
    if (i == 0 || knot - cuts.knots[cuts.count - 1] > FLT_MIN) cuts.knots[cuts.count++] = knot;
  }
}

void describe_bins(std::span<const float> column, const uint32_t* bins, Cuts& cuts) {
  // A few thousand rows say enough. A bin that they miss is taken to sit at its knot.
  constexpr size_t kRows = 4096;
  double sums[Cuts::kMost] = {}, counts[Cuts::kMost] = {};
  std::fill_n(cuts.least, cuts.count, FLT_MAX);
  std::fill_n(cuts.greatest, cuts.count, -FLT_MAX);
  for (size_t row = 0, step = column.size() / kRows + 1; row < column.size(); row += step) {
    const uint32_t bin = bins[row];
    sums[bin] += column[row];
    counts[bin] += 1;
    cuts.least[bin] = std::min(cuts.least[bin], column[row]);
    cuts.greatest[bin] = std::max(cuts.greatest[bin], column[row]);
  }
  cuts.is_discrete = cuts.count > 2;
  for (size_t bin = 0; bin < cuts.count; ++bin) {
    const float knot = cuts.knots[bin];
    if (counts[bin] == 0) cuts.least[bin] = cuts.greatest[bin] = knot;
    cuts.means[bin] = counts[bin] > 0 ? static_cast<float>(sums[bin] / counts[bin]) : knot;
    cuts.is_discrete &= cuts.least[bin] == knot && knot == std::floor(knot);
  }
}

}  // namespace

Cuts cut(std::span<const float> column, std::span<const int64_t> guides, float low, float high,
         size_t most, Random random, uint32_t* bins) {
  std::vector<float> values{low, high};
  for (int64_t row : guides) values.push_back(std::clamp(column[row], low, high));
  Cuts cuts;
  place_knots(std::move(values), most, random, cuts);
  kernel<Pieces>().find_bins(column.data(), column.size(), cuts, bins);
  describe_bins(column, bins, cuts);
  return cuts;
}

Piece piece_of(const Cuts& cuts, uint32_t column, Shape shape, size_t from, size_t to) {
  const float knot = cuts.knots[from];
  if (shape <= Shape::falling) return {column, shape, knot, cuts.knots[to]};
  if (shape >= Shape::equal) return {column, shape, knot, 0};
  // A step lies between values of the data, so that rounding cannot put a row on its other side.
  const double gap = double{cuts.least[from + 1]} - knot;
  if (cuts.greatest[from] < knot || !(gap > 0)) return {column, shape, knot, 0};
  return {column, shape, roundest(static_cast<float>(knot + 0.3 * gap), knot + 0.7 * gap), 0};
}

}  // namespace plgp::tables
