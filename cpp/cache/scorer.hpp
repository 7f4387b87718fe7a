// Scores one generation after another. Every scorer gives the same fitness, bit for bit.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "engine/program.hpp"
#include "engine/workers.hpp"

namespace plgp {

// Children, and where they came from. The first generation has no parents.
struct Generation {
  Population children, parents;
  std::span<const int64_t> parent_of;
  std::span<const int64_t>
      pending;  // those that need a run; the others compute what their parents do
};

// The children that may compute something other than their parent does.
std::vector<int64_t> changed_children(const Generation& generation, uint32_t outputs,
                                      bool remove_dead_code, Workers& workers);

struct Scoring {
  std::shared_ptr<const Dataset> data;
  Fixed fixed;
  bool remove_dead_code;
  size_t budget_bytes;
};

class Scorer {
 public:
  explicit Scorer(Scoring scoring) : scoring_(std::move(scoring)), data_(*scoring_.data) {}
  virtual ~Scorer() = default;

  // Writes the fitness of each pending child, and returns how many instructions were run per row.
  // The parents must be the children of the last call, if there was one.
  size_t score(const Generation& generation, Workers& workers, double* fitness);

  virtual size_t cached_bytes() const { return 0; }

 protected:
  // Adds each pending child's loss to its total.
  virtual void add_losses(const Generation& generation, Workers& workers, double* totals);

  const Scoring scoring_;
  const Dataset& data_;
  std::atomic<size_t> instructions_{0};
};

std::unique_ptr<Scorer> make_basic_cache(Scoring scoring);
std::unique_ptr<Scorer> make_difference_cache(Scoring scoring);
std::unique_ptr<Scorer> make_trace_cache(Scoring scoring, uint32_t registers, size_t points);

// What each child starts from: its parent's entry, or an empty one.
template <class Entry>
std::vector<Entry> inherit(const std::vector<Entry>& entries, const Generation& generation) {
  std::vector<Entry> inherited(generation.children.size);
  for (size_t i = 0; i < generation.parent_of.size(); ++i) {
    inherited[i] = entries[generation.parent_of[i]];
  }
  return inherited;
}

}  // namespace plgp
