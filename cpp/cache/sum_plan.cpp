#include "cache/sum_plan.hpp"

#include <utility>

namespace plgp {
namespace {

constexpr uint32_t kAgrees = 0;  // in place of a difference's part, which comes after the outputs

}  // namespace

SumPlan::SumPlan(const CellTable& table, std::span<const uint32_t> blueprints, size_t slots) {
  const size_t factors = table.cells.size() / table.outputs, members = factors / slots;
  std::vector<uint32_t> uses(factors), used;
  std::vector<size_t> slot_starts{0};
  for (uint32_t factor : blueprints) ++uses[factor];
  for (uint32_t factor = 0; factor < factors; ++factor) {
    if (uses[factor]) used.push_back(factor);
    if ((factor + 1) % members == 0) slot_starts.push_back(used.size());
  }

  CellTable parts{table.outputs, 0, std::vector<uint32_t>(table.cells.size(), kAgrees)};
  std::vector<uint32_t> votes(table.count), part_of(table.count, kAgrees);  // by cell
  for (uint32_t output = 0; output < table.outputs; ++output) {
    common_.terms.push_back(CellTable::kZero);
    for (size_t slot = 0; slot < slots; ++slot) {
      const std::span rivals(&used[slot_starts[slot]], slot_starts[slot + 1] - slot_starts[slot]);
      uint32_t common = CellTable::kZero;
      for (uint32_t factor : rivals) {
        const uint32_t cell = table.at(factor, output);
        votes[cell] += uses[factor];
        if (votes[cell] > votes[common]) common = cell;
      }
      if (common != CellTable::kZero) common_.terms.push_back(common);
      for (uint32_t factor : rivals) {
        const uint32_t cell = table.at(factor, output);
        if (std::exchange(votes[cell], 0) > 0) {
          part_of[cell] = cell == common ? kAgrees : table.outputs + differences_.size();
          if (cell != common) differences_.push_back({cell, common});
        }
        parts.cells[size_t{factor} * table.outputs + output] = part_of[cell];
      }
    }
    common_.close();
  }

  std::vector<uint32_t> column(slots + 1);
  for (size_t first = 0; first < blueprints.size(); first += slots) {
    for (uint32_t output = 0; output < table.outputs; ++output) {
      size_t terms = 0;
      column[terms++] = output;
      for (uint32_t factor : blueprints.subspan(first, slots)) {
        column[terms] = parts.at(factor, output);
        terms += column[terms] != kAgrees;
      }
      columns_.terms.insert(columns_.terms.end(), column.begin(), column.begin() + terms);
      columns_.close();
    }
  }
}

void SumPlan::losses(const Cells& cells, const Dataset& data, Block chunk, Fixed fixed,
                     Machine& machine, double* totals) const {
  const BlueprintKernels& kernels = kernel<BlueprintKernels>();
  const Recipe recipe{common_.view(), differences_.data(), differences_.size(), columns_.view()};
  const size_t outputs = data.outputs(), blueprints = recipe.columns.count / outputs;
  const Outputs parts = machine.outputs(outputs + differences_.size() + blueprints, kChunk, {}, 1);
  if (data.loss() == Loss::errors) {
    return kernels.count_errors(recipe, cells, data.targets(chunk), parts.values, totals);
  }
  const Outputs sums = machine.outputs(outputs, kChunk, fixed);
  kernels.make_parts(recipe, cells, {parts.values, parts.stride}, chunk.rows);
  for (size_t i = 0; i < blueprints; ++i) {
    kernels.sum(columns_.view(i * outputs, outputs), {parts.values, parts.stride},
                {sums.values, sums.stride}, chunk.rows);
    data.add_loss(totals[i] = 0, sums, chunk);
  }
}

}  // namespace plgp
