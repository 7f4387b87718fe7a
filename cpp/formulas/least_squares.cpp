#include "formulas/least_squares.hpp"

#include <algorithm>
#include <numbers>

#include "kernel/level.hpp"

namespace plgp::formulas {
namespace {

constexpr int kZeros = 0, kOnes = 1;  // columns; the features and their logarithms follow
constexpr size_t kMostLines = 2000;
constexpr double kLeastDamping = 1e-15;
constexpr int kMostRefusals = 5;  // steps in a row that did not lower the loss
constexpr double kHorizon = 6;    // a fit gives up if so many more such steps would miss the goal

// In nanoseconds.
constexpr double kLineWork = 6, kRowWork = 0.09, kFunctionRowWork = 0.7, kProductRowWork = 0.035;
constexpr double kCompileWork = 130;

bool is_plain_power(Number power) {
  return !power.is_free && 2 * power.value == std::rint(2 * power.value) &&
         std::abs(power.value) <= 64;
}

}  // namespace

Action action_of(Kind kind) {
  return static_cast<Action>(static_cast<int>(kind) - static_cast<int>(Kind::exp) +
                             static_cast<int>(Action::exp));
}

Sample Sample::subset(std::span<const size_t> rows) const {
  const auto take = [&](const Column& column) {
    Column taken;
    for (size_t row : rows) taken.push_back(column[row]);
    return taken;
  };
  Sample sample{{}, take(target), take(weights), is_logarithmic};
  for (const Column& column : features) sample.features.push_back(take(column));
  return sample;
}

Cholesky::Cholesky(const Square& matrix, size_t size, double damping) : size_(size) {
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      double rest = matrix[i][j] * (i == j ? 1 + damping : 1);
      for (size_t k = 0; k < j; ++k) rest -= lower_[i][k] * lower_[j][k];
      if (j < i) lower_[i][j] = rest * inverse_pivots_[j];
      // A parameter that adds nothing to those before it stays where it is.
      else
        inverse_pivots_[i] = rest > 4e-16 * matrix[i][i] && rest > 1e-300 ? 1 / std::sqrt(rest) : 0;
    }
  }
}

void Cholesky::solve(const double* right, double* solution) const {
  for (size_t i = 0; i < size_; ++i) {
    double rest = right[i];
    for (size_t k = 0; k < i; ++k) rest -= lower_[i][k] * solution[k];
    solution[i] = rest * inverse_pivots_[i];
  }
  for (size_t i = size_; i-- > 0;) {
    solution[i] *= inverse_pivots_[i];
    for (size_t k = 0; k < i; ++k) solution[k] -= lower_[i][k] * solution[i];
  }
}

Fitter::Fitter(const Sample& sample)
    : kernel(plgp::kernel<TapeKernel>()),
      count_(sample.target.size()),
      rows_((count_ + 15) / 16 * 16),
      features_(sample.features.size()),
      inputs_(2 + 2 * features_),
      is_logarithmic_(sample.is_logarithmic),
      target_(sample.target),
      weights_(sample.weights) {
  target_.resize(rows_, target_[0]);
  weights_.resize(rows_, 0);
  reserve(inputs_ + 16);
  std::fill_n(values_ + kZeros * rows_, rows_, 0.0);
  std::fill_n(values_ + kOnes * rows_, rows_, 1.0);
  for (size_t j = 0; j < features_; ++j) {
    const Column& given = sample.features[j];
    double* column = values_ + (2 + j) * rows_;
    std::fill(std::ranges::copy(given, column).out, column + rows_, given[0]);
    kernel.apply(Action::log_size, column, column + features_ * rows_, rows_);
    if (std::ranges::min(given) < 0) signed_ |= FeatureSet{1} << j;
  }
  for (size_t i = 0; i < count_; ++i) {
    const double size = weights_[i] * (is_logarithmic_ ? 1 : target_[i]);
    signal_ += size * size;
  }
  signal_ = std::max(signal_, 1e-250);
  if (is_logarithmic_) kernel.apply(Action::log_size, target_.data(), target_.data(), rows_);
  double mass = 0, mean = 0;
  for (size_t i = 0; i < count_; ++i) {
    const double weight = weights_[i] * weights_[i], gap = target_[i] - mean;
    if (weight == 0) continue;
    mass += weight;
    mean += gap * (weight / mass);
    variation_ += weight * gap * (target_[i] - mean);
  }
}

