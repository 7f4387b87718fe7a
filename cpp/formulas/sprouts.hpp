// Draws the small terms of a library from the grammar, with constants that suit the data's scale.
#pragma once

#include <unordered_set>

#include "formulas/library.hpp"
#include "formulas/simplify.hpp"

namespace plgp::formulas {

template <class Items>
auto& any_of(Items&& items, Random& random) {
  return *(std::begin(items) + random.below(std::size(items)));
}

inline double any_sign(Random& random) { return random.chance(0.5) ? 1 : -1; }

inline double log_uniform(double low, double high, Random& random) {
  return low * std::pow(high / low, random.uniform());
}

class Sprouter {
 public:
  // `groups` are the products of features that have no unit.
  Sprouter(Fitter& fitter, const Criterion& criterion, FeatureSet features,
           std::span<const Term> groups, Random& random);

  // Makes about `count` terms of the features.
  void fill(Stock& stock, size_t count);
  // Makes functions of one sum.
  void fill_around(Stock& stock, const Sum& argument, size_t count);

  Term monomial(size_t most_features);
  // A small term without constants.
  Term atom();

 private:
  void add(Stock& stock, Term term);
  void add_waves(Stock& stock, size_t feature, size_t most);
  void add_pairs(Stock& stock, size_t first, size_t second);
  Term plain_monomial(size_t most_features);
  Sum binomial();
  Sum scaled(Sum argument, bool is_angle);
  Factor function_of(Sum argument);
  Factor localised(size_t feature);
  double some_value(Sum sum);

  Fitter& fitter_;
  const Criterion& criterion_;
  const Grammar& grammar_;
  std::span<const Term> groups_;
  Random& random_;
  std::vector<size_t> features_;
  std::unordered_set<uint64_t> seen_;
};

}  // namespace plgp::formulas
