#include "cache/factor.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "program/fingerprint.hpp"

namespace plgp {
namespace {

constexpr size_t kLongestBand = 16 * kChunk;  // the interpreter's branches need long runs of rows
constexpr size_t kJobsPerTask = 16;
constexpr size_t kPlanColumns = 32768, kPlanBlueprints = 1024;  // these keep a task short

// Sums jump between thousands of cells, which is more small pages than the CPU keeps track of.
void prefer_huge_pages([[maybe_unused]] float* values, [[maybe_unused]] size_t count) {
#if defined(MADV_HUGEPAGE)
  constexpr size_t kHugePage = 2 << 20;
  const size_t first = round_up(reinterpret_cast<uintptr_t>(values), kHugePage);
  const size_t last = reinterpret_cast<uintptr_t>(values + count) / kHugePage * kHugePage;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
#endif
}

}  // namespace

FactorCache::FactorCache(Scoring scoring, const Population& shape)
    : scoring_(std::move(scoring)),
      data_(*scoring_.data),
      slots_(shape.size),
      members_(shape.factors),
      length_(shape.length),
      table_{data_.outputs()} {
  if (int exponent; std::frexp(scoring_.fixed.step, &exponent) != 0.5f) {
    throw std::invalid_argument("the factor cache needs fixed point, in steps of a power of two");
  }
  if (slots_ == 0) throw std::invalid_argument("the factor cache needs at least one slot");
  scoring_.fixed.check(slots_);
  table_.count = slots_ * members_ * std::min<size_t>(length_, data_.outputs()) + 1;
  const size_t floats_per_cell =
      table_.count < UINT32_MAX ? scoring_.budget_bytes / sizeof(float) / table_.count : 0;
  band_rows_ = round_up(ceil_div(data_.rows(), ceil_div(data_.rows(), kLongestBand)), kChunk);
  while (band_rows_ > 0 && stride() > floats_per_cell) band_rows_ -= kChunk;
  if (!fits()) return;
  const size_t needed = ceil_div(data_.rows(), band_rows_), room = floats_per_cell / stride();
  // Keeping a small share of the rows saves less time than its fresh pages cost.
  kept_bands_ = needed <= room ? needed : needed <= 4 * (room - 1) ? room - 1 : 0;
  bands_.resize(std::min(needed, kept_bands_ + 1));
  filled_.resize(table_.count);
}

size_t FactorCache::cached_bytes() const {
  const size_t used = std::ranges::count_if(bands_, [](const Buffer& band) { return band.data(); });
  return used * table_.count * stride() * sizeof(float);
}

void FactorCache::load(const Population& subpopulations, uint64_t* factor_names) {
  if (!fits()) throw std::invalid_argument("the budget is too small for the factor cache");
  if (subpopulations.size != slots_ || subpopulations.factors != members_ ||
      subpopulations.length != length_) {
    throw std::invalid_argument("the subpopulations have changed their shape");
  }
  const Code all(subpopulations.data, slots_ * members_ * length_);
  Fingerprints fingerprints;
  std::vector<uint64_t> names;
  names.reserve(slots_ * members_ * table_.outputs);
  for (size_t start = 0; start < all.size(); start += length_) {
    const auto outputs = fingerprints.of_outputs(all.subspan(start, length_), table_.outputs);
    names.insert(names.end(), outputs.begin(), outputs.end());
    *factor_names++ = Fingerprints::of_factor(outputs);
  }
  code_.assign(all.begin(), all.end());

  // Known outputs keep their cells. New ones take the lowest that are free, so that few pages are
  // ever touched.
  std::vector<uint8_t> taken(table_.count);
  std::vector<size_t> unknown;
  table_.cells.assign(names.size(), CellTable::kZero);
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == Fingerprints::kUnwritten) continue;
    if (const auto known = cell_of_.find(names[i]); known != cell_of_.end()) {
      taken[table_.cells[i] = known->second] = true;
    } else {
      unknown.push_back(i);
    }
  }
  std::erase_if(cell_of_, [&](const auto& entry) { return !taken[entry.second]; });
  uint32_t free = CellTable::kZero + 1;
  for (size_t i : unknown) {
    while (free < table_.count && taken[free]) ++free;
    const auto [entry, is_new] = cell_of_.try_emplace(names[i], free);
    if (is_new) filled_[free++] = false;
    table_.cells[i] = entry->second;
  }
}

