#include "formulas/tape.hpp"

#include "formulas/doubles.hpp"

namespace plgp::formulas {
namespace {

#define PLGP_ROWS(to, value)                                                                    \
  for (size_t i = 0; i < rows; i += kDoubles) {                                                 \
    [[maybe_unused]] const auto at = [i](const double* column) __attribute__((always_inline)) { \
      return load<Reals>(column + i);                                                           \
    };                                                                                          \
    store((to) + i, Reals(value));                                                              \
  }

void add_scaled(double* to, const double* a, double amount, const double* b, size_t rows) {
  PLGP_ROWS(to, at(a) + amount * at(b))
}

void multiply(double* to, const double* a, const double* b, size_t rows) {
  PLGP_ROWS(to, at(a) * at(b))
}

void divide(double* to, const double* a, const double* b, size_t rows) {
  PLGP_ROWS(to, at(a) / at(b))
}

void raise(double* to, const double* a, double power, size_t rows) {
  const int halves = static_cast<int>(2 * (power < 0 ? -power : power));
  if (halves % 2) {
    PLGP_ROWS(to, root(at(a)))
  } else {
    PLGP_ROWS(to, halves ? at(a) : all(1))
  }
  for (int done = 2 - halves % 2; done < halves; done += 2) multiply(to, to, a, rows);
  if (power < 0) PLGP_ROWS(to, 1 / at(to))
}

void apply(Action function, const double* a, double* to, size_t rows) {
  switch (function) {
    case Action::log_size:
      PLGP_ROWS(to, log_size_of(at(a))) break;
    case Action::exp:
      PLGP_ROWS(to, exp_of(at(a))) break;
    case Action::log:
      PLGP_ROWS(to, at(a) > 0 ? log_size_of(at(a)) : all(__builtin_nan(""))) break;
    case Action::sin:
      PLGP_ROWS(to, sine_of(at(a), 0)) break;
    case Action::cos:
      PLGP_ROWS(to, sine_of(at(a), 1)) break;
    case Action::tanh:
      PLGP_ROWS(to, tanh_of(at(a))) break;
    case Action::atan:
      PLGP_ROWS(to, atan_of(at(a))) break;
    case Action::asin:
      PLGP_ROWS(to, asin_of(at(a))) break;
    case Action::abs:
      PLGP_ROWS(to, size_of(at(a))) break;
    case Action::ramp:
      PLGP_ROWS(to, at(a) < 0 ? all(0) : at(a)) break;
    default:
      PLGP_ROWS(to, at(a) > 0 ? all(1) : at(a) * 0) break;
  }
}

// The derivative of a function at `a`, where its value is `v`.
void differentiate(const Line& line, const double* a, const double* v, double* to, size_t rows) {
  switch (line.action) {
    case Action::power:
      raise(to, a, line.number - 1, rows);
      PLGP_ROWS(to, at(to) * line.number) break;
    case Action::log_size:
    case Action::log:
      PLGP_ROWS(to, 1 / at(a)) break;
    case Action::sin:
      apply(Action::cos, a, to, rows);
      break;
    case Action::cos:
      PLGP_ROWS(to, -sine_of(at(a), 0)) break;
    case Action::tanh:
      PLGP_ROWS(to, 1 - at(v) * at(v)) break;
    case Action::atan:
      PLGP_ROWS(to, 1 / (1 + at(a) * at(a))) break;
    case Action::asin:
      PLGP_ROWS(to, 1 / root(1 - at(a) * at(a))) break;
    case Action::abs:
      PLGP_ROWS(to, times_sign(all(1), at(a))) break;
    case Action::ramp:
      apply(Action::step, a, to, rows);
      break;
    default:
      PLGP_ROWS(to, all(0)) break;
  }
}

double number_of(const Line& line, const double* parameters) {
  return line.parameter < 0 ? line.number : line.number * parameters[line.parameter];
}

void apply_parity(double* to, const double* a, const double* b, double power, size_t rows) {
  const bool is_odd = load<uint64_t>(&(power += kWholeMaker)) & 1;
  PLGP_ROWS(to, is_odd ? times_sign(at(a), at(b)) : at(a))
}

void forward(const Tape& tape, const double* parameters, size_t first, bool runs_all) {
  const size_t rows = tape.rows;
  for (size_t index = first; index < tape.length; ++index) {
    const Line& line = tape.lines[index];
    if (!runs_all && !line.varies) continue;
    const double *a = tape.values + line.a * rows, *b = tape.values + line.b * rows;
    double* to = tape.values + (tape.inputs + index) * rows;
    switch (line.action) {
      case Action::add_scaled:
        add_scaled(to, a, number_of(line, parameters), b, rows);
        break;
      case Action::multiply:
        multiply(to, a, b, rows);
        break;
      case Action::power:
        raise(to, a, line.number, rows);
        break;
      case Action::parity:
        apply_parity(to, a, b, number_of(line, parameters), rows);
        break;
      default:
        apply(line.action, a, to, rows);
    }
  }
}

void backward(const Tape& tape, const double* parameters, bool runs_all, double* jacobian) {
  const size_t rows = tape.rows;
  const auto is_wanted = [&](size_t column) {
    return column >= tape.inputs && (runs_all || tape.lines[column - tape.inputs].varies);
  };
  for (size_t index = tape.length; index-- > 0;) {
    const Line& line = tape.lines[index];
    if (!runs_all && !line.varies) continue;
    const size_t own = (tape.inputs + index) * rows;
    const double *a = tape.values + line.a * rows, *b = tape.values + line.b * rows;
    const double *value = tape.values + own, *adjoint = tape.adjoints + own;
    double *to_a = tape.adjoints + line.a * rows, *to_b = tape.adjoints + line.b * rows;
    const double number = number_of(line, parameters);
    if (line.action == Action::add_scaled) {
      if (is_wanted(line.a)) PLGP_ROWS(to_a, at(adjoint))
      if (is_wanted(line.b)) PLGP_ROWS(to_b, number * at(adjoint))
      if (line.parameter < 0) continue;
      double* column = jacobian + line.parameter * rows;
      const double sign = line.number;
      PLGP_ROWS(column, at(column) + sign * at(adjoint) * at(b))
    } else if (line.action == Action::multiply) {
      if (is_wanted(line.a)) multiply(to_a, adjoint, b, rows);
      if (is_wanted(line.b)) multiply(to_b, adjoint, a, rows);
    } else if (!is_wanted(line.a)) {
      continue;
    } else if (line.action == Action::parity) {
      apply_parity(to_a, adjoint, b, number, rows);
    } else if (line.action == Action::exp) {
      multiply(to_a, adjoint, value, rows);
    } else {
      differentiate(line, a, value, to_a, rows);
      multiply(to_a, to_a, adjoint, rows);
    }
  }
}

// Sums run in eight lanes at every level, so that every level rounds alike.
template <size_t count>
PLGP_INLINE void dot_some(const double* column, const double* others, size_t rows,
                          double* products) {
  constexpr size_t kSumLanes = 8, kSumParts = kSumLanes / kDoubles;
  Reals sums[count][kSumParts] = {};
  for (size_t i = 0; i < rows; i += kSumLanes) {
    for (size_t part = 0; part < kSumParts; ++part) {
      const size_t row = i + part * kDoubles;
      const Reals values = load<Reals>(column + row);
      for (size_t j = 0; j < count; ++j)
        sums[j][part] += values * load<Reals>(others + j * rows + row);
    }
  }
  for (size_t j = 0; j < count; ++j) {
    using Pair = double __attribute__((vector_size(16)));
    Pair pairs[4];
    __builtin_memcpy(pairs, sums[j], sizeof pairs);
    const Pair sum = (pairs[0] + pairs[2]) + (pairs[1] + pairs[3]);
    products[j] = sum[0] + sum[1];
  }
}

void dot(const double* column, const double* others, size_t count, size_t rows, double* products) {
  size_t j = 0;
  for (; j + 4 <= count; j += 4) dot_some<4>(column, others + j * rows, rows, products + j);
  for (; j < count; ++j) dot_some<1>(column, others + j * rows, rows, products + j);
}

void screen(const Blocks& candidates, const float* squares, const float* probes, size_t others,
            float* along, float* novelty) {
  constexpr size_t kAtOnce = TapeKernel::kProbesAtOnce;
  constexpr float kRounding = 4e-6f;  // what float32 may leave of a candidate that is not new
  const size_t rows = candidates.rows;
  for (size_t first = 0; first < candidates.count; first += kWidth) {
    const size_t lane = first % Blocks::kSize;
    const float* block = candidates.values + (first - lane) * rows + lane;
    Floats product = {}, total = {}, known = {};
    for (size_t row = 0; row < rows; ++row) {
      const Floats values = load(block + row * Blocks::kSize);
      product += values * probes[row];
      total += values * values * squares[row];
    }
    for (size_t other = 0; other < others; other += kAtOnce) {
      const float* probe = probes + (1 + other) * rows;
      Floats sums[kAtOnce] = {};
      for (size_t row = 0; row < rows; ++row) {
        const Floats values = load(block + row * Blocks::kSize);
        for (size_t j = 0; j < kAtOnce; ++j) sums[j] += values * probe[j * rows + row];
      }
      for (size_t j = 0; j < kAtOnce; ++j) known += sums[j] * sums[j];
    }
    store(along + first, product);
    store(novelty + first, greater(total - known, splat(0)) + kRounding * total + 1e-30f);
  }
}

}  // namespace
}  // namespace plgp::formulas

template <>
const plgp::formulas::TapeKernel& plgp::kernel_for<plgp::formulas::TapeKernel, plgp::kLevel>() {
  using namespace formulas;
  static constexpr TapeKernel table{forward,    backward, apply,  dot,
                                    add_scaled, multiply, divide, screen};
  return table;
}
