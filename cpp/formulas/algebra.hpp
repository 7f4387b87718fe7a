// Rewrites of a formula that keep its values.
#pragma once

#include "formulas/formula.hpp"

namespace plgp::formulas {

// Folds constants, merges like terms and factors, drops needless brackets and sorts. Each group is
// scaled so that one coefficient is 1 or -1, or else the constants would not be identifiable.
void normalise(Sum& formula, const Grammar& grammar);

// Normalises as if every base were positive, so that the root of a square is its base. The values
// change if one is not. Returns whether there was such a root.
bool open_roots(Sum& formula, const Grammar& grammar);

// Moves common factors into or out of brackets, where that shortens the description.
void factorise(Sum& formula, const Grammar& grammar);

}  // namespace plgp::formulas
