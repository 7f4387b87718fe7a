#include "engine/dataset.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <string>

#include "program/instruction.hpp"

namespace plgp {
namespace {

template <class Number>
Number read(const Matrix& matrix, size_t row, size_t column) {
  Number value;
  std::memcpy(&value,
              matrix.data + static_cast<ptrdiff_t>(row) * matrix.row_stride +
                  static_cast<ptrdiff_t>(column) * matrix.column_stride,
              sizeof value);
  return value;
}

[[noreturn]] void refuse(double value, size_t row, size_t column, const char* name) {
  const char* what = std::isnan(value)   ? "NaN"
                     : std::isinf(value) ? "an infinite value"
                                         : "a value too large for float32";
  throw std::invalid_argument(std::string(name) + " has " + what + " at row " +
                              std::to_string(row) + ", column " + std::to_string(column));
}

// Goes by strips of rows, so that a row-major source stays in cache while it is transposed.
template <class Number>
void copy_columns(const Matrix& matrix, Block block, float* to, size_t stride, const char* name) {
  constexpr size_t kStrip = 64;
  for (size_t first = 0; first < block.rows; first += kStrip) {
    const size_t last = std::min(first + kStrip, block.rows);
    for (size_t column = 0; column < matrix.columns; ++column) {
      for (size_t row = first; row < last; ++row) {
        const Number value = read<Number>(matrix, block.first + row, column);
        if (!(std::abs(value) <= FLT_MAX)) refuse(value, block.first + row, column, name);
        to[column * stride + row] = static_cast<float>(value);
      }
    }
  }
}

}  // namespace

void load_doubles(const Matrix& matrix, Block block, std::span<const uint32_t> chosen, float* to,
                  size_t stride) {
  for (uint32_t column : chosen) {
    for (size_t row = 0; row < block.rows; ++row) {
      const size_t at = block.first + row;
      const double value =
          matrix.is_double ? read<double>(matrix, at, column) : read<float>(matrix, at, column);
      if (!std::isfinite(value)) refuse(value, at, column, "X");
      std::memcpy(to + 2 * row, &value, sizeof value);
    }
    std::fill(to + 2 * block.rows, to + stride, 0.0f);
    to += stride;
  }
}

void Columns::load(const Matrix& matrix, Block block, const char* name) {
  if (matrix.columns > kMaxFeatures) {
    throw std::invalid_argument(std::string(name) + " is past the limit of " +
                                std::to_string(kMaxFeatures) + " columns");
  }
  rows_ = block.rows;
  count_ = matrix.columns;
  float* to = buffer_.reserve(std::max<size_t>(count_, 1) * stride());
  (matrix.is_double ? copy_columns<double> : copy_columns<float>)(matrix, block, to, stride(),
                                                                  name);
  for (size_t column = 0; column < count_; ++column) {
    std::fill(to + column * stride() + rows_, to + (column + 1) * stride(), 0.0f);
  }
}

Dataset::Dataset(const Matrix& features, const Matrix& targets,
                 const std::optional<Matrix>& weights, Loss loss, uint32_t outputs)
    : features_(features, "X"), targets_(targets, "y"), loss_(loss), outputs_(outputs) {
  const size_t target_columns = loss == Loss::errors ? 1 : outputs;
  if (rows() == 0 || targets.rows != rows() || targets.columns != target_columns || outputs == 0 ||
      outputs > kMaxRegisters || (weights && (weights->rows != rows() || weights->columns != 1))) {
    throw std::invalid_argument("features, targets, weights and outputs do not fit together");
  }
  total_weight_ = static_cast<double>(rows());
  if (weights) {
    weights_ = Columns(*weights, "sample_weight");
    total_weight_ = std::accumulate(weights_.column(0), weights_.column(0) + rows(), 0.0);
  }
  total_weight_ *= static_cast<double>(target_columns);
}

}  // namespace plgp
