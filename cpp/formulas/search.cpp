#include "formulas/search.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "formulas/algebra.hpp"
#include "formulas/description.hpp"
#include "formulas/mutation.hpp"

namespace plgp::formulas {
namespace {

// The population has a niche for each band of description length.
constexpr double kNicheWidth = 3;
constexpr size_t kNicheSize = 4;
// A parent has the least log(loss) + price * length + penalty * visits, of all or of one niche.
constexpr double kLowPrice = 0.04, kHighPrice = 0.3, kVisitPenalty = 0.03, kOneNicheRate = 0.3;
constexpr double kUsualRows = 48;  // on more, a gain in log(loss) counts for more
constexpr double kLongest = 130;
// The chances that a child's powers are freed, then those of its old terms too, that a new term
// gains every feature, and that shared constants part.
constexpr double kFreeRate = 0.75, kFreeAllRate = 0.25, kGainRate = 0.6, kUntieRate = 0.5;
// The chances that a turn redraws a template's constants, and that it redraws them all.
constexpr double kRestartRate = 0.15, kFreshRate = 0.4;
// A regrowth lists at least this share of the plan's expressions, and mostly of the whole grammar.
constexpr double kLeastExpressions = 0.06, kWholeGrammarRate = 0.7;
// On so few rows, this share of the fits go on through slow valleys, as sums of decays have.
constexpr size_t kCheapRows = 48;
constexpr double kPatientRate = 0.3;
constexpr int kMostTries = 4;  // of one shape
constexpr int kFirstSteps = 3, kSteps = 25;
constexpr size_t kRunnersUp = 8;
constexpr int kDrawsPerStart = 12;
constexpr double kChildWork = 4000;

void redraw(Sum& sum, const Column& values) {
  for (Term& term : sum) {
    Number& number = term.coefficient;
    if (number.name >= 0 && !std::isnan(values[number.name])) number.value = values[number.name];
    for (Factor& factor : term.factors) redraw(factor.sum, values);
  }
}

class Run {
 public:
  Run(const Plan& plan, const Grammar& grammar, Random& random)
      : plan_(plan),
        whole_grammar_(grammar),
        grammar_(grammar),
        criterion_{grammar_, plan.rows},
        random_(random),
        fitter_(plan.sample),
        longest_(std::min(plan.longest, kLongest)),
        niches_(static_cast<size_t>(kLongest / kNicheWidth) + 1) {
    grammar_.kinds &= plan.kinds;
    grammar_.has_real_powers &= plan.has_real_powers;
    grammar_.has_nesting = plan.has_nesting;
  }

  void evolve(std::span<const Term> groups, const std::function<bool()>& is_cancelled,
              Tally& tally) {
    for (Sum seed : plan_.seeds) {
      normalise(seed, grammar_);
      develop(seed, false);
      develop(std::move(seed), true);
    }
    std::optional<Mutator> mutator;
    const bool has_unknowns = !grammar_.has_template || !grammar_.arguments.empty();
    const auto work = [&] { return fitter_.work + (mutator ? mutator->work() : 0); };
    double end = plan_.work, regrowth_work = 0;
    while (work() < end && !is_cancelled()) {
      if (exact_length_ < kInfinity)
        end = std::min(end, 1.1 * work() + 2e6);  // a little longer, to shorten it
      fitter_.work += kChildWork;
      if (!plan_.starts.empty() &&
          (!has_unknowns || filled_.empty() || random_.chance(kRestartRate))) {
        restart_constants();
      } else if (filled_.empty() ||
                 (exact_length_ < 3 * constant_length(grammar_) + 20 && !mutator)) {
        break;
      } else {
        if (!mutator)
          mutator.emplace(plan_.sample, criterion_, plan_.features, groups, plan_.library_size,
                          random_);
        const Sum& donor = select().formula;
        Candidate& parent = select();
        if (const double before = work(); regrowth_work < plan_.regrowth_share * before) {
          const auto expressions = static_cast<size_t>(static_cast<double>(plan_.expressions) *
                                                       log_uniform(kLeastExpressions, 1, random_));
          for (Sum& child :
               mutator->regrown(parent.formula, donor, expressions + 16,
                                random_.chance(kWholeGrammarRate) ? whole_grammar_ : grammar_))
            breed(std::move(child));
          regrowth_work += work() - before + kChildWork;
          continue;
        }
        ++parent.visits;
        for (Sum& child : mutator->children_of(parent.formula, donor)) breed(std::move(child));
      }
    }
    tally.add(fitter_);
    tally.work += mutator ? mutator->work() : 0;
  }

