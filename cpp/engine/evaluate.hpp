// Running finished programs.
#pragma once

#include <span>

#include "engine/program.hpp"
#include "engine/workers.hpp"

namespace plgp {

using Programs = std::span<const Program* const>;

// Writes each program's mean loss.
void score(Programs programs, const Dataset& data, Workers& workers, double* fitness);

// Writes finite outputs as a C array of programs x rows x outputs.
void predict(Programs programs, const Matrix& features, Workers& workers, float* outputs);

// For a program that is computed as written: rows x outputs, NaN or infinite where it is undefined.
void predict_written(const Program& program, const Matrix& features, Workers& workers,
                     double* outputs);

}  // namespace plgp
