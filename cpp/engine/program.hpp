// A whole program, compiled.
#pragma once

#include <optional>
#include <vector>

#include "engine/machine.hpp"

namespace plgp {

struct Factor {
  Code code;
  std::vector<float> weights = {};  // empty, or one per output
  std::optional<std::pair<float, float>> clip = {};
};

// A feature that is read as (value - shift) * scale.
struct Scaling {
  uint32_t feature;
  float shift, scale;
};

// All of a program but its factors.
struct Header {
  uint32_t outputs = 1;
  Fixed fixed = {};
  std::vector<float> bias = {};  // empty, or one per output
  std::optional<Op> transform = {};
  std::vector<Scaling> scalings = {};
  // Whether only the winning class is wanted. Then, of the outputs that stay 0, only the first is
  // given, since it beats the others. It needs a program with no weights, bias or transform.
  bool only_contenders = false;
  // If there are any, the program is computed as written, and each of its constants, weights and
  // biases is a position among these. The first is 0.
  std::vector<double> numbers = {};
};

class Program {
 public:
  Program(const Header& header, std::span<const Factor> factors, bool remove_dead_code,
          Compiler& compiler);

  // One member of a population.
  Program(const Header& header, const Population& population, size_t index, bool remove_dead_code,
          Compiler& compiler);

  // The outputs on a block, in the machine's first bank. They may be in fixed point or not finite.
  Outputs run(const Inputs& inputs, Machine& machine) const;

  // For a program that is computed as written: the same in float64, two floats to a value.
  Outputs run_written(const Matrix& features, Block block, Machine& machine) const;

  // Runs it on a block, and adds the loss to `total`.
  void add_loss(double& total, const Dataset& data, Block block, Machine& machine) const;

  bool is_written() const { return !header_.numbers.empty(); }
  uint32_t outputs() const { return header_.outputs; }
  uint32_t features() const { return features_; }
  size_t instructions() const { return instructions_; }

 private:
  void add_factors(const Inputs& inputs, const Outputs& outputs, Machine& machine) const;
  Outputs run_and_round(const Inputs& inputs, Machine& machine) const;

  Header header_;
  std::vector<Routine> factors_;
  std::vector<uint32_t> contenders_;  // empty if every output is given
  std::optional<Routine> scaling_, transform_;
  std::vector<uint32_t> copied_;  // the features that are scaled, or read as float64
  uint32_t features_ = 0;
  size_t instructions_ = 0;
  bool assigns_outputs_ = false;
};

}  // namespace plgp
