#include "program/liveness.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

namespace plgp {

namespace {

void check_operator(Op op) {
  if (!is_known(op)) {
    throw std::invalid_argument("an instruction has an unknown operator");
  }
}

}  // namespace

uint32_t count_registers(Code code) {
  uint32_t highest = 0;
  for (const Instruction& instruction : code) {
    check_operator(instruction.op);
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
  size_t needs = std::count(needed.begin(), needed.end(), true);
  const auto keep = [&](const Instruction& instruction) {
    check_operator(instruction.op);
    live.push_back(instruction);
    for (Operand operand : instruction.operands()) {
      if (!operand.is_register()) continue;
      if (operand.index() >= needed.size()) needed.resize(operand.index() + 1);
      needs += !std::exchange(needed[operand.index()], true);
    }
  };
  for (size_t i = code.size(); needs > 0 && i-- > 0;) {
    const Instruction& instruction = code[i];
    if (instruction.target >= needed.size() || !needed[instruction.target] || instruction.is_if())
      continue;
    const bool guarded = i > 0 && code[i - 1].is_if();
    needed[instruction.target] = guarded;
    needs -= !guarded;
    keep(instruction);
    while (i > 0 && code[i - 1].is_if()) keep(code[--i]);
  }
  std::reverse(live.begin(), live.end());
}

Code LiveCode::operator()(Code code, uint32_t outputs, std::span<const uint32_t> columns) {
  needed_.assign(outputs, true);
  for (size_t r = 0; r < columns.size(); ++r) needed_[r] = columns[r] != kUnwanted;
  trace_needs(code, needed_, live_);
  return live_;
}

}  // namespace plgp
