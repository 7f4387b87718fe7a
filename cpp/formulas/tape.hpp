// A formula laid out flat, and the vector loops that give its values and exact derivatives.
//
// Columns hold float64, and row counts are multiples of sixteen.
#pragma once

#include <cstddef>
#include <cstdint>

namespace plgp::formulas {

enum class Action : uint8_t {
  add_scaled,  // a + number * b
  multiply,
  power,     // a to a whole or half `number`
  parity,    // a, times the sign of b if `number` rounds to an odd one
  log_size,  // log |a|
  exp,
  log,
  sin,
  cos,
  tanh,
  atan,
  asin,
  abs,
  ramp,
  step,
};

// One line of a tape. It writes a column of its own, which only one later line differentiates.
struct Line {
  Action action;
  bool varies;    // with the parameters
  int parameter;  // negative if the number is fixed
  int a, b;       // columns
  double number;  // if there is a parameter, its sign here
};

struct Tape {
  const Line* lines;
  size_t length;
  size_t inputs;  // line i writes column inputs + i
  size_t rows;
  double *values, *adjoints;  // columns, `rows` apart
};

// Candidate columns in float32, in blocks of sixteen that are interleaved row by row.
struct Blocks {
  static constexpr size_t kSize = 16;
  const float* values;
  size_t count, rows;
};

struct TapeKernel {
  static constexpr size_t kProbesAtOnce = 4;

  // Runs the lines from `first` on: all of them, or only those that vary.
  void (*forward)(const Tape& tape, const double* parameters, size_t first, bool all);
  // From the last column's adjoint, fills in the others and adds to the Jacobian's columns.
  void (*backward)(const Tape& tape, const double* parameters, bool all, double* jacobian);
  void (*apply)(Action function, const double* from, double* to, size_t rows);
  // products[j] = column . others[j]
  void (*dot)(const double* column, const double* others, size_t count, size_t rows,
              double* products);
  // to = a + amount * b
  void (*add_scaled)(double* to, const double* a, double amount, const double* b, size_t rows);
  void (*multiply)(double* to, const double* a, const double* b, size_t rows);
  void (*divide)(double* to, const double* a, const double* b, size_t rows);
  // For each candidate g: `along` is g . probes[0], and `novelty` is g^2 . squares less the squares
  // of its products with the other probes, whose count is a multiple of kProbesAtOnce.
  void (*screen)(const Blocks& candidates, const float* squares, const float* probes, size_t others,
                 float* along, float* novelty);
};

}  // namespace plgp::formulas
