#include "formulas/enumeration.hpp"

#include <algorithm>
#include <bit>

#include "formulas/sprouts.hpp"

namespace plgp::formulas {
namespace {

enum class Step {
  atom,
  add,
  subtract,
  multiply,
  divide,
  raise,
  square,
  root,
  exp,
  decay,
  cosh,
  sinh,
  function
};

struct Unary {
  Step step;
  Kind kind;
  double chance;  // of being among the operators of one enumeration
};
constexpr Unary kUnaries[] = {
    {Step::square, Kind::group, 0.6},   {Step::root, Kind::group, 0.5},
    {Step::exp, Kind::exp, 0.3},        {Step::decay, Kind::exp, 0.45},
    {Step::cosh, Kind::exp, 0.1},       {Step::sinh, Kind::exp, 0.08},
    {Step::function, Kind::log, 0.5},   {Step::function, Kind::sin, 0.4},
    {Step::function, Kind::cos, 0.4},   {Step::function, Kind::tanh, 0.25},
    {Step::function, Kind::atan, 0.25}, {Step::function, Kind::asin, 0.25}};
constexpr double kPowerChance = 0.3, kTwoChance = 0.25, kSmallGivensChance = 0.4;
constexpr size_t kPartners = 24,
                 kBestPartners = 8;  // the first and the best, tried with every other
constexpr size_t kWindow = 3, kModels = 3, kLargestSize = 12;
constexpr double kSizeHandicap = 1.42;  // what each node multiplies the loss by, in a ranking
constexpr double kNodeWork = 50, kEntryWork = 170, kPairWork = 3.5;

struct Node {
  Step step;
  Kind kind;
  uint32_t a, b, size;
};

// A set of columns, each known by a few digits of its first values.
class Fingerprints {
 public:
  explicit Fingerprints(size_t count) : slots_(std::bit_ceil(4 * count)) {}

  bool insert(double first, double second) {
    const uint64_t key = ((std::bit_cast<uint64_t>(first) + 0x5555) >> 22) * 0x9E3779B97F4A7C15 +
                         ((std::bit_cast<uint64_t>(second) + 0x5555) >> 22) * 0xBF58476D1CE4E5B9;
    uint64_t& slot = slots_[(key >> 32) & (slots_.size() - 1)];
    return slot != key && (slot = key, true);
  }

 private:
  std::vector<uint64_t> slots_;
};

class Enumeration {
 public:
  Enumeration(const Regression& regression, size_t count, Fitter& fitter)
      : regression_(regression),
        rows_(regression.rows),
        most_(count),
        fitter_(fitter),
        kernel_(fitter.kernel),
        values_(new double[(count + 1) * rows_]),
        rests_(new double[(count + 1) * rows_]),
        seen_(count),
        scratch_(rows_) {}

  void grow(const std::vector<Term>& atoms, const Grammar& grammar, Random& random) {
    atoms_ = atoms;
    atoms_.insert(atoms_.begin(), Term{});
    if (random.chance(kTwoChance)) atoms_.push_back(constant({2}));
    std::vector<uint32_t> starts{0, 0};  // of the nodes of each size
    for (uint32_t i = 0; i < atoms_.size(); ++i) {
      Sum alone{atoms_[i]};
      std::copy_n(fitter_.evaluate(alone), rows_, value(nodes_.size()));
      keep({Step::atom, Kind::group, i, 0, 1});
    }
    std::vector<Unary> unaries;
    for (const Unary& unary : kUnaries) {
      if (grammar.has(unary.kind) && random.chance(unary.chance)) unaries.push_back(unary);
    }
    while (unaries.size() > 3) unaries.erase(unaries.begin() + random.below(unaries.size()));
    const bool has_powers =
        grammar.has(Kind::exp) && grammar.has(Kind::log) && random.chance(kPowerChance);
    for (uint32_t size = 2; size <= kLargestSize && nodes_.size() < most_; ++size) {
      starts.push_back(static_cast<uint32_t>(nodes_.size()));
      for (uint32_t left = 1; left + 1 < size; ++left) {
        const uint32_t right = size - 1 - left;
        for (uint32_t a = starts[left]; a < starts[left + 1]; ++a) {
          for (uint32_t b = starts[right]; b < starts[right + 1] && nodes_.size() < most_; ++b) {
            for (Step step :
                 {Step::add, Step::subtract, Step::multiply, Step::divide, Step::raise}) {
              const bool commutes = step == Step::add || step == Step::multiply;
              if ((commutes && a >= b) || a == b || (step == Step::raise && !has_powers)) continue;
              if (!(a == 0 && (step == Step::multiply || step == Step::raise)) &&
                  !(b == 0 && step > Step::subtract)) {
                add({step, Kind::group, a, b, size});
              }
            }
          }
        }
      }
      for (uint32_t a = starts[size - 1]; a < starts[size]; ++a) {
        if (value(a)[0] == value(a)[1] && nodes_[a].step == Step::atom) continue;
        if (const Node node = nodes_[a]; node.step >= Step::root && nodes_[node.a].size > 1) {
          // A part that is used twice is paid for once.
          for (Step step : {Step::multiply, Step::divide})
            add({step, Kind::group, a, node.a, size});
        }
        for (const Unary& unary : unaries) add({unary.step, unary.kind, a, 0, size});
      }
    }
  }

