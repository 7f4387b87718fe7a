// Each program's loss on each row, for schemes that select by more than the mean.
#pragma once

#include "engine/evaluate.hpp"

namespace plgp {

// Writes unweighted losses as a C array of programs x rows. Those past float32 are infinite.
void errors_by_row(Programs programs, const Dataset& data, Workers& workers, float* errors);

}  // namespace plgp
