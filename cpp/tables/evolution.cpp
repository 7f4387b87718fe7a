#include "tables/evolution.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "fitted/grafting.hpp"
#include "kernel/algebra.hpp"

namespace plgp::tables {
namespace {

constexpr size_t kBatch = Algebra::kBatch;
constexpr size_t kMostNodes = 20;    // of a genome; no larger one folds to a short factor
constexpr double kFounders = 0.25;   // the share of candidates that are not bred from survivors
constexpr double kBorrowing = 0.3;   // how often a donor takes part
constexpr double kNudging = 0.25;    // how often a child differs only in its constants
constexpr double kSameMerit = 1e-4;  // merits this close stand for the same outputs

class Population {
 public:
  Population(const Residuals& residuals, const Alphabet& alphabet,
             std::span<const Standardized> features, const Breeding& breeding, Random random)
      : residuals_(residuals),
        alphabet_(alphabet),
        features_(features),
        breeding_(breeding),
        random_(random),
        // A subtree of standardised features is typically a number of this size.
        grafter_(alphabet, random_,
                 [this](Nodes) { return static_cast<float>(3 * random_.uniform() - 1.5); }),
        rows_(round_up(residuals.sample.rows(), 16)),
        stride_(residuals.sample.stride()),
        columns_(kBatch * stride_),
        products_(kBatch * residuals.vectors.count()) {
    std::fill_n(columns_.data(), kBatch * stride_, 0.0f);
  }

  Offspring evolve(std::span<const Expression> donors, Workers& workers, size_t worker) {
    std::vector<Individual>& survivors = offspring_.survivors;
    const auto any = [&]() -> const Expression& {
      return survivors[random_.below(random_.below(survivors.size()) + 1)].genome;
    };
    for (size_t born = 0; born < breeding_.candidates; ++born) {
      if (born % 64 == 0) workers.check(worker);
      const bool borrows = !donors.empty() && random_.chance(kBorrowing);
      const Expression* donor = borrows ? &donors[random_.below(donors.size())] : nullptr;
      if (survivors.empty() || born < kFounders * static_cast<double>(breeding_.candidates)) {
        if (donor && donors.size() < kBatch) offer(*donor);
        offer(donor ? grafter_.vary(*donor, *donor) : grafter_.sprout(random_.below(4)));
      } else if (random_.chance(kNudging)) {
        offer(nudged(any()));
      } else {
        const Expression& parent = any();
        offer(grafter_.vary(parent, donor ? *donor : any()));
      }
    }
    score_batch();
    for (Individual& one : survivors) {
      run(one.factor, columns_.data());
      const auto [low, high] =
          std::minmax_element(columns_.data(), columns_.data() + residuals_.sample.rows());
      one.low = *low;
      one.high = *high;
    }
    return offspring_;
  }

 private:
  // Moves the constants by steps of a random order of size.
  Expression nudged(Expression genome) {
    const double step = 0.5 / static_cast<double>(1 << random_.below(7));
    for (Node& node : genome.nodes()) {
      if (!node.is_constant() || random_.chance(0.3)) continue;
      const double value = node.leaf.value() * (1 + step * (2 * random_.uniform() - 1));
      if (std::abs(value) < 1e30) node.leaf = Operand::constant(static_cast<float>(value));
    }
    return genome;
  }

  void offer(const Expression& genome) {
    if (!genome.is_well_formed() || genome.nodes().size() > kMostNodes) return;
    const auto factor = in_own_units(genome, features_);
    if (!factor || factor->operations() > breeding_.longest) return;
    const auto is_allowed = [&](Node node) { return node.is_leaf() || alphabet_.has(node.op); };
    if (!std::ranges::all_of(factor->nodes(), is_allowed)) return;
    if (!seen_.insert(factor->hash(true)).second) return;
    batch_.push_back({genome, *factor, 0});
    if (batch_.size() == kBatch) score_batch();
  }

