// The description length of a formula: the nats that it takes to write it down.
#pragma once

#include "formulas/formula.hpp"

namespace plgp::formulas {

struct Description {
  double length;  // infinite if the grammar does not allow the formula
  size_t constants;
};

Description describe(const Sum& formula, const Grammar& grammar);

// Frees each fixed coefficient that needs a unit, so that the formula is consistent.
void free_dimensional(Sum& formula, const Grammar& grammar);

// As in the corrected Akaike criterion: on few rows, each further constant flatters the fit more.
double few_rows_length(size_t constants, const Grammar& grammar);
double constant_length(const Grammar& grammar);
// A feature with a negative power inside a denominator costs more, as a fraction in a fraction.
double power_length(double power, bool is_in_denominator = false);
double coefficient_length(double coefficient);
double base_length(const Factor& factor, const Grammar& grammar);
double term_length(const Term& term, const Grammar& grammar);
bool allows_power(double power, const Grammar& grammar);

}  // namespace plgp::formulas
