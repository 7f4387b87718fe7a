#include "tables/term.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace plgp::tables {

void check(const Piece& piece) {
  const float width = piece.high - piece.low;
  const bool has_width = width > 0 && std::isfinite(width) && std::isfinite(1 / width);
  if (piece.shape > Shape::unequal || (piece.shape <= Shape::falling && !has_width)) {
    throw std::invalid_argument("a piece has an unknown shape, or is a ramp without a width");
  }
}

void Term::check(const Columns& columns) const {
  size_t needed = std::max<size_t>(table ? table->column + size_t{1} : 0,
                                   evolved ? evolved->routine.features : 0);
  for (const Piece& piece : pieces) needed = std::max(needed, piece.column + size_t{1});
  if (needed > columns.count()) throw std::invalid_argument("a term reads a column past the last");
}

void Term::evaluate(const Inputs& inputs, Machine& machine, float* out) const {
  static const Pieces& kernels = kernel<Pieces>();
  const auto column = [&](uint32_t index) { return inputs.values + index * inputs.stride; };
  bool started = false;
  if (evolved) {
    machine.run(evolved->routine, inputs, {out, inputs.stride, 1});
    kernels.apply({0, Shape::rising, evolved->low, evolved->high}, out, out, inputs.rows, false);
    started = true;
  }
  if (table) {
    const float *codes = column(table->column), *values = table->values.data();
    const size_t levels = table->values.size();
    for (size_t i = 0; i < inputs.rows; ++i) out[i] = values[level_of(codes[i], levels)];
    started = true;
  }
  for (const Piece& piece : pieces) {
    kernels.apply(piece, column(piece.column), out, inputs.rows, std::exchange(started, true));
  }
  if (!started) std::fill_n(out, inputs.rows, 1.0f);
}

void add_level_sums(const Term& parent, uint32_t column, const Columns& columns,
                    const float* gradient, const float* curvature, std::span<double> gradients,
                    std::span<double> curvatures) {
  Machine machine;
  const Buffer values(columns.stride());
  parent.evaluate(columns.inputs({0, columns.rows()}), machine, values.data());
  const float* codes = columns.column(column);
  for (size_t i = 0; i < columns.rows(); ++i) {
    const size_t level = level_of(codes[i], gradients.size());
    const float value = values.data()[i];
    gradients[level] += gradient[i] * value;
    curvatures[level] += curvature[i] * value * value;
  }
}

}  // namespace plgp::tables
