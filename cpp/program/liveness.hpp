// Dead-code removal.
#pragma once

#include <vector>

#include "program/instruction.hpp"

namespace plgp {

inline constexpr uint32_t kUnwanted = UINT32_MAX;

// One flag per register.
using RegisterSet = std::vector<uint8_t>;

// One past the highest register that `code` names. Throws on an unknown operator or register.
uint32_t count_registers(Code code);

// Walks `code` backwards. `needed` enters as the registers read after the code, and leaves as
// those read before it. The instructions that matter replace the contents of `live`.
// `needed` grows as it must, and dead code is not checked.
void trace_needs(Code code, RegisterSet& needed, std::vector<Instruction>& live);

// Finds the instructions that reach the first `outputs` registers, reusing its buffers.
class LiveCode {
 public:
  // The result lasts until the next call. Outputs whose column is kUnwanted do not count.
  Code operator()(Code code, uint32_t outputs, std::span<const uint32_t> columns = {});

 private:
  RegisterSet needed_;
  std::vector<Instruction> live_;
};

}  // namespace plgp
