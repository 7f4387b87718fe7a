// Difference caching: a child's sum is its parent's, minus the old factor, plus the new one.
//
// A change seldom reaches every output. So only the code behind those that it reaches is run, and
// relatives share the stored columns of the others.
//
// Most children are never selected, so a sum is stored only once its program becomes a parent. It
// is then derived, again by difference, from the stored sum of an ancestor.
#include <numeric>

#include "cache/pool.hpp"
#include "cache/scorer.hpp"
#include "engine/sweep.hpp"
#include "program/fingerprint.hpp"

namespace plgp {
namespace {

class DifferenceCache : public Scorer {
 public:
  explicit DifferenceCache(Scoring scoring)
      : Scorer(std::move(scoring)), pool_(1, data_.rows(), scoring_.budget_bytes) {}

  size_t cached_bytes() const override { return pool_.bytes(); }

 private:
  struct Sum {
    std::vector<Instruction> code;
    std::vector<std::shared_ptr<float>> columns;  // null where the budget had no room
  };
  using Base = std::shared_ptr<const Sum>;

  // How to get one program's sum from another's, or from zero.
  struct Change {
    bool from_zero;
    std::vector<uint32_t> outputs;  // those that it alters
    std::vector<Routine> removed, added;
  };

  struct Job {
    Base base, parent;  // the first is null if the parent starts from zero
    Change to_parent;
    std::vector<std::pair<double*, Change>> children;
  };

  void add_losses(const Generation& generation, Workers& workers, double* totals) override {
    std::vector<Base> all_bases = std::exchange(bases_, {});
    if (generation.parent_of.empty()) return Scorer::add_losses(generation, workers, totals);
    all_bases.resize(generation.parents.size);
    std::vector<Base> bases(all_bases.size());
    for (int64_t parent : generation.parent_of) bases[parent] = all_bases[parent];
    all_bases.clear();  // which frees the columns of those that were not selected
    const std::vector<Family> all = families(generation);
    const double length = static_cast<double>(generation.children.length);
    sweep(
        workers, sweep_over(data_, all.size(), 8 * length),
        [&](size_t item, Machine& machine) {
          return plan(generation, all[item], bases[all[item].parent], totals, machine);
        },
        [&](const Job& job, Block block, Machine& machine) { visit(job, block, machine); });
    bases_ = inherit(bases, generation);
  }

  // Replaces `base` with the parent's own sum if the budget allows.
  Job plan(const Generation& generation, const Family& family, Base& base, double* totals,
           Machine& machine) {
    const size_t length = generation.parents.length;
    const Code parent = generation.parents.program(family.parent);
    Job job{base, nullptr, change(base ? Code(base->code) : Code(), parent, length, machine), {}};
    if (job.to_parent.from_zero) base = job.base = nullptr;
    Sum sum{{parent.begin(), parent.end()}, base ? base->columns : decltype(Sum::columns)()};
    sum.columns.resize(data_.outputs());
    bool fits = true;
    for (uint32_t output : job.to_parent.outputs)
      fits &= bool(sum.columns[output] = pool_.borrow());
    if (!fits) {
      for (uint32_t output : job.to_parent.outputs) sum.columns[output] = nullptr;
    }
    job.parent = std::make_shared<Sum>(std::move(sum));
    if (fits) base = job.parent;
    for (size_t item : family.members) {
      const Code child = generation.children.program(generation.pending[item]);
      job.children.emplace_back(totals + item, change(parent, child, length, machine));
    }
    return job;
  }

  Change change(Code from, Code to, size_t length, Machine& machine) {
    thread_local Fingerprints old_names, new_names;
    thread_local std::vector<uint32_t> columns;
    std::vector<size_t> starts;
    for (size_t start = 0; from.size() == to.size() && start < to.size(); start += length) {
      if (!identical(from.subspan(start, length), to.subspan(start, length))) {
        starts.push_back(start);
      }
    }
    Change change{from.size() != to.size() || 2 * starts.size() * length > to.size(), {}, {}, {}};
    if (change.from_zero) {
      change.outputs.resize(data_.outputs());
      std::iota(change.outputs.begin(), change.outputs.end(), 0);
      for (size_t start = 0; start < to.size(); start += length) {
        change.added.push_back(compile_factor(to.subspan(start, length), machine));
      }
      return change;
    }
    for (size_t start : starts) {
      const Code old_factor = from.subspan(start, length), new_factor = to.subspan(start, length);
      const auto before = old_names.of_outputs(old_factor, data_.outputs());
      const auto after = new_names.of_outputs(new_factor, data_.outputs());
      columns.assign(data_.outputs(), kUnwanted);
      for (uint32_t output = 0; output < data_.outputs(); ++output) {
        if (before[output] != after[output]) change.outputs.push_back(columns[output] = output);
      }
      change.removed.push_back(compile_factor(old_factor, machine, columns));
      change.added.push_back(compile_factor(new_factor, machine, columns));
    }
    std::vector<uint32_t>& outputs = change.outputs;
    std::sort(outputs.begin(), outputs.end());
    outputs.erase(std::unique(outputs.begin(), outputs.end()), outputs.end());
    return change;
  }

  void apply(const Change& change, const Outputs& sum, Block block, Machine& machine) const {
    if (change.from_zero) fill(sum, block.rows);
    const Inputs inputs = data_.features().inputs(block);
    for (const Routine& old : change.removed) machine.run(old, inputs, sum, scoring_.fixed, -1);
    for (const Routine& added : change.added) machine.run(added, inputs, sum, scoring_.fixed);
  }

  // One block of sums goes from the base to the parent, and then to each child and back.
  void visit(const Job& job, Block block, Machine& machine) const {
    const Outputs sum = machine.outputs(data_.outputs(), block.rows, scoring_.fixed);
    const Outputs spare = machine.outputs(data_.outputs(), block.rows, {}, 1);
    const auto stored = [&](const Base& owner, uint32_t output) {
      float* values = owner->columns[output].get();
      return values ? pool_.block_of(values, block) : column_of(spare, output);
    };
    for (uint32_t output = 0; job.base && output < sum.count; ++output) {
      copy(stored(job.base, output), column_of(sum, output), block.rows);
    }
    apply(job.to_parent, sum, block, machine);
    for (uint32_t output : job.to_parent.outputs) {
      copy(column_of(sum, output), stored(job.parent, output), block.rows);
    }
    std::span<const uint32_t> altered;
    for (const auto& [total, change] : job.children) {
      for (uint32_t output : altered)
        copy(stored(job.parent, output), column_of(sum, output), block.rows);
      apply(change, sum, block, machine);
      data_.add_loss(*total, sum, block);
      altered = change.outputs;
    }
  }

  Pool pool_;
  std::vector<Base> bases_;  // per member of the last generation: its own sum or an ancestor's
};

}  // namespace

std::unique_ptr<Scorer> make_difference_cache(Scoring scoring) {
  if (!scoring.fixed) throw std::invalid_argument("the difference cache needs fixed point");
  return std::make_unique<DifferenceCache>(std::move(scoring));
}

}  // namespace plgp