  // Those that no shorter one beats, and the best by the criterion.
  std::vector<Sum> harvest() {
    std::vector<Candidate*> all;
    for (auto& niche : niches_) {
      for (Candidate& candidate : niche) all.push_back(&candidate);
    }
    std::ranges::stable_sort(all, {}, [&](const Candidate* one) {
      return criterion_.of_loss(one->loss, fitter_) + one->length;
    });
    std::vector<Sum> formulas;
    for (const Candidate* one : all) {
      const bool is_beaten = std::ranges::any_of(all, [&](const Candidate* other) {
        return other->length <= one->length && other->loss < one->loss;
      });
      if (is_beaten && formulas.size() >= kRunnersUp) continue;
      Sum& formula = formulas.emplace_back(one->formula);
      if (!plan_.outer) continue;
      Factor outer = *plan_.outer;
      outer.sum = std::move(formula);
      formula = {term_of(std::move(outer)), constant({plan_.offset})};
      normalise(formula, grammar_);
    }
    return formulas;
  }

 private:
  // A random price for length picks a point on the front; visits make way for its neighbours.
  Candidate& select() {
    const bool is_uniform = random_.chance(kOneNicheRate);
    const double price =
        log_uniform(kLowPrice, kHighPrice, random_) * std::min(1.0, kUsualRows / plan_.rows);
    const double penalty = kVisitPenalty * std::min(1.0, kUsualRows / plan_.rows);
    const size_t only = std::min(any_of(filled_, random_), any_of(filled_, random_));
    Candidate* best = &niches_[only][0];
    double least = kInfinity;
    for (size_t niche : filled_) {
      if (is_uniform && niche != only) continue;
      for (Candidate& one : niches_[niche]) {
        const double score = std::log(one.loss) + price * one.length + penalty * one.visits;
        if (score < least) least = score, best = &one;
      }
    }
    return *best;
  }

  void restart_constants() {
    const bool is_fresh = filled_.empty() || random_.chance(kFreshRate);
    Sum start = is_fresh ? any_of(plan_.seeds, random_) : select().formula;
    for (Sum* unknown : searched_parts(start, grammar_))
      *unknown = *unknown * Number{any_sign(random_)};
    const double share = is_fresh ? 1 : log_uniform(0.15, 0.7, random_);
    std::vector<bool> is_drawn(plan_.starts.size());
    for (size_t i = 0; i < is_drawn.size(); ++i) is_drawn[i] = random_.chance(share);
    Sum best = start, trial = start;
    double least = kInfinity;
    Column values(is_drawn.size());
    for (int draw = random_.below(kDrawsPerStart); draw >= 0; --draw) {
      for (size_t i = 0; i < values.size(); ++i)
        values[i] = is_drawn[i] ? any_of(plan_.starts[i], random_) : std::nan("");
      redraw(trial, values);
      if (const double loss = fitter_.fit(trial, {0, 0}); loss < least) least = loss, best = trial;
    }
    if (least == kInfinity) return;
    const double loss = fitter_.fit(best, {4 * kSteps, 1e-5});
    admit(std::move(best), loss);
  }

  bool has_only_allowed_kinds(Sum& formula) const {
    return std::ranges::all_of(sites_of(formula, grammar_), [&](const Site& site) {
      return !site.owner || site.owner->kind == Kind::unknown || grammar_.has(site.owner->kind);
    });
  }

  void breed(Sum child) {
    fitter_.work += kChildWork;
    normalise(child, grammar_);
    if (++tries_[hash(child, Detail::shape)] > kMostTries) return;
    const double loss = fitter_.fit(child, criterion_.effort(kFirstSteps));
    if (loss == kInfinity || (loss > fitter_.fine_loss() && !has_only_allowed_kinds(child))) return;
    develop(std::move(child), loss > fitter_.floor() && random_.chance(kFreeRate));
  }

  // The loss that a formula must reach to be worth simplifying.
  double goal_for(double length) const {
    double goal = kInfinity;
    for (size_t niche : filled_) {
      if (static_cast<double>(niche) * kNicheWidth > length) continue;
      goal = std::min(goal, niches_[niche].size() < kNicheSize ? 2 * niches_[niche].back().loss
                                                               : niches_[niche].back().loss);
    }
    return goal;
  }

