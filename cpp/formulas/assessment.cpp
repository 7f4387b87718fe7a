#include "formulas/assessment.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "formulas/algebra.hpp"
#include "formulas/description.hpp"

namespace plgp::formulas {
namespace {

constexpr double kWrongSign = 10;      // the squared error of a row, where errors are relative
constexpr double kWildest = 100;       // ranges of the target by which a formula may overshoot it
constexpr double kOvershootNats = 2;   // for each factor of e by which it does
constexpr double kRivalNats = 4;       // a formula this far behind is still worth knowing
constexpr double kExactError = 2e-11;  // relative, in the root mean square
constexpr double kPaidPrecision = 3;   // in one row, a usual constant's effect over the noise
// It is also a small share of the target's range, unless that is down in the last digits.
constexpr double kExactShare = 1e-7, kLastDigits = 1e-15;
constexpr double kMostLeverage = 0.95;
constexpr size_t kManyRowsEach = 8;  // for each constant
constexpr int kSteps = 60, kPatience = 6;

std::pair<double, double> range_of(const double* values, size_t count) {
  double low = kInfinity, high = -kInfinity;
  for (size_t i = 0; i < count; ++i)
    low = std::min(low, values[i]), high = std::max(high, values[i]);
  return {low, high};
}

class Assessor {
 public:
  explicit Assessor(const Evidence& evidence)
      : evidence_(evidence),
        target_(evidence.noises[0].sample.target),
        criterion_{evidence.grammar, static_cast<double>(target_.size())},
        surroundings_(evidence.surroundings) {
    for (const Noise& noise : evidence.noises) fitters_.emplace_back(noise.sample);
  }

  // With the constants as they are, under the noise that suits them best.
  Assessment estimate(Sum formula) {
    Assessment best{{},        0,     kInfinity, describe(formula, evidence_.grammar).length,
                    kInfinity, false, false};
    for (size_t noise = 0; noise < fitters_.size(); ++noise) {
      const double nats = error_nats(formula, noise) + best.length;
      if (nats < best.nats) best.nats = nats, best.noise = noise;
    }
    best.formula = std::move(formula);
    return best;
  }

  // Its nats are infinite if it is not acceptable.
  Assessment finish(Sum formula, size_t noise) {
    const Grammar& grammar = evidence_.grammar;
    Fitter& fitter = fitters_[noise];
    const Effort thorough{grammar.has_template ? 10 * kSteps : kSteps,
                          grammar.has_template ? 1e-12 : 0.01 / criterion_.rows};
    for (const Site& site : sites_of(formula, grammar)) {  // so that each group is scaled afresh
      if (site.owner && site.term->coefficient.is_unit() && site.sum->size() == 2 &&
          std::ranges::any_of(*site.sum,
                              [](const Term& term) { return term.coefficient.is_free; })) {
        site.term->coefficient.is_free = site.owner->kind == Kind::group;
      }
    }
    normalise(formula, grammar);
    if (Sum opened = formula; open_roots(opened, grammar)) {
      if (fitter.fit(opened, {0, 0}) <= 1.001 * fitter.loss_of(formula) + fitter.floor())
        formula = opened;
    }
    free_coefficients(formula, grammar, true);
    fitter.fit(formula, thorough);
    place_steps(formula, fitter);
    normalise(formula, grammar);
    const bool is_valid = simplify(formula, fitter, criterion_, kPatience) < kInfinity;
    factorise(formula, grammar);
    free_dimensional(formula, grammar);
    const double loss = fitter.fit(formula, thorough);
    const auto [length, constants] = describe(formula, grammar);
    Assessment result{{}, noise, loss, length, kInfinity, false, loss <= fitter.fine_loss()};
    if (!is_valid || loss == kInfinity) return result;
    result.nats = error_nats(formula, noise) + length;
    fitter.evaluate(formula);
    result.is_exact = is_exact(fitter.output());
    result.is_fine = result.is_exact || (result.is_fine && wrong_signs(fitter) == 0);
    // An exact formula on enough rows is the law, whatever it does elsewhere.
    const bool is_law = result.is_fine && 4 * constants + 8 <= target_.size();
    const bool is_given = grammar.has_template && grammar.arguments.empty();
    if (is_given) result.nats += alias_nats(formula, fitter);
    if (!is_law && !is_given) result.nats += cycle_nats(formula, fitter) + wildness_nats(formula);
    if (!result.is_exact && !is_given) result.nats += precision_nats(formula, fitter, constants);
    result.formula = std::move(formula);
    return result;
  }

  size_t noises() const { return fitters_.size(); }

