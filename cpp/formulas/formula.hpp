// A formula is a sum of terms. A term is a coefficient times powers of factors, and a factor is a
// feature or a function of another sum.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

namespace plgp::formulas {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Free numbers of one name, or else of exactly one size, are one constant. So a copied part keeps
// sharing its constants with the original.
struct Number {
  double value = 1;
  bool is_free = false;
  int name = -1;  // its place among a template's constants

  static Number free(double value) { return {value, true}; }
  bool is(double fixed) const { return !is_free && value == fixed; }
  bool is_unit() const { return is(1) || is(-1); }
  bool is_whole() const { return !is_free && value == std::rint(value); }
};

// A `group` is a sum in brackets. An `unknown` is the part of a template that is searched for.
enum class Kind : uint8_t {
  feature,
  group,
  unknown,
  exp,
  log,
  sin,
  cos,
  tanh,
  atan,
  asin,
  abs,
  ramp,
  step
};

struct Term;
using Sum = std::vector<Term>;
using FeatureSet = uint64_t;

struct Factor {
  Kind kind = Kind::feature;
  int index = 0;  // of the feature, or of the unknown
  Number power;
  Sum sum;
  int column = 0;  // where the latest tape has its base
};

struct Term {
  Number coefficient;
  std::vector<Factor> factors;
  bool is_new = false;           // a mutation has just made or changed it
  int column = 0, subtotal = 0;  // where the latest tape has its product, and the sum up to it
};

// Powers of the base units.
using Dimension = std::array<double, 8>;

// What formulas may be made of, and what is known of the features.
struct Grammar {
  uint32_t kinds = 0;  // a bit for each
  bool has_quotients = true, has_roots = true, has_real_powers = true;
  bool has_nesting = true;  // of one function in another
  size_t max_size = 0, max_terms = 0;
  size_t features = 0, rows = 0;
  FeatureSet never_negative = 0, never_zero = 0;
  std::vector<Dimension> units;  // of each feature, and then of the target if it is known
  bool has_template = false;
  std::vector<FeatureSet> arguments;  // of each unknown

  bool has(Kind kind) const { return kinds >> static_cast<int>(kind) & 1; }
};

inline bool contains(FeatureSet set, size_t feature) { return set >> feature & 1; }

inline Factor feature(size_t index, double power = 1) {
  return {Kind::feature, static_cast<int>(index), {power}, {}};
}
inline Factor call(Kind kind, Sum sum, Number power = {}) {
  return {kind, 0, power, std::move(sum)};
}
inline Term constant(Number number) { return {number, {}}; }
inline Term term_of(Factor factor, Number coefficient = {}) {
  return {coefficient, {std::move(factor)}};
}

// The result is fixed only if it is as simple as its parts.
Number operator*(Number a, Number b);
Term operator*(Term a, const Term& b);
Sum operator*(Sum sum, Number scale);

// A shape ignores the values of free numbers. Those of terms and factors also ignore their own
// coefficient and power.
enum class Detail { shape, values };
uint64_t hash(const Sum& sum, Detail detail);
uint64_t hash(const Term& term, Detail detail);
uint64_t hash(const Factor& factor, Detail detail);

FeatureSet features_of(const Term& term);
FeatureSet features_of(const Sum& sum);
bool is_never_negative(const Factor& base, const Grammar& grammar);

template <class Visit>
void for_each_factor(Sum& sum, const Visit& visit) {
  for (Term& term : sum) {
    for (Factor& factor : term.factors) visit(factor), for_each_factor(factor.sum, visit);
  }
}

// A term that the search may change.
struct Site {
  Sum* sum;
  Term* term;
  Factor* owner;  // of the sum; null at the top of a formula
  FeatureSet features;
};

// Outer terms come before the terms inside them.
std::vector<Site> sites_of(Sum& formula, const Grammar& grammar);
// The whole formula, or the unknowns of a template.
std::vector<Sum*> searched_parts(Sum& formula, const Grammar& grammar);

}  // namespace plgp::formulas
