// Draws the rows that propose terms, with more of those that are fitted badly.
#pragma once

#include <span>
#include <vector>

namespace plgp::tables {

struct Drawn {
  size_t row;
  float boost;  // the inverse of its chance
};

// Returns a systematic sample of about `count` rows. `gradient` is outputs x rows, and `offset`
// is from 0 to 1.
std::vector<Drawn> draw(std::span<const float> gradient, std::span<const float> curvature,
                        double count, double offset);

}  // namespace plgp::tables
