#include "fitted/island.hpp"

#include <algorithm>
#include <cmath>

#include "fitted/grafting.hpp"

namespace plgp {
namespace {

constexpr double kExact = 1e-10;

// A constant counts as half an operation: it can fit noise, and it must be written down.
size_t size_of(const Expression& expression) {
  return expression.operations() + (expression.constants() + 1) / 2;
}

class Island {
 public:
  Island(const Goal& goal, const Alphabet& alphabet, const IslandSettings& settings,
         std::span<const Expression> donors, Random random)
      : settings_(settings),
        donors_(donors),
        random_(random),
        judge_(goal),
        grafter_(alphabet, random_,
                 [this](Nodes nodes) { return judge_.probe(nodes, random_.next()); }),
        beams_(settings.longest + 1),
        seen_(std::bit_ceil(std::min<size_t>(2 * settings.candidates + 2, 1 << 15))) {}

  Harvest evolve(std::span<const Expression> seeds, Workers& workers, size_t worker) {
    for (const Expression& seed : seeds) {
      for (size_t root = 0; root < seed.nodes().size(); ++root)
        propose(Expression(seed.subtree(root)));
      propose_prunings(seed, seed.nodes().size(), 2);
    }
    const size_t random_start = std::min<size_t>(settings_.candidates / 6, 1000);
    for (size_t born = 0, end = settings_.candidates; born < end; ++born) {
      if (born % 64 == 0) workers.check(worker);
      if (born < random_start || sizes_.empty() || random_.chance(0.05)) {
        propose(grafter_.sprout(random_.below(4)));
      } else {
        const bool borrows = !donors_.empty() && random_.chance(0.3);
        const Expression& donor =
            borrows ? donors_[random_.below(donors_.size())] : any().expression;
        const Expression child = grafter_.vary(parent().expression, donor);
        const bool again = child.is_well_formed() && random_.chance(0.2);
        propose(again ? grafter_.vary(child, donor) : child);
      }
      if (best_ < kExact) end = std::min(end, born + 3000);  // a little longer, to shorten it
    }
    judge_batch();
    return harvest();
  }

 private:
  const Candidate& any() {
    const auto& beam = beams_[sizes_[random_.below(sizes_.size())]];
    return beam[random_.below(random_.below(beam.size()) + 1)];
  }

  const Candidate& parent() {
    // It grows as -log(loss) does, but needs no libm, whose last digits vary.
    const auto merit = [&](const Candidate& candidate) {
      const double gain = 1 / std::sqrt(std::sqrt(std::sqrt(candidate.loss))) - 1;
      return gain / (static_cast<double>(size_of(candidate.expression)) + settings_.overhead);
    };
    const Candidate &one = any(), &other = any();
    return merit(one) > merit(other) ? one : other;
  }

  // Parts that cancel each other come in pairs, so removing one at a time is not enough.
  void propose_prunings(const Expression& seed, size_t before, int depth) {
    for (size_t root = 0; root < before; ++root) {
      for (int kept = 0; kept < seed.nodes()[root].arguments(); ++kept) {
        const Expression pruned = seed.without_operation(root, kept);
        propose(pruned);
        const size_t removed = seed.nodes().size() - pruned.nodes().size();
        if (depth > 1 && settings_.candidates > 1000)
          propose_prunings(pruned, root + 1 - removed, depth - 1);
      }
    }
  }

  void propose(const Expression& expression) {
    if (!expression.is_well_formed() || size_of(expression) > settings_.longest) return;
    const uint64_t hash = expression.hash(true);
    if (std::exchange(seen_[hash & (seen_.size() - 1)], hash) == hash) return;
    batch_[waiting_++] = expression;
    if (waiting_ == Judge::kBatch) judge_batch();
  }

  void judge_batch() {
    double losses[Judge::kBatch];
    judge_.judge({batch_, waiting_}, losses);
    for (size_t i = 0; i < waiting_; ++i) {
      // Those that nearly survive as they are have most to gain from tuning.
      const auto& beam = beams_[size_of(batch_[i])];
      const bool promising = !beam.empty() && losses[i] < beam.back().loss;
      if (random_.chance(settings_.tuning_rate * (promising ? 8 : 1))) {
        losses[i] = judge_.tune(batch_[i], losses[i], 6);
      }
      admit(batch_[i], losses[i]);
    }
    waiting_ = 0;
  }

