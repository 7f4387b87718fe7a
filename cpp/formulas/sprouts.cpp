#include "formulas/sprouts.hpp"

#include <algorithm>
#include <numbers>

#include "formulas/algebra.hpp"
#include "formulas/description.hpp"

namespace plgp::formulas {
namespace {

constexpr double kPi = std::numbers::pi;
// Repeats make a choice likelier.
constexpr double kPowers[] = {1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, 2, 2, 2, -2, -2, 0.5, -0.5, 3};
constexpr double kAngleScales[] = {1, 1, 1, 1, 0.5, 2, kPi, 2 * kPi};
constexpr Kind kFunctions[] = {Kind::exp,   Kind::exp,  Kind::exp,  Kind::exp,  Kind::sin,
                               Kind::sin,   Kind::sin,  Kind::cos,  Kind::cos,  Kind::cos,
                               Kind::log,   Kind::log,  Kind::tanh, Kind::atan, Kind::asin,
                               Kind::group, Kind::group};
// A uniform draw makes the first sort of term whose limit it is under: monomials, binomials, and
// then functions of a binomial, of one feature, of a plain monomial and of any.
constexpr double kPlainLimit = 0.12, kMonomialLimit = 0.4, kBinomialLimit = 0.55;
constexpr double kOfBinomialLimit = 0.65, kOfFeatureLimit = 0.7, kOfPlainLimit = 0.92;
constexpr double kOversampling = 4;  // frequencies of a periodogram for each that the span resolves
constexpr double kLengthShare = 0.5;  // of an entry's length, what counts against it in a ranking
constexpr double kSproutWork = 700;

Sum one_plus(Sum sum, double one = 1) {
  sum.push_back(constant({one}));
  return sum;
}

Sum shifted(size_t index, double centre) {
  return {term_of(feature(index)), constant(Number::free(-centre))};
}

}  // namespace

Sprouter::Sprouter(Fitter& fitter, const Criterion& criterion, FeatureSet features,
                   std::span<const Term> groups, Random& random)
    : fitter_(fitter),
      criterion_(criterion),
      grammar_(criterion.grammar),
      groups_(groups),
      random_(random) {
  for (size_t index = 0; index < grammar_.features; ++index) {
    if (contains(features, index)) features_.push_back(index);
  }
}

void Sprouter::add(Stock& stock, Term term) {
  Sum sum{std::move(term)};
  fitter_.work += kSproutWork;
  if (!seen_.insert(hash(sum, Detail::values)).second) return;
  const double length = term_length(sum[0], grammar_);
  if (length == kInfinity) return;
  const auto handicap = static_cast<float>(std::exp(2 * kLengthShare * length / criterion_.rows));
  const double* values = fitter_.evaluate(sum);
  stock.terms.add(sum[0], values, handicap);
  const std::vector<Factor>& factors = sum[0].factors;
  if (factors.size() == 1 && factors[0].power.is(1) && factors[0].kind != Kind::exp) {
    stock.factors.add(sum[0], values, handicap);
  }
}

double Sprouter::some_value(Sum sum) {
  return fitter_.evaluate(sum)[random_.below(fitter_.count())];
}

Term Sprouter::monomial(size_t most_features) {
  if (!groups_.empty() && random_.chance(0.4)) return any_of(groups_, random_);
  Term term;
  const size_t count = std::min<size_t>(1 + random_.below(most_features), features_.size());
  const bool is_squared = random_.chance(0.1);
  for (size_t i = 0; i < count; ++i) {
    std::swap(features_[i], features_[i + random_.below(features_.size() - i)]);
    term.factors.push_back(
        feature(features_[i], is_squared ? 2 * any_sign(random_) : any_of(kPowers, random_)));
  }
  return term;
}

// With powers of 1 and -1 only, as most arguments of functions have.
Term Sprouter::plain_monomial(size_t most_features) {
  if (!groups_.empty() && random_.chance(0.6)) return any_of(groups_, random_);
  Term term = monomial(most_features);
  for (Factor& factor : term.factors) factor.power = {std::copysign(1.0, factor.power.value)};
  return term;
}

// The plainest terms of two features are too likely to be left to chance.
void Sprouter::add_pairs(Stock& stock, size_t first, size_t second) {
  const Term a = term_of(feature(first)), b = term_of(feature(second));
  const Sum difference{a, b * constant({-1})};
  const Sum arguments[] = {{a * b},
                           {a * term_of(feature(second, -1))},
                           {b * term_of(feature(first, -1))},
                           difference,
                           {a, b}};
  for (const Sum& argument : arguments) {
    add(stock, argument.size() == 1 ? argument[0] : term_of(call(Kind::group, argument)));
    for (Kind kind : {Kind::sin, Kind::cos}) add(stock, term_of(call(kind, argument)));
  }
  add(stock, term_of(call(Kind::group, difference, {2})));
}

Sum Sprouter::binomial() {
  Term first = term_of(feature(any_of(features_, random_))),
       second = term_of(feature(any_of(features_, random_)));
  if (grammar_.has(Kind::log) && random_.chance(0.12))
    first = term_of(call(Kind::log, {first}));
  else if (random_.chance(0.25))
    first.factors[0].power = second.factors[0].power = {2};
  else if (random_.chance(0.3))
    second = monomial(3);
  if (hash(first, Detail::shape) == hash(second, Detail::shape)) second = {};
  second.coefficient = {random_.chance(0.6) ? -1.0 : 1.0};
  return {first, second};
}

Term Sprouter::atom() {
  const double draw = random_.uniform();
  if (draw < 0.4) return monomial(3);
  if (draw < 0.6) return term_of(call(Kind::group, binomial()));
  Term inner = monomial(draw < 0.75 ? 2 : 1);
  if (draw < 0.85)
    return term_of(
        call(Kind::group, one_plus(Sum{inner} * Number{random_.chance(0.6) ? -1.0 : 1.0})));
  const Kind kind = any_of(kFunctions, random_);
  inner.factors[0].power = {};
  return grammar_.has(kind) ? term_of(call(kind, {inner})) : inner;
}

// Leaves an argument of moderate size as it is, more often than not.
Sum Sprouter::scaled(Sum argument, bool is_angle) {
  const double size = std::abs(some_value(argument));
  if (size > 0.02 && size < 30 && random_.chance(features_.size() > 1 ? 0.75 : 0.2)) {
    return std::move(argument) *
           Number{is_angle ? any_of(kAngleScales, random_) : any_sign(random_)};
  }
  const double wanted =
      is_angle ? log_uniform(0.3, 20, random_) : any_sign(random_) * log_uniform(0.1, 4, random_);
  return std::move(argument) * Number::free(wanted / size);
}

Factor Sprouter::function_of(Sum argument) {
  Kind kind = any_of(kFunctions, random_);
  for (int tries = 0; tries < 4 && !grammar_.has(kind); ++tries) kind = any_of(kFunctions, random_);
  if (kind == Kind::log && random_.chance(0.5)) return call(kind, std::move(argument));
  argument = scaled(std::move(argument), kind == Kind::sin || kind == Kind::cos);
  if (kind == Kind::group || kind == Kind::log) return call(kind, one_plus(std::move(argument)));
  Factor function = call(kind, argument);
  if (kind != Kind::exp || random_.chance(0.5)) return function;
  Term other = random_.chance(0.7) ? Term{} : term_of(call(kind, std::move(argument) * Number{-1}));
  other.coefficient = {any_sign(random_)};
  return call(Kind::group, {term_of(std::move(function)), std::move(other)});
}

// A peak, a rise or a bend somewhere in a feature's range.
Factor Sprouter::localised(size_t index) {
  const Sum alone{term_of(feature(index))};
  const double one = some_value(alone), other = some_value(alone);
  const double centre = one + (other - one) * 0.02 * random_.uniform();
  const double rate = log_uniform(1, 16, random_) / std::abs(one - other);
  const Sum distance = shifted(index, centre);
  const Term square = term_of(call(Kind::group, distance, {2}), Number::free(rate * rate));
  switch (random_.below(10)) {
    case 0:
    case 1:
    case 2:
      return call(Kind::exp, Sum{square} * Number{-1});
    case 3:
      return call(Kind::group, one_plus({square}), {-1});
    case 4: {
      const Sum exponent = distance * Number::free(rate * any_sign(random_));
      return call(Kind::group, one_plus({term_of(call(Kind::exp, exponent))}), {-1});
    }
    case 5:
      return call(random_.chance(0.5) ? Kind::atan : Kind::tanh, distance * Number::free(rate));
    case 6: {
      const Term power = term_of(feature(index, any_sign(random_) * (1 + random_.below(3))));
      return call(
          Kind::group,
          one_plus(Sum{power} * Number::free(std::pow(centre, -power.factors[0].power.value))),
          {-1});
    }
    case 7:
      return call(Kind::step, distance);
    default:
      return call(Kind::ramp, distance * Number{any_sign(random_)});
  }
}

// Ranking these is a periodogram, up to the frequency that the rows resolve.
void Sprouter::add_waves(Stock& stock, size_t index, size_t most) {
  Sum alone{term_of(feature(index))};
  const auto [low, high] = std::ranges::minmax(std::span(fitter_.evaluate(alone), fitter_.count()));
  const size_t count = std::min(
      most / 2, static_cast<size_t>(kOversampling / 2 * static_cast<double>(fitter_.count())));
  for (size_t i = 0; i < count; ++i) {
    const double cycles = (static_cast<double>(i) + 1 + random_.uniform()) / kOversampling;
    const Sum angle = alone * Number::free(2 * kPi * cycles / (high - low));
    for (Kind kind : {Kind::sin, Kind::cos}) add(stock, term_of(call(kind, angle)));
  }
}

void Sprouter::fill(Stock& stock, size_t count) {
  seen_.clear();
  add(stock, {});
  for (size_t index : features_) {
    for (double power : {1, -1, 2, -2}) add(stock, term_of(feature(index, power)));
    add(stock, term_of(call(Kind::log, {term_of(feature(index))})));
  }
  const size_t features = features_.size();
  for (size_t i = 0; i < features; ++i) {
    for (Kind kind : {Kind::sin, Kind::cos})
      add(stock, term_of(call(kind, {term_of(feature(features_[i]))})));
    for (size_t j = 0; j < i && stock.terms.size() < count / 2; ++j)
      add_pairs(stock, features_[j], features_[i]);
  }
  if (features <= 3) {
    for (size_t index : features_) add_waves(stock, index, count / (2 * features * features));
  }
  const double localised_share = 0.5 / static_cast<double>(features * features) + 0.02;
  for (size_t tries = 0; tries < 2 * count && stock.terms.size() < count; ++tries) {
    const double draw = random_.uniform();
    if (random_.chance(localised_share)) {
      add(stock, term_of(localised(any_of(features_, random_))));
    } else if (draw < kMonomialLimit) {
      add(stock, draw < kPlainLimit ? plain_monomial(4) : monomial(4));
    } else if (draw < kBinomialLimit) {
      add(stock, term_of(call(Kind::group, binomial(),
                              {random_.chance(0.7) ? 1 : any_of(kPowers, random_)})));
    } else if (draw < kOfBinomialLimit) {
      Sum argument = binomial();
      if (random_.chance(0.3)) {
        const Term common = monomial(1);
        for (Term& term : argument) term = term * common;
      }
      add(stock, term_of(function_of(std::move(argument))));
    } else {
      add(stock, term_of(function_of({draw < kOfFeatureLimit ? plain_monomial(1)
                                      : draw < kOfPlainLimit ? plain_monomial(4)
                                                             : monomial(3)})));
    }
  }
}

void Sprouter::fill_around(Stock& stock, const Sum& argument, size_t count) {
  seen_.clear();
  for (double power : {1, -1, 2}) add(stock, term_of(call(Kind::group, argument, {power})));
  for (Kind kind : {Kind::sin, Kind::cos, Kind::exp, Kind::log, Kind::tanh})
    add(stock, term_of(call(kind, argument)));
  for (double sign : {1, -1}) {
    add(stock, term_of(call(Kind::group, one_plus(argument, sign))));
    add(stock, term_of(call(Kind::group, one_plus({term_of(call(Kind::exp, argument))}, sign))));
  }
  for (size_t i = 0; i < count; ++i) {
    const double power = random_.chance(0.7) ? 1 : any_of(kPowers, random_);
    add(stock, term_of(function_of(
                   power == 1 ? argument : Sum{term_of(call(Kind::group, argument, {power}))})));
  }
}

}  // namespace plgp::formulas
