#include "engine/machine.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>

namespace plgp {
namespace {

constexpr size_t kSlotBudget = 64 * 1024;  // floats of registers that stay in the second cache
constexpr size_t kCachedFeatures = 2 * 1024 * 1024;  // floats that stay in the third

}  // namespace

void check_features(size_t needed, size_t given) {
  if (needed > given) {
    throw std::invalid_argument("a program reads feature x" + std::to_string(needed - 1) +
                                ", but X has only " + std::to_string(given) + " columns");
  }
}

void Fixed::check(size_t factors) const {
  if (!*this) return;
  if (!(step >= FLT_MIN && limit >= step && limit <= FLT_MAX)) {
    throw std::invalid_argument("fixed needs a positive STEP and a finite LIMIT of at least STEP");
  }
  const double most = static_cast<double>(limit * (1 / step)) + 1;
  if (most * static_cast<double>(factors) > INT32_MAX ||
      static_cast<double>(limit) * static_cast<double>(factors) > FLT_MAX / 2) {
    throw std::invalid_argument("fixed overflows: factors * LIMIT / STEP must be under 2**31");
  }
}

Frame Machine::frame_for(const Routine& routine, const Inputs& inputs, const Outputs& outputs) {
  check_features(routine.features, inputs.count);
  Frame frame{
      inputs.values, inputs.stride, outputs.values, outputs.stride, nullptr, 0, inputs.rows, 0, 0};
  frame.scratch = scratch_.reserve(kScratchSlots * kMaxTile);
  frame.numbers = inputs.numbers;
  return frame;
}

Outputs Machine::outputs(size_t count, size_t rows, Fixed fixed, size_t bank) {
  const size_t stride = column_stride(rows);
  return {banks_[bank].reserve(count * stride), stride, count, fixed.step};
}

void Machine::run(const Routine& routine, const Inputs& inputs, const Outputs& outputs, Fixed fixed,
                  float sign) {
  Frame frame = frame_for(routine, inputs, outputs);
  frame.limit = fixed.limit;
  frame.scale = fixed ? sign / fixed.step : 0;
  if (library.run(routine, frame)) return;
  if (routine.later_segments.empty()) {
    frame.distant = routine.distant.data();
    frame.distant_count =
        inputs.count * inputs.stride > kCachedFeatures ? routine.distant.size() : 0;
    frame.slots = slots_.reserve(routine.slots * routine.interpreter->tile);
    return routine.interpreter->run(routine.steps.data(), frame);
  }
  const size_t pass = round_up(kSlotBudget / routine.slots + 1, kMaxTile);
  frame.slots = slots_.reserve(routine.slots * pass);
  frame.slots_per_tile = routine.slots;
  for (size_t row = 0; row < inputs.rows; row += pass) {
    frame.features = inputs.values + row;
    frame.outputs = outputs.values + row;
    frame.rows = std::min(pass, inputs.rows - row);
    run_segments(routine, frame);
  }
}

void Machine::run_on(float* slots, const Routine& routine, const Inputs& inputs,
                     const Outputs& outputs) {
  Frame frame = frame_for(routine, inputs, outputs);
  frame.slots = slots;
  frame.slots_per_tile = routine.slots;
  run_segments(routine, frame);
}

bool Machine::add_fused_loss(double& total, const Routine& routine, const Dataset& data,
                             Block block) {
  if (!library.is_open() || data.loss() != Loss::squared || data.outputs() != 1 || data.weights() ||
      block.rows % kChunk != 0) {
    return false;
  }
  const size_t chunks = block.rows / kChunk;
  const Outputs lanes = outputs(1, chunks * kSumLanes);
  const Frame frame = frame_for(routine, data.features().inputs(block), lanes);
  if (!library.sum_squared_errors(routine, frame, data.targets(block).values)) return false;
  static const Losses& losses = kernel<Losses>();
  const double sum = losses.add_lanes(total, lanes.values, chunks);
  if (std::isnan(sum)) {
    library.forget(routine);  // later blocks would most likely overflow too
    return false;
  }
  total = sum;
  return true;
}

void Machine::run_segments(const Routine& routine, const Frame& frame) const {
  routine.interpreter->run(routine.steps.data(), frame);
  for (uint32_t start : routine.later_segments)
    routine.interpreter->run(&routine.steps[start], frame);
}

void fill(const Outputs& outputs, size_t rows, std::span<const float> values) {
  const size_t padded = round_up(rows, kMaxTile);
  for (size_t column = 0; column < outputs.count; ++column) {
    float* to = outputs.values + column * outputs.stride;
    if (values.empty()) {
      std::memset(to, 0, padded * sizeof(float));
    } else {
      std::fill_n(to, padded, values[column]);
    }
  }
}

void copy(const Outputs& from, const Outputs& to, size_t rows) {
  for (size_t column = 0; column < from.count; ++column) {
    std::memcpy(to.values + column * to.stride, from.values + column * from.stride,
                round_up(rows, kMaxTile) * sizeof(float));
  }
}

}  // namespace plgp
