#include "formulas/simplify.hpp"

#include <algorithm>
#include <bit>
#include <numbers>

#include "formulas/algebra.hpp"
#include "formulas/description.hpp"

namespace plgp::formulas {
namespace {

constexpr size_t kMost = Fitter::kMostParameters;
constexpr double kRidge = 1e-13;
constexpr double kResolution = 1e-11;  // the share of the signal that the normal equations resolve
constexpr double kCompulsory = 1e3;    // the nats saved by a change that must be made
constexpr int kMostPasses = 12, kRefitSteps = 12;
constexpr double kSnapWork = 25, kNodeWork = 250;

// Numbers that are equal are one constant, so each that is freed moves by a hair of its own.
Number freed(double value, uint64_t salt) {
  const double hair = 1e-12 * (1 + static_cast<double>((salt * 0x9E3779B97F4A7C15) >> 54));
  return Number::free(value == 0 ? hair : value * (1 + hair));
}

void free_coefficients(Sum& sum, bool keeps_scale, bool unties) {
  uint64_t salt = hash(sum, Detail::values);
  for (Term& term : sum) {
    if (keeps_scale && term.coefficient.is_unit()) {
      keeps_scale = false;
    } else if (unties || !term.coefficient.is_free) {
      term.coefficient = freed(term.coefficient.value, ++salt);
    }
    for (Factor& factor : term.factors) {
      if (factor.sum.empty()) continue;
      free_coefficients(factor.sum, factor.kind == Kind::group || factor.kind >= Kind::abs, unties);
    }
  }
}

// The nearest small fraction, or small fraction of pi or its inverse; NaN if none is near.
double simple_number_near(double value) {
  for (double unit : {1.0, std::numbers::pi, std::numbers::inv_pi}) {
    for (double denominator : {1, 2, 3, 4, 5, 6, 8}) {
      const double scaled = value / unit * denominator, whole = std::rint(scaled);
      const bool is_small = std::abs(whole) <= (unit == 1 && denominator == 1 ? 100 : 12);
      if (is_small && std::abs(scaled - whole) < 1e-4 * std::abs(whole))
        return whole * unit / denominator;
    }
  }
  return std::nan("");
}

// Sets a parameter to `target`, or to `target` times the `twin` parameter.
struct Snap {
  size_t parameter;
  int twin;
  double target, saving;
  uint64_t key;
};

// Predicts, from the normal equations, what each snap would cost once the others have adjusted.
class Surgeon {
 public:
  Surgeon(Sum& formula, Fitter& fitter, const Criterion& criterion, double loss,
          const std::vector<uint64_t>& refuted)
      : fitter_(fitter),
        criterion_(criterion),
        grammar_(criterion.grammar),
        refuted_(refuted),
        size_(fitter.parameters().size()),
        sites_(sites_of(formula, grammar_)),
        is_exact_(loss <= fitter.fine_loss()),
        is_curve_(std::popcount(features_of(formula)) < 2),
        loss_(std::max(loss, std::min(kResolution * fitter.signal(), fitter.fine_loss()))) {
    Square normal;
    for (size_t i = 0; i < size_; ++i) {
      for (size_t j = 0; j <= i; ++j) normal[i][j] = fitter.normal(i, j);
      step_[i] = 0, is_done_[i] = fitter.parameters()[i].name >= 0;
    }
    const Cholesky cholesky(normal, size_, kRidge);
    for (size_t i = 0; i < size_; ++i) {
      double unit[kMost] = {};
      unit[i] = 1;
      cholesky.solve(unit, covariance_[i]);
    }
    for (const Use& use : fitter.uses()) roles_.push_back(role_of(use));
    fitter.move(step_, values_);
    fitter.work +=
        static_cast<double>(size_ * size_ * size_) + kNodeWork * static_cast<double>(sites_.size());
  }

  bool has_compulsory() const { return std::ranges::any_of(roles_, &Role::must_round); }

  // Makes up to `most` snaps, best first, and writes the result into the formula.
  std::vector<Snap> operate(size_t most) {
    std::vector<Snap> snaps;
    while (snaps.size() < most) {
      best_gain_ = 0;
      for (size_t use = 0; use < roles_.size(); ++use) consider_use(use);
      if (best_gain_ == 0) break;
      snaps.push_back(best_);
      apply(best_);
    }
    for (auto snap = snaps.rbegin(); snap != snaps.rend(); ++snap) {
      values_[snap->parameter] = snap->target * (snap->twin < 0 ? 1 : values_[snap->twin]);
    }
    if (!snaps.empty()) fitter_.assign(values_);
    for (const Use& use : fitter_.uses()) {
      for (const Snap& snap : snaps) {
        if (snap.twin < 0 && static_cast<int>(snap.parameter) == use.parameter)
          use.number->is_free = false;
      }
    }
    return snaps;
  }

 private:
  struct Role {
    uint64_t shape = 0;
    double removal = -kInfinity;  // what a zero would save, besides the constant
    bool may_vanish = false;      // a coefficient may become 1 or -1 even in a noisy fit
    bool must_be_whole = false, must_round = false;
  };

