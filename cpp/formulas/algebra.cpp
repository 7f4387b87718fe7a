#include "formulas/algebra.hpp"

#include <algorithm>
#include <numbers>

#include "formulas/description.hpp"

namespace plgp::formulas {
namespace {

Number product_of_powers(Number a, Number b) { return {a.value * b.value, a.is_free || b.is_free}; }

Number raised(Number base, Number power) {
  if (power.is(1) || base.is(1)) return base;
  return {std::pow(base.value, power.value), !(base.is(-1) && power.is_whole())};
}

double value_at(Kind kind, double x) {
  switch (kind) {
    case Kind::exp:
      return std::exp(x);
    case Kind::log:
      return std::log(x);
    case Kind::sin:
      return std::sin(x);
    case Kind::cos:
      return std::cos(x);
    case Kind::tanh:
      return std::tanh(x);
    case Kind::atan:
      return std::atan(x);
    case Kind::asin:
      return std::asin(x);
    case Kind::abs:
      return std::abs(x);
    case Kind::ramp:
      return std::max(x, 0.0);
    case Kind::step:
      return x > 0;
    default:
      return x;
  }
}

bool is_constant(const Term& term) { return term.factors.empty(); }
bool is_only(const Term& term, Kind kind) {
  return term.factors.size() == 1 && term.factors[0].kind == kind && term.factors[0].power.is(1);
}

class Normaliser {
 public:
  explicit Normaliser(const Grammar& grammar, bool opens_roots = false)
      : grammar_(grammar), opens_roots_(opens_roots) {}

  void normalise(Sum& sum) {
    std::erase_if(sum, [](const Term& term) { return term.coefficient.is(0); });
    for (Term& term : sum) normalise(term);
    for (size_t i = 0; i < sum.size();) {
      if (!is_only(sum[i], Kind::group)) {
        ++i;
        continue;
      }
      const Sum inner = std::move(sum[i].factors[0].sum) * sum[i].coefficient;
      sum.erase(sum.begin() + i);
      sum.insert(sum.end(), inner.begin(), inner.end());
    }
    merge_alike(sum, &Term::coefficient);
    std::ranges::sort(sum, {}, [](const Term& term) { return ~hash(term, Detail::shape); });
  }

 private:
  // Adds up the coefficients of equal terms, or the powers of equal factors.
  template <class Part>
  static void merge_alike(std::vector<Part>& parts, Number Part::* amount) {
    if (parts.size() > 1) {
      std::vector<uint64_t> hashes;
      hashes.reserve(parts.size());
      for (Part& part : parts) {
        hashes.push_back(hash(part, Detail::values));
        Number &first = parts[std::ranges::find(hashes, hashes.back()) - hashes.begin()].*amount,
               &own = part.*amount;
        if (&first == &own) continue;
        first = {first.value + own.value, first.is_free || own.is_free};
        own = {0};
      }
    }
    std::erase_if(parts, [&](const Part& part) { return (part.*amount).is(0); });
  }

  void normalise(Term& term) {
    Sum exponent;
    // Rewriting one factor may append others.
    for (size_t i = 0; i < term.factors.size(); ++i) {
      if (term.factors[i].kind == Kind::feature || term.factors[i].power.is(0)) continue;
      Factor factor = std::move(term.factors[i]);
      term.factors[i] = feature(0, 0);
      if (factor.kind == Kind::exp) {
        for (Term& inner : std::move(factor.sum) * factor.power)
          exponent.push_back(std::move(inner));
      } else if (rewrite(factor, term)) {
        term.factors[i] = std::move(factor);
      }
    }
    if (!exponent.empty() && add_exponential(std::move(exponent), term)) return normalise(term);
    merge_alike(term.factors, &Factor::power);
    std::ranges::sort(term.factors, {}, [](const Factor& factor) {
      return std::pair(factor.kind,
                       factor.sum.empty() ? factor.index : hash(factor, Detail::shape));
    });
  }

