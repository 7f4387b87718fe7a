#include "tables/lasso.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace plgp::tables {
namespace {

void subtract(double* __restrict to, const double* __restrict from, double amount, size_t count) {
  for (size_t i = 0; i < count; ++i) to[i] -= amount * from[i];
}

}  // namespace

void descend(const Lasso& lasso, double* weights, size_t sweeps, double tolerance) {
  const size_t terms = lasso.terms, outputs = lasso.outputs;
  std::vector<double> residuals(outputs * terms), pull(outputs);  // outputs x terms
  for (size_t j = 0; j < terms; ++j) {
    for (size_t k = 0; k < outputs; ++k) {
      residuals[k * terms + j] += lasso.moments[j * outputs + k];
      if (const double weight = weights[j * outputs + k])
        subtract(&residuals[k * terms], lasso.gram + j * terms, weight, terms);
    }
  }
  for (double total = 0; sweeps-- > 0;) {
    double gain = 0;
    for (size_t j = 0; j < terms; ++j) {
      const double curvature = lasso.gram[j * terms + j];
      double* own = weights + j * outputs;
      double squares = 0;
      for (size_t k = 0; k < outputs; ++k) {
        pull[k] = residuals[k * terms + j] + curvature * own[k];
        if (pull[k] * lasso.signs[j] < 0) pull[k] = 0;
        squares += pull[k] * pull[k];
      }
      const double length = std::sqrt(squares);
      const double share = length > lasso.penalties[j] ? 1 - lasso.penalties[j] / length : 0;
      for (size_t k = 0; k < outputs; ++k) {
        const double weight = share * pull[k] / curvature, change = weight - own[k];
        if (change == 0) continue;
        own[k] = weight;
        gain += curvature * change * change;
        subtract(&residuals[k * terms], lasso.gram + j * terms, change, terms);
      }
    }
    if (!(gain > tolerance * (total += gain))) return;
  }
}

void eliminate(std::span<double> inverse, std::span<double> weights, std::span<const double> prices,
               std::span<const double> sizes, double most_terms, double most_size) {
  const size_t terms = prices.size(), outputs = terms ? weights.size() / terms : 0;
  std::vector<size_t> kept(terms);
  std::iota(kept.begin(), kept.end(), 0);
  double size = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  std::vector<double> worths(terms);
  while (!kept.empty()) {
    const bool is_too_large = size > most_size;
    for (size_t j : kept) {
      const double* own = &weights[j * outputs];
      const double gain = std::inner_product(own, own + outputs, own, 0.0) / inverse[j * terms + j];
      worths[j] = (gain / 2 - prices[j]) / (is_too_large ? sizes[j] : 1);
    }
    const auto weakest = std::ranges::min_element(kept, {}, [&](size_t j) { return worths[j]; });
    const size_t dropped = *weakest;
    if (worths[dropped] >= 0 && !is_too_large && static_cast<double>(kept.size()) <= most_terms)
      return;
    kept.erase(weakest);
    size -= sizes[dropped];
    const double* row = &inverse[dropped * terms];
    for (size_t j : kept) {
      const double share = row[j] / row[dropped];
      subtract(&weights[j * outputs], &weights[dropped * outputs], share, outputs);
      subtract(&inverse[j * terms], row, share, terms);
    }
    std::fill_n(&weights[dropped * outputs], outputs, 0.0);
  }
}

}  // namespace plgp::tables