void Fitter::reserve(size_t columns) {
  if (columns <= capacity_) return;
  capacity_ = columns + columns / 2;
  constexpr size_t kAlignment = 64;
  const size_t size = (2 * capacity_ + kMostParameters + 2) * rows_;
  std::unique_ptr<double[]> storage(new double[size + kAlignment / sizeof(double)]);
  const size_t offset = -reinterpret_cast<uintptr_t>(storage.get()) % kAlignment;
  double* start = storage.get() + offset / sizeof(double);
  if (values_) std::copy_n(values_, inputs_ * rows_, start);
  storage_ = std::move(storage);
  values_ = start;
  adjoints_ = values_ + capacity_ * rows_;
  residuals_ = adjoints_ + capacity_ * rows_;
  scratch_ = residuals_ + rows_;
  jacobian_ = scratch_ + rows_;
}

int Fitter::emit(Action action, int a, int b, double number, int parameter) {
  const auto varies = [&](size_t column) {
    return column >= inputs_ && lines_[column - inputs_].varies;
  };
  const bool is_varying = parameter >= 0 || varies(a) || varies(b);
  lines_.push_back({action, is_varying, parameter, a, b, number});
  const double row_work = action >= Action::log_size ? kFunctionRowWork
                          : action == Action::power  ? 3 * kRowWork
                                                     : kRowWork;
  pass_work_ += (is_varying ? 1 : 0.2) * (kLineWork + row_work * static_cast<double>(rows_));
  return static_cast<int>(inputs_ + lines_.size() - 1);
}

int Fitter::emit_number(Action action, int a, int b, const Number& number, int use) {
  return use < 0 ? emit(action, a, b, number.value)
                 : emit(action, a, b, uses_[use].sign, uses_[use].parameter);
}

// Returns the number's place among the uses, or -1 if it is fixed.
int Fitter::bind(Number& number, const Term& term, const Factor* factor, int scaled) {
  if (!number.is_free) return -1;
  auto same = std::ranges::find_if(parameters_, [&](const Parameter& other) {
    if (number.name >= 0 || other.name >= 0) return number.name == other.name;
    return number.value != 0 && std::abs(other.value) == std::abs(number.value);
  });
  if (same == parameters_.end()) {
    same = parameters_.insert(same, {number.value, number.name, scaled});
  } else {
    same->scaled = -1;
  }
  const double sign = number.name >= 0 || same->value == number.value ? 1 : -1;
  uses_.push_back({&number, static_cast<int>(same - parameters_.begin()), sign, &term, factor});
  return static_cast<int>(uses_.size() - 1);
}

int Fitter::compile(Term& term, int coefficient) {
  int product = kOnes, exponent = kZeros;
  const auto multiply = [&](int column) {
    product = product == kOnes ? column : emit(Action::multiply, product, column);
  };
  for (Factor& factor : term.factors) {
    const bool is_feature = factor.kind == Kind::feature;
    int base = is_feature ? 2 + factor.index
                          : compile(factor.sum, factor.kind == Kind::exp ? coefficient : -1);
    if (factor.kind >= Kind::exp) base = emit(action_of(factor.kind), base);
    factor.column = base;
    if (is_plain_power(factor.power)) {
      multiply(factor.power.is(1) ? base : emit(Action::power, base, 0, factor.power.value));
      continue;
    }
    // While a power is free, a negative base takes the sign that the nearest whole power gives.
    const int use = bind(factor.power, term, &factor, coefficient);
    const bool may_be_negative = !is_feature || contains(signed_, factor.index);
    const int logarithm = !may_be_negative ? base + static_cast<int>(features_)
                                           : emit(use < 0 ? Action::log : Action::log_size, base);
    exponent = emit_number(Action::add_scaled, exponent, logarithm, factor.power, use);
    if (may_be_negative && use >= 0)
      product = emit_number(Action::parity, product, base, factor.power, use);
  }
  if (exponent != kZeros) multiply(emit(Action::exp, exponent));
  return term.column = product;
}

// The products come first, so that the lines that add them up can be run again alone.
int Fitter::compile(Sum& sum, int scaled) {
  for (Term& term : sum) {
    const int use = term.subtotal = bind(term.coefficient, term, nullptr, scaled);
    compile(term, use < 0 ? -1 : uses_[use].parameter);
  }
  first_outer_line_ = lines_.size();
  int total = kZeros;
  for (Term& term : sum) {
    total = term.subtotal =
        emit_number(Action::add_scaled, total, term.column, term.coefficient, term.subtotal);
  }
  return total;
}