  void admit(const Expression& expression, double loss) {
    const size_t size = size_of(expression);
    auto& beam = beams_[size];
    // Exact ones differ only by rounding. Letting them replace each other is a drift through
    // equivalent forms, from which a shorter one may be in reach.
    if (loss < kExact)
      loss = kExact * (0.5 - 1e-3 * static_cast<double>(std::min<size_t>(++exact_, 400)));
    if (loss >= (beam.size() == settings_.beam ? beam.back().loss : 1)) return;
    // An equal loss means the same outputs, up to scale and offset.
    const double tolerance = 2e-4 * std::min(loss, 1 - loss);
    for (size_t smaller = 0; smaller <= size; ++smaller) {
      for (const Candidate& other : beams_[smaller]) {
        if (std::abs(other.loss - loss) <= tolerance) return;
      }
    }
    if (beam.empty()) sizes_.push_back(size);
    const Candidate candidate{expression, loss, expression.hash(false)};
    auto twin = std::find_if(beam.begin(), beam.end(), [&](const Candidate& other) {
      return other.shape == candidate.shape;
    });
    if (twin != beam.end() && twin->loss <= loss) return;
    if (twin != beam.end()) beam.erase(twin);
    if (beam.size() == settings_.beam) beam.pop_back();
    beam.insert(std::find_if(beam.begin(), beam.end(),
                             [&](const Candidate& other) { return loss < other.loss; }),
                candidate);
    best_ = std::min(best_, loss);
  }

  // The best of each size that beats all smaller ones, and some small runners-up.
  Harvest harvest() {
    constexpr size_t kSmall = 3, kRunnersUp = 3;
    Harvest harvest;
    double to_beat = 1;
    for (size_t size = 0; size < beams_.size(); ++size) {
      auto& beam = beams_[size];
      if (beam.empty() || (size > kSmall && beam[0].loss >= to_beat)) continue;
      if (settings_.tuning_rate > 0)
        beam[0].loss = judge_.tune(beam[0].expression, beam[0].loss, 6);
      to_beat = std::min(to_beat, beam[0].loss);
      const size_t count = size > kSmall ? 1 : std::min(beam.size(), kRunnersUp);
      harvest.candidates.insert(harvest.candidates.end(), beam.begin(), beam.begin() + count);
    }
    harvest.evaluations = judge_.evaluations;
    harvest.instructions = judge_.instructions;
    return harvest;
  }

  const IslandSettings& settings_;
  std::span<const Expression> donors_;
  Random random_;
  Judge judge_;
  Grafter grafter_;
  std::vector<std::vector<Candidate>> beams_;  // by size, the best first
  std::vector<size_t> sizes_;                  // those whose beams are not empty
  std::vector<uint64_t> seen_;
  Expression batch_[Judge::kBatch];
  size_t waiting_ = 0;
  size_t exact_ = 0;
  double best_ = 1;
};

}  // namespace

std::vector<Harvest> evolve_islands(const Goal& goal, const Alphabet& alphabet,
                                    const IslandSettings& settings, size_t islands,
                                    std::span<const Expression> seeds,
                                    std::span<const Expression> donors, const Key& key,
                                    Workers& workers) {
  const size_t rows = goal.features.rows();
  if (rows == 0 || goal.weights.rows() != rows || goal.weights.count() != 1 ||
      goal.directions.rows() != rows || goal.basis < 1 || goal.basis >= goal.directions.count() ||
      settings.beam < 1 || settings.longest > Expression::kMaxNodes || alphabet.has(Op::if_less) ||
      alphabet.has(Op::copy)) {
    throw std::invalid_argument("the goal or the settings of a factor search are not valid");
  }
  std::vector<Harvest> harvests(islands);
  const double work = 1e4 * static_cast<double>(settings.candidates);
  workers.for_each(islands, work, [&](size_t island, size_t worker) {
    harvests[island] = Island(goal, alphabet, settings, donors, Random(key, island))
                           .evolve(seeds, workers, worker);
  });
  return harvests;
}

}  // namespace plgp
