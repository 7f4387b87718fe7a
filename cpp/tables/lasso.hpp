// Minimises  sum over outputs of (w' gram w / 2 - w' moments)  +  sum of penalties[j] * |w[j]|,
// where w[j] holds term j's weight in each output.
#pragma once

#include <cstddef>
#include <span>

namespace plgp::tables {

struct Lasso {
  size_t terms, outputs;
  const double* gram;       // terms x terms
  const double* moments;    // terms x outputs
  const double* penalties;  // per term
  const double* signs;      // per term: 1 or -1 if its weights may not have the other sign, or 0
};

// Coordinate descent from `weights`, until a sweep gains under `tolerance` of all sweeps' gain.
void descend(const Lasso& lasso, double* weights, size_t sweeps, double tolerance);

// Backward elimination. It drops the term that gains least over its price while that gain is under
// the price, or the terms are too many or too large. The others make up for it, by the `inverse`
// of their Gram matrix, which is overwritten.
void eliminate(std::span<double> inverse, std::span<double> weights, std::span<const double> prices,
               std::span<const double> sizes, double most_terms, double most_size);

}  // namespace plgp::tables
