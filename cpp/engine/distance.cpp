#include "engine/distance.hpp"

#include "kernel/blueprints.hpp"
#include "kernel/level.hpp"

namespace plgp {

void hamming_distances(const Population& subpopulations, Workers& workers, float* distances) {
  const size_t members = subpopulations.factors, words = 4 * subpopulations.length;
  const auto words_apart = kernel<BlueprintKernels>().words_apart;
  const double work = static_cast<double>(subpopulations.size * members * members * words);
  workers.for_each(subpopulations.size, work, [&](size_t slot, size_t worker) {
    float* to = distances + slot * members * members;
    for (size_t a = 0; a < members; ++a) {
      workers.check(worker);
      words_apart(subpopulations.factor(slot, a).data(), subpopulations.program(slot).data(), words,
                  a + 1, to + a * members);
      for (size_t b = 0; b < a; ++b) to[b * members + a] = to[a * members + b];
    }
  });
}

}  // namespace plgp
