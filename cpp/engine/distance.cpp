#include "engine/distance.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernel/blueprints.hpp"
#include "kernel/level.hpp"

namespace plgp {

void nearest_neighbour_tours(const Population& subpopulations, Workers& workers, int64_t* tours) {
  const size_t members = subpopulations.factors, length = subpopulations.length;
  const auto words_apart = kernel<BlueprintKernels>().words_apart;
  const double work = 4.0 * static_cast<double>(subpopulations.size * members * members * length);
  workers.for_each(subpopulations.size, work, [&](size_t slot, size_t worker) {
    // Both are kept in one order: the members visited so far, and then the others.
    const Code given = subpopulations.program(slot);
    std::vector<Instruction> code(given.begin(), given.end());
    int64_t* tour = tours + slot * members;
    std::iota(tour, tour + members, 0);
    std::vector<float> apart(members);
    for (size_t step = 1; step < members; ++step) {
      workers.check(worker);
      Instruction* others = code.data() + step * length;
      words_apart(others - length, others, 4 * length, members - step, &apart[step]);
      size_t next = step;
      for (size_t i = step + 1; i < members; ++i) {
        if (std::pair(apart[i], tour[i]) < std::pair(apart[next], tour[next])) next = i;
      }
      if (next == step) continue;
      std::swap(tour[step], tour[next]);
      std::swap_ranges(others, others + length, code.data() + next * length);
    }
  });
}

}  // namespace plgp
