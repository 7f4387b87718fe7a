// Finishes formulas on all the rows, and measures them by description length.
#pragma once

#include "formulas/search.hpp"

namespace plgp::formulas {

// A model of the noise. `offset` makes its description lengths comparable with the others'.
struct Noise {
  Sample sample;
  double offset;
};

// All that is known of one target.
struct Evidence {
  Grammar grammar;
  std::vector<Noise> noises;
  std::vector<Term> groups;
  Sample surroundings;  // points where a formula must be tame: between the rows, and then past them
  size_t between;       // how many are between
};

struct Assessment {
  Sum formula;
  size_t noise;
  double loss;
  double length;  // of the formula alone
  double nats;    // of the formula and its errors
  bool is_exact;  // to the rounding of float64
  bool is_fine;   // to about seven digits
};

// `front` has the length and nats of each formula already known. Those that it beats are skipped,
// as is all but the best once `work` is spent.
std::vector<Assessment> assess(std::vector<Sum> formulas, const Evidence& evidence,
                               std::span<const std::pair<double, double>> front, double work,
                               const std::function<bool()>& is_cancelled, Tally& tally);

}  // namespace plgp::formulas