  // Returns whether it made a power out of a logarithm.
  bool add_exponential(Sum exponent, Term& host) {
    normalise(exponent);
    bool has_power = false;
    std::erase_if(exponent, [&](Term& term) {
      if (is_constant(term)) {
        host.coefficient = Number::free(host.coefficient.value * std::exp(term.coefficient.value));
      } else if (is_only(term, Kind::log)) {
        host.factors.push_back(call(Kind::group, term.factors[0].sum, term.coefficient));
        has_power = true;
      } else {
        return false;
      }
      return true;
    });
    if (!exponent.empty()) host.factors.push_back(call(Kind::exp, std::move(exponent)));
    return has_power;
  }

  // Returns whether the factor remains, rather than having dissolved into its host.
  bool rewrite(Factor& factor, Term& host) {
    normalise(factor.sum);
    Sum& sum = factor.sum;
    if (std::ranges::all_of(sum, is_constant)) {
      const double value = value_at(factor.kind, sum.empty() ? 0 : sum[0].coefficient.value);
      host.coefficient = host.coefficient * raised({value, value != 1}, factor.power);
      if (host.coefficient.value == 0) host.coefficient = {0};
      return false;
    }
    if (factor.kind == Kind::group && sum.size() == 1 && can_open(sum[0], factor.power)) {
      host.coefficient = host.coefficient * raised(sum[0].coefficient, factor.power);
      for (Factor& inner : sum[0].factors) {
        inner.power = product_of_powers(inner.power, factor.power);
        host.factors.push_back(std::move(inner));
      }
      return false;
    }
    if (factor.kind == Kind::group || factor.kind >= Kind::abs) fix_scale(factor, host);
    if (factor.kind >= Kind::sin && factor.kind <= Kind::asin && factor.power.is_whole()) {
      fix_sign_and_phase(factor, host);
    }
    if (factor.kind == Kind::step && factor.power.value > 0) factor.power = {};
    return true;
  }

  // The root of a product is not the product of roots if the parts can be negative.
  bool can_open(const Term& term, Number power) const {
    if (power.is_whole()) return true;
    const auto doubtful = std::ranges::count_if(term.factors, [&](const Factor& factor) {
      if (is_never_negative(factor, grammar_) || !factor.power.is_whole()) return false;
      return term.factors.size() > 1 || std::fmod(factor.power.value, 2) == 0;
    });
    return term.coefficient.value > 0 && (doubtful == 0 || opens_roots_);
  }

  static void fix_scale(Factor& factor, Term& host) {
    Sum& sum = factor.sum;
    if (std::ranges::any_of(sum, [](const Term& term) { return term.coefficient.is_unit(); }))
      return;
    // People write x + c, but 1 + c * anything else.
    Term& unit = *std::ranges::min_element(sum, {}, [&](const Term& term) {
      if (term.coefficient.value == 0) return 4;
      if (sum.size() == 2 && is_only(term, Kind::feature)) return 0;
      if (is_constant(term)) return 1;
      return 2 +
             std::ranges::any_of(term.factors, [](const Factor& one) { return one.power.is_free; });
    });
    const bool may_flip = factor.kind == Kind::group && factor.power.is_whole();
    const double scale = may_flip ? unit.coefficient.value : std::abs(unit.coefficient.value);
    for (Term& term : sum) term.coefficient = Number::free(term.coefficient.value / scale);
    unit.coefficient.is_free = false;
    if (factor.kind != Kind::step) {
      host.coefficient = host.coefficient * raised(Number::free(scale), factor.power);
    }
  }

  void fix_sign_and_phase(Factor& factor, Term& host) const {
    Sum& sum = factor.sum;
    bool flips = false;
    if (sum[0].coefficient.value < 0) {
      sum = std::move(sum) * Number{-1};
      flips = factor.kind != Kind::cos;
    }
    Number& phase = sum.back().coefficient;
    if (factor.kind <= Kind::cos && is_constant(sum.back()) && std::abs(phase.value) < 1e9) {
      const int stride = grammar_.has(Kind::sin) && grammar_.has(Kind::cos) ? 1 : 2;
      const int64_t turns = stride * std::llrint(phase.value / (stride * std::numbers::pi / 2));
      if (turns)
        phase = Number::free(phase.value - static_cast<double>(turns) * std::numbers::pi / 2);
      const int64_t quarter = (turns + (factor.kind == Kind::cos)) & 3;
      factor.kind = quarter % 2 ? Kind::cos : Kind::sin;
      flips ^= quarter >= 2;
    }
    if (flips) host.coefficient = host.coefficient * raised({-1}, factor.power);
  }

