// Evolves factors that follow the gradient of a table model's loss.
#pragma once

#include "engine/machine.hpp"
#include "tables/units.hpp"
#include "variation/variation.hpp"

namespace plgp::tables {

// A sample of rows, and what is left to explain on them. Each row is scaled by its weight.
struct Residuals {
  const Columns& sample;
  const Columns& vectors;  // the weights, an orthonormal basis led by the constant, the residuals
  size_t basis;            // how many vectors it has; the residuals are orthogonal to it
  float ridge;             // as a share of a candidate's variance
  float fewest_rows;       // a candidate that rests on this many rows has its gain halved
};

struct Breeding {
  size_t populations, candidates;  // the second is per population
  size_t survivors;
  size_t longest;   // in instructions, in the columns' own units
  double overhead;  // what a term costs besides its instructions
};

struct Individual {
  Expression genome;  // over the standardised features
  Expression factor;  // over the columns
  double merit;
  float novelty = 1;        // the share of its variance that the basis leaves
  float low = 0, high = 0;  // of the factor on the sample
};

struct Offspring {
  std::vector<Individual> survivors;  // the best first
  size_t evaluations = 0, instructions = 0;
};

// `donors` are genomes that lend subtrees, and are sometimes varied themselves.
std::vector<Offspring> evolve_factors(const Residuals& residuals, const Alphabet& alphabet,
                                      std::span<const Standardized> features,
                                      std::span<const Expression> donors, const Breeding& breeding,
                                      const Key& key, Workers& workers);

}  // namespace plgp::tables
