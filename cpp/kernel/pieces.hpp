// The loops over rows that evaluate plain terms, and the histograms that propose them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace plgp {

// Python's `Shape` has the same order.
enum class Shape : uint32_t { rising, falling, above, below, equal, unequal };

// A function of one column, from 0 to 1. Only a ramp uses `high`.
struct Piece {
  uint32_t column;
  Shape shape;
  float low, high;
};

// Histograms serve this many parent terms at once, one in each lane.
inline constexpr size_t kParents = 16;

// Sums over rows, for each parent p, of gradient * p, curvature * p and curvature * p * p.
struct alignas(64) Cell {
  float gradient[kParents], mass[kParents], squares[kParents];
};

// A numeric column, cut so that bin i holds the values in (knots[i - 1], knots[i]].
struct Cuts {
  static constexpr size_t kMost = 64;
  size_t count = 0;
  float knots[kMost], means[kMost], least[kMost], greatest[kMost];
  bool is_discrete = false;  // a few whole numbers, each with a bin of its own
};

// What a candidate's gain is weighed against.
struct Scoring {
  float curvature;                       // summed over the rows
  float prior;                           // added to a candidate's own curvature
  float line, hinge, ramp, step, level;  // what the gain of each kind of piece is multiplied by
  float direction;                       // 1 or -1 if the model must rise or fall with the column
};

// The best piece for each parent. `from` and `to` are bins.
struct BestPieces {
  float gain[kParents] = {};
  int32_t shape[kParents] = {}, from[kParents] = {}, to[kParents] = {};
};

// Columns are padded to a multiple of sixteen rows, and these may touch the padding.
struct Pieces {
  // Sets `out` to the piece's values, or multiplies it by them.
  void (*apply)(const Piece& piece, const float* column, float* out, size_t rows, bool multiplies);
  float (*weighted_squares)(const float* column, const float* weights, size_t rows);
  void (*find_bins)(const float* column, size_t rows, const Cuts& cuts, uint32_t* bins);
  void (*accumulate)(const uint32_t* bins, const Cell* rows, size_t count, Cell* histogram);
  // Ramps and steps.
  void (*search_cuts)(const Cell* histogram, const Cuts& cuts, const Scoring&, BestPieces& best);
  // Single levels, and all levels but one.
  void (*search_levels)(const Cell* histogram, size_t levels, const Scoring&, BestPieces& best);
  // How far a table of the levels would gain more than it does by chance, for each parent.
  void (*screen_table)(const Cell* histogram, size_t levels, float prior, const float* dispersion,
                       float* gains);
};

}  // namespace plgp