  const Grammar& grammar_;
  bool opens_roots_;
};

Number power_in(const Term& term, uint64_t base) {
  for (const Factor& factor : term.factors) {
    if (hash(factor, Detail::values) == base) return factor.power;
  }
  return {0};
}

// Takes out of a group the factor that saves most, if any does.
bool take_out_factor(Term& host, size_t place, const Grammar& grammar) {
  const Factor& group = host.factors[place];
  if (group.power.is_free) return false;
  double best = 1e-6;
  Factor taken = feature(0, 0);
  for (const Term& term : group.sum) {
    for (const Factor& factor : term.factors) {
      if (!group.power.is_whole() && !is_never_negative(factor, grammar)) continue;
      const uint64_t base = hash(factor, Detail::values);
      const double base_cost = base_length(factor, grammar), power = factor.power.value;
      const auto saving = [&](Number old, double change, bool is_inside) {
        if (old.is_free) return old.value + change == 0 ? 0 : -kInfinity;
        const auto cost = [&](double p) {
          return p == 0 ? 0 : base_cost + power_length(p, is_inside && group.power.value < 0);
        };
        return cost(old.value) - cost(old.value + change);
      };
      double saved = saving(power_in(host, base), power * group.power.value, false);
      for (const Term& other : group.sum) saved += saving(power_in(other, base), -power, true);
      if (saved > best && !factor.power.is_free) best = saved, taken = factor;
    }
  }
  if (taken.power.is(0)) return false;
  taken.power.value *= -1;
  for (Term& term : host.factors[place].sum) term.factors.push_back(taken);
  taken.power.value *= -group.power.value;
  host.factors.push_back(std::move(taken));
  return true;
}

bool shares_a_factor(const Sum& sum) {
  return sum.size() > 1 && std::ranges::any_of(sum[0].factors, [&](const Factor& factor) {
           const uint64_t base = hash(factor, Detail::values);
           return std::ranges::all_of(
               sum, [&](const Term& term) { return power_in(term, base).is(factor.power.value); });
         });
}

bool take_out_any(Sum& formula, const Grammar& grammar) {
  for (const Site& site : sites_of(formula, grammar)) {
    for (size_t place = 0; place < site.term->factors.size(); ++place) {
      if (site.term->factors[place].kind == Kind::group &&
          take_out_factor(*site.term, place, grammar)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

void normalise(Sum& formula, const Grammar& grammar) {
  for (Sum* part : searched_parts(formula, grammar)) Normaliser(grammar).normalise(*part);
}

bool open_roots(Sum& formula, const Grammar& grammar) {
  const uint64_t before = hash(formula, Detail::shape);
  for (Sum* part : searched_parts(formula, grammar)) Normaliser(grammar, true).normalise(*part);
  return hash(formula, Detail::shape) != before;
}

void factorise(Sum& formula, const Grammar& grammar) {
  constexpr int kMostRewrites = 12;
  constexpr double kWorthBrackets = 1.5;  // nats
  const auto take_out_all = [&](Sum& sum) {
    for (int i = 0; i < kMostRewrites && take_out_any(sum, grammar); ++i) normalise(sum, grammar);
    normalise(sum, grammar);
  };
  take_out_all(formula);
  std::vector<Site> sites = sites_of(formula, grammar);
  for (size_t i = 0; i < sites.size(); ++i) {
    const Site& site = sites[i];
    const bool is_bracketed = site.owner && site.owner->kind == Kind::group;
    if (is_bracketed || site.term != site.sum->data() || !shares_a_factor(*site.sum)) continue;
    Sum trial = formula;
    Sum& sum = *sites_of(trial, grammar)[i].sum;
    sum = {term_of(call(Kind::group, sum))};
    take_out_all(trial);
    if (describe(trial, grammar).length + kWorthBrackets < describe(formula, grammar).length) {
      formula = std::move(trial);
      sites = sites_of(formula, grammar);
    }
  }
}

}  // namespace plgp::formulas
