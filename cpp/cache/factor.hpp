// Factor caching: run each factor once, and score a blueprint as a sum of stored outputs.
//
// What is stored is one output of one factor, in a cell that its fingerprint names. So relatives
// share most of their cells, a child runs only the code behind the outputs that changed, and what
// survives a generation is not run again.
//
// Rows go by bands. Bands keep their cells as far as the budget allows. The rest take turns in one
// more band, where factors run once per call.
#pragma once

#include "cache/names.hpp"
#include "cache/scorer.hpp"
#include "cache/sum_plan.hpp"

namespace plgp {

class FactorCache {
 public:
  // Its room follows the number of distinct outputs that are loaded.
  explicit FactorCache(Scoring scoring);
  // It keeps room for any subpopulations of that shape, so `fits` never changes. `shape` has a
  // "program" per slot, whose "factors" are that slot's subpopulation.
  FactorCache(Scoring scoring, const Population& shape);

  // Whether the budget holds even the shortest band. If not, `add_losses` throws.
  bool fits() const { return band_rows_ > 0; }
  size_t cached_bytes() const;
  size_t slots() const { return slots_; }

  const Dataset& data() const { return data_; }

  // Replaces the subpopulations with a copy of these, and returns each factor's fingerprint.
  std::vector<uint64_t> load(const Population& subpopulations, Workers& workers);

  // Each blueprint is one member's index per slot. Adds each one's loss to its total, and returns
  // how many instructions were run, as a mean over the rows.
  double add_losses(std::span<const int64_t> blueprints, Workers& workers, double* totals);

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

  void lay_out(size_t cells);
  void assign_cells(std::span<const uint64_t> names);
  std::vector<Job> list_jobs(std::span<const uint32_t> used, std::vector<uint8_t>& filled) const;
  void run(Job& job, const Band& band, Machine& machine) const;
  void sum_band(std::span<const SumPlan> plans, const Band& band, Workers& workers,
                std::span<double> totals);
  size_t plan_size() const;  // in blueprints
  Band band(size_t index);
  size_t stride() const { return column_stride(band_rows_); }

  const Scoring scoring_;
  const Dataset& data_;
  size_t slots_ = 0, members_ = 0, length_ = 0;
  size_t least_cells_ = 0, band_rows_ = 0, kept_bands_ = 0;

  std::vector<Instruction> code_;
  CellTable table_;
  NameIndex names_;                // of the outputs that are loaded
  std::vector<uint32_t> cell_of_;  // per name
  std::vector<uint8_t> filled_;    // per cell, in the bands that are kept
  std::vector<Buffer> bands_;
  std::vector<Machine> machines_;
};

}  // namespace plgp