  // Projects out what is given, and then the target.
  bool prepare(Random& random) {
    for (const Column& column : regression_.nuisances) add_direction(column.data());
    for (const Term& term : regression_.givens) {
      Sum alone{term};
      add_given(term, fitter_.evaluate(alone));
    }
    const size_t room = std::min(rows_, fitter_.count()) / 2;
    if (random.chance(kSmallGivensChance)) {
      for (size_t i = 1; i < nodes_.size() && nodes_[i].size <= 3 && basis_.size() < room * rows_;
           ++i) {
        if (nodes_[i].size == 1 || random.chance(0.5)) add_given(term_at(i), value(i));
      }
    }
    if (basis_.size() > (room + 4) * rows_ || !add_direction(regression_.target.data()))
      return false;
    const size_t known = basis_.size() / rows_;
    Fingerprints distinct(most_);
    Column products(known), handicaps{1};
    while (handicaps.size() <= kLargestSize) handicaps.push_back(handicaps.back() * kSizeHandicap);
    for (uint32_t node = 0; node < nodes_.size(); ++node) {
      double* rest = &rests_[entries_.size() * rows_];
      const double before = column_of(value(node), rest);
      kernel_.dot(rest, basis_.data(), known, rows_, products.data());
      for (size_t k = 0; k < known; ++k)
        kernel_.add_scaled(rest, rest, -products[k], &basis_[k * rows_], rows_);
      const double after = square_of(rest), along = products.back();
      if (!(after + along * along > 1e-18 * before && before < kInfinity)) continue;
      const double scale = std::copysign(1 / std::sqrt(after + 1e-30 * before), rest[0]);
      for (size_t i = 0; i < rows_; ++i) rest[i] *= scale;
      const double slope = along * scale;
      if (distinct.insert(slope, rest[1]))
        entries_.push_back({node, slope, handicaps[nodes_[node].size]});
    }
    fitter_.work +=
        static_cast<double>(nodes_.size()) * (kEntryWork + 5 * static_cast<double>(known));
    return !entries_.empty();
  }

  std::vector<std::vector<Summand>> best_models() {
    const size_t count = entries_.size();
    std::vector<uint32_t> order(count);
    for (uint32_t i = 0; i < count; ++i)
      order[i] = i, offer(singles_, i, i, 1 / (1 + entries_[i].slope * entries_[i].slope));
    const size_t best = std::min(kBestPartners, count), first = std::min(kPartners, count);
    std::ranges::partial_sort(order, order.begin() + best, {}, [&](uint32_t i) {
      return std::pair(-std::abs(entries_[i].slope), i);
    });
    Column cosines(count);
    for (size_t partner = 0; partner < best + first; ++partner) {
      const size_t i = partner < best ? order[partner] : partner - best;
      kernel_.dot(&rests_[i * rows_], rests_.get(), count, rows_, cosines.data());
      for (size_t j = 0; j < count; ++j) offer_pair(i, j, cosines[j]);
    }
    std::ranges::sort(order, {}, [&](uint32_t i) { return std::pair(rests_[i * rows_ + 2], i); });
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = i + 1; j <= i + kWindow && j < count; ++j) {
        double cosine;
        kernel_.dot(&rests_[order[i] * rows_], &rests_[order[j] * rows_], 1, rows_, &cosine);
        offer_pair(order[i], order[j], cosine);
      }
    }
    fitter_.work +=
        static_cast<double>(count) * (kPairWork * static_cast<double>(best + first) + 120);
    std::vector<std::vector<Summand>> models;
    for (const auto* leaders : {&singles_, &pairs_}) {
      for (const Leader& leader : *leaders) models.push_back(solve(leader));
    }
    return models;
  }

