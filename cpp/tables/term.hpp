// The terms of a table model, scaled to at most 1 in size, as the solver sees them.
#pragma once

#include <optional>
#include <vector>

#include "engine/machine.hpp"
#include "kernel/pieces.hpp"

namespace plgp::tables {

// A value for each level of a column of category codes.
struct LevelTable {
  uint32_t column;
  std::vector<float> values;
};

// An evolved factor. Its result is clipped to a range, which is then mapped to 0 and 1.
struct Evolved {
  Routine routine;
  float low, high;
};

// The product of its parts. With none, it is 1.
struct Term {
  std::vector<Piece> pieces;
  std::optional<LevelTable> table;
  std::optional<Evolved> evolved;

  // Throws unless the columns have all that the term reads.
  void check(const Columns& columns) const;
  // `out` needs room for whole tiles.
  void evaluate(const Inputs& inputs, Machine& machine, float* out) const;
};

// Throws unless a ramp has a width whose inverse float32 can hold.
void check(const Piece& piece);

// The position of a category code among that many levels. Any other number is the last.
inline size_t level_of(float code, size_t levels) {
  return code >= 0 && code < static_cast<float>(levels) ? static_cast<size_t>(code) : levels - 1;
}

// Adds gradient * parent and curvature * parent * parent to the entries of each row's level.
void add_level_sums(const Term& parent, uint32_t column, const Columns& columns,
                    const float* gradient, const float* curvature, std::span<double> gradients,
                    std::span<double> curvatures);

}  // namespace plgp::tables
