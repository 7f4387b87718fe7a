// Machine code for routines that run on enough rows to repay it. It gives the interpreter's bits.
//
// It is AVX2 code for x86-64, so it serves only where that is the instruction set in use.
#pragma once

#include <memory>

#include "engine/compiler.hpp"

namespace plgp::jit {

// One thread's code. Between `open` and `seal` it translates the routines that it is asked to run,
// and afterwards it runs them. It knows them by address, so they must last until `close`.
class Library {
 public:
  Library();
  Library(Library&&) noexcept;
  ~Library();

  // Returns whether routines for that many rows will be translated.
  bool open(size_t rows);

  // Makes the code executable, and no longer writable. Returns whether every routine that is
  // worth it has code, and some are.
  bool seal();

  void close();

  bool is_open() const { return bool(contents_); }

  // Leaves a routine to the interpreter from now on.
  void forget(const Routine& routine);

  // Returns false if the interpreter must run the routine instead.
  bool run(const Routine& routine, const Frame& frame) {
    return contents_ && run_or_translate(routine, frame, nullptr);
  }

  // For a routine that assigns one output, on whole chunks of rows: the frame's outputs get the
  // lanes of each chunk's squared errors. A routine gets code for this or for `run`, whichever asks
  // first.
  bool sum_squared_errors(const Routine& routine, const Frame& frame, const float* targets) {
    return contents_ && run_or_translate(routine, frame, targets);
  }

 private:
  struct Contents;
  bool run_or_translate(const Routine& routine, const Frame& frame, const float* targets);

  std::unique_ptr<Contents> contents_;
};

}  // namespace plgp::jit
