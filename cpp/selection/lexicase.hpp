// Lexicase selection (Spector 2012), and semi-dynamic epsilon-lexicase (La Cava et al. 2019).
#pragma once

#include <span>

#include "engine/workers.hpp"
#include "variation/random.hpp"

namespace plgp {

// Fills `chosen` with indices of programs. For each, rows are taken in random order, and each row
// keeps the programs that are best on it among those left. A random survivor wins.
//
// `errors` is programs x rows, and has no NaN. The chance that a row comes next follows its weight.
// With `tolerant`, a row also keeps the programs within the median absolute deviation of the whole
// population's errors on it.
void lexicase(std::span<const float> errors, std::span<const double> weights, bool tolerant,
              const Key& key, Workers& workers, std::span<int64_t> chosen);

}  // namespace plgp
