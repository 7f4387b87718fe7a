// Losses over a block of outputs that is still in the CPU's cache.
#pragma once

#include <cstddef>
#include <cstdint>

namespace plgp {

// Rows are summed in float32 by chunks of this size, and chunks in float64. Blocks start on chunk
// boundaries, so the size of a block never changes a sum.
inline constexpr size_t kChunk = 256;
inline constexpr size_t kSumLanes = 16;

enum class Loss { errors, squared, absolute };

// A program's outputs on a block of rows, one column per output.
struct Outputs {
  float* values;
  size_t stride, count;
  float step = 0;                         // if not 0, the values are int32 multiples of this
  const uint32_t* classes = nullptr;      // each column's class, if some classes have none
  const float* const* columns = nullptr;  // if given, a loss reads each column from here instead
};

// The matching rows of the data. For Loss::errors there is one column, of class indices.
struct Targets {
  const float* values;
  size_t stride;
  const float* weights;  // may be null
  size_t rows;
};

struct Losses {
  // Returns `total` plus the weighted loss of each row.
  double (*add)(double total, Loss loss, const Outputs& outputs, const Targets& targets);
  // The same for chunks that are already summed in lanes. Gives NaN if one is too large or too
  // small for float32, so that `add` is needed.
  double (*add_lanes)(double total, const float* lanes, size_t chunks);
  // Turns outputs into finite floats: infinities saturate, and NaN is the lowest float.
  void (*settle)(const Outputs& outputs, size_t rows);
};

}  // namespace plgp
