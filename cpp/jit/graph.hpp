// A routine as a list of vector instructions, each of which makes a new value.
#pragma once

#include <array>
#include <optional>

#include "engine/compiler.hpp"
#include "jit/assembler.hpp"

namespace plgp::jit {

inline constexpr uint32_t kNoValue = UINT32_MAX;

struct Node {
  enum Kind { kConstant, kFeature, kOutput, kTarget, kComputed, kStored, kSummed } kind;
  uint32_t word = 0;  // a constant's bits, or the column to read or to store in
  Opcode opcode = {};
  std::array<uint32_t, 3> operands = {kNoValue, kNoValue, kNoValue};  // left, right and mask
};

// What the interpreter would do to each vector of the frame. Gives nothing if the routine has an
// operator that is longer than a few instructions: on those, the interpreter's eight vectors at a
// time are faster.
std::optional<std::vector<Node>> trace(const Routine& routine, const Frame& frame);

// Makes nodes that end by storing their one output sum its squared errors instead.
void sum_squared_errors(std::vector<Node>& nodes);

}  // namespace plgp::jit