bool Fitter::compile(Sum& formula) {
  lines_.clear(), parameters_.clear(), uses_.clear(), linear_.clear();
  pass_work_ = 0;
  output_ = compile(formula, -1);
  outer_terms_ = formula.size();
  work += kCompileWork * static_cast<double>(lines_.size());
  if (formula.empty() || parameters_.size() > kMostParameters || lines_.size() > kMostLines)
    return false;
  reserve(inputs_ + lines_.size());
  const auto is_shared = [&](int parameter) {
    return std::ranges::count(uses_, parameter, &Use::parameter) > 1;
  };
  for (Parameter& parameter : parameters_) {
    if (parameter.scaled >= 0 && is_shared(parameter.scaled)) parameter.scaled = -1;
  }
  for (size_t line = first_outer_line_; line < lines_.size(); ++line) {
    const int parameter = lines_[line].parameter;
    if (parameter >= 0 && !is_shared(parameter)) linear_.push_back(static_cast<int>(line));
  }
  return true;
}

double Fitter::measure() {
  const double* fitted = output();
  if (is_logarithmic_) {
    kernel.apply(Action::log_size, fitted, residuals_, rows_);
    fitted = residuals_;
  }
  kernel.add_scaled(residuals_, target_.data(), -1, fitted, rows_);
  kernel.multiply(residuals_, residuals_, weights_.data(), rows_);
  double loss;
  kernel.dot(residuals_, residuals_, 1, rows_, &loss);
  work += 4 * kLineWork +
          static_cast<double>(rows_) * (3 * kRowWork + is_logarithmic_ * kFunctionRowWork);
  return loss < kInfinity ? loss : kInfinity;
}

double Fitter::run(const double* parameters, bool all) {
  kernel.forward(tape(), parameters, 0, all);
  work += pass_work_;
  ++evaluations;
  instructions += lines_.size();
  return measure();
}

// Variable projection: solves for the outermost coefficients, given the other parameters.
double Fitter::project(double* parameters, double loss) {
  const size_t size = linear_.size();
  if (size == 0 || loss == kInfinity || (is_logarithmic_ && size < outer_terms_)) return loss;
  double step[kMostParameters];
  if (is_logarithmic_) {
    double shift;
    kernel.dot(residuals_, weights_.data(), 1, rows_, &shift);
    const double change = std::expm1(shift / signal_);
    for (size_t i = 0; i < size; ++i) step[i] = change * parameters[lines_[linear_[i]].parameter];
  } else {
    Square normal;
    double gradient[kMostParameters];
    for (size_t i = 0; i < size; ++i) {
      double* column = jacobian_ + i * rows_;
      kernel.multiply(column, values(lines_[linear_[i]].b), weights_.data(), rows_);
      kernel.dot(column, jacobian_, i + 1, rows_, normal[i]);
    }
    kernel.dot(residuals_, jacobian_, size, rows_, gradient);
    Cholesky(normal, size, 1e-14).solve(gradient, step);
    work += static_cast<double>(size * (size + 7)) *
            (2 + kProductRowWork * static_cast<double>(rows_) / 2);
  }
  for (size_t i = 0; i < size; ++i) parameters[lines_[linear_[i]].parameter] += step[i];
  kernel.forward(tape(), parameters, first_outer_line_, false);
  return measure();
}

bool Fitter::differentiate(const double* parameters, bool all) {
  const size_t size = parameters_.size();
  double* seed = adjoints_ + output_ * rows_;
  kernel.divide(seed, weights_.data(), is_logarithmic_ ? output() : values(kOnes), rows_);
  std::fill_n(jacobian_, size * rows_, 0.0);
  kernel.backward(tape(), parameters, all, jacobian_);
  // Inner parameters come later, and must see their coefficient's column before it is changed.
  for (size_t i = size; i-- > 0;) {
    Parameter& parameter = parameters_[i];
    parameter.value = parameters[i];
    if (parameter.scaled < 0) continue;
    const double* own = jacobian(parameter.scaled);
    double square, product;
    kernel.dot(own, own, 1, rows_, &square);
    kernel.dot(own, jacobian(i), 1, rows_, &product);
    const double amount = product / square, drift = amount / parameters[parameter.scaled];
    parameter.drift = std::isfinite(drift) ? drift : 0;
    if (parameter.drift != 0)
      kernel.add_scaled(jacobian_ + i * rows_, jacobian(i), -amount, own, rows_);
  }
  kernel.dot(residuals_, jacobian_, size, rows_, gradient_);
  bool is_finite = true;
  for (size_t i = 0; i < size; ++i) {
    kernel.dot(jacobian(i), jacobian_, i + 1, rows_, normal_[i]);
    for (size_t j = 0; j < i; ++j) normal_[j][i] = normal_[i][j];
    is_finite &= std::isfinite(normal_[i][i]);
  }
  work += pass_work_ + static_cast<double>(size * (size + 12)) *
                           (2 + kProductRowWork * static_cast<double>(rows_)) / 2;
  return is_finite;
}