  Tally tally() const {
    Tally tally;
    for (const Fitter& fitter : fitters_) tally.add(fitter);
    tally.add(surroundings_);
    return tally;
  }

 private:
  size_t wrong_signs(const Fitter& fitter) const {
    size_t wrong = 0;
    for (size_t i = 0; i < target_.size() && fitter.is_logarithmic(); ++i)
      wrong += (fitter.output()[i] < 0) != (target_[i] < 0);
    return wrong;
  }

  // A fit of logarithms is blind to the formula's sign, so this may turn it round.
  double error_nats(Sum& formula, size_t noise) {
    Fitter& fitter = fitters_[noise];
    const double loss = fitter.loss_of(formula);
    if (loss == kInfinity) return loss;
    size_t wrong = wrong_signs(fitter);
    if (2 * wrong > target_.size() && !evidence_.grammar.has_template) {
      formula = std::move(formula) * Number{-1};
      wrong = target_.size() - wrong;
    }
    const auto misses = static_cast<double>(wrong);
    const double which_rows = wrong ? misses * (1 + std::log(criterion_.rows / misses)) : 0;
    return criterion_.of_loss(loss + kWrongSign * misses, fitter) + which_rows +
           evidence_.noises[noise].offset;
  }

  bool is_exact(const double* fitted) const {
    Column sizes(target_.size());
    std::ranges::transform(target_, sizes.begin(), [](double y) { return std::abs(y); });
    std::ranges::nth_element(sizes, sizes.begin() + sizes.size() / 2);
    const double typical =
        sizes[sizes.size() / 2] > 0 ? sizes[sizes.size() / 2] : std::ranges::max(sizes);
    double total = 0;
    for (size_t i = 0; i < target_.size(); ++i) {
      const double error =
          (fitted[i] - target_[i]) / (std::abs(target_[i]) + 1e-2 * typical + 1e-300);
      total += error * error;
    }
    const auto [low, high] = range_of(target_.data(), target_.size());
    const double allowed =
        std::clamp(kExactShare * (high - low) / (typical + 1e-300), kLastDigits, kExactError);
    return total <= allowed * allowed * criterion_.rows;
  }

  // A step has no derivative, so its threshold is moved from gap to gap between the rows.
  void place_steps(Sum& formula, Fitter& fitter) {
    for_each_factor(formula, [&](Factor& step) {
      if (step.kind != Kind::step || step.sum.size() < 2 || fitter.loss_of(formula) == kInfinity)
        return;
      const auto offset = std::ranges::find_if(step.sum, [](const Term& term) {
        return term.factors.empty() && term.coefficient.is_free;
      });
      if (offset == step.sum.end()) return;
      double& threshold = offset->coefficient.value;
      const double* argument = fitter.values(step.sum.back().subtotal);
      Column levels(argument, argument + target_.size());
      for (double& level : levels) level = threshold - level;
      std::ranges::sort(levels);
      levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
      const auto gaps = static_cast<ptrdiff_t>(levels.size()) - 1;
      if (gaps < 1) return;
      const auto loss_at = [&](ptrdiff_t gap) {
        if (gap < 0 || gap >= gaps) return kInfinity;
        threshold = (levels[gap] + levels[gap + 1]) / 2;
        return fitter.fit(formula, {0, 0});
      };
      ptrdiff_t best = std::clamp<ptrdiff_t>(
          std::ranges::lower_bound(levels, threshold) - levels.begin() - 1, 0, gaps - 1);
      double least = loss_at(best);
      for (ptrdiff_t stride = gaps / 16 + 1; stride > 0;) {
        const ptrdiff_t from = best;
        for (ptrdiff_t gap : {from - stride, from + stride}) {
          if (const double loss = loss_at(gap); loss < least) least = loss, best = gap;
        }
        if (best == from) stride /= 2;
      }
      loss_at(best);
    });
  }

  // Whether a curve bends for one row alone, well inside many: it has then fitted an outlier.
  bool patches_a_row(const Fitter& fitter, const Cholesky& cholesky) const {
    const size_t size = fitter.parameters().size(), rows = target_.size();
    if (evidence_.grammar.features > 1 || rows < kManyRowsEach * size) return false;
    const Column& x = evidence_.noises[0].sample.features[0];
    double slopes[Fitter::kMostParameters], solved[Fitter::kMostParameters];
    for (size_t row = 0; row < rows; ++row) {
      for (size_t i = 0; i < size; ++i) slopes[i] = fitter.jacobian(i)[row];
      cholesky.solve(slopes, solved);
      if (!(std::inner_product(slopes, slopes + size, solved, 0.0) > kMostLeverage)) continue;
      const auto before = static_cast<size_t>(
          std::ranges::count_if(x, [&](double other) { return other < x[row]; }));
      if (before > 2 && before + 3 < rows) return true;
    }
    return false;
  }

