// Gives values their registers, and writes the loop over the rows.
#pragma once

#include <span>

#include "jit/graph.hpp"

namespace plgp::jit {

struct alignas(32) Vector {
  std::array<uint32_t, 8> lanes;
};

// Strides count bytes. `data` has the constants, and then room for values that are spilled.
// A function that sums takes whole chunks of rows, and writes the sixteen lanes of each chunk's sum
// to `outputs`. Its `output_stride` is the distance from the features to the targets.
using Function = void (*)(const float* features, float* outputs, Vector* data,
                          const float* features_end, size_t feature_stride, size_t output_stride);

// Appends a Function to `code`, and its data to `data`. A `fixed_stride` other than 0 is the
// feature stride of every call.
void emit(std::span<const Node> nodes, size_t fixed_stride, Assembler& code,
          std::vector<Vector>& data);

}  // namespace plgp::jit