  void run(const Expression& factor, float* column) {
    factor.write_code(code_);
    machine_.compiler.compile(code_, {1, kAssign}, false, routine_);
    machine_.run(routine_, residuals_.sample.inputs({0, rows_}), {column, stride_, 1});
    ++offspring_.evaluations;
    offspring_.instructions += code_.size();
  }

  void score_batch() {
    const Columns& vectors = residuals_.vectors;
    Moments moments[kBatch];
    for (size_t i = 0; i < batch_.size(); ++i) {
      float* column = columns_.data() + i * stride_;
      run(batch_[i].factor, column);
      moments[i] = algebra_.centre(column, vectors.column(0), vectors.column(1), rows_);
    }
    const Vectors others{vectors.column(2), stride_, vectors.count() - 2, rows_};
    algebra_.dot_batch(columns_.data(), others, products_.data());
    for (size_t i = 0; i < batch_.size(); ++i) {
      const double cost = static_cast<double>(batch_[i].factor.operations()) + breeding_.overhead;
      batch_[i].merit =
          gain(moments[i], {&products_[i * others.count], others.count}, batch_[i].novelty) / cost;
      admit(batch_[i]);
    }
    batch_.clear();
  }

  // The squared residual that a candidate removes, once the basis is projected out of it.
  double gain(const Moments& moments, std::span<const float> products, float& novelty) const {
    const double variance = moments.squares;
    // A spread this small beside the mean is rounding.
    if (!std::isfinite(moments.scale) || !(variance > 1e-8 * moments.mean_part * moments.mean_part))
      return 0;
    double known = 0, explained = 0;
    for (size_t j = 0; j < products.size(); ++j) {
      (j + 1 < residuals_.basis ? known : explained) += double{products[j]} * products[j];
    }
    const double rows = variance * variance / moments.fourth_powers;
    const double trust = rows / (rows + residuals_.fewest_rows);
    novelty = static_cast<float>(std::max(1 - known / variance, 0.0));
    return trust * explained / ((novelty + residuals_.ridge) * variance);
  }

  void admit(const Individual& child) {
    std::vector<Individual>& survivors = offspring_.survivors;
    const bool is_full = survivors.size() == breeding_.survivors;
    if (!(child.merit > (is_full ? survivors.back().merit : 0))) return;
    const uint64_t shape = child.genome.hash(false);
    const auto twin = std::ranges::find_if(survivors, [&](const Individual& other) {
      return std::abs(other.merit - child.merit) < kSameMerit * child.merit ||
             other.genome.hash(false) == shape;
    });
    if (twin != survivors.end() && twin->merit >= child.merit) return;
    if (twin != survivors.end()) {
      survivors.erase(twin);
    } else if (is_full) {
      survivors.pop_back();
    }
    const auto is_worse = [&](const Individual& other) { return other.merit < child.merit; };
    survivors.insert(std::ranges::find_if(survivors, is_worse), child);
  }

  const Residuals& residuals_;
  const Alphabet& alphabet_;
  std::span<const Standardized> features_;
  const Breeding& breeding_;
  const Algebra& algebra_ = kernel<Algebra>();
  Random random_;
  Grafter grafter_;
  size_t rows_, stride_;
  Buffer columns_;
  std::vector<float> products_;
  Machine machine_;
  Routine routine_;
  std::vector<Instruction> code_;
  std::unordered_set<uint64_t> seen_;
  std::vector<Individual> batch_;
  Offspring offspring_;
};

}  // namespace

std::vector<Offspring> evolve_factors(const Residuals& residuals, const Alphabet& alphabet,
                                      std::span<const Standardized> features,
                                      std::span<const Expression> donors, const Breeding& breeding,
                                      const Key& key, Workers& workers) {
  std::vector<Offspring> found(breeding.populations);
  const double work = 1e4 * static_cast<double>(breeding.candidates * breeding.populations);
  workers.for_each(found.size(), work, [&](size_t item, size_t worker) {
    found[item] = Population(residuals, alphabet, features, breeding, Random(key, item))
                      .evolve(donors, workers, worker);
  });
  return found;
}

}  // namespace plgp::tables
