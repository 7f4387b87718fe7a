// Fits the constants of a formula: Levenberg-Marquardt with exact derivatives, in float64.
#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "formulas/formula.hpp"
#include "formulas/tape.hpp"

namespace plgp::formulas {

using Column = std::vector<double>;

Action action_of(Kind function);

// Rows to fit. The loss is the sum of (weight * (target - formula))^2, or the same of the
// logarithms of their sizes.
struct Sample {
  std::vector<Column> features;
  Column target, weights;
  bool is_logarithmic = false;

  Sample subset(std::span<const size_t> rows) const;
};

struct Effort {
  int steps;
  double tolerance;         // a relative gain too small to go on for
  double goal = kInfinity;  // it gives up once this loss is out of reach
  double damping = 1e-3;
};

struct Parameter {
  double value;
  int name;
  // The coefficient that it scales when it moves, as a power does, or -1. Steps hold the term's
  // size steady, which straightens the valley between the two; `drift` is d log(size) / d value.
  int scaled = -1;
  double drift = 0;
};

// A number of the formula, and the parameter that sets it.
struct Use {
  Number* number;
  int parameter;
  double sign;
  const Term* term;
  const Factor* factor;  // null for a coefficient
};

// Holds buffers, so each thread needs its own. Accessors describe the latest formula, which must
// still be in place.
class Fitter {
 public:
  static constexpr size_t kMostParameters = 48;

  explicit Fitter(const Sample& sample);

  // These return the loss. It is infinite where the formula is undefined.
  double fit(Sum& formula, const Effort& effort);
  double loss_of(Sum& formula);
  // Also finds the Jacobian, the normal equations and every column's adjoint.
  double linearise(Sum& formula);

  const double* evaluate(Sum& sum);
  // The geometric mean of a term's size.
  double typical_size(const Term& term);
  // How many cycles each sine or cosine of the latest formula makes over the rows.
  std::vector<double> cycles(Sum& formula) const;
  // The parameters after a step in the coordinates of the normal equations.
  void move(const double* step, double* moved) const;
  void assign(const double* values) const;

  size_t rows() const { return rows_; }    // with padding, whose weights are zero
  size_t count() const { return count_; }  // without
  bool is_logarithmic() const { return is_logarithmic_; }
  // Losses that rounding explains: that of float64, and that of numbers written to seven digits.
  // A target that varies only in its last digits keeps them.
  double floor() const { return std::clamp(1e-14 * variation_, 1e-31 * signal_, 1e-24 * signal_); }
  double fine_loss() const { return 1e-11 * variation_ + floor(); }
  double signal() const { return signal_; }  // the loss of errors as large as the target
  const double* weights() const { return weights_.data(); }
  const double* values(int column) const { return values_ + column * rows_; }
  const double* adjoint(int column) const { return adjoints_ + column * rows_; }
  const double* log_feature(size_t index) const { return values(2 + features_ + index); }
  const double* output() const { return values(output_); }
  const double* residuals() const { return residuals_; }
  const double* jacobian(size_t parameter) const { return jacobian_ + parameter * rows_; }
  double normal(size_t i, size_t j) const { return normal_[i][j]; }
  const std::vector<Parameter>& parameters() const { return parameters_; }
  const std::vector<Use>& uses() const { return uses_; }

  const TapeKernel& kernel;
  double work = 0;  // in about nanoseconds of one core
  size_t evaluations = 0, instructions = 0;

 private:
  bool compile(Sum& formula);
  int compile(Sum& sum, int scaled);
  int compile(Term& term, int coefficient);
  int bind(Number& number, const Term& term, const Factor* factor, int scaled);
  int emit(Action action, int a, int b = 0, double number = 0, int parameter = -1);
  int emit_number(Action action, int a, int b, const Number& number, int use);
  void reserve(size_t columns);
  Tape tape() const { return {lines_.data(), lines_.size(), inputs_, rows_, values_, adjoints_}; }

  double run(const double* parameters, bool all);
  double measure();
  double project(double* parameters, double loss);
  bool differentiate(const double* parameters, bool all);

  size_t count_, rows_, features_, inputs_;
  bool is_logarithmic_;
  FeatureSet signed_ = 0;
  double signal_ = 0, variation_ = 0, pass_work_ = 0;
  Column target_, weights_;
  std::unique_ptr<double[]> storage_;
  size_t capacity_ = 0;
  double *values_ = nullptr, *adjoints_, *jacobian_, *residuals_, *scratch_;
  std::vector<Line> lines_;
  std::vector<Parameter> parameters_;
  std::vector<Use> uses_;
  std::vector<int> linear_;  // lines of the outermost sum whose coefficients occur nowhere else
  int output_ = 0;
  size_t outer_terms_ = 0, first_outer_line_ = 0;
  double normal_[kMostParameters][kMostParameters], gradient_[kMostParameters];
};

using Square = double[Fitter::kMostParameters][Fitter::kMostParameters];

// Cholesky's factor of a symmetric matrix with its diagonal raised by a share `damping`.
class Cholesky {
 public:
  Cholesky(const Square& matrix, size_t size, double damping);
  void solve(const double* right, double* solution) const;
  double inverse_pivot(size_t i) const { return inverse_pivots_[i]; }

 private:
  size_t size_;
  Square lower_;
  double inverse_pivots_[Fitter::kMostParameters];
};

}  // namespace plgp::formulas
