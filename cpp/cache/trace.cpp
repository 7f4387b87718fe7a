// Execution trace caching: a child resumes from registers stored before its first change.
//
// A child stores its registers at each later point as it runs, and inherits the snapshots that
// precede its change. So the code that relatives share up to a point runs only once.
#include "cache/pool.hpp"
#include "cache/scorer.hpp"
#include "engine/sweep.hpp"

namespace plgp {
namespace {

// As `trace_needs`, where every instruction runs. The first to name a register decides for it.
void trace_reads(Code code, RegisterSet& needed) {
  RegisterSet decided(needed.size());
  size_t left = needed.size();
  const auto decide = [&](uint32_t r, bool is_read) {
    if (std::exchange(decided[r], true)) return;
    needed[r] = is_read;
    --left;
  };
  for (size_t i = 0; i < code.size() && left > 0; ++i) {
    for (Operand operand : code[i].operands()) {
      if (operand.is_register()) decide(operand.index(), true);
    }
    if (!code[i].is_if()) decide(code[i].target, i > 0 && code[i - 1].is_if());
  }
}

class TraceCache : public Scorer {
 public:
  TraceCache(Scoring scoring, uint32_t registers, size_t points)
      : Scorer(std::move(scoring)),
        registers_(registers),
        points_(points),
        pool_(registers, data_.rows(), scoring_.budget_bytes) {}

  size_t cached_bytes() const override { return pool_.bytes(); }

 private:
  // The registers before the instruction at `position`, which never follows an `if`.
  struct Snapshot {
    size_t position;
    RegisterSet valid;  // those that the rest of its program reads
    std::shared_ptr<float> columns;
  };
  using Trace = std::vector<std::shared_ptr<const Snapshot>>;  // in order of position

  // A part of the code. It leaves its results in a snapshot, or the last in the outputs.
  struct Stage {
    Routine routine;
    float* save_to;
  };

  struct Run {
    double* total;
    float* resume_from;
    Routine resume;  // reads the snapshot's columns as its features
    std::vector<Stage> stages;
  };

  void add_losses(const Generation& generation, Workers& workers, double* totals) override {
    const Population& children = generation.children;
    if (children.factors != 1) throw std::invalid_argument("traces need one factor");
    traces_.resize(generation.parents.size);
    std::vector<Trace> traces = inherit(std::exchange(traces_, {}), generation);
    for (size_t i = 0; i < generation.parent_of.size(); ++i) {
      const Code child = children.program(i);
      const Code parent = generation.parents.program(generation.parent_of[i]);
      const size_t shared = std::ranges::mismatch(child, parent).in1 - child.begin();
      std::erase_if(traces[i], [&](const auto& point) { return point->position > shared; });
    }
    sweep(
        workers, sweep_over(data_, generation.pending.size(), static_cast<double>(children.length)),
        [&](size_t item, Machine& machine) {
          const int64_t child = generation.pending[item];
          return plan(children.program(child), traces[child], totals + item, machine);
        },
        [&](const Run& run, Block block, Machine& machine) { visit(run, block, machine); });
    traces_ = std::move(traces);
  }

  // The instructions of `code` that must run. Turns `needed` into the needs before it.
  std::vector<Instruction> to_run(Code code, RegisterSet& needed) const {
    if (!scoring_.remove_dead_code) {
      trace_reads(code, needed);
      return {code.begin(), code.end()};
    }
    std::vector<Instruction> live;
    trace_needs(code, needed, live);
    return live;
  }

  RegisterSet needed_at_end() const {
    RegisterSet needed(registers_);
    std::fill_n(needed.begin(), data_.outputs(), true);
    return needed;
  }

  // Drops the latest snapshots until one holds every register that the code goes on to read.
  void rewind(Trace& trace, Code code) const {
    RegisterSet needed = needed_at_end();
    for (; !trace.empty(); trace.pop_back()) {
      const Snapshot& snapshot = *trace.back();
      to_run(code.subspan(snapshot.position), needed);
      code = code.first(snapshot.position);
      if (std::ranges::equal(needed, snapshot.valid, std::less_equal())) return;
    }
  }

