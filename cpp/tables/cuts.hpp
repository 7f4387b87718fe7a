// Chooses where to cut a numeric column, afresh in each round, so that the knots of later terms can
// improve on those of earlier ones.
#pragma once

#include <span>

#include "kernel/pieces.hpp"
#include "variation/random.hpp"

namespace plgp::tables {

// Puts up to `most` round knots at random quantiles of the `guides`, which are rows, from `low` to
// `high`. Then writes each row's bin, and describes the bins.
Cuts cut(std::span<const float> column, std::span<const int64_t> guides, float low, float high,
         size_t most, Random random, uint32_t* bins);

// The piece that a search of the bins chose.
Piece piece_of(const Cuts& cuts, uint32_t column, Shape shape, size_t from, size_t to);

}  // namespace plgp::tables