void Fitter::move(const double* step, double* moved) const {
  const size_t size = parameters_.size();
  double growth[kMostParameters];
  std::fill_n(growth, size, 0.0);
  for (size_t i = size; i-- > 0;) {
    const Parameter& parameter = parameters_[i];
    moved[i] = parameter.value + step[i];
    if (growth[i] != 0) moved[i] *= std::exp(-growth[i]);
    if (parameter.scaled >= 0) growth[parameter.scaled] += parameter.drift * step[i];
  }
}

void Fitter::assign(const double* values) const {
  for (const Use& use : uses_) use.number->value = use.sign * values[use.parameter];
}

const double* Fitter::evaluate(Sum& sum) {
  if (!compile(sum)) {
    std::fill_n(scratch_, rows_, std::nan(""));
    return scratch_;
  }
  double values[kMostParameters];
  std::ranges::transform(parameters_, values, &Parameter::value);
  kernel.forward(tape(), values, 0, true);
  work += 3 * pass_work_;
  return output();
}

double Fitter::typical_size(const Term& term) {
  Sum sum{term};
  const double* sizes = evaluate(sum);
  kernel.apply(Action::log_size, sizes, scratch_, rows_);
  double total = 0, counted = 0;
  for (size_t i = 0; i < count_; ++i) {
    if (sizes[i] != 0) total += scratch_[i], ++counted;
  }
  return std::exp(total / counted);
}

std::vector<double> Fitter::cycles(Sum& formula) const {
  std::vector<double> counts;
  for_each_factor(formula, [&](const Factor& wave) {
    if (wave.kind != Kind::sin && wave.kind != Kind::cos) return;
    const auto [low, high] =
        std::ranges::minmax(std::span(values(wave.sum.back().subtotal), count_));
    counts.push_back((high - low) / (2 * std::numbers::pi));
  });
  return counts;
}

double Fitter::loss_of(Sum& formula) {
  return evaluate(formula) == scratch_ ? kInfinity : measure();
}

double Fitter::linearise(Sum& formula) {
  const double loss = loss_of(formula);
  if (loss == kInfinity) return loss;
  double values[kMostParameters];
  std::ranges::transform(parameters_, values, &Parameter::value);
  return differentiate(values, true) ? loss : kInfinity;
}

double Fitter::fit(Sum& formula, const Effort& effort) {
  if (!compile(formula)) return kInfinity;
  const size_t size = parameters_.size();
  double best[kMostParameters], trial[kMostParameters], step[kMostParameters];
  std::ranges::transform(parameters_, best, &Parameter::value);
  double loss = project(best, run(best, true)), damping = effort.damping;
  const double cube = static_cast<double>(size * size * (size + 20));
  int slow_steps = 0;
  for (int taken = 0; taken < effort.steps && size > 0 && loss < kInfinity && slow_steps < 2;
       ++taken) {
    if (loss < 1e-6 * floor() || !differentiate(best, false)) break;
    double next = kInfinity;
    for (int refused = 0; refused < kMostRefusals && !(next < loss); ++refused) {
      if (refused) damping = std::max(damping * (refused == 1 ? 10 : 30), 1e-9 * refused);
      Cholesky(normal_, size, damping).solve(gradient_, step);
      work += 60 + cube / 8;
      move(step, trial);
      next = project(trial, run(trial, false));
      if (loss < floor()) break;
    }
    if (!(next < loss)) break;
    const double ratio = next / loss;
    slow_steps = 1 - ratio < effort.tolerance ? slow_steps + 1 : 0;
    damping = std::max(damping * (ratio < 0.1 ? 0.01 : 0.1), kLeastDamping);
    std::copy_n(trial, size, best);
    loss = next;
    if (taken >= 2 && loss * std::pow(ratio, kHorizon) > effort.goal) break;
  }
  assign(best);
  return loss;
}

}  // namespace plgp::formulas