 private:
  struct Entry {
    uint32_t node;
    double slope;  // its part along the target, for a rest of length 1
    double handicap;
  };
  struct Leader {
    double score;
    size_t i, j;
  };

  double* value(size_t node) const { return &values_[node * rows_]; }

  double square_of(const double* column) const {
    double square;
    kernel_.dot(column, column, 1, rows_, &square);
    return square;
  }

  void keep(const Node& node) {
    const double* values = value(nodes_.size());
    if (square_of(values) < 1e280 && seen_.insert(values[0], values[1] + values[2]))
      nodes_.push_back(node);
  }

  void add(const Node& node) {
    if (nodes_.size() >= most_) return;
    const double *a = value(node.a), *b = value(node.b);
    double *to = value(nodes_.size()), *spare = scratch_.data();
    switch (node.step) {
      case Step::add:
        kernel_.add_scaled(to, a, 1, b, rows_);
        break;
      case Step::subtract:
        kernel_.add_scaled(to, a, -1, b, rows_);
        break;
      case Step::multiply:
        kernel_.multiply(to, a, b, rows_);
        break;
      case Step::divide:
        kernel_.divide(to, a, b, rows_);
        break;
      case Step::square:
        kernel_.multiply(to, a, a, rows_);
        break;
      case Step::root:
        std::transform(a, a + rows_, to, [](double x) { return std::sqrt(x); });
        break;
      case Step::function:
        kernel_.apply(action_of(node.kind), a, to, rows_);
        break;
      case Step::raise:
        kernel_.apply(Action::log, a, to, rows_);
        kernel_.multiply(to, to, b, rows_);
        kernel_.apply(Action::exp, to, to, rows_);
        break;
      default:
        kernel_.apply(Action::exp, a, to, rows_);
        if (node.step == Step::exp) break;
        kernel_.divide(node.step == Step::decay ? to : spare, value(0), to, rows_);
        if (node.step != Step::decay)
          kernel_.add_scaled(to, to, node.step == Step::cosh ? 1 : -1, spare, rows_);
        if (node.step != Step::decay) kernel_.add_scaled(to, to, -0.5, to, rows_);
    }
    fitter_.work += kNodeWork;
    keep(node);
  }

  Sum sum_at(size_t index) const {
    const Node& node = nodes_[index];
    if (node.step == Step::atom) return {atoms_[node.a]};
    Sum a = sum_at(node.a);
    const auto power = [](Sum sum, double exponent) {
      return call(Kind::group, std::move(sum), {exponent});
    };
    const auto exp = [&](double sign, double amount) {
      return term_of(call(Kind::exp, a * Number{sign}), {amount});
    };
    switch (node.step) {
      case Step::add:
      case Step::subtract:
        for (Term& term : sum_at(node.b) * Number{node.step == Step::add ? 1.0 : -1.0})
          a.push_back(std::move(term));
        return a;
      case Step::multiply:
        return {{{}, {power(a, 1), power(sum_at(node.b), 1)}}};
      case Step::divide:
        return {{{}, {power(a, 1), power(sum_at(node.b), -1)}}};
      case Step::raise: {
        Sum exponent = sum_at(node.b);
        for (Term& term : exponent) term.factors.push_back(call(Kind::log, a));
        return {term_of(call(Kind::exp, std::move(exponent)))};
      }
      case Step::square:
        return {term_of(power(a, 2))};
      case Step::root:
        return {term_of(power(a, 0.5))};
      case Step::exp:
        return {exp(1, 1)};
      case Step::decay:
        return {exp(-1, 1)};
      case Step::cosh:
        return {exp(1, 0.5), exp(-1, 0.5)};
      case Step::sinh:
        return {exp(1, 0.5), exp(-1, -0.5)};
      default:
        return {term_of(call(node.kind, a))};
    }
  }

  Term term_at(size_t index) const { return term_of(call(Kind::group, sum_at(index))); }

  // Returns its square.
  double column_of(const double* values, double* column) const {
    if (regression_.is_logarithmic) kernel_.apply(Action::log_size, values, column, rows_);
    kernel_.multiply(column, regression_.is_logarithmic ? column : values,
                     regression_.direction.data(), rows_);
    return square_of(column);
  }

