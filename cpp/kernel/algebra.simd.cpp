#include "kernel/algebra.hpp"

#include "kernel/simd.hpp"

namespace plgp {
namespace {

Moments centre(float* column, const float* weights, const float* unit, size_t rows) {
  Floats largest{};
  for (size_t i = 0; i < rows; i += kWidth) {
    const Floats weight = load(weights + i),
                 value = where(weight > 0, load(column + i) * weight, 0);
    store(column + i, value);
    largest = greater(abs(value), largest);
  }
  float peak = 0;
  for (size_t lane = 0; lane < kWidth; ++lane) peak = largest[lane] > peak ? largest[lane] : peak;
  const float scale = 1 / peak;
  const float mean_part =
      sum_lanes(rows, [&](size_t i) { return load(column + i) * scale * load(unit + i); });
  if (mean_part != mean_part) return {mean_part, 0, 0, 0};
  LaneSum squares, fourth_powers;
  for (size_t first = 0; first < rows; first += kLanes) {
    for (size_t part = 0, i = first; part < kParts; ++part, i += kWidth) {
      const Floats value = load(column + i) * scale - mean_part * load(unit + i);
      store(column + i, value);
      squares.parts[part] += value * value;
      fourth_powers.parts[part] += (value * value) * (value * value);
    }
  }
  return {scale, mean_part, squares.total(), fourth_powers.total()};
}

// Adds the products of `height` columns and `width` others to sums[other][column]. One part of the
// lanes at a time fits in registers.
template <size_t height, size_t width>
PLGP_INLINE void dot_tile(const float* columns, const float* others, size_t stride, size_t rows,
                          LaneSum (*sums)[height]) {
  for (size_t part = 0; part < kParts; ++part) {
    Floats partial[width][height];
    for (size_t j = 0; j < width; ++j) {
      for (size_t i = 0; i < height; ++i) partial[j][i] = sums[j][i].parts[part];
    }
    for (size_t row = part * kWidth; row < rows; row += kLanes) {
      for (size_t j = 0; j < width; ++j) {
        const Floats other = load(others + j * stride + row);
        for (size_t i = 0; i < height; ++i)
          partial[j][i] += load(columns + i * stride + row) * other;
      }
    }
    for (size_t j = 0; j < width; ++j) {
      for (size_t i = 0; i < height; ++i) sums[j][i].parts[part] = partial[j][i];
    }
  }
}

// Goes by blocks of rows, so that the columns stay in the first cache while the others go by.
template <size_t height, size_t width>
void dot(const float* columns, const Vectors& others, float* products) {
  constexpr size_t kGroup = 16, kRows = 1024;
  const size_t stride = others.stride;
  for (size_t first = 0; first < others.count; first += kGroup) {
    const size_t count = others.count - first < kGroup ? others.count - first : kGroup;
    LaneSum sums[kGroup][height];
    for (size_t row = 0; row < others.rows; row += kRows) {
      const size_t rows = others.rows - row < kRows ? others.rows - row : kRows;
      const float* group = others.values + first * stride + row;
      size_t j = 0;
      for (; j + width <= count; j += width) {
        dot_tile<height, width>(columns + row, group + j * stride, stride, rows, sums + j);
      }
      for (; j < count; ++j)
        dot_tile<height, 1>(columns + row, group + j * stride, stride, rows, sums + j);
    }
    for (size_t i = 0; i < height; ++i) {
      for (size_t j = 0; j < count; ++j)
        products[i * others.count + first + j] = sums[j][i].total();
    }
  }
}

}  // namespace

template <>
const Algebra& kernel_for<Algebra, kLevel>() {
  constexpr size_t kOthers = kWidth == 16 ? 4 : 2;  // as many as the registers hold
  static constexpr Algebra table{centre, dot<Algebra::kBatch, kOthers>};
  return table;
}

}  // namespace plgp
