#include "program/liveness.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace plgp {

uint32_t count_registers(Code code) {
  uint32_t highest = 0;
  for (const Instruction& instruction : code) {
    if (static_cast<uint32_t>(instruction.op) >= kOperatorCount) {
      throw std::invalid_argument("an instruction has an unknown operator");
    }
    highest = std::max({highest, instruction.target,
                        instruction.a.is_register() ? instruction.a.index() : 0,
                        instruction.b.is_register() ? instruction.b.index() : 0});
  }
  if (highest >= kMaxRegisters) {
    throw std::invalid_argument("register r" + std::to_string(highest) + " is past the limit of " +
                                std::to_string(kMaxRegisters) + " registers");
  }
  return highest + 1;
}

void trace_needs(Code code, RegisterSet& needed, std::vector<Instruction>& live) {
  live.clear();
  bool matters = false;  // an `if` matters when the assignment after it does
  for (size_t i = code.size(); i-- > 0;) {
    const Instruction& instruction = code[i];
    if (!instruction.is_if()) {
      matters = needed[instruction.target];
      const bool guarded = i > 0 && code[i - 1].is_if();
      if (!guarded) needed[instruction.target] = false;
    }
    if (!matters) continue;
    live.push_back(instruction);
    for (Operand operand : instruction.operands()) {
      if (operand.is_register()) needed[operand.index()] = true;
    }
  }
  std::reverse(live.begin(), live.end());
}

Code LiveCode::operator()(Code code, uint32_t outputs, std::span<const uint32_t> columns) {
  needed_.assign(count_registers(code), false);
  for (size_t r = 0; r < std::min<size_t>(outputs, needed_.size()); ++r) {
    needed_[r] = columns.empty() || columns[r] != kUnwanted;
  }
  trace_needs(code, needed_, live_);
  return live_;
}

}  // namespace plgp
