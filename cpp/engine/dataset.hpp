// Data laid out for the kernel.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "engine/buffer.hpp"
#include "kernel/interpreter.hpp"
#include "kernel/level.hpp"
#include "kernel/losses.hpp"

namespace plgp {

// Someone else's matrix of float32 or float64. Strides count bytes.
struct Matrix {
  const char* data;
  size_t rows, columns;
  ptrdiff_t row_stride, column_stride;
  bool is_double;
};

// A run of rows.
struct Block {
  size_t first, rows;
};

// A block of columns, as the interpreter reads them.
struct Inputs {
  const float* values;
  size_t stride, count, rows;
  const double* numbers = nullptr;  // the constants of a program that is computed as written
};

// Whole tiles, plus a cache line so that columns do not compete for the same cache sets.
constexpr size_t column_stride(size_t rows) { return round_up(rows, kMaxTile) + 16; }

// Copies the chosen columns of a block as float64, padded with zeros to whole tiles. The stride
// counts floats. Throws on a value that is not finite.
void load_doubles(const Matrix& matrix, Block block, std::span<const uint32_t> chosen, float* to,
                  size_t stride);

// Finite float32 columns, padded with zeros to whole tiles.
class Columns {
 public:
  Columns() = default;
  Columns(const Matrix& matrix, const char* name) { load(matrix, {0, matrix.rows}, name); }

  // Throws, citing `name`, on a value that float32 cannot hold.
  void load(const Matrix& matrix, Block block, const char* name);

  size_t rows() const { return rows_; }
  size_t count() const { return count_; }
  size_t stride() const { return column_stride(rows_); }
  const float* column(size_t index) const { return buffer_.data() + index * stride(); }
  Inputs inputs(Block block) const {
    return {column(0) + block.first, stride(), count_, block.rows};
  }

 private:
  Buffer buffer_;
  size_t rows_ = 0, count_ = 0;
};

// Features, targets and the loss that compares a program's outputs with them.
class Dataset {
 public:
  Dataset(const Matrix& features, const Matrix& targets, const std::optional<Matrix>& weights,
          Loss loss, uint32_t outputs);

  const Columns& features() const { return features_; }
  const Columns& targets() const { return targets_; }
  const float* weights() const { return weights_.count() ? weights_.column(0) : nullptr; }
  Targets targets(Block block) const {
    return {targets_.column(0) + block.first, targets_.stride(),
            weights() ? weights() + block.first : nullptr, block.rows};
  }
  size_t rows() const { return features_.rows(); }
  uint32_t outputs() const { return outputs_; }
  Loss loss() const { return loss_; }

  // Adds a block's loss to `total`. Give the blocks in order, so that the sum is repeatable.
  void add_loss(double& total, const Outputs& outputs, Block block) const {
    total = losses_.add(total, loss_, outputs, targets(block));
  }

  // The fitness that a total over all rows stands for.
  double mean(double total) const { return total / total_weight_; }

 private:
  Columns features_, targets_, weights_;
  Loss loss_;
  uint32_t outputs_;
  double total_weight_;
  const Losses& losses_ = kernel<Losses>();
};

}  // namespace plgp