  // Gram-Schmidt. The originals are kept, to solve for the amounts.
  bool add_direction(const double* column) {
    Column rest(column, column + rows_);
    for (int pass = 0; pass < 2; ++pass) {
      for (size_t start = 0; start < basis_.size(); start += rows_) {
        double product;
        kernel_.dot(rest.data(), &basis_[start], 1, rows_, &product);
        kernel_.add_scaled(rest.data(), rest.data(), -product, &basis_[start], rows_);
      }
    }
    const double after = square_of(rest.data());
    if (!(after > 1e-20 * square_of(column) && after < kInfinity)) return false;
    for (double value : rest) basis_.push_back(value / std::sqrt(after));
    originals_.insert(originals_.end(), column, column + rows_);
    return true;
  }

  void add_given(Term term, const double* values) {
    column_of(values, scratch_.data());
    if (add_direction(scratch_.data())) givens_.push_back(std::move(term));
  }

  void offer(std::vector<Leader>& leaders, size_t i, size_t j, double loss) {
    const double score =
        std::max(loss, 1e-20) * entries_[i].handicap * (i == j ? 1 : entries_[j].handicap);
    if (leaders.size() == kModels && score >= leaders.back().score) return;
    const auto is_same = [&](const Leader& other) {
      return std::abs(other.score - score) <= 1e-9 * score;
    };
    if (std::ranges::any_of(leaders, is_same)) return;
    leaders.insert(std::ranges::upper_bound(leaders, score, {}, &Leader::score), {score, i, j});
    if (leaders.size() > kModels) leaders.pop_back();
  }

  void offer_pair(size_t i, size_t j, double cosine) {
    const double a = entries_[i].slope, b = entries_[j].slope,
                 sine2 = std::max(1 - cosine * cosine, 1e-15);
    const double gap = b - a * cosine, whole = sine2 * (1 + a * a) + gap * gap;
    if (pairs_.size() == kModels &&
        sine2 * entries_[i].handicap * entries_[j].handicap >= pairs_.back().score * whole)
      return;
    if (i != j && gap * gap > 1e-10 * (1 + b * b)) offer(pairs_, i, j, sine2 / whole);
  }

  std::vector<Summand> solve(const Leader& leader) {
    Column columns(originals_.begin(), originals_.end() - static_cast<ptrdiff_t>(rows_));
    std::vector<Term> terms = givens_;
    for (size_t entry : {leader.i, leader.j}) {
      column_of(value(entries_[entry].node), scratch_.data());
      columns.insert(columns.end(), scratch_.begin(), scratch_.end());
      terms.push_back(term_at(entries_[entry].node));
      if (leader.i == leader.j) break;
    }
    const size_t size = columns.size() / rows_, first = size - terms.size();
    Square normal;
    double gradient[Fitter::kMostParameters], amounts[Fitter::kMostParameters];
    for (size_t i = 0; i < size; ++i)
      kernel_.dot(&columns[i * rows_], columns.data(), i + 1, rows_, normal[i]);
    kernel_.dot(regression_.target.data(), columns.data(), size, rows_, gradient);
    Cholesky(normal, size, 0).solve(gradient, amounts);
    std::vector<Summand> model;
    const double negligible = 1e-12 * square_of(regression_.target.data());
    for (size_t i = first; i < size; ++i) {
      if (amounts[i] * amounts[i] * normal[i][i] > negligible)
        model.push_back({std::move(terms[i - first]), amounts[i]});
    }
    return model;
  }

  const Regression& regression_;
  size_t rows_, most_;
  Fitter& fitter_;
  const TapeKernel& kernel_;
  std::unique_ptr<double[]> values_, rests_;  // of each node, and of each entry
  Fingerprints seen_;
  Column scratch_, basis_, originals_;
  std::vector<Term> atoms_, givens_;
  std::vector<Node> nodes_;
  std::vector<Entry> entries_;
  std::vector<Leader> singles_, pairs_;
};

}  // namespace

std::vector<std::vector<Summand>> enumerate(const Regression& regression,
                                            const std::vector<Term>& atoms, size_t count,
                                            const Grammar& grammar, Fitter& fitter,
                                            Random& random) {
  Enumeration enumeration(regression, count, fitter);
  enumeration.grow(atoms, grammar, random);
  if (!enumeration.prepare(random)) return {};
  return enumeration.best_models();
}

}  // namespace plgp::formulas
