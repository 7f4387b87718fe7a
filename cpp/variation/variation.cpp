#include "variation/variation.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "engine/buffer.hpp"

namespace plgp {
namespace {

// The start is uniform, as the trace cache's cost model assumes.
std::span<Instruction> random_run(std::span<Instruction> factor, size_t longest, Random& random) {
  const size_t start = random.below(factor.size());
  return factor.subspan(start, 1 + random.below(std::min(longest, factor.size() - start)));
}

void vary(std::span<Instruction> child, const Population& parents, size_t donor,
          const Alphabet& alphabet, const Variation& variation, Random& random) {
  const size_t slot = random.below(parents.factors);
  const auto factor = child.subspan(slot * parents.length, parents.length);
  if (!random.chance(variation.crossover_rate)) {
    return mutate(factor, alphabet, variation.longest_run, random);
  }
  const Code given =
      parents.factor(donor, variation.free_crossover ? random.below(parents.factors) : slot);
  if (random.chance(variation.whole_factor_rate)) {
    std::copy(given.begin(), given.end(), factor.begin());
  } else {
    cross(factor, given, variation.longest_run, random);
  }
}

}  // namespace

Alphabet::Alphabet(std::vector<Op> operators, uint32_t registers, uint32_t features,
                   float lowest_constant, float highest_constant)
    : operators_(std::move(operators)),
      registers_(registers),
      features_(features),
      lowest_constant_(lowest_constant),
      highest_constant_(highest_constant) {
  if (operators_.empty() || !std::all_of(operators_.begin(), operators_.end(), is_known) ||
      registers < 1 || registers > kMaxRegisters || features < 1 || features > kMaxFeatures ||
      !std::isfinite(lowest_constant) || !std::isfinite(highest_constant)) {
    throw std::invalid_argument("operators, registers, features or constants are out of range");
  }
}

Operand Alphabet::draw_constant(Random& random) const {
  const double share = random.below(1 << 24) * 0x1p-24;
  return Operand::constant(
      static_cast<float>(lowest_constant_ * (1 - share) + highest_constant_ * share));
}

Operand Alphabet::draw_operand(Random& random) const {
  switch (random.below(3)) {
    case 0:
      return Operand::reg(random.below(registers_));
    case 1:
      return draw_feature(random);
    default:
      return draw_constant(random);
  }
}

Instruction Alphabet::draw(Random& random) const {
  Instruction instruction{draw_operator(random), 0, {}, {}};
  if (!instruction.is_if()) instruction.target = random.below(registers_);
  for (Operand& operand : instruction.operands()) operand = draw_operand(random);
  return instruction;
}

void mutate(std::span<Instruction> factor, const Alphabet& alphabet, size_t longest_run,
            Random& random) {
  for (Instruction& instruction : random_run(factor, longest_run, random)) {
    instruction = alphabet.draw(random);
  }
}

void cross(std::span<Instruction> factor, Code donor, size_t longest_run, Random& random) {
  const auto run = random_run(factor, std::min(longest_run, donor.size()), random);
  std::copy_n(donor.begin() + random.below(donor.size() - run.size() + 1), run.size(), run.begin());
}

void randomize(std::span<Instruction> code, const Alphabet& alphabet, const Key& key,
               Workers& workers) {
  constexpr size_t kPerStream = 4096;
  workers.for_each(ceil_div(code.size(), kPerStream), 300.0 * static_cast<double>(code.size()),
                   [&](size_t item, size_t) {
                     Random random(key, item);
                     const size_t end = std::min(code.size(), (item + 1) * kPerStream);
                     for (size_t i = item * kPerStream; i < end; ++i)
                       code[i] = alphabet.draw(random);
                   });
}

void breed(const Population& parents, std::span<const int64_t> first,
           std::span<const int64_t> second, const Alphabet& alphabet, const Variation& variation,
           const Key& key, Workers& workers, Instruction* children) {
  const size_t size = parents.factors * parents.length;
  if (size == 0 || variation.longest_run == 0) throw std::invalid_argument("nothing to vary");
  parents.check_indices(first);
  parents.check_indices(second);
  constexpr size_t kPerTask = 32;
  workers.for_each(ceil_div(first.size(), kPerTask),
                   16.0 * static_cast<double>(first.size() * size), [&](size_t task, size_t) {
                     const size_t end = std::min(first.size(), (task + 1) * kPerTask);
                     for (size_t i = task * kPerTask; i < end; ++i) {
                       const std::span child(children + i * size, size);
                       std::copy_n(parents.program(first[i]).begin(), size, child.begin());
                       if (i >= second.size()) continue;
                       Random random(key, i);
                       vary(child, parents, second[i], alphabet, variation, random);
                     }
                   });
}

}  // namespace plgp