  Role role_of(const Use& use) const {
    const auto site = std::ranges::find(sites_, use.term, &Site::term);
    Role role;
    if (site == sites_.end()) return role;
    role.shape = hash(*use.term, Detail::shape);
    if (use.factor) {
      const double* base = fitter_.values(use.factor->column);
      role.shape += hash(*use.factor, Detail::shape);
      role.removal = std::min(base_length(*use.factor, grammar_), kCompulsory);
      role.must_be_whole =
          !is_never_negative(*use.factor, grammar_) &&
          std::any_of(base, base + fitter_.count(), [](double x) { return x < 0; });
      role.must_round = role.must_be_whole || !grammar_.has_real_powers;
      return role;
    }
    if (site->sum->size() > 1) {
      role.removal =
          std::min(term_length(*use.term, grammar_) - constant_length(grammar_), kCompulsory);
    }
    // Between two quantities, or on an angle, a coefficient of 1 is no constant at all. Elsewhere
    // it would be a measured constant that had been rounded.
    const Kind kind = site->owner ? site->owner->kind : Kind::feature;
    role.may_vanish =
        kind == Kind::unknown ||
        (site->owner && !is_curve_ &&
         (kind == Kind::sin || kind == Kind::cos || std::popcount(features_of(*site->sum)) > 1));
    return role;
  }

  void consider_use(size_t index) {
    const Use& use = fitter_.uses()[index];
    const Role& role = roles_[index];
    const size_t parameter = use.parameter;
    // A step's threshold has no derivative, and yet it matters.
    if (is_done_[parameter] || (!use.factor && fitter_.normal(parameter, parameter) == 0)) return;
    const auto left = static_cast<size_t>(std::count(is_done_, is_done_ + size_, false));
    const double value = values_[parameter];
    const double price = constant_length(grammar_) + few_rows_length(left, grammar_) -
                         few_rows_length(left - 1, grammar_);
    const auto offer = [&](double target, double saving, int twin = -1) {
      const uint64_t key = role.shape + std::bit_cast<uint64_t>(target + 0.0) + 3 * (twin + 1);
      consider({parameter, twin, target, saving, key});
    };
    if (use.factor) {
      const double saving = price + 1 + role.must_round * kCompulsory;
      offer(0, saving + role.removal);
      for (double steps : {1, 2, 3, 4}) {
        const double power = std::rint(value * steps) / steps;
        if (power != 0 && allows_power(power, grammar_)) offer(power, saving - power_length(power));
        if (role.must_be_whole) break;
      }
      if (std::abs(value) <= 0.5)
        offer(std::copysign(1.0, value), saving - power_length(std::copysign(1.0, value)));
    } else {
      if (role.removal > -kInfinity) offer(0, price + role.removal);
      if (is_exact_ || role.may_vanish) offer(std::copysign(1.0, value), price);
      if (const double simple = is_exact_ ? simple_number_near(value) : 0; std::abs(simple) > 0) {
        offer(simple, price - coefficient_length(simple));
      }
    }
    if (role.must_round) return;
    for (size_t other = 0; other < index; ++other) {
      const Use& twin = fitter_.uses()[other];
      const double ratio = value / values_[twin.parameter];
      if (twin.parameter == use.parameter || is_done_[twin.parameter] ||
          !twin.factor != !use.factor)
        continue;
      const bool is_alike =
          roles_[other].shape == role.shape && !use.term->factors.empty() && !is_curve_;
      if (std::abs(std::abs(ratio) - 1) < (is_alike ? 0.3 : is_exact_ * 1e-4)) {
        offer(std::copysign(1.0, ratio), is_alike ? price : 0.3, twin.parameter);
      }
    }
  }

  // How a snap's gap changes with the step: the entries of a sparse vector.
  struct Constraint {
    size_t count = 0, places[2 * kMost];
    double amounts[2 * kMost], gap;
  };

  void constrain(const Snap& snap, Constraint& constraint) const {
    const auto add = [&](size_t parameter, double amount) {
      constraint.places[constraint.count] = parameter;
      constraint.amounts[constraint.count++] = amount;
      for (size_t j = parameter + 1; j < size_ && snap.target != 0; ++j) {
        const Parameter& inner = fitter_.parameters()[j];
        if (inner.scaled != static_cast<int>(parameter)) continue;
        constraint.places[constraint.count] = j;
        constraint.amounts[constraint.count++] = -amount * values_[parameter] * inner.drift;
      }
    };
    // A step is in units in which the term has kept its size.
    const auto stretch = [&](size_t parameter) {
      const double steady = fitter_.parameters()[parameter].value + step_[parameter];
      return steady == 0 || values_[parameter] == 0 ? 1 : values_[parameter] / steady;
    };
    const size_t own = constraint.count;
    add(snap.parameter, 1);
    constraint.amounts[own] *= stretch(snap.parameter);
    constraint.gap = snap.target - values_[snap.parameter];
    if (snap.twin < 0) return;
    const size_t twin = constraint.count;
    add(snap.twin, -snap.target);
    constraint.amounts[twin] *= stretch(snap.twin);
    constraint.gap = snap.target * values_[snap.twin] - values_[snap.parameter];
  }

