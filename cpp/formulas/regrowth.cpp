#include "formulas/regrowth.hpp"

#include <algorithm>
#include <bit>

#include "formulas/algebra.hpp"
#include "formulas/enumeration.hpp"

namespace plgp::formulas {
namespace {

constexpr size_t kRows = 32;
constexpr double kOuterRate = 0.35, kProductRate = 0.55;

// The product of a term's features, with powers as near to small whole numbers as their ratios
// allow.
Term plain_monomial(const Term& term, Random& random) {
  double largest = 0, least = kInfinity;
  for (const Factor& factor : term.factors) {
    if (factor.sum.empty()) largest = std::max(largest, std::abs(factor.power.value));
  }
  for (const Factor& factor : term.factors) {
    const double size = std::abs(factor.power.value);
    if (factor.sum.empty() && size > 0.3 * largest) least = std::min(least, size);
  }
  const double scale = (random.chance(0.75) ? 1 : -1) * (random.chance(0.85) ? 1 : 0.5);
  Term plain;
  for (const Factor& factor : term.factors) {
    const double power = std::rint(factor.power.value / least);
    if (factor.sum.empty() && power != 0)
      plain.factors.push_back(feature(factor.index, scale * power));
  }
  return plain;
}

// The sum without its fitted constants: each coefficient is 1 or -1, and each power is round.
Sum plain_sum(Sum sum) {
  for (Term& term : sum) {
    term.coefficient = {std::copysign(1.0, term.coefficient.value)};
    for (Factor& factor : term.factors) {
      const double power = factor.power.value;
      factor.power = {factor.power.is_free ? std::rint(power) : power};
      factor.sum = plain_sum(std::move(factor.sum));
    }
  }
  return sum;
}

void collect_atoms(const Sum& sum, bool is_inner, std::vector<Term>& atoms, Random& random) {
  const auto whole = [&](const Sum& part) {
    return term_of(call(Kind::group, random.chance(0.7) ? plain_sum(part) : part));
  };
  for (const Term& term : sum) {
    if (is_inner && !term.factors.empty())
      atoms.push_back(random.chance(0.8) ? plain_monomial(term, random) : whole({term}));
    if (&term != sum.data() && !term.factors.empty() && !sum[0].factors.empty()) {
      Term ratio = term;
      for (const Factor& factor : sum[0].factors) {
        const auto same = std::ranges::find_if(ratio.factors, [&](const Factor& other) {
          return other.sum.empty() && other.index == factor.index;
        });
        if (!factor.sum.empty()) continue;
        if (same == ratio.factors.end())
          ratio.factors.push_back(feature(factor.index, -factor.power.value));
        else
          same->power.value -= factor.power.value;
      }
      atoms.push_back(plain_monomial(ratio, random));
    }
    for (const Factor& factor : term.factors) {
      if (factor.sum.empty()) continue;
      if (factor.sum.size() > 1) {
        Sum varying = factor.sum;
        if (random.chance(0.4))
          std::erase_if(varying, [](const Term& one) { return one.factors.empty(); });
        atoms.push_back(whole(varying));
      }
      if (factor.kind != Kind::group && random.chance(0.5))
        atoms.push_back(whole({term_of(call(factor.kind, factor.sum))}));
      collect_atoms(factor.sum, true, atoms, random);
    }
  }
}

// One to three atoms, which between them tend to read the `needed` features.
std::vector<Term> draw_atoms(std::vector<Term> parts, FeatureSet needed, FeatureSet allowed,
                             Sprouter& sprouter, Random& random) {
  std::erase_if(
      parts, [&](const Term& part) { return !features_of(part) || features_of(part) & ~allowed; });
  std::vector<Term> atoms;
  FeatureSet missing = needed;
  const size_t count = 1 + random.below(3);
  for (int tries = 0; tries < 12 && atoms.size() < (missing && random.chance(0.7) ? 4 : count);
       ++tries) {
    Term atom;
    if (!parts.empty() && random.chance(atoms.empty() ? 0.7 : 0.4)) {
      atom = any_of(parts, random);
    } else if (random.chance(0.25)) {
      atom = sprouter.atom();
    } else {
      FeatureSet set = missing && random.chance(0.8) ? missing : needed;
      for (size_t skip = random.below(std::popcount(set)); skip > 0; --skip) set &= set - 1;
      atom = term_of(feature(std::countr_zero(set)));
    }
    const auto is_same = [&](const Term& other) {
      return hash(other, Detail::shape) == hash(atom, Detail::shape);
    };
    if (features_of(atom) & ~allowed || std::ranges::any_of(atoms, is_same)) continue;
    missing &= ~features_of(atom);
    atoms.push_back(std::move(atom));
  }
  return atoms;
}

Number power_near(double amount, bool is_real) {
  const double half = std::rint(2 * amount) / 2;
  return !is_real                         ? Number{std::rint(amount)}
         : std::abs(amount - half) < 1e-4 ? Number{half}
                                          : Number::free(amount);
}

}  // namespace

std::vector<Sum> regrow(const Sum& parent, const Sum& donor, FeatureSet features,
                        size_t expressions, const Grammar& grammar, Sprouter& sprouter,
                        Fitter& fitter, Fitter& spare, Random& random) {
  Sum formula = parent;
  std::vector<Site> sites = sites_of(formula, grammar);
  if (sites.empty() || fitter.count() < kRows) return {};
  const size_t chosen = random.chance(kOuterRate)
                            ? 0
                            : std::min(random.below(sites.size()), random.below(2 * sites.size()));
  Sum& sum = *sites[chosen].sum;
  const FeatureSet allowed = features & sites[chosen].features;

  // The terms to replace become the last of their sum, in one bracket.
  Sum old, kept;
  const bool takes_all = random.chance(chosen == 0 ? 0.6 : 0.3);
  for (Term& term : sum)
    (takes_all || &term == sites[chosen].term || random.chance(0.4) ? old : kept).push_back(term);
  sum = kept;
  sum.push_back(term_of(call(Kind::group, old)));
  if (fitter.linearise(formula) == kInfinity || !allowed) return {};

  std::vector<Term> parts;
  collect_atoms(old, sites[chosen].owner != nullptr && random.chance(0.3), parts, random);
  if (parts.empty() || random.chance(0.3))
    collect_atoms(random.chance(0.5) ? donor : parent, false, parts, random);
  FeatureSet needed = 0;
  for (const Term& part : parts) needed |= features_of(part);
  if (random.chance(0.3) || !(needed & allowed)) needed = features_of(old);
  const std::vector<Term> atoms = draw_atoms(
      std::move(parts), needed & allowed ? needed & allowed : allowed, allowed, sprouter, random);

  // The new part is a product or a sum, times what it keeps of one old term.
  Regression regression{kRows, random.chance(kProductRate), Column(kRows), Column(kRows), {}, {}};
  Term shared;
  const FeatureSet read = features_of(atoms);
  const bool keeps_features = random.chance(0.5);
  for (const Factor& factor : any_of(old, random).factors) {
    const bool is_apart = !(features_of(term_of(factor)) & read);
    const bool is_kept = factor.sum.empty()
                             ? !regression.is_logarithmic && (is_apart || keeps_features)
                             : is_apart || random.chance(0.15);
    if (!is_kept) continue;
    shared.factors.push_back(factor);
    if (factor.sum.empty()) shared.factors.back().power = {std::rint(2 * factor.power.value) / 2};
  }
  Sum alone{shared};
  const double *beside = spare.evaluate(alone), *adjoint = fitter.adjoint(sum.back().subtotal),
               *values = fitter.values(sum.back().column);
  for (size_t i = 0; i < kRows; ++i) {
    const double weight = fitter.weights()[i], residual = fitter.residuals()[i];
    const double error =
        fitter.is_logarithmic() && weight > 0 ? weight * std::expm1(residual / weight) : residual;
    const double wanted = adjoint[i] * values[i] + error;
    const bool counts =
        adjoint[i] != 0 && (!regression.is_logarithmic || (wanted != 0 && beside[i] != 0));
    regression.direction[i] = !counts ? 0
                              : regression.is_logarithmic
                                  ? std::min(std::abs(wanted), 2 * std::abs(wanted - error))
                                  : adjoint[i] * beside[i];
    regression.target[i] =
        !counts ? 0
        : regression.is_logarithmic
            ? regression.direction[i] * std::log(std::abs(wanted / adjoint[i] / beside[i]))
            : wanted;
  }
  std::vector<const Term*> inside;
  for (const Site& site : sites_of(sum.back().factors[0].sum, Grammar{}))
    inside.push_back(site.term);
  for (const Use& use : fitter.uses()) {
    const double* column = fitter.jacobian(use.parameter);
    if (std::ranges::find(inside, use.term) == inside.end())
      regression.nuisances.emplace_back(column, column + kRows);
  }
  for (const Term& term : kept) {  // their coefficients may be fixed
    Sum sibling{term};
    spare.kernel.multiply(regression.nuisances.emplace_back(kRows).data(), adjoint,
                          spare.evaluate(sibling), kRows);
  }
  if (regression.is_logarithmic) {
    regression.nuisances.push_back(regression.direction);
    for (FeatureSet set = allowed & grammar.never_zero; set; set &= set - 1)
      regression.givens.push_back(term_of(feature(std::countr_zero(set))));
  } else {
    regression.givens.emplace_back();
  }

  std::vector<Sum> children;
  const Term replaced = sum.back();
  for (const std::vector<Summand>& model :
       enumerate(regression, atoms, expressions, grammar, spare, random)) {
    sum = kept;
    Term product = shared;
    for (const auto& [term, amount] : model) {
      if (!regression.is_logarithmic) {
        sum.push_back(constant(Number::free(amount)) * shared * term);
        continue;
      }
      Sum base{term};
      const auto [low, high] = std::ranges::minmax(std::span(spare.evaluate(base), spare.count()));
      product.factors.push_back(call(Kind::group, base * Number{high < 0 ? -1.0 : 1.0},
                                     power_near(amount, low >= 0 || high < 0)));
    }
    if (regression.is_logarithmic) {
      Sum before{replaced}, after{product};
      const double sign = std::copysign(1.0, spare.evaluate(before)[0]);
      const double size = spare.typical_size(replaced) / spare.typical_size(product);
      product.coefficient = Number::free(sign * std::copysign(size, spare.evaluate(after)[0]));
      sum.push_back(std::move(product));
    }
    if (!model.empty()) children.push_back(formula);
  }
  return children;
}

}  // namespace plgp::formulas
