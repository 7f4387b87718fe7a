// Translates a factor's instructions into the interpreter's steps.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "kernel/interpreter.hpp"
#include "kernel/level.hpp"
#include "program/liveness.hpp"

namespace plgp {

// Steps that are ready to run. They come in segments, each ended by a stop. A segment runs over
// a whole block before the next starts, which keeps it within the branch predictor's memory.
struct Routine {
  const Interpreter* interpreter = nullptr;
  std::vector<Step> steps;
  std::vector<uint32_t> later_segments;  // where each segment but the first starts
  std::vector<uint32_t> distant;         // features that are unlikely to be in the CPU's cache
  uint32_t slots = 1, features = 0;      // how many of each it needs
  uint32_t instructions = 0;
  bool emits = false;
};

// What happens to a factor's results.
struct Delivery {
  uint32_t outputs;  // how many registers are results
  Emit emit;
  std::span<const float> weights = {};  // for kAddWeighted: r0 goes to each output, so scaled
  std::optional<std::pair<float, float>> clip = {};
  std::span<const uint32_t> columns = {};  // if given, where each result goes, or kUnwanted
};

// Holds buffers that are reused from call to call, so each thread needs its own.
class Compiler {
 public:
  Compiler() = default;
  explicit Compiler(const Interpreter& interpreter) : interpreter_(interpreter) {}

  // Compiles a whole factor. `routine` is overwritten.
  void compile(Code code, const Delivery& delivery, bool remove_dead_code, Routine& routine);

  Routine compile(Code code, const Delivery& delivery, bool remove_dead_code = true) {
    Routine routine;
    compile(code, delivery, remove_dead_code, routine);
    return routine;
  }

  // Compiles part of a factor as it stands. Registers in `written` are read from their slots, and
  // the others are 0; `written` is brought up to date. Registers in `kept` are left in their slots.
  Routine compile_part(Code code, RegisterSet& written, const RegisterSet& kept,
                       const Delivery& delivery);

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Register {
    bool written = false;
    uint32_t last_write = kNone;        // an index into the code
    uint32_t step = kNone;              // the step that made its value
    Handler storing = nullptr;          // the form of that step that also stores the value
    const Instruction* leaf = nullptr;  // makes its value, and waits for the one that reads it
  };

  void translate(Code code, const Delivery& delivery, size_t read_later);
  void count_reads(Code code, size_t read_later);
  void assign(const Instruction& instruction, bool guarded);
  const Handler* operation(const Instruction& instruction, Step& step);
  const Handler* place_leaves(const Instruction& instruction, Step& step);
  const Instruction* take_leaf(Operand operand);
  Source locate(Operand operand, uint32_t& field, bool accumulator_is_usable = true);
  void keep_in_slot(uint32_t index);
  void deliver(uint32_t index, const Delivery& delivery);
  void end_segment_if_long();

  const Interpreter& interpreter_ = kernel<Interpreter>();
  LiveCode live_;
  std::vector<Register> registers_;
  std::vector<uint32_t> reads_;   // of each instruction's result
  uint32_t accumulator_ = kNone;  // the register whose value it holds
  Routine* routine_ = nullptr;
};

}  // namespace plgp
