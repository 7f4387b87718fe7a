// Gives values their registers, and writes the loop over the rows.
#pragma once

#include <span>

#include "jit/graph.hpp"

namespace plgp::jit {

struct alignas(32) Vector {
  std::array<uint32_t, 8> lanes;
};

// Strides count bytes. `data` has the constants, and then room for values that are spilled.
using Function = void (*)(const float* features, float* outputs, Vector* data,
                          const float* features_end, size_t feature_stride, size_t output_stride);

// Appends a Function to `code`, and its data to `data`.
void emit(std::span<const Node> nodes, Assembler& code, std::vector<Vector>& data);

}  // namespace plgp::jit
