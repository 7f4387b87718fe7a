#include "selection/pareto.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace plgp {

std::vector<double> pareto_standings(std::span<const double> fitness,
                                     std::span<const int64_t> sizes) {
  if (fitness.size() != sizes.size() ||
      std::any_of(fitness.begin(), fitness.end(), [](double one) { return std::isnan(one); })) {
    throw std::invalid_argument("each program needs a size, and a fitness that is not NaN");
  }
  std::vector<size_t> order(fitness.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::pair(fitness[a], sizes[a]) < std::pair(fitness[b], sizes[b]);
  });

  // Programs arrive by fitness, so each joins the first front whose members are all larger.
  std::vector<std::vector<size_t>> fronts;
  for (size_t program : order) {
    auto front = std::partition_point(fronts.begin(), fronts.end(), [&](const auto& members) {
      return sizes[members.back()] <= sizes[program];
    });
    (front == fronts.end() ? fronts.emplace_back() : *front).push_back(program);
  }

  std::vector<double> standings(fitness.size());
  for (size_t rank = 0; rank < fronts.size(); ++rank) {
    const std::vector<size_t>& front = fronts[rank];
    // The gap between a member's neighbours, as a share of the front's span.
    const auto gap = [&](const auto& values, size_t at) {
      const auto value = [&](size_t place) { return static_cast<double>(values[front[place]]); };
      const double share = (value(at + 1) - value(at - 1)) / (value(front.size() - 1) - value(0));
      return std::isnan(share) ? 1 : share;  // beside an infinite fitness
    };
    for (size_t at = 0; at < front.size(); ++at) {
      const bool is_end = at == 0 || at + 1 == front.size();
      standings[front[at]] =
          static_cast<double>(rank) + (is_end ? 0 : 1 / (2 + gap(fitness, at) + gap(sizes, at)));
    }
  }
  return standings;
}

}  // namespace plgp
