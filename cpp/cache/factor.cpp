#include "cache/factor.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "cache/pages.hpp"
#include "program/fingerprint.hpp"

namespace plgp {
namespace {

constexpr size_t kLongestBand = 16 * kChunk;  // the interpreter's branches need long runs of rows
constexpr size_t kFactorsPerTask = 64;        // when they are named
constexpr size_t kRowsPerTask = 8192;         // over its jobs
constexpr size_t kPlanColumns = 32768, kPlanBlueprints = 1024;  // these keep a task short

}  // namespace

FactorCache::FactorCache(Scoring scoring)
    : scoring_(std::move(scoring)), data_(*scoring_.data), table_{data_.outputs()} {
  if (int exponent; std::frexp(scoring_.fixed.step, &exponent) != 0.5f) {
    throw std::invalid_argument("this cache needs fixed point, in steps of a power of two");
  }
}

FactorCache::FactorCache(Scoring scoring, const Population& shape)
    : FactorCache(std::move(scoring)) {
  if (shape.size == 0) throw std::invalid_argument("the factor cache needs at least one slot");
  scoring_.fixed.check(shape.size);
  least_cells_ = shape.size * shape.factors * std::min<size_t>(shape.length, data_.outputs()) + 1;
  lay_out(least_cells_);
}

// Shares the budget among that many cells, and forgets what was stored.
void FactorCache::lay_out(size_t cells) {
  table_.count = cells;
  names_ = {};
  bands_.clear();
  const size_t floats_per_cell =
      table_.count < UINT32_MAX ? scoring_.budget_bytes / sizeof(float) / table_.count : 0;
  band_rows_ = round_up(ceil_div(data_.rows(), ceil_div(data_.rows(), kLongestBand)), kChunk);
  while (band_rows_ > 0 && stride() > floats_per_cell) band_rows_ -= kChunk;
  if (!fits()) return;
  const size_t needed = ceil_div(data_.rows(), band_rows_), room = floats_per_cell / stride();
  // Keeping a small share of the rows saves less time than its fresh pages cost.
  kept_bands_ = needed <= room ? needed : needed <= 4 * (room - 1) ? room - 1 : 0;
  bands_.resize(std::min(needed, kept_bands_ + 1));
  filled_.assign(table_.count, false);
}

size_t FactorCache::cached_bytes() const {
  const size_t used = std::ranges::count_if(bands_, [](const Buffer& band) { return band.data(); });
  return used * table_.count * stride() * sizeof(float);
}

std::vector<uint64_t> FactorCache::load(const Population& subpopulations, Workers& workers) {
  scoring_.fixed.check(subpopulations.size);
  const size_t count = subpopulations.size * subpopulations.factors, outputs = table_.outputs;
  const Code all(subpopulations.data, count * subpopulations.length);
  std::vector<uint64_t> names(count * outputs), factor_names(count);
  const double work = 300.0 * static_cast<double>(all.size());
  workers.for_each(ceil_div(count, kFactorsPerTask), work, [&](size_t task, size_t) {
    Fingerprints fingerprints;
    for (size_t i = task * kFactorsPerTask; i < std::min(count, (task + 1) * kFactorsPerTask);
         ++i) {
      const Code code = all.subspan(i * subpopulations.length, subpopulations.length);
      const auto named = fingerprints.of_outputs(code, table_.outputs);
      std::ranges::copy(named, &names[i * outputs]);
      factor_names[i] = Fingerprints::of_factor(named);
    }
  });
  slots_ = subpopulations.size;
  members_ = subpopulations.factors;
  length_ = subpopulations.length;
  code_.assign(all.begin(), all.end());
  assign_cells(names);
  return factor_names;
}

// Known outputs keep their cells. New ones take the lowest that are free, so that few pages are
// ever touched.
void FactorCache::assign_cells(std::span<const uint64_t> names) {
  NameIndex distinct;
  distinct.add(Fingerprints::kUnwritten);
  table_.cells.resize(names.size());
  for (size_t i = 0; i < names.size(); ++i) table_.cells[i] = distinct.add(names[i]).first;
  const size_t roomy = std::max(least_cells_, distinct.size() + distinct.size() / 2);
  if (distinct.size() > table_.count || 4 * roomy < table_.count) lay_out(roomy);
  if (!fits()) return;

  std::vector<uint8_t> taken(table_.count);
  std::vector<uint32_t> cell_of(distinct.size(), CellTable::kZero), unknown;
  for (uint32_t i = 1; i < distinct.size(); ++i) {
    if (const uint32_t known = names_.find(distinct.name(i)); known != NameIndex::kAbsent) {
      taken[cell_of[i] = cell_of_[known]] = true;
    } else {
      unknown.push_back(i);
    }
  }
  uint32_t free = CellTable::kZero + 1;
  for (uint32_t i : unknown) {
    while (taken[free]) ++free;
    filled_[cell_of[i] = free++] = false;
  }
  for (uint32_t& cell : table_.cells) cell = cell_of[cell];
  names_ = std::move(distinct);
  cell_of_ = std::move(cell_of);
}

double FactorCache::add_losses(std::span<const int64_t> blueprints, Workers& workers,
                               double* totals) {
  if (code_.empty()) throw std::invalid_argument("no subpopulations are loaded");
  if (!fits()) throw std::invalid_argument("the budget is too small for the factor cache");
  const size_t count = blueprints.size() / slots_;
  if (count == 0) return 0;
  std::vector<uint32_t> factors(count * slots_), used;
  std::vector<uint8_t> is_used(slots_ * members_);
  for (size_t first = 0; first < factors.size(); first += slots_) {
    for (size_t slot = 0; slot < slots_; ++slot) {
      const auto member = static_cast<uint64_t>(blueprints[first + slot]);
      if (member >= members_) throw std::invalid_argument("a blueprint names no such factor");
      const uint32_t factor = factors[first + slot] = slot * members_ + member;
      if (!std::exchange(is_used[factor], true)) used.push_back(factor);
    }
  }
  machines_.resize(std::max(machines_.size(), workers.threads()));

  const size_t bands = ceil_div(data_.rows(), band_rows_);
  std::vector<uint8_t> filled = filled_, none(kept_bands_ < bands ? table_.count : 0);
  std::vector<Job> missing, everything;
  if (kept_bands_ > 0) missing = list_jobs(used, filled);
  if (kept_bands_ < bands) everything = list_jobs(used, none);

  const size_t share = plan_size() * slots_;
  std::vector<SumPlan> plans(ceil_div(factors.size(), share));
  double instructions = 0;
  for (size_t index = 0; index < bands; ++index) {
    const Band rows = band(index);
    std::vector<Job>& jobs = index < kept_bands_ ? missing : everything;
    // The sums are planned while the first band's factors run, since there is often one plan only.
    const size_t planning = index == 0 ? plans.size() : 0;
    const size_t per_task = ceil_div(kRowsPerTask, rows.block.rows + kChunk);
    const double work = static_cast<double>(jobs.size() * length_ * (rows.block.rows + kChunk));
    workers.for_each(
        planning + ceil_div(jobs.size(), per_task), work, [&](size_t task, size_t worker) {
          if (task < planning) {
            const std::span rest = std::span(factors).subspan(task * share);
            plans[task] = SumPlan(table_, rest.first(std::min(share, rest.size())), slots_);
            return;
          }
          const size_t first = (task - planning) * per_task;
          for (size_t i = first; i < std::min(jobs.size(), first + per_task); ++i) {
            run(jobs[i], rows, machines_[worker]);
          }
        });
    for (const Job& job : jobs) {
      instructions += static_cast<double>(job.routine.instructions * rows.block.rows);
    }
    sum_band(plans, rows, workers, {totals, count});
  }
  filled_ = std::move(filled);  // only now, since a call may be cut short
  return instructions / static_cast<double>(data_.rows());
}

// What the factors in use must run for the cells that are not `filled`. Marks those cells.
std::vector<FactorCache::Job> FactorCache::list_jobs(std::span<const uint32_t> used,
                                                     std::vector<uint8_t>& filled) const {
  std::vector<Job> jobs;
  filled[CellTable::kZero] = true;
  for (uint32_t factor : used) {
    Job job{factor, {}};
    for (uint32_t output = 0; output < table_.outputs; ++output) {
      const uint32_t cell = table_.at(factor, output);
      if (std::exchange(filled[cell], true)) continue;
      job.cells.resize(table_.outputs, kUnwanted);
      job.cells[output] = cell;
    }
    if (!job.cells.empty()) jobs.push_back(std::move(job));
  }
  return jobs;
}

void FactorCache::run(Job& job, const Band& band, Machine& machine) const {
  if (job.routine.steps.empty()) {
    machine.compiler.compile(Code(code_).subspan(job.factor * length_, length_),
                             {table_.outputs, kAssignFixed, {}, {}, job.cells},
                             scoring_.remove_dead_code, job.routine);
  }
  machine.run(job.routine, data_.features().inputs(band.block),
              {band.cells.values, band.cells.stride, table_.count}, scoring_.fixed);
}

// Threads share out the rows, so that each cell is fetched by one of them only.
void FactorCache::sum_band(std::span<const SumPlan> plans, const Band& band, Workers& workers,
                           std::span<double> totals) {
  const size_t chunks = ceil_div(band.block.rows, kChunk);
  std::vector<double> losses(chunks * totals.size());
  double work = 0;
  for (const SumPlan& plan : plans)
    work += 2.0 * static_cast<double>(plan.reads() * band.block.rows);
  workers.for_each(chunks * plans.size(), work, [&](size_t task, size_t worker) {
    const size_t chunk = task / plans.size(), plan = task % plans.size(), first = chunk * kChunk;
    plans[plan].losses({band.cells.values + first, band.cells.stride}, data_,
                       {band.block.first + first, std::min(kChunk, band.block.rows - first)},
                       scoring_.fixed, machines_[worker],
                       &losses[chunk * totals.size() + plan * plan_size()]);
  });
  for (size_t chunk = 0; chunk < chunks; ++chunk) {
    for (size_t i = 0; i < totals.size(); ++i) totals[i] += losses[chunk * totals.size() + i];
  }
}

size_t FactorCache::plan_size() const {
  return std::clamp<size_t>(kPlanColumns / table_.outputs, 1, kPlanBlueprints);
}

FactorCache::Band FactorCache::band(size_t index) {
  const size_t first = index * band_rows_, floats = table_.count * stride();
  Buffer& buffer = bands_[std::min(index, kept_bands_)];
  if (!buffer.data()) {
    buffer = buffer_on_huge_pages(floats);
    std::fill_n(buffer.data() + CellTable::kZero * stride(), stride(), 0.0f);
  }
  return {{first, std::min(band_rows_, data_.rows() - first)}, {buffer.data(), stride()}};
}

}  // namespace plgp
