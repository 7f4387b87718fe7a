// Basic caching: keep each factor's output, run only new factors, and sum again.
//
// Relatives have most factors in common. So the distinct factors of each slot go to the factor
// cache, as if they were a subpopulation, and each program is a blueprint. That cache sums all the
// programs a few rows at a time, so that a stored output comes from memory only once.
#include <algorithm>
#include <cmath>
#include <string_view>
#include <unordered_map>

#include "cache/factor.hpp"

namespace plgp {
namespace {

// The distinct factors in one slot of a population.
struct Distinct {
  std::vector<Code> factors;
  std::vector<uint32_t> used_by;  // per program

  Distinct() = default;
  Distinct(const Population& programs, size_t slot) {
    std::unordered_map<std::string_view, uint32_t> positions;
    for (size_t i = 0; i < programs.size; ++i) {
      const Code code = programs.factor(i, slot);
      const auto [entry, is_new] = positions.try_emplace(
          {reinterpret_cast<const char*>(code.data()), code.size_bytes()}, factors.size());
      if (is_new) factors.push_back(code);
      used_by.push_back(entry->second);
    }
  }
};

class BasicCache : public Scorer {
 public:
  explicit BasicCache(Scoring scoring) : Scorer(scoring), cache_(std::move(scoring)) {}

  size_t cached_bytes() const override { return cache_.cached_bytes(); }

 private:
  void add_losses(const Generation& generation, Workers& workers, double* totals) override {
    // Random programs share nothing, and most leave no descendants.
    if (generation.parent_of.empty()) return Scorer::add_losses(generation, workers, totals);
    const Population& children = generation.children;
    std::vector<Distinct> slots(children.factors);
    workers.for_each(slots.size(),
                     100.0 * static_cast<double>(children.size * slots.size() * children.length),
                     [&](size_t slot, size_t) { slots[slot] = Distinct(children, slot); });
    if (!load(slots, children.length, workers)) {
      return Scorer::add_losses(generation, workers, totals);
    }
    std::vector<int64_t> blueprints;
    for (int64_t child : generation.pending) {
      for (const Distinct& slot : slots) blueprints.push_back(slot.used_by[child]);
    }
    instructions_ += std::llround(cache_.add_losses(blueprints, workers, totals));
  }

  // A slot with fewer factors than the others repeats its first.
  bool load(std::span<const Distinct> slots, size_t length, Workers& workers) {
    size_t members = 0;
    for (const Distinct& slot : slots) members = std::max(members, slot.factors.size());
    code_.clear();
    for (const Distinct& slot : slots) {
      for (size_t member = 0; member < members; ++member) {
        const Code code = slot.factors[member < slot.factors.size() ? member : 0];
        code_.insert(code_.end(), code.begin(), code.end());
      }
    }
    cache_.load({code_.data(), slots.size(), members, length}, workers);
    return cache_.fits();
  }

  FactorCache cache_;
  std::vector<Instruction> code_;
};

}  // namespace

std::unique_ptr<Scorer> make_basic_cache(Scoring scoring) {
  return std::make_unique<BasicCache>(std::move(scoring));
}

}  // namespace plgp