  // Where to store registers after `start`: evenly over the code that runs.
  std::vector<size_t> new_points(Code code, size_t start) const {
    std::vector<uint8_t> runs(code.size(), true);
    size_t count = code.size();
    if (scoring_.remove_dead_code) {
      RegisterSet needed = needed_at_end();
      const std::vector<Instruction> live = to_run(code, needed);
      count = live.size();
      // Matching from the end finds each live instruction, or a later twin, which serves as well.
      for (size_t i = code.size(), left = count; i-- > start;) {
        runs[i] = left > 0 && code[i] == live[left - 1];
        left -= runs[i];
      }
    }
    const size_t spacing = std::max<size_t>(1, ceil_div(count, points_ + 1));
    std::vector<size_t> positions;
    for (size_t i = start, since = 0; i + 1 < code.size(); ++i) {
      since += runs[i];
      if (since >= spacing && !code[i].is_if()) {
        positions.push_back(i + 1);
        since = 0;
      }
    }
    return positions;
  }

  Run plan(Code code, Trace& trace, double* total, Machine& machine) {
    if (count_registers(code) > registers_) throw std::invalid_argument("too many registers");
    rewind(trace, code);
    const size_t start = trace.empty() ? 0 : trace.back()->position;
    Run run{total, trace.empty() ? nullptr : trace.back()->columns.get(), {}, {}};

    std::vector<std::shared_ptr<Snapshot>> fresh;
    for (size_t position : new_points(code, start)) {
      auto columns = pool_.borrow();
      if (!columns) break;
      fresh.push_back(std::make_shared<Snapshot>(Snapshot{position, {}, std::move(columns)}));
    }

    // Needs flow backwards through the stages, and writes forwards.
    std::vector<std::vector<Instruction>> parts(fresh.size() + 1);
    RegisterSet needed = needed_at_end();
    for (size_t i = parts.size(), end = code.size(); i-- > 0;) {
      const size_t begin = i > 0 ? fresh[i - 1]->position : start;
      parts[i] = to_run(code.subspan(begin, end - begin), needed);
      if (i > 0) fresh[i - 1]->valid = needed;
      end = begin;
    }
    RegisterSet written(registers_, false);
    if (run.resume_from) {
      std::vector<Instruction> copies;
      for (uint32_t r = 0; r < registers_; ++r) {
        if (needed[r]) copies.push_back({Op::copy, r, Operand::feature(r), {}});
      }
      run.resume = machine.compiler.compile_part(copies, written, needed, {0, kAssign});
    }
    std::vector<uint32_t> columns(registers_);
    for (size_t i = 0; i < parts.size(); ++i) {
      const bool last = i == fresh.size();
      for (uint32_t r = 0; r < registers_; ++r) {
        columns[r] = last || fresh[i]->valid[r] ? r : kUnwanted;
      }
      const Delivery delivery{last ? data_.outputs() : registers_, kAssign, {}, {}, columns};
      run.stages.push_back(
          {machine.compiler.compile_part(
               parts[i], written, last ? RegisterSet(registers_) : fresh[i]->valid, delivery),
           last ? nullptr : fresh[i]->columns.get()});
      instructions_ += parts[i].size();
    }
    trace.insert(trace.end(), fresh.begin(), fresh.end());
    return run;
  }

  void visit(const Run& run, Block block, Machine& machine) const {
    float* slots = machine.outputs(registers_ + 1, block.rows, {}, 1).values;
    const Outputs outputs = machine.outputs(data_.outputs(), block.rows);
    if (run.resume_from) {
      const Outputs saved = pool_.block_of(run.resume_from, block);
      machine.run_on(slots, run.resume, {saved.values, saved.stride, saved.count, block.rows},
                     outputs);
    }
    for (const auto& [routine, save_to] : run.stages) {
      machine.run_on(slots, routine, data_.features().inputs(block),
                     save_to ? pool_.block_of(save_to, block) : outputs);
    }
    data_.add_loss(*run.total, outputs, block);
  }

  uint32_t registers_;
  size_t points_;
  Pool pool_;
  std::vector<Trace> traces_;  // per member of the last generation
};

}  // namespace

std::unique_ptr<Scorer> make_trace_cache(Scoring scoring, uint32_t registers, size_t points) {
  if (scoring.fixed || registers < scoring.data->outputs() || registers > kMaxRegisters ||
      points > UINT32_MAX) {
    throw std::invalid_argument("the trace cache needs floating point and a register per output");
  }
  return std::make_unique<TraceCache>(std::move(scoring), registers, points);
}

}  // namespace plgp
