// How to add up blueprints from stored columns, by their difference from a common sum.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/machine.hpp"
#include "kernel/blueprints.hpp"

namespace plgp {

// The cell that holds each output of each factor.
struct CellTable {
  static constexpr uint32_t kZero = 0;  // holds zeros, for the outputs that are never written

  uint32_t outputs;
  size_t count = 0;  // of cells
  std::vector<uint32_t> cells = {};

  uint32_t at(size_t factor, uint32_t output) const { return cells[factor * outputs + output]; }
};

// For each slot and output, the cell that most blueprints use goes into a common sum. A blueprint
// that uses another adds the difference of the two, which is taken once for all that need it.
class SumPlan {
 public:
  SumPlan() = default;
  // Each blueprint is one factor per slot, given as its position among all the factors.
  SumPlan(const CellTable& table, std::span<const uint32_t> blueprints, size_t slots);

  // The columns that are read for each row, as an estimate of the work.
  size_t reads() const { return columns_.terms.size() + 2 * differences_.size(); }

  // Writes each blueprint's loss on one chunk of rows, which `cells` start at.
  void losses(const Cells& cells, const Dataset& data, Block chunk, Fixed fixed, Machine& machine,
              double* totals) const;

 private:
  struct SumList {
    std::vector<uint32_t> ends{0}, terms;

    void close() { ends.push_back(static_cast<uint32_t>(terms.size())); }
    Sums view(size_t first, size_t count) const { return {&ends[first + 1], terms.data(), count}; }
    Sums view() const { return view(0, ends.size() - 1); }
  };

  SumList common_, columns_;
  std::vector<Difference> differences_;
};

}  // namespace plgp
