// The vector algebra that scores a candidate factor. Row counts are multiples of sixteen.
#pragma once

#include <cstddef>

namespace plgp {

// Columns of equal length, `stride` floats apart.
struct Vectors {
  const float* values;
  size_t stride, count, rows;
};

// Sums over a column once it is weighted, scaled and centred.
struct Moments {
  float scale;  // what the column was multiplied by; not finite if the column is unusable
  float mean_part, squares, fourth_powers;
};

struct Algebra {
  static constexpr size_t kBatch = 4;

  // Multiplies by `weights`, scales to a largest value of 1, and removes the part along `unit`.
  Moments (*centre)(float* column, const float* weights, const float* unit, size_t rows);
  // For kBatch columns, `others.stride` apart: products[i * others.count + j] = column i . other j
  void (*dot_batch)(const float* columns, const Vectors& others, float* products);
};

}  // namespace plgp
