// Orders the factors of each subpopulation by how far apart they are.
#pragma once

#include "engine/workers.hpp"
#include "program/instruction.hpp"

namespace plgp {

// Starts each slot at member 0, and keeps going to the nearest new member, the first on ties. The
// distance counts the fields (operator, target and two operands) in which instructions differ.
// `subpopulations` has a "program" per slot, whose "factors" are that slot's members. Writes a C
// array of slots x members.
void nearest_neighbour_tours(const Population& subpopulations, Workers& workers, int64_t* tours);

}  // namespace plgp
