// Picks each row's class. Include this from *.simd.cpp only.
#pragma once

#include "kernel/losses.hpp"
#include "kernel/simd.hpp"

namespace plgp {
namespace {

constexpr float kLargest = __FLT_MAX__;

// Rows go by strips of this many vectors, which gives the CPU independent chains.
constexpr size_t kStripVectors = 4, kStrip = kStripVectors * kWidth;

// The first class with the highest score, for a strip of rows.
struct Contest {
  Floats best[kStripVectors], winner[kStripVectors] = {};

  PLGP_INLINE Contest() {
    for (Floats& score : best) score = splat(-kLargest);
  }

  // Enters the classes in order. scores(i) gives vector i of the strip.
  template <class Scores>
  PLGP_INLINE void enter(Floats entrant, Scores scores) {
    for (size_t i = 0; i < kStripVectors; ++i) {
      const Floats score = scores(i);
      winner[i] = where(score > best[i], entrant, winner[i]);
      best[i] = greater(score, best[i]);
    }
  }
};

// Charges the rows of one strip for a wrong class.
struct Marking {
  Floats label[kStripVectors], cost[kStripVectors];

  PLGP_INLINE Marking(const Targets& targets, size_t first) {
    for (size_t i = 0, row = first; i < kStripVectors; ++i, row += kWidth) {
      label[i] = load(targets.values + row);
      cost[i] = targets.weights ? load(targets.weights + row) : splat(1);
    }
    if (first + kStrip <= targets.rows) return;
    for (size_t i = 0; i < kStripVectors; ++i) {
      cost[i] = where(among_first(targets.rows - first, i), cost[i], 0);
    }
  }

  PLGP_INLINE void charge(const Contest& contest, LaneSum& errors) const {
    for (size_t i = 0; i < kStripVectors; ++i) {
      errors.parts[i % kParts] += where(contest.winner[i] != label[i], cost[i], 0);
    }
  }
};

}  // namespace
}  // namespace plgp
