// The inner loops of coevolution: sums of stored columns, and distances between factors.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernel/losses.hpp"

namespace plgp {

// Fixed-point columns of one block of rows.
struct Cells {
  float* values;
  size_t stride;
};

// Columns that are sums of cells. Sum i adds the terms from ends[i - 1] to ends[i], at least one.
struct Sums {
  const uint32_t *ends, *terms;
  size_t count;
};

struct Difference {
  uint32_t added, subtracted;
};

// Blueprints as sums of parts, which are made from cells first. The first parts are the common
// sums, one per output, and the others are differences.
struct Recipe {
  Sums common;
  const Difference* differences;
  size_t difference_count;
  Sums columns;  // blueprint by blueprint, and output by output
};

struct BlueprintKernels {
  // These two may cover `rows` rounded up to whole tiles.
  void (*make_parts)(Recipe recipe, Cells cells, Cells parts, size_t rows);
  void (*sum)(Sums sums, Cells cells, Cells to, size_t rows);
  // Writes each blueprint's weighted errors on one chunk. `room` needs a chunk of floats for each
  // part and blueprint. The step must be a power of two, so that it changes no comparison.
  void (*count_errors)(Recipe recipe, Cells cells, const Targets& targets, float* room,
                       double* errors);
  // For each of `count` lists of 32-bit words in `others`, how many differ from those of `one`.
  void (*words_apart)(const void* one, const void* others, size_t words, size_t count,
                      float* apart);
};

}  // namespace plgp
