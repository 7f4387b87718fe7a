// Lists every small expression of a few atoms, and finds the one or two that fit a target best.
//
// Take from each expression's column its part along the target. Two expressions span the target
// exactly if what is left of them is parallel, so sorting finds such a pair among millions.
#pragma once

#include "formulas/least_squares.hpp"
#include "variation/random.hpp"

namespace plgp::formulas {

// A linear model on the first rows of a sample: target = known columns + direction * expressions.
struct Regression {
  size_t rows;
  bool is_logarithmic;  // the expressions enter by the logarithms of their sizes
  Column target, direction;
  std::vector<Column> nuisances;  // columns that may take any coefficient
  std::vector<Term> givens;       // these enter as the expressions do, in every model
};

struct Summand {
  Term term;
  double amount;
};

// Returns a few models, best first. Each has the givens that it needs, and one or two expressions.
std::vector<std::vector<Summand>> enumerate(const Regression& regression,
                                            const std::vector<Term>& atoms, size_t count,
                                            const Grammar& grammar, Fitter& fitter, Random& random);

}  // namespace plgp::formulas
