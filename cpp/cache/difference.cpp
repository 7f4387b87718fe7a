// Difference caching: a child's sum is its parent's, minus the old factor, plus the new one.
//
// A change seldom reaches every output. So only the code behind those that it reaches is run, and
// the loss reads the others where they are stored, in columns that relatives share.
//
// Most children are never selected, so a sum is stored only once its program becomes a parent. The
// change that made it is then run again.
#include <numeric>

#include "cache/pool.hpp"
#include "cache/scorer.hpp"
#include "engine/sweep.hpp"
#include "program/fingerprint.hpp"

namespace plgp {
namespace {

void keep_distinct(std::vector<uint32_t>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

// The pending children of one parent, as positions in `pending`.
struct Family {
  size_t parent;
  std::vector<size_t> members;
};

std::vector<Family> families(const Generation& generation) {
  std::vector<Family> all(generation.parents.size);
  for (size_t item = 0; item < generation.pending.size(); ++item) {
    const size_t parent = generation.parent_of[generation.pending[item]];
    all[parent].parent = parent;
    all[parent].members.push_back(item);
  }
  std::erase_if(all, [](const Family& family) { return family.members.empty(); });
  // Large families go first: they gain most from the budget, and small ones fill the gaps.
  std::stable_sort(all.begin(), all.end(), [](const Family& a, const Family& b) {
    return a.members.size() > b.members.size();
  });
  return all;
}

class DifferenceCache : public Scorer {
 public:
  explicit DifferenceCache(Scoring scoring)
      : Scorer(std::move(scoring)), pool_(1, data_.rows(), scoring_.budget_bytes) {}

  size_t cached_bytes() const override { return pool_.bytes(); }

 private:
  using Stored = std::vector<std::shared_ptr<float>>;  // a column per output

  // How to get one program's sum from another's.
  struct Change {
    std::vector<uint32_t> outputs;  // those that it alters
    std::vector<Routine> removed, added;
  };

  // A program's sum: stored columns, or zero if there are none, and then some changes.
  struct Sum {
    std::shared_ptr<const Stored> base;
    std::vector<std::shared_ptr<const Change>> changes;
  };

  struct Job {
    Sum parent;
    std::vector<uint32_t> altered;         // the outputs that the parent's changes reach
    std::shared_ptr<const Stored> stored;  // where its sum goes; null if the budget has no room
    std::vector<std::pair<double*, std::shared_ptr<const Change>>> children;
  };

  void add_losses(const Generation& generation, Workers& workers, double* totals) override {
    std::vector<Sum> last = std::exchange(sums_, {});
    if (generation.parent_of.empty()) return Scorer::add_losses(generation, workers, totals);
    last.resize(generation.parents.size);
    std::vector<Sum> parents(last.size());
    for (int64_t parent : generation.parent_of) parents[parent] = last[parent];
    last.clear();  // which frees the columns of those that were not selected
    const std::vector<Family> all = families(generation);
    std::vector<std::shared_ptr<const Change>> changes(generation.children.size);
    sweep(
        workers, sweep_over(data_, all.size(), 8 * static_cast<double>(generation.children.length)),
        [&](size_t item, Machine& machine) {
          const Family& family = all[item];
          const Code parent = generation.parents.program(family.parent);
          const size_t length = generation.parents.length;
          Job job = plan(parent, length, parents[family.parent], machine);
          for (size_t member : family.members) {
            const int64_t child = generation.pending[member];
            changes[child] = change(parent, generation.children.program(child), length, machine);
            job.children.emplace_back(totals + member, changes[child]);
          }
          return job;
        },
        [&](const Job& job, Block block, Machine& machine) { visit(job, block, machine); });
    std::vector<Sum> sums = inherit(parents, generation);
    for (size_t i = 0; i < sums.size(); ++i) {
      if (changes[i]) sums[i].changes.push_back(std::move(changes[i]));
    }
    sums_ = std::move(sums);
  }

  // Replaces the parent's `sum` with a stored one if the budget allows.
  Job plan(Code parent, size_t length, Sum& sum, Machine& machine) {
    size_t routines = 0, instructions = 0;
    for (const auto& change : sum.changes) {
      for (const auto* list : {&change->removed, &change->added}) {
        routines += list->size();
        for (const Routine& routine : *list) instructions += routine.instructions;
      }
    }
    if (sum.base && routines * length <= parent.size()) {
      instructions_ += instructions;
    } else {
      sum = {nullptr, {from_zero(parent, length, machine)}};
    }
    Job job{sum, {}, sum.base, {}};
    if (sum.changes.empty()) return job;
    for (const auto& change : sum.changes) {
      job.altered.insert(job.altered.end(), change->outputs.begin(), change->outputs.end());
    }
    keep_distinct(job.altered);
    Stored stored = sum.base ? *sum.base : Stored(data_.outputs());
    const bool fits = std::ranges::all_of(
        job.altered, [&](uint32_t output) { return bool(stored[output] = pool_.borrow()); });
    job.stored = fits ? std::make_shared<Stored>(std::move(stored)) : nullptr;
    if (fits) sum = {job.stored, {}};
    return job;
  }

  std::shared_ptr<const Change> from_zero(Code code, size_t length, Machine& machine) {
    Change change{std::vector<uint32_t>(data_.outputs()), {}, {}};
    std::iota(change.outputs.begin(), change.outputs.end(), 0);
    for (size_t start = 0; start < code.size(); start += length) {
      change.added.push_back(compile(code.subspan(start, length), machine));
    }
    return std::make_shared<Change>(std::move(change));
  }

  std::shared_ptr<const Change> change(Code from, Code to, size_t length, Machine& machine) {
    thread_local Fingerprints old_names, new_names;
    thread_local std::vector<uint32_t> columns;
    Change change;
    for (size_t start = 0; start < to.size(); start += length) {
      const Code old_factor = from.subspan(start, length), new_factor = to.subspan(start, length);
      if (identical(old_factor, new_factor)) continue;
      const auto before = old_names.of_outputs(old_factor, data_.outputs());
      const auto after = new_names.of_outputs(new_factor, data_.outputs());
      columns.assign(data_.outputs(), kUnwanted);
      for (uint32_t output = 0; output < data_.outputs(); ++output) {
        if (before[output] != after[output]) change.outputs.push_back(columns[output] = output);
      }
      change.removed.push_back(compile(old_factor, machine, columns));
      change.added.push_back(compile(new_factor, machine, columns));
    }
    keep_distinct(change.outputs);
    return std::make_shared<Change>(std::move(change));
  }

  // Compiles one factor, and counts it as run.
  Routine compile(Code code, Machine& machine, std::span<const uint32_t> columns = {}) {
    Routine routine = machine.compiler.compile(code, {data_.outputs(), kAddFixed, {}, {}, columns},
                                               scoring_.remove_dead_code);
    instructions_ += routine.instructions;
    return routine;
  }

  void apply(const Change& change, const Outputs& sum, Block block, Machine& machine) const {
    const Inputs inputs = data_.features().inputs(block);
    for (const Routine& old : change.removed) machine.run(old, inputs, sum, scoring_.fixed, -1);
    for (const Routine& added : change.added) machine.run(added, inputs, sum, scoring_.fixed);
  }

  // Changes are worked out in `sum`, which at any time holds only the outputs that they reach.
  void visit(const Job& job, Block block, Machine& machine) const {
    Outputs sum = machine.outputs(data_.outputs(), block.rows, scoring_.fixed);
    const auto stored = [&](const Stored& columns, uint32_t output) {
      return pool_.block_of(columns[output].get(), block);
    };
    const Outputs spare = job.stored ? Outputs{} : machine.outputs(sum.count, block.rows, {}, 1);
    const auto of_parent = [&](uint32_t output) {
      if (job.stored) return stored(*job.stored, output);
      return std::ranges::binary_search(job.altered, output) ? column_of(spare, output)
                                                             : stored(*job.parent.base, output);
    };
    if (!job.parent.base) fill(sum, block.rows);
    for (uint32_t output : job.altered) {
      if (job.parent.base)
        copy(stored(*job.parent.base, output), column_of(sum, output), block.rows);
    }
    for (const auto& change : job.parent.changes) apply(*change, sum, block, machine);
    for (uint32_t output : job.altered) copy(column_of(sum, output), of_parent(output), block.rows);

    thread_local std::vector<const float*> columns;
    columns.resize(sum.count);
    sum.columns = columns.data();
    for (const auto& [total, change] : job.children) {
      for (uint32_t output = 0; output < sum.count; ++output) {
        columns[output] = of_parent(output).values;
      }
      for (uint32_t output : change->outputs) {
        copy(of_parent(output), column_of(sum, output), block.rows);
        columns[output] = column_of(sum, output).values;
      }
      apply(*change, sum, block, machine);
      data_.add_loss(*total, sum, block);
    }
  }

  Pool pool_;
  std::vector<Sum> sums_;  // per member of the last generation
};

}  // namespace

std::unique_ptr<Scorer> make_difference_cache(Scoring scoring) {
  if (!scoring.fixed) throw std::invalid_argument("the difference cache needs fixed point");
  return std::make_unique<DifferenceCache>(std::move(scoring));
}

}  // namespace plgp
