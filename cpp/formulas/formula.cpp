#include "formulas/formula.hpp"

#include <algorithm>
#include <bit>

namespace plgp::formulas {
namespace {

uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t z = (a ^ (a >> 29)) * 0xBF58476D1CE4E5B9 + b + 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 32)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

uint64_t hash(Number number, Detail detail) {
  return number.is_free && detail == Detail::shape ? 1 : std::bit_cast<uint64_t>(number.value);
}

void add_sites(Sum& sum, Factor* owner, FeatureSet features, const Grammar& grammar,
               std::vector<Site>& sites) {
  for (Term& term : sum) {
    if (features) sites.push_back({&sum, &term, owner, features});
    for (Factor& factor : term.factors) {
      const bool opens = factor.kind == Kind::unknown;
      add_sites(factor.sum, &factor, opens ? grammar.arguments[factor.index] : features, grammar,
                sites);
    }
  }
}

void add_unknowns(Sum& sum, std::vector<Sum*>& parts) {
  for (Term& term : sum) {
    for (Factor& factor : term.factors) {
      factor.kind == Kind::unknown ? parts.push_back(&factor.sum) : add_unknowns(factor.sum, parts);
    }
  }
}

}  // namespace

Number operator*(Number a, Number b) {
  return {a.value * b.value, a.is_free || b.is_free || !(a.is_unit() || b.is_unit())};
}

Term operator*(Term a, const Term& b) {
  a.coefficient = a.coefficient * b.coefficient;
  a.factors.insert(a.factors.end(), b.factors.begin(), b.factors.end());
  return a;
}

Sum operator*(Sum sum, Number scale) {
  for (Term& term : sum) term.coefficient = term.coefficient * scale;
  return sum;
}

// Hashes of parts are added, so that their order does not matter.
uint64_t hash(const Sum& sum, Detail detail) {
  uint64_t total = 0;
  for (const Term& term : sum) total += mix(hash(term, detail), hash(term.coefficient, detail));
  return total;
}

uint64_t hash(const Term& term, Detail detail) {
  uint64_t total = 0;
  for (const Factor& factor : term.factors)
    total += mix(hash(factor, detail), hash(factor.power, detail));
  return total;
}

uint64_t hash(const Factor& factor, Detail detail) {
  return mix(static_cast<uint64_t>(factor.kind) << 8 | factor.index, hash(factor.sum, detail));
}

FeatureSet features_of(const Term& term) {
  FeatureSet set = 0;
  for (const Factor& factor : term.factors) {
    set |= factor.kind == Kind::feature ? FeatureSet{1} << factor.index : features_of(factor.sum);
  }
  return set;
}

FeatureSet features_of(const Sum& sum) {
  FeatureSet set = 0;
  for (const Term& term : sum) set |= features_of(term);
  return set;
}

bool is_never_negative(const Factor& base, const Grammar& grammar) {
  if (base.kind == Kind::feature) return contains(grammar.never_negative, base.index);
  return base.kind == Kind::exp || base.kind >= Kind::abs;
}

std::vector<Site> sites_of(Sum& formula, const Grammar& grammar) {
  std::vector<Site> sites;
  sites.reserve(16);
  add_sites(formula, nullptr, grammar.has_template ? 0 : ~FeatureSet{0}, grammar, sites);
  return sites;
}

std::vector<Sum*> searched_parts(Sum& formula, const Grammar& grammar) {
  if (!grammar.has_template) return {&formula};
  std::vector<Sum*> parts;
  add_unknowns(formula, parts);
  return parts;
}

}  // namespace plgp::formulas
