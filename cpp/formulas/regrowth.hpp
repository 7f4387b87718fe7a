// Replaces a part of a formula with the best of an enumeration. The rest of the formula says what
// values the part should have had, and the part itself suggests what it may be a function of.
#pragma once

#include "formulas/sprouts.hpp"

namespace plgp::formulas {

// `fitter` is left to the formula, and `spare` to its parts. Atoms are also drawn from the `donor`.
std::vector<Sum> regrow(const Sum& parent, const Sum& donor, FeatureSet features,
                        size_t expressions, const Grammar& grammar, Sprouter& sprouter,
                        Fitter& fitter, Fitter& spare, Random& random);

}  // namespace plgp::formulas
