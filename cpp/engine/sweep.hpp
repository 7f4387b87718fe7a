// The loop that all scoring shares: threads take groups of items, and each group goes over the
// rows block by block, so that a block of features is fetched once for the whole group.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "engine/machine.hpp"
#include "engine/workers.hpp"

namespace plgp {

// The branch predictor takes about ten tiles to learn a routine, so blocks are long. They are
// bounded so that the outputs stay in the second cache, and a wide table's features in the third.
inline size_t block_rows(size_t features, size_t outputs) {
  constexpr size_t kCachedFloats = 256 * 1024;
  const size_t columns = std::min<size_t>(features, 16) + 3 * outputs;
  return std::clamp<size_t>(kCachedFloats / columns / kChunk, 1, features > 32 ? 16 : 64) * kChunk;
}

struct Sweep {
  size_t items, rows, block_rows;
  double instructions;      // per item, roughly
  bool any_blocks = false;  // whether other blocks of whole chunks would give the same result
};

inline Sweep sweep_over(const Dataset& data, size_t items, double instructions) {
  return {items, data.rows(), block_rows(data.features().count(), data.outputs()), instructions,
          true};
}

// Calls job = prepare(item, machine) once for each item, then visit(job, block, machine) for each
// block in order, all on one thread. A routine that a visit runs must last as long as its job.
template <class Prepare, class Visit>
void sweep(Workers& workers, const Sweep& plan, Prepare prepare, Visit visit) {
  constexpr size_t kLargestGroup = 512;
  constexpr double kWorkBetweenChecks = 2e6;  // in instructions x rows
  // Groups shrink towards the end, so that the threads finish together.
  std::vector<size_t> starts{0};
  const size_t shares = workers.threads() == 1 ? 1 : 2 * workers.threads();
  while (starts.back() < plan.items) {
    starts.push_back(starts.back() +
                     std::min(ceil_div(plan.items - starts.back(), shares), kLargestGroup));
  }
  std::vector<Machine> machines(workers.threads());
  const double work = static_cast<double>(plan.items * (plan.rows + 512)) * (plan.instructions + 4);
  workers.for_each(starts.size() - 1, work, [&](size_t group, size_t worker) {
    Machine& machine = machines[worker];
    std::vector<std::invoke_result_t<Prepare, size_t, Machine&>> jobs;
    jobs.reserve(starts[group + 1] - starts[group]);
    for (size_t item = starts[group]; item < starts[group + 1]; ++item) {
      jobs.push_back(prepare(item, machine));
    }
    double unchecked = 0;
    // On many rows, the routines that a short first block runs are turned into machine code.
    const bool translates = plan.any_blocks && machine.library.open(plan.rows);
    size_t rows = translates ? kChunk : plan.block_rows;
    for (size_t first = 0; first < plan.rows;) {
      Block block{first, std::min(rows, plan.rows - first)};
      if (translates && block.rows > kChunk) block.rows -= block.rows % kChunk;  // for fused losses
      for (auto& job : jobs) {
        visit(job, block, machine);
        if ((unchecked += static_cast<double>(block.rows) * (plan.instructions + 16)) >=
            kWorkBetweenChecks) {
          unchecked = 0;
          workers.check(worker);
        }
      }
      if (translates && first == 0) {
        // The branch predictor need not learn machine code, so its blocks can be shorter.
        rows = machine.library.seal() ? round_up(plan.block_rows / 2, kChunk) : plan.block_rows;
      }
      first += block.rows;
    }
    machine.library.close();
  });
}

}  // namespace plgp
