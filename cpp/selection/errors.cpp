#include "selection/errors.hpp"

#include <cmath>

#include "engine/sweep.hpp"

namespace plgp {
namespace {

// Both write a chunk of rows at most, and go column by column so that the compiler uses vectors.
void mark_wrong_classes(const Outputs& outputs, const Targets& targets, float* errors) {
  float best[kChunk];
  int32_t winner[kChunk] = {};
  std::copy_n(outputs.values, targets.rows, best);
  for (size_t column = 1; column < outputs.count; ++column) {
    const float* scores = outputs.values + column * outputs.stride;
    for (size_t row = 0; row < targets.rows; ++row) {
      const float score = scores[row], record = best[row];
      winner[row] += (score > record) * (static_cast<int32_t>(column) - winner[row]);
      best[row] = score > record ? score : record;
    }
  }
  for (size_t row = 0; row < targets.rows; ++row) {
    errors[row] = winner[row] != static_cast<int32_t>(targets.values[row]);
  }
}

void measure_distances(const Outputs& outputs, const Targets& targets, Loss loss, float* errors) {
  std::fill_n(errors, targets.rows, 0.0f);
  const float share = 1 / static_cast<float>(outputs.count);
  for (size_t column = 0; column < outputs.count; ++column) {
    const float* given = outputs.values + column * outputs.stride;
    const float* wanted = targets.values + column * targets.stride;
    for (size_t row = 0; row < targets.rows; ++row) {
      const float distance = std::abs(given[row] - wanted[row]);
      errors[row] += share * distance * (loss == Loss::squared ? distance : 1.0f);
    }
  }
}

}  // namespace

void errors_by_row(Programs programs, const Dataset& data, Workers& workers, float* errors) {
  if (programs.empty()) return;
  for (const Program* program : programs) {
    if (program->outputs() != data.outputs()) {
      throw std::invalid_argument("a program has other outputs than the problem");
    }
  }
  const Losses& losses = kernel<Losses>();
  sweep(
      workers, sweep_over(data, programs.size(), static_cast<double>(programs[0]->instructions())),
      [](size_t item, Machine&) { return item; },
      [&](size_t item, Block block, Machine& machine) {
        Outputs outputs = programs[item]->run(data.features().inputs(block), machine);
        losses.settle(outputs, block.rows);
        for (size_t done = 0; done < block.rows; done += kChunk) {
          const Block chunk{block.first + done, std::min(kChunk, block.rows - done)};
          float* to = errors + item * data.rows() + chunk.first;
          if (data.loss() == Loss::errors) {
            mark_wrong_classes(outputs, data.targets(chunk), to);
          } else {
            measure_distances(outputs, data.targets(chunk), data.loss(), to);
          }
          outputs.values += chunk.rows;
        }
      });
}

}  // namespace plgp