  double variance_of(const Constraint& constraint) const {
    double variance = 0;
    for (size_t i = 0; i < constraint.count; ++i) {
      for (size_t j = 0; j < constraint.count; ++j) {
        variance += constraint.amounts[i] * constraint.amounts[j] *
                    covariance_[constraint.places[i]][constraint.places[j]];
      }
    }
    return variance;
  }

  void consider(const Snap& snap) {
    if (snap.saving <= best_gain_ || std::ranges::find(refuted_, snap.key) != refuted_.end())
      return;
    fitter_.work += kSnapWork;
    Constraint constraint;
    constrain(snap, constraint);
    const double variance = variance_of(constraint);
    const bool is_idle = fitter_.normal(snap.parameter, snap.parameter) == 0;
    const double rise = variance > 0 ? constraint.gap * constraint.gap / variance
                        : is_idle    ? 0
                                     : kInfinity;
    // Among snaps that cost next to nothing, the nearest goes first.
    const double distance = std::min(std::abs(constraint.gap), 1.0);
    const double nats =
        std::min(criterion_.rows / 2 * std::log1p(rise / loss_), kCompulsory - 100 + distance);
    const double gain = snap.saving - nats - 0.01 * distance;
    if (gain > best_gain_) best_gain_ = gain, best_ = snap;
  }

  void apply(const Snap& snap) {
    is_done_[snap.parameter] = true;
    Constraint constraint;
    constrain(snap, constraint);
    const double variance = variance_of(constraint);
    if (!(variance > 0)) return;
    double shift[kMost] = {};
    for (size_t i = 0; i < constraint.count; ++i) {
      for (size_t j = 0; j < size_; ++j)
        shift[j] += constraint.amounts[i] * covariance_[constraint.places[i]][j];
    }
    for (size_t i = 0; i < size_; ++i) {
      const double share = shift[i] / variance;
      step_[i] += share * constraint.gap;
      for (size_t j = 0; j < size_; ++j) covariance_[i][j] -= share * shift[j];
    }
    loss_ += constraint.gap * constraint.gap / variance;
    fitter_.move(step_, values_);
    fitter_.work += static_cast<double>(size_ * (size_ + 10));
  }

  Fitter& fitter_;
  const Criterion& criterion_;
  const Grammar& grammar_;
  const std::vector<uint64_t>& refuted_;
  size_t size_;
  std::vector<Site> sites_;
  std::vector<Role> roles_;
  bool is_exact_, is_curve_, is_done_[kMost];
  double loss_, step_[kMost], values_[kMost], best_gain_ = 0;
  Square covariance_;
  Snap best_{};
};

}  // namespace

void free_coefficients(Sum& formula, const Grammar& grammar, bool unties) {
  for (Sum* part : searched_parts(formula, grammar)) free_coefficients(*part, false, unties);
}

void free_powers(Term& term, FeatureSet features, uint64_t salt) {
  for (Factor& factor : term.factors) {
    if (factor.kind == Kind::feature) features &= ~(FeatureSet{1} << factor.index);
  }
  for (; features; features &= features - 1)
    term.factors.push_back(feature(std::countr_zero(features), 0));
  for (Factor& factor : term.factors) {
    if (factor.power.is_free || factor.kind == Kind::exp || factor.kind >= Kind::ramp) continue;
    factor.power = freed(factor.power.value, salt + hash(factor, Detail::shape));
  }
}

double simplify(Sum& formula, Fitter& fitter, const Criterion& criterion, int patience) {
  std::vector<uint64_t> refuted;
  size_t most = kMost;
  for (int pass = 0;; ++pass) {
    Sum trial = formula;
    const double loss = fitter.linearise(trial);
    if (loss == kInfinity) return loss;
    Surgeon surgeon(trial, fitter, criterion, loss, refuted);
    const bool is_valid = !surgeon.has_compulsory();
    const bool is_over = patience < 0 || pass >= kMostPasses + 2 * patience;
    const std::vector<Snap> snaps = surgeon.operate(is_over ? 0 : most);
    if (snaps.empty()) return is_valid ? loss : kInfinity;

    normalise(trial, criterion.grammar);
    const double before =
        is_valid ? criterion.of_loss(loss, fitter) + describe(formula, criterion.grammar).length
                 : kInfinity;
    const double length = std::min(describe(trial, criterion.grammar).length, kCompulsory);
    Effort effort = criterion.effort(kRefitSteps);
    effort.damping = 1e-6;
    effort.goal = std::exp(2 * (before - length) / criterion.rows);
    const double refitted = fitter.fit(trial, effort);
    if (criterion.of_loss(refitted, fitter) + length < before) {
      formula = std::move(trial);
      most = kMost;
      continue;
    }
    --patience;
    if (snaps.size() == 1) refuted.push_back(snaps[0].key);
    most = snaps.size() == 1 ? kMost : snaps.size() / 2;
  }
}

}  // namespace plgp::formulas
