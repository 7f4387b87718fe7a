// Operators that are defined at run time, each as a short factor over the features x0 and x1.
#pragma once

#include <vector>

#include "program/instruction.hpp"

namespace plgp {

// Adds an operator for the life of the process. `constants` has the float64 value of each
// instruction's two operands, where they are constants. Calls must not overlap each other, but
// other threads may go on running programs.
void define_operator(Op op, Code code, std::vector<double> constants);

// Where `defined_steps` has the operator's steps.
uint32_t definition_index(Op op);

}  // namespace plgp
