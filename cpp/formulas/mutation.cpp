#include "formulas/mutation.hpp"

#include <algorithm>
#include <optional>

#include "formulas/algebra.hpp"
#include "formulas/regrowth.hpp"

namespace plgp::formulas {
namespace {

// The chances of what comes before a move. Smaller choices within a move are written in place.
constexpr double kDonorRate = 0.15, kFirstSiteRate = 0.2, kBracketRate = 0.25;
// A uniform draw makes the first move whose limit it is under. The rest are guided by a library.
constexpr double kWrapLimit = 0.09, kMergeLimit = 0.15, kPerturbLimit = 0.23, kSplitLimit = 0.3;
// The same among guided moves. After a factor's removal, the draw favours those that multiply.
constexpr double kAddLimit = 0.38, kCorrectLimit = 0.62, kPowerLimit = 0.85, kShiftLimit = 0.96;
constexpr double kLeastAfterRemoval = 0.3, kSpanAfterRemoval = 0.55, kRemovedPartRate = 0.6;
constexpr double kRestructureRate = 0.3, kRemovalRate = 0.3, kOwnPartsRate = 0.15,
                 kMirrorRate = 0.7;
constexpr size_t kRanked = 10, kFunctionsOfPart = 24;
constexpr double kRoundPowers[] = {1, -1, -1, 0.5, -0.5, 2, -2};
constexpr double kOtherPowers[] = {-2, -1, -0.3, -0.3, 0.3, 2};
constexpr double kChildWork = 1500;

// Near zero, each function is 1 + slope * u^order, after division by u if it `is_odd`.
struct Series {
  Kind kind;
  int order;
  bool is_odd;
  double slope, reach;  // a start has u^order within its reach
};
constexpr Series kSeries[] = {
    {Kind::exp, 1, true, 1 / 2.0, 20},                                         // exp(u) - 1
    {Kind::exp, 1, true, 1 / 2.0, 5},     {Kind::exp, 1, false, 1 / 2.0, 20},  // exp(u) + 1
    {Kind::exp, 2, false, 1 / 2.0, 100},                                       // cosh
    {Kind::exp, 2, true, 1 / 6.0, 100},                                        // sinh
    {Kind::log, 1, true, -1 / 2.0, 50},                                        // log(1 + u)
    {Kind::sin, 2, true, -1 / 6.0, 9},    {Kind::sin, 2, true, -1 / 6.0, 40},
    {Kind::cos, 2, false, -1 / 2.0, 9},   {Kind::tanh, 2, true, -1 / 3.0, 100},
    {Kind::atan, 2, true, -1 / 3.0, 100}, {Kind::asin, 2, true, 1 / 6.0, 0.8},
};

// A library's constants are held at first, since only the coefficient of a new term is known.
Term held(Term term) {
  term.coefficient.is_free = false;
  term.is_new = !term.factors.empty();
  for (Factor& factor : term.factors) {
    factor.power.is_free = false;
    for (Term& inner : factor.sum) inner = held(std::move(inner));
  }
  return term;
}

Term times(double amount, Term term) {
  term.coefficient = Number::free(amount * term.coefficient.value);
  term.is_new = true;
  return term;
}

Term times(Term term, Factor factor) {
  term.factors.push_back(std::move(factor));
  return term;
}

// The largest share of `amount` for which 1 + amount * entry stays well above zero.
double safe_amount(double amount, const Entry& entry) {
  const double least = std::min(amount * entry.low, amount * entry.high);
  return least < -0.8 ? amount * -0.8 / least : amount;
}

void replace_copies(Sum& sum, uint64_t old, const Sum& edited) {
  for (Term& term : sum) {
    for (Factor& factor : term.factors) {
      if (factor.sum.empty() || &factor.sum == &edited) continue;
      if (hash(factor.sum, Detail::values) == old)
        factor.sum = Sum(edited);
      else
        replace_copies(factor.sum, old, edited);
    }
  }
}

template <class Item>
Item take(std::vector<Item>& items, size_t index) {
  Item item = std::move(items[index]);
  items.erase(items.begin() + index);
  return item;
}

}  // namespace

Mutator::Mutator(const Sample& sample, const Criterion& criterion, FeatureSet features,
                 std::span<const Term> groups, size_t library_size, Random& random)
    : criterion_(criterion),
      grammar_(criterion.grammar),
      features_(features),
      random_(random),
      fitter_(sample),
      spare_(sample),
      sprouter_(spare_, criterion, features, groups, random),
      stock_(spare_) {
  sprouter_.fill(stock_, library_size);
}

void Mutator::collect_parts(const Sum& sum) {
  for (const Term& term : sum) {
    if (!term.factors.empty()) parts_.push_back({term});
    for (const Factor& factor : term.factors) {
      if (factor.sum.empty()) continue;
      functions_.push_back(factor);
      if (factor.sum.size() > 1) parts_.push_back(factor.sum);
      collect_parts(factor.sum);
    }
  }
}

std::vector<Sum> Mutator::children_of(const Sum& parent, const Sum& donor) {
  children_.clear(), parts_.clear(), functions_.clear();
  formula_ = random_.chance(kDonorRate) ? donor : parent;
  for (Sum* part : searched_parts(formula_, grammar_)) collect_parts(*part);
  formula_ = parent;
  fitter_.work += 3 * kChildWork;
  const auto choose_site = [&] {
    const std::vector<Site> sites = sites_of(formula_, grammar_);
    if (sites.empty()) return false;
    // Outer terms are changed more often.
    place_ = random_.chance(kFirstSiteRate) ? 0 : random_.below(sites.size());
    site_ = sites[place_];
    return true;
  };
  if (!choose_site()) return {};
  bool has_changed = false;
  if (random_.chance(kRestructureRate) && restructure()) {
    normalise(formula_, grammar_);
    if (!choose_site()) return {};
    has_changed = true;
    if (random_.chance(0.2)) children_.push_back(formula_);
  } else if (site_.sum->size() > 1 &&
             random_.chance(kBracketRate)) {  // so that several terms change as one
    Sum inside, outside;
    const bool takes_all = random_.chance(0.6);
    for (Term& term : *site_.sum)
      (takes_all || random_.chance(0.6) ? inside : outside).push_back(std::move(term));
    if (!inside.empty()) outside.push_back(term_of(call(Kind::group, std::move(inside))));
    *site_.sum = std::move(outside);
    site_.term = &site_.sum->back();
    const std::vector<Site> sites = sites_of(formula_, grammar_);
    place_ = std::ranges::find(sites, site_.term, &Site::term) - sites.begin();
  }

  const double draw = random_.uniform();
  if (draw < kSplitLimit) {
    if (draw < kWrapLimit)
      wrap();
    else if (draw < kMergeLimit)
      merge_factors();
    else if (draw < kPerturbLimit)
      perturb();
    else
      split();
    return std::move(children_);
  }
  const bool has_removed = random_.chance(kRemovalRate) && remove_factor();
  std::optional<Stock> own;
  if (!parts_.empty() && random_.chance(has_removed ? kRemovedPartRate : kOwnPartsRate)) {
    sprouter_.fill_around(own.emplace(spare_),
                          has_removed ? parts_.back() : any_of(parts_, random_), kFunctionsOfPart);
  }
  free_coefficients(formula_, grammar_);
  if (has_changed || has_removed) fitter_.fit(formula_, criterion_.effort(3));
  if (fitter_.linearise(formula_) == kInfinity) return std::move(children_);
  const Stock& stock = own ? *own : stock_;
  const double kind =
      has_removed ? kLeastAfterRemoval + kSpanAfterRemoval * random_.uniform() : random_.uniform();
  if (kind < kAddLimit)
    add_term(stock);
  else if (kind < kCorrectLimit)
    multiply_by_correction(stock);
  else if (kind < kPowerLimit)
    multiply_by_power(stock);
  else if (kind < kShiftLimit)
    shift_base(stock);
  else
    vary_power(stock);
  return std::move(children_);
}

std::vector<Sum> Mutator::regrown(const Sum& parent, const Sum& donor, size_t expressions,
                                  const Grammar& grammar) {
  return regrow(parent, donor, features_, expressions, grammar, sprouter_, fitter_, spare_,
                random_);
}

// Drops the site's term, multiplies out one of its brackets, or moves a term or factor across one.
bool Mutator::restructure() {
  Sum& sum = *site_.sum;
  const size_t index = site_.term - sum.data();
  std::vector<Factor>& factors = site_.term->factors;
  const auto group = std::ranges::find_if(factors, [&](const Factor& factor) {
    return factor.kind == Kind::group && factor.power.is(1);
  });
  if (group != factors.end() && random_.chance(0.6)) {
    const Sum inner = take(factors, group - factors.begin()).sum;
    const Term host = take(sum, index);
    for (const Term& term : inner) sum.push_back(host * term);
    return true;
  }
  if (sum.size() < 2) return false;
  const auto function = std::ranges::find_if(
      factors, [&](const Factor& factor) { return !factor.sum.empty() && random_.chance(0.5); });
  if (function != factors.end() && random_.chance(0.3)) {
    Term host = term_of(take(factors, function - factors.begin()));
    const double size = spare_.typical_size(host);
    site_.term->coefficient = Number::free(site_.term->coefficient.value * size);
    sum = {times(1 / size, times(std::move(host), call(Kind::group, sum)))};
    return true;
  }
  take(sum, index);
  return true;
}

// Leaves the argument of what it removed as the last of the parts.
bool Mutator::remove_factor() {
  Term& host = *site_.term;
  if (host.factors.empty()) return false;
  // Functions sort last.
  const size_t index =
      std::max(random_.below(host.factors.size()), random_.below(host.factors.size()));
  if (host.factors[index].sum.empty()) return false;
  Factor removed = take(host.factors, index);
  host.coefficient = Number::free(host.coefficient.value * spare_.typical_size(term_of(removed)));
  Sum& argument = removed.sum;
  if (argument.size() > 1 && random_.chance(0.7)) {
    const Term dropped =
        take(argument, random_.chance(0.6) ? argument.size() - 1 : random_.below(argument.size()));
    if (removed.kind == Kind::group) {
      for (Term& term : argument) term.factors.push_back(call(Kind::group, {dropped}, {-1}));
    }
  }
  Grammar plain = grammar_;
  plain.has_template = false;
  normalise(argument, plain);
  if (!argument.empty()) parts_.push_back(std::move(argument));
  return true;
}

// How the residuals change with the logarithm of the site's term.
Column Mutator::host_direction() const {
  Column direction(fitter_.rows());
  const Term& host = *site_.term;
  fitter_.kernel.multiply(direction.data(), fitter_.adjoint(host.subtotal),
                          fitter_.values(host.column), direction.size());
  for (double& value : direction) value *= host.coefficient.value;
  return direction;
}

Tangent Mutator::tangent(bool frees_host) {
  Tangent tangent(fitter_);
  frees_host_ =
      frees_host && 3 * (fitter_.parameters().size() + grammar_.features) < fitter_.count();
  if (!frees_host_) return tangent;
  const Column direction = host_direction();
  Column column(direction.size());
  for (size_t index = 0; index < grammar_.features; ++index) {
    if (!contains(features_ & site_.features & grammar_.never_zero, index)) continue;
    fitter_.kernel.multiply(column.data(), direction.data(), fitter_.log_feature(index),
                            column.size());
    tangent.add(column.data());
  }
  return tangent;
}

// The best entries that have not been tried for this move at this place.
std::vector<Mutator::Pick> Mutator::choose(const Library& library, const Tangent& tangent,
                                           const Column& direction, uint64_t move, size_t count) {
  std::vector<Pick> picks;
  const uint64_t context = hash(formula_, Detail::shape) + 64 * (move + 16 * place_);
  for (const Pick& pick : library.best(tangent, direction.data(), site_.features, kRanked)) {
    const uint64_t key = context + hash(pick.entry->term, Detail::values) + random_.below(2);
    if (picks.size() < count && tried_.insert(key).second) picks.push_back(pick);
  }
  return picks;
}

// Adds a child in which the site's sum is replaced, and often its copies too.
void Mutator::emit(Sum edited) {
  Sum& child = children_.emplace_back(formula_);
  Sum& sum = *sites_of(child, grammar_)[place_].sum;
  const uint64_t old = hash(sum, Detail::values);
  sum = std::move(edited);
  if (site_.owner && !grammar_.has_template && random_.chance(kMirrorRate))
    replace_copies(child, old, sum);
  fitter_.work += kChildWork;
}

void Mutator::emit_host(Term host, bool keeps_size) {
  if (keeps_size)
    host = times(spare_.typical_size(*site_.term) / spare_.typical_size(host), std::move(host));
  if (!std::isfinite(host.coefficient.value)) return;
  host.is_new = true;
  if (frees_host_)
    free_powers(host, features_ & site_.features & grammar_.never_zero, random_.next());
  Sum edited = *site_.sum;
  edited[site_.term - site_.sum->data()] = std::move(host);
  emit(std::move(edited));
}

// What a new term may share with the formula.
Term Mutator::multiplier() {
  Term shared;
  const double draw = random_.uniform();
  const bool keeps_features = random_.chance(0.5);
  for (const Factor& factor : site_.term->factors) {
    const bool is_kept = draw < 0.35 || (draw < 0.55 && factor.sum.empty() == keeps_features) ||
                         (draw > 0.9 && random_.chance(0.5));
    if (is_kept) shared.factors.push_back(factor);
  }
  if (!functions_.empty() && random_.chance(0.25)) {
    Factor function = any_of(functions_, random_);
    if (random_.chance(0.4)) function.power = {any_of(kRoundPowers, random_)};
    if (function.kind == Kind::sin && random_.chance(0.5))
      function.kind = Kind::cos;
    else if (function.kind == Kind::cos && random_.chance(0.5))
      function.kind = Kind::sin;
    if (!(features_of(function.sum) & ~site_.features))
      shared.factors.push_back(std::move(function));
  }
  return shared;
}

void Mutator::add_term(const Stock& stock) {
  const Tangent known = tangent(random_.chance(0.3));
  Column direction(fitter_.rows());
  Term shared = multiplier();
  const auto choose_beside = [&](const Library& library, size_t count) {
    Sum alone{shared};
    fitter_.kernel.multiply(direction.data(), fitter_.adjoint(site_.term->subtotal),
                            spare_.evaluate(alone), direction.size());
    return choose(library, known, direction, hash(shared, Detail::shape), count);
  };
  const auto emit_with = [&](const Pick& pick) {
    Sum edited = *site_.sum;
    Term& host = edited[site_.term - site_.sum->data()];
    if (frees_host_)
      free_powers(host, features_ & site_.features & grammar_.never_zero, random_.next());
    const bool is_outermost = !site_.owner && !fitter_.is_logarithmic();
    edited.push_back(
        times(pick.amount * (is_outermost ? 1 : 0.05), shared * held(pick.entry->term)));
    emit(std::move(edited));
  };
  const std::vector<Pick> picks = choose_beside(stock.terms, 2);
  std::ranges::for_each(picks, emit_with);
  if (picks.empty() || random_.chance(0.5)) return;
  shared = shared * held(picks[0].entry->term);
  std::ranges::for_each(choose_beside(stock_.terms, 1), emit_with);
}

// Each of these factors is 1 + amount * entry, to first order.
void Mutator::multiply_by_correction(const Stock& stock) {
  const Tangent known = tangent(random_.chance(0.6));
  for (const auto& [entry, amount] : choose(stock.terms, known, host_direction(), 1, 2)) {
    const Term& host = *site_.term;
    const Term small = held(entry->term);
    const double reach = std::abs(amount) * entry->scale;
    if (random_.chance(0.4)) {
      emit_host(times(host, call(Kind::exp, {times(amount / std::max(reach / 8, 1.0), small)})),
                true);
    }
    if (random_.chance(0.8)) {
      const double power = any_of(kRoundPowers, random_);
      const Term inner = times(power == 1 ? amount : safe_amount(amount / power, *entry), small);
      emit_host(times(host, call(Kind::group, {constant({}), inner}, {power})), true);
    }
    if (random_.chance(0.25)) {  // Padé's approximant
      const double below =
          safe_amount(any_sign(random_) * log_uniform(0.5, 8, random_) / entry->scale, *entry);
      const auto one_plus = [&](double slope, double power) {
        return call(Kind::group, {constant({}), times(slope, small)}, {power});
      };
      emit_host(times(times(host, one_plus(below + amount, 1)), one_plus(below, -1)), true);
    }
    if (random_.chance(0.6)) bend(small, amount, *entry);
    if (reach > 0.7 && random_.chance(0.5)) emit_host(host * small, true);
  }
}

// Multiplies by a power of f(u) / u or of f(u), with u chosen to match the correction.
void Mutator::bend(const Term& small, double amount, const Entry& entry) {
  const Series& series = any_of(kSeries, random_);
  const bool is_even = series.order == 2;
  if (small.factors.empty() || (is_even && entry.low < 0)) return;
  double power = random_.chance(0.65) ? 1 : 2;
  power *= is_even ? std::copysign(1.0, amount * series.slope) : any_sign(random_);
  double scale = amount / (power * series.slope);
  scale = std::copysign(std::min(std::abs(scale), series.reach / entry.scale), scale);
  Term argument = small;
  if (is_even) {
    for (Factor& factor : argument.factors) factor.power.value /= 2;
    scale = std::sqrt(scale);
  }
  argument =
      times(series.kind == Kind::log ? safe_amount(scale, entry) : scale, std::move(argument));
  Factor function = call(series.kind, {argument});
  if (series.kind == Kind::log) function.sum.push_back(constant({}));
  if (series.kind == Kind::exp) {
    const Term other = is_even ? term_of(call(Kind::exp, function.sum * Number{-1})) : Term{};
    function =
        call(Kind::group, {term_of(function), other * constant({series.is_odd ? -1.0 : 1.0})});
  }
  function.power = {power};
  Term host = times(*site_.term, std::move(function));
  if (series.is_odd) host = times(std::move(host), call(Kind::group, {argument}, {-power}));
  emit_host(std::move(host), true);
}

void Mutator::multiply_by_power(const Stock& stock) {
  const Tangent known = tangent(random_.chance(0.7));
  for (const auto& [entry, amount] : choose(stock.factors, known, host_direction(), 2, 3)) {
    const bool is_real = entry->low > 0 && random_.chance(0.5);
    Factor factor = (is_real ? held(entry->term) : entry->term).factors[0];
    const double steps = entry->low > 0 ? 2 : 1, power = std::clamp(amount, -4.0, 4.0);
    const double rounded =
        std::copysign(std::max(std::rint(std::abs(power) * steps), 1.0) / steps, power);
    factor.power = is_real ? Number::free(power) : Number{rounded};
    for (Term& term : factor.sum) term.is_new = true;
    emit_host(times(*site_.term, std::move(factor)), true);
  }
}

// A factor b becomes b + amount * entry.
void Mutator::shift_base(const Stock& stock) {
  if (site_.term->factors.empty()) return;
  const size_t index = random_.below(site_.term->factors.size());
  const Factor& factor = site_.term->factors[index];
  const Tangent known = tangent(random_.chance(0.3));
  Column direction = host_direction();
  fitter_.kernel.divide(direction.data(), direction.data(), fitter_.values(factor.column),
                        direction.size());
  // It may also be the square that gains a term.
  const double inner = factor.sum.empty() && random_.chance(0.3) ? 2 : 1,
               outer = factor.power.value / inner;
  if (inner == 2)
    fitter_.kernel.divide(direction.data(), direction.data(), fitter_.values(factor.column),
                          direction.size());
  for (const auto& [entry, amount] : choose(stock.terms, known, direction, 3 + 16 * index, 2)) {
    Term host = *site_.term, base = term_of(factor);
    base.factors[0].power = {inner};
    const Term shift = times(0.05 * amount / outer, held(entry->term));
    host.factors[index] = call(Kind::group, {base, shift}, {outer, factor.power.is_free});
    emit_host(std::move(host), false);
  }
}

// A factor's power gains amount * entry.
void Mutator::vary_power(const Stock& stock) {
  if (site_.term->factors.empty()) return;
  Factor base = any_of(site_.term->factors, random_);
  if (base.kind != Kind::feature && base.kind != Kind::group) return;
  const Tangent known = tangent(random_.chance(0.7));
  Column direction = host_direction(), logarithm(direction.size());
  fitter_.kernel.apply(Action::log, fitter_.values(base.column), logarithm.data(),
                       logarithm.size());
  fitter_.kernel.multiply(direction.data(), direction.data(), logarithm.data(), direction.size());
  const Factor log =
      call(Kind::log, base.sum.empty() ? Sum{term_of(feature(base.index))} : base.sum);
  for (const auto& [entry, amount] :
       choose(stock.terms, known, direction, 4 + 16 * hash(log, Detail::shape), 2)) {
    emit_host(times(*site_.term, call(Kind::exp, {times(amount, times(held(entry->term), log))})),
              true);
  }
}

// Some or all of the factors go inside a function, at a scale where it bends them gently.
void Mutator::wrap() {
  frees_host_ = random_.chance(0.3);
  Term host = constant(site_.term->coefficient), inside;
  const bool takes_all = random_.chance(0.5);
  for (const Factor& factor : site_.term->factors) {
    (takes_all || random_.chance(0.6) ? inside : host).factors.push_back(factor);
  }
  if (inside.factors.empty()) return;
  Sum alone{inside};
  const auto [low, high] = std::ranges::minmax(std::span(spare_.evaluate(alone), spare_.count()));
  const double reach = std::max(-low, high), size = spare_.typical_size(inside);
  if (!(reach > 0 && reach < kInfinity)) return;
  const auto at = [&](double scale) { return Sum{times(scale, inside)}; };
  const auto plus = [](Sum sum, double number) { return sum.push_back(constant({number})), sum; };
  for (int child = 0; child < 2; ++child) {
    const double gentle = log_uniform(0.5, 3, random_) / std::sqrt(size * reach);
    Factor function;
    switch (random_.below(12)) {
      case 0:
        function = call(Kind::tanh, at(gentle));
        break;
      case 1:
        function = call(Kind::atan, at(gentle));
        break;
      case 2:
        function = call(Kind::asin, at(0.8 / reach));
        break;
      case 3:
        function = call(Kind::sin, at(log_uniform(1, 3, random_) / reach));
        break;
      case 4:
        function =
            call(Kind::log, random_.chance(0.5) || !(low > 0) ? plus(at(gentle), 1) : at(2 / low));
        break;
      case 5:
      case 6:
        function = call(
            Kind::group,
            plus({term_of(call(Kind::exp, at(random_.chance(0.6) ? -gentle : 1 / reach)))}, -1));
        break;
      case 7:
        function = call(Kind::group, plus({term_of(call(Kind::group, plus(at(gentle), 1),
                                                        {-any_of(kRoundPowers, random_)}))},
                                          -1));
        break;
      case 8:
        function = call(Kind::group, plus(at(gentle), 1), {any_of(kRoundPowers, random_)});
        break;
      default: {  // Box and Cox's transform
        const double power = any_of(kOtherPowers, random_);
        function =
            call(Kind::group, plus({term_of(call(Kind::group, at(1 / size), {power}))}, power - 1));
      }
    }
    Term wrapped = times(host, std::move(function));
    Sum before{*site_.term}, after{wrapped};
    const double old = spare_.evaluate(before)[0];
    if (old * spare_.evaluate(after)[0] < 0) wrapped.coefficient.value *= -1;
    emit_host(std::move(wrapped), true);
  }
}

// A product of two factors becomes a power of their sum.
void Mutator::merge_factors() {
  Term host = *site_.term;
  if (host.factors.size() < 2) return;
  frees_host_ = random_.chance(0.5);
  Term parts[2];
  double total = 0;
  const bool is_inverted = random_.chance(0.3);
  const double inner = (random_.chance(0.6) ? 1 : 2) * (is_inverted ? -1 : 1);
  for (Term& part : parts) {
    const size_t size = host.factors.size();
    Factor factor = take(host.factors, std::max(random_.below(size), random_.below(size)));
    total += factor.power.value / inner;
    factor.power = {factor.kind == Kind::exp ? 1 : inner};
    part = term_of(std::move(factor));
    part.is_new = true;
  }
  const double balance = spare_.typical_size(parts[0]) / spare_.typical_size(parts[1]);
  const double power = std::copysign(std::max(std::rint(2 * std::abs(total)), 1.0) / 2, total);
  emit_host(
      times(std::move(host), call(Kind::group, {parts[0], times(balance, parts[1])}, {power})),
      true);
}

// A term becomes two that differ in one inner constant, as one wide peak may be two narrow ones.
void Mutator::split() {
  Term halves[2] = {times(0.5, *site_.term), times(0.5, *site_.term)};
  std::vector<Number*> inner[2];
  for (int half : {0, 1}) {
    const auto collect = [&](Factor& factor) {
      for (Term& term : factor.sum) inner[half].push_back(&term.coefficient);
    };
    for (Factor& factor : halves[half].factors)
      collect(factor), for_each_factor(factor.sum, collect);
  }
  if (inner[0].empty()) return;
  const size_t index = random_.below(inner[0].size());
  const double ratio = 1 + log_uniform(0.02, 1, random_);
  if (random_.chance(0.25)) {
    inner[1][index]->value *= -1;
  } else {
    for (Number* number : inner[1]) number->value *= number->is_free ? 1 + 1e-9 : 1;
    *inner[0][index] = Number::free(inner[0][index]->value * ratio);
    *inner[1][index] = Number::free(inner[1][index]->value / ratio);
  }
  Sum edited = *site_.sum;
  edited[site_.term - site_.sum->data()] = std::move(halves[0]);
  edited.push_back(std::move(halves[1]));
  emit(std::move(edited));
}

void Mutator::perturb() {
  Term host = *site_.term;
  frees_host_ = random_.chance(0.3);
  if (host.factors.empty() || random_.chance(0.3)) {
    const double change = (random_.chance(0.3) ? -1 : 1) * log_uniform(0.2, 5, random_);
    return emit_host(times(change, std::move(host)), false);
  }
  Factor& factor = any_of(host.factors, random_);
  if (!factor.sum.empty() && random_.chance(0.5)) {  // what is left of it if its argument is small
    if (factor.kind == Kind::exp)
      factor.sum.push_back(constant({}));
    else if (factor.sum.size() > 1)
      take(factor.sum, random_.below(factor.sum.size()));
    factor.kind = Kind::group;
  } else if (random_.chance(0.5)) {
    factor.power = {random_.chance(0.5) ? any_of(kRoundPowers, random_)
                                        : std::rint(factor.power.value) + any_sign(random_)};
  } else if (const Term other = sprouter_.monomial(1); !(features_of(other) & ~site_.features)) {
    if (factor.sum.empty())
      factor.index = other.factors[0].index;
    else
      host = host * other;
  }
  emit_host(std::move(host), true);
}

}  // namespace plgp::formulas
