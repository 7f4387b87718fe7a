#include "program/fingerprint.hpp"

#include <algorithm>

#include "program/liveness.hpp"

namespace plgp {
namespace {

uint64_t join(uint64_t hash, uint64_t word) {
  hash = (hash + 1) * 0x9E3779B97F4A7C15 + word;
  hash = (hash ^ (hash >> 32)) * 0xD6E8FEB86659FD93;
  return hash ^ (hash >> 32);
}

}  // namespace

std::span<const uint64_t> Fingerprints::of_outputs(Code code, uint32_t outputs) {
  constexpr uint64_t kAlways = 0;
  registers_.assign(std::max(count_registers(code), outputs), kUnwritten);
  uint64_t condition = kAlways;
  for (const Instruction& instruction : code) {
    uint64_t value = static_cast<uint64_t>(instruction.op);
    for (Operand operand : instruction.operands()) {
      value = join(value, operand.is_register() ? registers_[operand.index()] : operand.bits);
    }
    if (instruction.is_if()) {
      condition = join(condition, value);
      continue;
    }
    uint64_t& target = registers_[instruction.target];
    target = condition == kAlways ? value : join(join(condition, value), target);
    condition = kAlways;
  }
  return {registers_.data(), outputs};
}

uint64_t Fingerprints::of_factor(std::span<const uint64_t> outputs) {
  uint64_t sum = 0, output = 0;
  for (uint64_t value : outputs) {
    if (value != kUnwritten) sum += join(join(output, value), 0);
    ++output;
  }
  return sum;
}

}  // namespace plgp
