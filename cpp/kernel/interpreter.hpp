// The interpreter runs a list of steps over one tile of rows at a time.
//
// A tile is eight vectors. The latest result (the accumulator) stays in vector registers from step
// to step, and reaches memory only if a later step needs it there.
#pragma once

#include <cstddef>
#include <cstdint>

#include "program/operators.hpp"

namespace plgp {

inline constexpr size_t kMaxTile = 128;

using Handler = void (*)();  // the real signature depends on the level

struct Step {
  Handler handler;
  uint32_t a, b;            // a register slot, a feature, or the bits of a constant
  uint32_t target;          // a register slot or an output
  uint32_t definition = 0;  // for a call, an index into defined_steps
};

// The steps of each operator that was defined at run time. They work in the frame's scratch.
inline constexpr uint32_t kMaxDefinitions = 4096, kDefinitionSlots = 34;
inline constexpr size_t kScratchSlots = 2 + kDefinitionSlots;
extern const Step* defined_steps[kMaxDefinitions];

enum Source { kAccumulator, kSlot, kFeature, kConstant, kSourceCount };

// A leaf is + - * or / on two features, or on a feature and a constant. It can run inside the
// arithmetic step that reads it, which spares a jump and a store.
enum Leaf { kFeatureConstant, kConstantFeature, kTwoFeatures, kLeafCount };

// How a factor's output reaches the program's.
enum Emit : int { kAssign, kAdd, kAddWeighted, kAssignFixed, kAddFixed, kEmitCount };

inline constexpr uint32_t kConditionSlot = 0;  // register r lives in slot r + 1

// Where one run of steps reads and writes. Strides count floats.
struct Frame {
  const float* features;
  size_t feature_stride;
  float* outputs;  // int32 in fixed point
  size_t output_stride;
  float* slots;
  size_t slots_per_tile;              // 0 lets every tile reuse the same memory
  size_t rows;                        // rounded up to whole tiles when run
  float limit, scale;                 // fixed point is round(clamp(value, limit) * scale)
  const uint32_t* distant = nullptr;  // features to fetch a tile ahead
  size_t distant_count = 0;
  float* scratch = nullptr;         // kScratchSlots tiles
  const double* numbers = nullptr;  // of a program that is computed as written
};

struct Interpreter {
  size_t tile;
  // The last index tells whether to store the result. For `if`, it tells whether to AND the result
  // with the condition so far.
  Handler operate[kOperatorCount][kSourceCount][kSourceCount][2];
  Handler call[kSourceCount][kSourceCount][2];  // the same, for an operator defined at run time
  // Joins the accumulator and a leaf: [operator][whether the leaf is on the left][its operator].
  Handler fuse[kArithmeticCount][2][kArithmeticCount][kLeafCount][2];
  Handler keep_if_false[kSourceCount][2];  // accumulator = condition ? accumulator : a
  Handler clip;                            // accumulator = clamp(accumulator, a, b)
  Handler emit[kEmitCount][2];             // the last index tells whether to stop afterwards
  Handler stop;
  void (*run)(const Step* steps, const Frame& frame);
};

// The same handlers in float64, without guards. Each value takes the place of two floats, so rows
// and strides are doubled. It has no clips, fixed point or calls.
const Interpreter& written_interpreter();

}  // namespace plgp
