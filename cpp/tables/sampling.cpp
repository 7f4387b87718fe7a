#include "tables/sampling.hpp"

#include <algorithm>
#include <cmath>

namespace plgp::tables {
namespace {

constexpr double kEvenShare = 1e-3;  // of the chances, so that no row has none
constexpr double kMostGrowth = 4;    // so that rows of next to no weight stay unlikely

// Several sums at once hide the latency of adding.
template <class Value>
double sum_of(size_t count, Value value) {
  double sums[4] = {};
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    for (size_t lane = 0; lane < 4; ++lane) sums[lane] += value(i + lane);
  }
  for (; i < count; ++i) sums[0] += value(i);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace

std::vector<Drawn> draw(std::span<const float> gradient, std::span<const float> curvature,
                        double count, double offset) {
  const size_t rows = curvature.size();
  std::vector<float> sizes(rows);
  for (size_t first = 0; first < gradient.size(); first += rows) {
    for (size_t i = 0; i < rows; ++i) sizes[i] += gradient[first + i] * gradient[first + i];
  }
  for (float& size : sizes) size = std::sqrt(size);
  const double per_size = 1 / (sum_of(rows, [&](size_t i) { return sizes[i]; }) + 1e-300);
  const double per_curvature = 1 / (sum_of(rows, [&](size_t i) { return curvature[i]; }) + 1e-300);
  const double least = kEvenShare / static_cast<double>(rows), wanted = std::max(count, 2.0);
  std::vector<double> shares(rows);
  for (size_t i = 0; i < rows; ++i) {
    shares[i] = sizes[i] * per_size + curvature[i] * per_curvature + least;
  }
  // Some chances reach 1, and leave room for the others.
  const double first_scale = wanted / sum_of(rows, [&](size_t i) { return shares[i]; });
  double scale = first_scale;
  const auto chance = [&](size_t i) { return std::min(shares[i] * scale, 1.0); };
  for (int pass = 0; pass < 2; ++pass) {
    scale = std::min(scale * wanted / sum_of(rows, chance), kMostGrowth * first_scale);
  }
  std::vector<size_t> chosen(rows + 1);
  size_t found = 0;
  double reached = offset;
  for (size_t i = 0; i < rows; ++i) {  // without a branch, which would often be mispredicted
    chosen[found] = i;
    reached += chance(i);
    found += reached >= static_cast<double>(found + 1);
  }
  std::vector<Drawn> drawn(found);
  for (size_t i = 0; i < found; ++i)
    drawn[i] = {chosen[i], static_cast<float>(1 / chance(chosen[i]))};
  return drawn;
}

}  // namespace plgp::tables