double FactorCache::score(std::span<const int64_t> blueprints, Workers& workers, double* fitness) {
  if (code_.empty()) throw std::invalid_argument("no subpopulations are loaded");
  const size_t count = blueprints.size() / slots_;
  if (count == 0) return 0;
  std::vector<uint32_t> factors, uses(slots_ * members_);
  factors.reserve(blueprints.size());
  for (size_t i = 0; i < count; ++i) {
    for (size_t slot = 0; slot < slots_; ++slot) {
      const auto member = static_cast<uint64_t>(blueprints[i * slots_ + slot]);
      if (member >= members_) throw std::invalid_argument("a blueprint names no such factor");
      ++uses[factors.emplace_back(slot * members_ + member)];
    }
  }
  machines_.resize(std::max(machines_.size(), workers.threads()));

  const size_t bands = ceil_div(data_.rows(), band_rows_);
  std::vector<uint8_t> filled = filled_, none(kept_bands_ < bands ? table_.count : 0);
  std::vector<Job> missing, everything;
  if (kept_bands_ > 0) missing = prepare(uses, filled, workers);
  if (kept_bands_ < bands) everything = prepare(uses, none, workers);

  const size_t share = plan_size() * slots_;
  std::vector<SumPlan> plans(ceil_div(factors.size(), share));
  const double work = 20.0 * static_cast<double>(factors.size() * table_.outputs);
  workers.for_each(plans.size(), work, [&](size_t i, size_t) {
    const std::span rest = std::span(factors).subspan(i * share);
    plans[i] = SumPlan(table_, rest.first(std::min(share, rest.size())), slots_);
  });

  std::fill_n(fitness, count, 0.0);
  double instructions = 0;
  for (size_t index = 0; index < bands; ++index) {
    const Band rows = band(index);
    const std::vector<Job>& jobs = index < kept_bands_ ? missing : everything;
    run(jobs, rows, workers);
    for (const Job& job : jobs) {
      instructions += static_cast<double>(job.routine.instructions * rows.block.rows);
    }
    add_losses(plans, rows, workers, {fitness, count});
  }
  filled_ = std::move(filled);  // only now, since a call may be cut short
  for (size_t i = 0; i < count; ++i) fitness[i] = data_.mean(fitness[i]);
  return instructions / static_cast<double>(data_.rows());
}

// Compiles what the factors in use need for the cells that are not `filled`, and marks those.
std::vector<FactorCache::Job> FactorCache::prepare(std::span<const uint32_t> uses,
                                                   std::vector<uint8_t>& filled, Workers& workers) {
  std::vector<Job> jobs;
  for (uint32_t factor = 0; factor < uses.size(); ++factor) {
    Job job{factor, {}};
    for (uint32_t output = 0; uses[factor] && output < table_.outputs; ++output) {
      const uint32_t cell = table_.at(factor, output);
      if (cell == CellTable::kZero || std::exchange(filled[cell], true)) continue;
      job.cells.resize(table_.outputs, kUnwanted);
      job.cells[output] = cell;
    }
    if (!job.cells.empty()) jobs.push_back(std::move(job));
  }
  const double work = 300.0 * static_cast<double>(jobs.size() * length_);
  workers.for_each(ceil_div(jobs.size(), kJobsPerTask), work, [&](size_t task, size_t worker) {
    for (size_t i = task * kJobsPerTask; i < std::min(jobs.size(), (task + 1) * kJobsPerTask);
         ++i) {
      Job& job = jobs[i];
      const Code code = Code(code_).subspan(job.factor * length_, length_);
      machines_[worker].compiler.compile(code, {table_.outputs, kAssignFixed, {}, {}, job.cells},
                                         scoring_.remove_dead_code, job.routine);
    }
  });
  return jobs;
}

void FactorCache::run(std::span<const Job> jobs, const Band& band, Workers& workers) {
  const size_t rows = band.block.rows;
  const Inputs inputs = data_.features().inputs(band.block);
  const Outputs cells{band.cells.values, band.cells.stride, table_.count};
  const double work = static_cast<double>(jobs.size() * length_ * rows);
  workers.for_each(ceil_div(jobs.size(), kJobsPerTask), work, [&](size_t task, size_t worker) {
    for (size_t i = task * kJobsPerTask; i < std::min(jobs.size(), (task + 1) * kJobsPerTask);
         ++i) {
      machines_[worker].run(jobs[i].routine, inputs, cells, scoring_.fixed);
    }
  });
}

// Threads share out the rows, so that each cell is fetched by one of them only.
void FactorCache::add_losses(std::span<const SumPlan> plans, const Band& band, Workers& workers,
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
    prefer_huge_pages(buffer.reserve(floats), floats);
    std::fill_n(buffer.data() + CellTable::kZero * stride(), stride(), 0.0f);
  }
  return {{first, std::min(band_rows_, data_.rows() - first)}, {buffer.data(), stride()}};
}

}  // namespace plgp
