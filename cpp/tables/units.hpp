// Rewrites an expression of standardised features as one of the columns themselves.
#pragma once

#include "fitted/expression.hpp"

namespace plgp::tables {

// A standardised feature: (column - shift) * scale.
struct Standardized {
  uint32_t column;
  float shift, scale;
};

// The result equals the original up to a scale and an offset, which a weight and the bias absorb.
// Scales and offsets move towards the root, so few of them cost an instruction.
std::optional<Expression> in_own_units(const Expression& expression,
                                       std::span<const Standardized> features);

}  // namespace plgp::tables
