// One thread's means to compile and run routines.
#pragma once

#include "engine/compiler.hpp"
#include "engine/dataset.hpp"
#include "jit/library.hpp"

namespace plgp {

// Fixed-point addition: outputs are clamped to the limit, and added as whole numbers of steps.
// A step of 0 means floating point.
struct Fixed {
  float step = 0, limit = 0;

  explicit operator bool() const { return step != 0; }
  // Throws unless that many factors add up within int32.
  void check(size_t factors) const;
};

class Machine {
 public:
  Compiler compiler;
  jit::Library library;

  // Uninitialised room for a block of outputs. It lasts until the next call with the same `bank`.
  Outputs outputs(size_t count, size_t rows, Fixed fixed = {}, size_t bank = 0);

  // Runs a routine over a block. With fixed point, a sign of -1 takes the factor out of the sum.
  void run(const Routine& routine, const Inputs& inputs, const Outputs& outputs, Fixed fixed = {},
           float sign = 1);

  // The same, on registers that the caller keeps: `routine.slots` floats for each padded row.
  void run_on(float* slots, const Routine& routine, const Inputs& inputs, const Outputs& outputs);

  // For a routine that assigns the outputs. Machine code can take an unweighted squared error while
  // it waits for its divisions. Returns false, and adds nothing, where it cannot.
  bool add_fused_loss(double& total, const Routine& routine, const Dataset& data, Block block);

 private:
  Frame frame_for(const Routine& routine, const Inputs& inputs, const Outputs& outputs);
  void run_segments(const Routine& routine, const Frame& frame) const;

  Buffer slots_, scratch_, banks_[2];
};

// Throws if a program needs more features than there are.
void check_features(size_t needed, size_t given);

inline Outputs column_of(const Outputs& outputs, size_t index) {
  return {outputs.values + index * outputs.stride, outputs.stride, 1, outputs.step};
}

// Each of these covers `rows` rounded up to whole tiles.
void fill(const Outputs& outputs, size_t rows, std::span<const float> values = {});
void copy(const Outputs& from, const Outputs& to, size_t rows);

}  // namespace plgp
