// Factor caching: run each factor once, and score a blueprint as a sum of stored outputs.
//
// What is stored is one output of one factor, in a cell that its fingerprint names. So relatives
// share most of their cells, a child runs only the code behind the outputs that changed, and what
// survives a generation is not run again.
//
// Rows go by bands. Bands keep their cells as far as the budget allows. The rest take turns in one
// more band, where factors run once per call.
#pragma once

#include <unordered_map>

#include "cache/scorer.hpp"
#include "cache/sum_plan.hpp"

namespace plgp {

class FactorCache {
 public:
  // `shape` has a "program" per slot, whose "factors" are that slot's subpopulation.
  FactorCache(Scoring scoring, const Population& shape);

  // Whether the budget holds even the shortest band. If not, `score` throws.
  bool fits() const { return band_rows_ > 0; }
  size_t cached_bytes() const;
  size_t slots() const { return slots_; }

  // Replaces the subpopulations with a copy of these, and writes each factor's fingerprint.
  void load(const Population& subpopulations, uint64_t* factor_names);

  // Each blueprint is one member's index per slot. Writes each one's fitness, and returns how many
  // instructions were run, as a mean over the rows.
  double score(std::span<const int64_t> blueprints, Workers& workers, double* fitness);

 private:
  // The part of a factor that fills some cells.
  struct Job {
    uint32_t factor;
    std::vector<uint32_t> cells;  // per output, or kUnwanted
    Routine routine = {};
  };
  struct Band {
    Block block;
    Cells cells;
  };

  std::vector<Job> prepare(std::span<const uint32_t> uses, std::vector<uint8_t>& filled,
                           Workers& workers);
  void run(std::span<const Job> jobs, const Band& band, Workers& workers);
  void add_losses(std::span<const SumPlan> plans, const Band& band, Workers& workers,
                  std::span<double> totals);
  size_t plan_size() const;  // in blueprints
  Band band(size_t index);
  size_t stride() const { return column_stride(band_rows_); }

  const Scoring scoring_;
  const Dataset& data_;
  const size_t slots_, members_, length_;
  size_t band_rows_, kept_bands_ = 0;

  std::vector<Instruction> code_;
  CellTable table_;
  std::unordered_map<uint64_t, uint32_t> cell_of_;  // by fingerprint
  std::vector<uint8_t> filled_;                     // per cell, in the bands that are kept
  std::vector<Buffer> bands_;
  std::vector<Machine> machines_;
};

}  // namespace plgp
