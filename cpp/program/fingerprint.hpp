// Names for what code computes.
#pragma once

#include <vector>

#include "program/instruction.hpp"

namespace plgp {

// Hashes the expression that each output register ends with, to 64 bits. Dead code, the order of
// independent instructions and the choice of scratch registers make no difference.
class Fingerprints {
 public:
  static constexpr uint64_t kUnwritten = 0;

  // One per output. The result lasts until the next call.
  std::span<const uint64_t> of_outputs(Code code, uint32_t outputs);

  // One for the whole factor. A program's fingerprint is the sum of its factors'.
  static uint64_t of_factor(std::span<const uint64_t> outputs);

 private:
  std::vector<uint64_t> registers_;
};

}  // namespace plgp
