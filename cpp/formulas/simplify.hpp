// Frees the numbers of a formula, and fixes those that the data do not need free.
#pragma once

#include "formulas/least_squares.hpp"

namespace plgp::formulas {

// What the search lowers: the nats to describe a formula, and then its errors on `rows` rows.
struct Criterion {
  const Grammar& grammar;
  double rows;

  double of_loss(double loss, const Fitter& fitter) const {
    return rows / 2 * std::log(std::max(loss, fitter.floor()));
  }
  Effort effort(int steps) const { return {steps, 0.2 / rows}; }
};

// Frees each coefficient, but for the one that fixes the scale of a group. With `unties`, those
// that were one constant become several. Equal sums stay equal.
void free_coefficients(Sum& formula, const Grammar& grammar, bool unties = false);
// Frees a term's powers, and gives it a free power of each of `features`.
void free_powers(Term& term, FeatureSet features, uint64_t salt);

// Drops terms and factors, rounds powers and ties constants while the criterion falls, by the
// method of Optimal Brain Surgeon. Coefficients are rounded only in an exact fit. It ends after
// `patience` attempts have failed, and returns the loss.
double simplify(Sum& formula, Fitter& fitter, const Criterion& criterion, int patience);

}  // namespace plgp::formulas
