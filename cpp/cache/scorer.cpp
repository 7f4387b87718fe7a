#include "cache/scorer.hpp"

#include <stdexcept>

#include "engine/sweep.hpp"

namespace plgp {
namespace {

void check(const Generation& generation) {
  const auto& [children, parents, parent_of, pending] = generation;
  children.check_indices(pending);
  parents.check_indices(parent_of);
  if (!parent_of.empty() &&
      (parent_of.size() != children.size || parents.factors != children.factors ||
       parents.length != children.length)) {
    throw std::invalid_argument("children and parents do not match");
  }
}

}  // namespace

std::vector<int64_t> changed_children(const Generation& generation, uint32_t outputs,
                                      bool remove_dead_code, Workers& workers) {
  check(generation);
  const Population& children = generation.children;
  std::vector<uint8_t> changed(children.size, generation.parent_of.empty());
  constexpr size_t kPerTask = 32;
  const size_t count = generation.parent_of.size();
  const double work = 50.0 * static_cast<double>(count * children.factors * children.length);
  workers.for_each(ceil_div(count, kPerTask), work, [&](size_t task, size_t) {
    LiveCode live_child, live_parent;
    for (size_t i = task * kPerTask; i < std::min(count, (task + 1) * kPerTask); ++i) {
      for (size_t slot = 0; slot < children.factors && !changed[i]; ++slot) {
        const Code child = children.factor(i, slot);
        const Code parent = generation.parents.factor(generation.parent_of[i], slot);
        changed[i] = !identical(child, parent) &&
                     !(remove_dead_code &&
                       identical(live_child(child, outputs), live_parent(parent, outputs)));
      }
    }
  });
  std::vector<int64_t> indices;
  for (size_t i = 0; i < changed.size(); ++i) {
    if (changed[i]) indices.push_back(static_cast<int64_t>(i));
  }
  return indices;
}

size_t Scorer::score(const Generation& generation, Workers& workers, double* fitness) {
  check(generation);
  scoring_.fixed.check(generation.children.factors);
  const size_t count = generation.pending.size();
  std::fill_n(fitness, count, 0.0);
  instructions_ = 0;
  add_losses(generation, workers, fitness);
  for (size_t i = 0; i < count; ++i) fitness[i] = data_.mean(fitness[i]);
  return instructions_;
}

void Scorer::add_losses(const Generation& generation, Workers& workers, double* totals) {
  const Population& children = generation.children;
  Header header{data_.outputs(), scoring_.fixed};
  header.only_contenders =
      data_.loss() == Loss::errors && 4 * data_.outputs() > children.factors * children.length;
  sweep(
      workers,
      sweep_over(data_, generation.pending.size(),
                 static_cast<double>(children.factors * children.length)),
      [&](size_t item, Machine& machine) {
        Program program(header, children, generation.pending[item], scoring_.remove_dead_code,
                        machine.compiler);
        instructions_ += program.instructions();
        return std::pair{std::move(program), totals + item};
      },
      [&](const auto& job, Block block, Machine& machine) {
        job.first.add_loss(*job.second, data_, block, machine);
      });
}

}  // namespace plgp
