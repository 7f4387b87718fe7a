// Small random terms with their values on a sample, and the score test that ranks them all at once
// by what each would add to a formula.
#pragma once

#include "formulas/least_squares.hpp"
#include "variation/random.hpp"

namespace plgp::formulas {

struct Entry {
  Term term;  // with a coefficient of 1
  FeatureSet features;
  double low, high;  // of its values
  double scale;      // what they were divided by
  float handicap;    // its length, as a factor on the loss
};

// The directions in which a formula's constants can already move it, and what is left to explain.
class Tangent {
 public:
  // The fitter has just linearised the formula.
  explicit Tangent(Fitter& fitter);
  void add(const double* column);

 private:
  friend class Library;
  Fitter& fitter_;
  Column basis_, residuals_;
};

class Library {
 public:
  struct Pick {
    const Entry* entry;
    double amount;  // its least-squares coefficient
  };

  // A logarithmic library holds the logarithms of sizes, and so ranks terms as powers.
  Library(Fitter& fitter, bool is_logarithmic) : fitter_(fitter), is_logarithmic_(is_logarithmic) {}

  void add(const Term& term, const double* values, float handicap);
  size_t size() const { return entries_.size(); }

  // The entries of only `features` that, times `direction`, would lower the loss most.
  std::vector<Pick> best(const Tangent& tangent, const double* direction, FeatureSet features,
                         size_t count) const;

 private:
  Fitter& fitter_;
  bool is_logarithmic_;
  std::vector<Entry> entries_;
  std::vector<float> blocks_;
  Column scratch_;
};

// Terms to add, and factors to raise to a power.
struct Stock {
  explicit Stock(Fitter& fitter) : terms(fitter, false), factors(fitter, true) {}
  Library terms, factors;
};

}  // namespace plgp::formulas
