// Proposes plain terms: for each parent term and column, the best piece to multiply it by.
#pragma once

#include "engine/workers.hpp"
#include "tables/term.hpp"
#include "variation/random.hpp"

namespace plgp::tables {

struct Parent {
  const Term* term;
  const float* gradient;  // one per row, summing to 0
};

struct SearchedColumn {
  uint32_t index;
  uint32_t levels;  // 0 unless it holds category codes
  float low, high;
  float direction;  // as in Scoring
};

struct PieceSearch {
  std::span<const float> curvature;  // one per row
  std::span<const int64_t> guides;   // rows at whose values the columns may be cut
  size_t knots;
  Scoring scoring;
  float table_prior;  // the curvature by which a level's mean is shrunk
};

struct Proposal {
  Piece piece;
  float gain = 0;        // the squared gradient over the curvature, times the piece's worth
  float table_gain = 0;  // for a table of the column's levels, less what chance would give
};

// Returns parents x columns.
std::vector<Proposal> propose_pieces(const Columns& sample, std::span<const Parent> parents,
                                     std::span<const SearchedColumn> columns,
                                     const PieceSearch& search, const Key& key, Workers& workers);

}  // namespace plgp::tables