  // A constant's length pays for as many digits as the usual noise would leave. One that the
  // data fix more closely has more, as in Laplace's approximation of the evidence.
  double precision_nats(Sum& formula, Fitter& fitter, size_t constants) const {
    const double loss = fitter.linearise(formula), rows = criterion_.rows;
    if (loss == kInfinity) return loss;
    const size_t size = fitter.parameters().size();
    Square normal;
    for (size_t i = 0; i < size; ++i) {
      for (size_t j = 0; j <= i; ++j) normal[i][j] = fitter.normal(i, j);
    }
    const Cholesky cholesky(normal, size, 1e-14);
    const double variance =
        std::max(loss, fitter.floor()) / std::max(rows - static_cast<double>(constants), 1.0);
    if (patches_a_row(fitter, cholesky)) return kInfinity;
    double nats = 0;
    for (size_t i = 0; i < size; ++i) {
      const double error = kPaidPrecision * cholesky.inverse_pivot(i) * std::sqrt(variance * rows);
      if (error > 0)
        nats += std::log(std::max(std::abs(fitter.parameters()[i].value) / error, 1.0));
    }
    return nats;
  }

  // The more cycles a wave has, the more digits its frequency needs. Past the Nyquist frequency it
  // could fit anything.
  double cycle_nats(Sum& formula, const Fitter& fitter) const {
    double nats = 0;
    for (double cycles : fitter.cycles(formula)) {
      nats += 2 * cycles < criterion_.rows - 1 ? std::log(std::max(cycles, 1.0)) : kInfinity;
    }
    return nats;
  }

  // Infinite for a pole or a blow-up in or near the data.
  double wildness_nats(Sum& formula) {
    const double* values = surroundings_.evaluate(formula);
    const size_t count = surroundings_.count();
    if (std::any_of(values, values + evidence_.between,
                    [](double value) { return std::isnan(value); }))
      return kInfinity;
    bool has_pole = false;
    for_each_factor(formula, [&](const Factor& factor) {
      if (factor.power.value >= 0) return;
      const auto [low, high] = range_of(surroundings_.values(factor.column), count);
      has_pole |= low <= 0 && high >= 0 && factor.kind != Kind::feature;
    });
    const auto [low, high] = range_of(target_.data(), target_.size());
    const auto [lowest, highest] = range_of(values, count);
    const double overshoot = std::max({low - lowest, highest - high, 0.0}) / (high - low + 1e-300);
    return has_pole || !(overshoot < kWildest) ? kInfinity : kOvershootNats * std::log1p(overshoot);
  }

  const Evidence& evidence_;
  const Column& target_;
  Criterion criterion_;
  std::deque<Fitter> fitters_;
  Fitter surroundings_;
};

}  // namespace

std::vector<Assessment> assess(std::vector<Sum> formulas, const Evidence& evidence,
                               std::span<const std::pair<double, double>> front, double work,
                               const std::function<bool()>& is_cancelled, Tally& tally) {
  Assessor assessor(evidence);
  std::vector<Assessment> estimates, finished;
  for (Sum& formula : formulas) estimates.push_back(assessor.estimate(std::move(formula)));
  std::ranges::stable_sort(estimates, {}, &Assessment::nats);
  std::vector<std::pair<double, double>> known(front.begin(), front.end());
  const double margin = kRivalNats + 0.03 * static_cast<double>(evidence.grammar.rows);
  for (const Assessment& estimate : estimates) {
    if (estimate.nats == kInfinity || is_cancelled() ||
        (!finished.empty() && assessor.tally().work > work))
      break;
    const bool is_beaten = std::ranges::any_of(known, [&](const auto& other) {
      return other.first <= estimate.length && other.second + margin < estimate.nats;
    });
    if (is_beaten && &estimate != estimates.data()) continue;
    // On few rows it is cheap to try each model of the noise, and the estimate may mislead.
    for (size_t noise = 0; noise < assessor.noises(); ++noise) {
      if (noise != estimate.noise && evidence.grammar.rows > 400) continue;
      Assessment result = assessor.finish(estimate.formula, noise);
      if (!(result.nats < kInfinity)) continue;
      known.emplace_back(result.length, result.nats);
      finished.push_back(std::move(result));
    }
  }
  const Tally spent = assessor.tally();
  tally.work += spent.work, tally.evaluations += spent.evaluations,
      tally.instructions += spent.instructions;
  return finished;
}

}  // namespace plgp::formulas
