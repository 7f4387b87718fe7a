// Ranks programs by fitness and size together, as NSGA-II does (Deb et al. 2002).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace plgp {

// Returns each program's standing; lower is better. Its whole part counts the fronts before the
// program's own, and its fraction falls as the crowding distance grows. Of programs that tie in
// both measures, each is dominated by the one before, so that copies cannot fill the first front.
std::vector<double> pareto_standings(std::span<const double> fitness,
                                     std::span<const int64_t> sizes);

}  // namespace plgp
