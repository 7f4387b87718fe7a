#include "cgp/graph.hpp"

#include <cmath>
#include <sstream>
#include <stdexcept>
#include <string>

namespace plgp::cgp {
namespace {

std::string describe_gene(size_t position, size_t nodes, size_t terminals) {
  const size_t node = position / kNodeGenes;
  const std::string role =
      node >= nodes ? "output " + std::to_string(position - nodes * kNodeGenes)
                    : (position % kNodeGenes ? "an input of node " : "the function of node ") +
                          std::to_string(terminals + node);
  return "gene " + std::to_string(position) + " (" + role + ") is out of range: it must be ";
}

std::string describe_range(size_t first, size_t end) {
  return "from " + std::to_string(first) + " to " + std::to_string(end - 1);
}

}  // namespace

Graph::Graph(Grid grid, std::vector<Op> functions, std::vector<float> constants, size_t features,
             size_t outputs)
    : functions_(std::move(functions)), constants_(std::move(constants)) {
  const auto within = [](size_t count, size_t most) { return count >= 1 && count <= most; };
  const auto is_finite = [](float value) { return std::isfinite(value); };
  if (!within(grid.rows, kMaxRegisters) || !within(grid.columns, kMaxRegisters) ||
      !within(outputs, kMaxRegisters) || grid.rows * grid.columns + outputs > kMaxRegisters) {
    throw std::invalid_argument("a graph needs nodes and outputs, at most 65,536 of them together");
  }
  if (!within(features, kMaxFeatures) || features + constants_.size() > kMaxFeatures) {
    throw std::invalid_argument("a graph needs features, at most 8,388,608 with its constants");
  }
  if (!within(functions_.size(), kMaxFeatures) || !std::ranges::all_of(functions_, is_known) ||
      !std::ranges::all_of(constants_, is_finite)) {
    throw std::invalid_argument("a graph needs known operators and finite constants");
  }
  nodes_ = static_cast<uint32_t>(grid.rows * grid.columns);
  outputs_ = static_cast<uint32_t>(outputs);
  terminals_ = static_cast<uint32_t>(constants_.size() + features);
  for (size_t node = 0; node < nodes_; ++node) {
    const size_t column = node / grid.rows, reach = std::min(column, grid.levels_back);
    const Locus input{static_cast<uint32_t>(terminals_ + reach * grid.rows),
                      static_cast<uint32_t>((column - reach) * grid.rows)};
    loci_.insert(loci_.end(), {{static_cast<uint32_t>(functions_.size()), 0}, input, input});
  }
  loci_.insert(loci_.end(), outputs, {terminals_ + nodes_, 0});
}

float Graph::real_gene(size_t position, uint32_t value) const {
  const Locus locus = loci_[position];
  const uint32_t choice = value - (value >= terminals_) * locus.skipped;
  return static_cast<float>((choice + 0.5) / locus.choices);
}

void Graph::refuse_real(size_t position, double gene) const {
  std::ostringstream message;
  message.precision(15);
  message << describe_gene(position, nodes_, terminals_) << "from 0 to 1, not " << gene;
  throw std::invalid_argument(message.str());
}

void Graph::refuse_integer(size_t position, int64_t gene) const {
  const auto [choices, skipped] = loci_[position];
  const std::string ranges = skipped == 0
                                 ? describe_range(0, choices)
                                 : describe_range(0, terminals_) + " or, by levels_back, " +
                                       describe_range(terminals_ + skipped, choices + skipped);
  throw std::invalid_argument(describe_gene(position, nodes_, terminals_) + ranges + ", not " +
                              std::to_string(gene));
}

}  // namespace plgp::cgp
