// Scores a candidate factor by the loss it would remove, given the factors that a model has.
#pragma once

#include "engine/machine.hpp"
#include "fitted/expression.hpp"
#include "kernel/algebra.hpp"

namespace plgp {

// A sample of rows, and what is left to explain on them. Each row is scaled by its weight.
struct Goal {
  Columns features;
  Columns weights;     // one column
  Columns directions;  // an orthonormal basis that starts with the constant, then the residuals
  size_t basis;        // the residuals are orthogonal to it, and their squares sum to 1
  float ridge;         // as a share of a candidate's variance
  float fewest_rows;   // a candidate that rests on this many rows has its gain halved
};

// Holds buffers, so each thread needs its own.
class Judge {
 public:
  static constexpr size_t kBatch = Algebra::kBatch;

  explicit Judge(const Goal& goal);

  // The share of the residual that each of up to kBatch candidates would leave. It is 1 for those
  // that are constant or not finite.
  void judge(std::span<const Expression> candidates, double* losses);

  // Improves the constants by Gauss-Newton steps while they pay, and returns the new loss.
  double tune(Expression& expression, double loss, int steps);

  // The value of a subtree on one of the first rows.
  float probe(Nodes nodes, size_t row);

  size_t evaluations = 0, instructions = 0;

 private:
  static constexpr size_t kMostTuned = 6;  // constants in one step

  void run(const Expression& expression, float* column, size_t rows);
  Moments run_centred(const Expression& expression, float* column);
  double loss_of(float* column, const Moments& moments, const float* products);
  void project(float* column);
  bool find_step(const Expression& expression, std::span<const size_t> constants, double* step);

  Vectors directions(size_t first, size_t count) const;
  float* column(size_t index) const { return columns_.data() + index * stride_; }

  const Goal& goal_;
  const Algebra& algebra_ = kernel<Algebra>();
  size_t rows_, stride_, residuals_;
  Machine machine_;
  Routine routine_;
  std::vector<Instruction> code_;
  Buffer columns_;
  std::vector<float> products_, amounts_;
};

}  // namespace plgp
