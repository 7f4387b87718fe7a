// One run of the search: it evolves formulas on a sample, and keeps the best few of each length.
#pragma once

#include <functional>
#include <optional>

#include "formulas/simplify.hpp"
#include "variation/random.hpp"

namespace plgp::formulas {

struct Plan {
  Sample sample;
  double rows;  // how many the criterion counts; fewer make it prefer shorter formulas
  double work;
  size_t library_size;
  double regrowth_share;  // of the work
  size_t expressions;     // that each regrowth enumerates
  FeatureSet features;
  std::vector<Sum> seeds;
  double longest;  // description
  // A narrower grammar has fewer ways to imitate a formula, and so to hide it.
  uint32_t kinds;
  bool has_real_powers, has_nesting;
  // If the sample's target was transformed, the target is `offset` plus this factor of its formula.
  std::optional<Factor> outer;
  double offset = 0;
  std::vector<Column> starts;  // values to draw from, for each constant of a template
};

struct Candidate {
  Sum formula;
  double loss, length;
  uint64_t shape;
  int visits = 0;
};

struct Tally {
  double work = 0;
  size_t evaluations = 0, instructions = 0;

  void add(const Fitter& fitter) {
    work += fitter.work, evaluations += fitter.evaluations, instructions += fitter.instructions;
  }
};

// A small price for each wave's frequency, so that of aliases that fit alike the slowest wins.
double alias_nats(Sum& formula, Fitter& fitter);

// Returns formulas for the target that are worth assessing on all rows. It ends early once
// `is_cancelled`, which may also throw.
std::vector<Sum> evolve(const Plan& plan, const Grammar& grammar, std::span<const Term> groups,
                        Random& random, const std::function<bool()>& is_cancelled, Tally& tally);

}  // namespace plgp::formulas