  // Fits a formula with more of its numbers free, and then fixes those that it can.
  void develop(Sum formula, bool frees_powers) {
    const double length = std::min(describe(formula, grammar_).length, longest_);
    free_coefficients(formula, grammar_, frees_powers && random_.chance(kUntieRate));
    const bool frees_all = frees_powers && random_.chance(kFreeAllRate);
    size_t room = std::min(fitter_.count() / 3, Fitter::kMostParameters - 16);
    std::vector<Site> sites = sites_of(formula, grammar_);
    // Inner terms go first, since a term that gains factors moves those inside it.
    for (auto site = sites.rbegin(); site != sites.rend(); ++site) {
      Term& term = *site->term;
      const bool is_new = std::exchange(term.is_new, false);
      if (!frees_powers || !(is_new || frees_all)) continue;
      const bool gains_features = is_new && room >= grammar_.features + sites.size() &&
                                  !term.factors.empty() && random_.chance(kGainRate);
      room -= gains_features * grammar_.features;
      free_powers(term, gains_features ? plan_.features & site->features & grammar_.never_zero : 0,
                  random_.next());
    }
    Effort effort = criterion_.effort(kSteps);
    effort.goal = goal_for(length - constant_length(grammar_));
    const bool is_patient = fitter_.count() <= kCheapRows && random_.chance(kPatientRate);
    double loss =
        fitter_.fit(formula, is_patient ? Effort{4 * kSteps, effort.tolerance / 4} : effort);
    if (!(loss < effort.goal)) return;
    if (loss <= fitter_.floor()) grammar_ = whole_grammar_, longest_ = kLongest;
    normalise(formula, grammar_);
    loss = simplify(formula, fitter_, criterion_, loss <= fitter_.fine_loss() ? 8 : 1);
    admit(std::move(formula), loss);
  }

  void admit(Sum formula, double loss) {
    if (loss == kInfinity) return;
    loss = std::max(loss, fitter_.floor());
    if (loss > goal_for(describe(formula, grammar_).length - 2 * kNicheWidth)) return;
    if (Sum opened = formula; open_roots(opened, grammar_)) {
      if (fitter_.fit(opened, {0, 0}) <= 1.001 * loss) formula = std::move(opened);
    }
    factorise(formula, grammar_);
    normalise(formula, grammar_);
    fitter_.work += 3 * kChildWork;
    double length = describe(formula, grammar_).length;
    if (grammar_.has_template) length += alias_nats(formula, fitter_);
    if (!(length < longest_)) return;
    const uint64_t shape = hash(formula, Detail::shape);
    // An equal loss means the same function, written another way.
    const auto is_twin = [&](const Candidate& other) {
      return other.shape == shape || std::abs(other.loss - loss) <= 0.02 / plan_.rows * loss;
    };
    int visits = 0;
    for (size_t niche : filled_) {
      for (const Candidate& other : niches_[niche]) {
        if (!is_twin(other)) continue;
        const bool is_better = other.shape == shape ? plan_.rows / 2 * std::log(loss / other.loss) <
                                                          other.length - length
                                                    : length < other.length - 1e-6;
        if (!is_better) return;
        if (other.shape == shape && loss > 0.9 * other.loss) visits = other.visits;
      }
    }
    for (size_t niche : filled_) std::erase_if(niches_[niche], is_twin);
    auto& niche = niches_[static_cast<size_t>(length / kNicheWidth)];
    niche.insert(std::ranges::upper_bound(niche, loss, {}, &Candidate::loss),
                 {std::move(formula), loss, length, shape, visits});
    if (niche.size() > kNicheSize) niche.pop_back();
    filled_.clear();
    for (size_t index = 0; index < niches_.size(); ++index) {
      if (!niches_[index].empty()) filled_.push_back(index);
    }
    if (loss <= fitter_.floor()) exact_length_ = std::min(exact_length_, length);
  }

  const Plan& plan_;
  const Grammar& whole_grammar_;
  Grammar grammar_;
  Criterion criterion_;
  Random& random_;
  Fitter fitter_;
  double longest_;
  std::vector<std::vector<Candidate>> niches_;  // by length, the best first
  std::vector<size_t> filled_;
  std::unordered_map<uint64_t, int> tries_;
  double exact_length_ = kInfinity;
};

}  // namespace

double alias_nats(Sum& formula, Fitter& fitter) {
  constexpr double kPrice = 0.1;
  if (fitter.loss_of(formula) == kInfinity) return kInfinity;
  double nats = 0;
  for (double cycles : fitter.cycles(formula)) nats += kPrice * std::log1p(cycles);
  return nats;
}

std::vector<Sum> evolve(const Plan& plan, const Grammar& grammar, std::span<const Term> groups,
                        Random& random, const std::function<bool()>& is_cancelled, Tally& tally) {
  Run run(plan, grammar, random);
  run.evolve(groups, is_cancelled, tally);
  return run.harvest();
}

}  // namespace plgp::formulas
