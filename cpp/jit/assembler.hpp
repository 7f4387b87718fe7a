// Encodes the few x86-64 instructions that the emitter needs. Vectors have 256 bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace plgp::jit {

struct Opcode {
  uint8_t byte;
  uint8_t prefix = 0, map = 1;  // as VEX numbers them
  uint8_t predicate = 0;        // of a comparison

  bool operator==(const Opcode&) const = default;
};

inline constexpr Opcode kLoad{0x10}, kStore{0x11}, kSqrt{0x51}, kAnd{0x54}, kAndNot{0x55},
    kXor{0x57}, kPlus{0x58}, kTimes{0x59}, kMinus{0x5C}, kMin{0x5D}, kDivide{0x5E}, kMax{0x5F},
    kRound{0x5B, 1}, kPlusInts{0xFE, 1}, kBlend{0x4A, 1, 3};

constexpr Opcode comparison(uint8_t predicate) { return {0xC2, 0, 1, predicate}; }
inline constexpr Opcode kEqual = comparison(0), kLess = comparison(1), kAtMost = comparison(2),
                        kUnequal = comparison(4), kGreater = comparison(14);

// The registers that System V gives the first six arguments in, and one that is free.
enum General : uint8_t { kRcx = 1, kRdx = 2, kRsi = 6, kRdi = 7, kR8 = 8, kR9 = 9, kR10 = 10 };

// A vector register, or memory at base + offset, plus rax if it is indexed.
struct Place {
  enum Kind { kRegister, kMemory, kIndexed } kind;
  uint8_t number;  // of the register, or of a base under r8
  int32_t offset = 0;
};

class Assembler {
 public:
  const uint8_t* data() const { return room_.data(); }
  size_t size() const { return size_; }

  // Fills with traps up to a multiple of `bytes`.
  void align(size_t bytes) {
    do put(0xCC);
    while (size_ % bytes);
  }

  // to = left op right. A load, a store and a function of `right` alone have a `left` of 0.
  // A store writes `to` to `right`, and a blend takes `right` where `mask` is set.
  void vector(Opcode opcode, int to, int left, Place right, int mask = 0) {
    const bool high = right.kind == Place::kRegister && right.number >= 8;
    const bool is_near = right.offset >= INT8_MIN && right.offset <= INT8_MAX;
    const int mode = right.kind == Place::kRegister ? 3 : is_near ? 1 : 2;
    put(0xC4, (to < 8) << 7 | 0x40 | !high << 5 | opcode.map, (15 - left) << 3 | 4 | opcode.prefix,
        opcode.byte,
        mode << 6 | (to & 7) << 3 | (right.kind == Place::kIndexed ? 4 : right.number & 7));
    if (right.kind == Place::kIndexed) put(right.number);
    if (mode == 1) put(right.offset);
    if (mode == 2) put_word(right.offset);
    if (opcode.byte == kEqual.byte) put(opcode.predicate);
    if (opcode == kBlend) put(mask << 4);
  }

  // rax = stride * column, for r8 or r9.
  void index(General stride, int32_t column) {
    put(0x49, 0x69, 0xC0 | (stride & 7));
    put_word(column);
  }

  // For a register under r8.
  void advance(General pointer, int32_t distance) {
    put(0x48, 0x81, 0xC0 | pointer);
    put_word(distance);
  }

  // r10 = pointer + distance, for a pointer under r8.
  void mark(General pointer, int32_t distance) {
    put(0x4C, 0x8D, 0x90 | pointer);
    put_word(distance);
  }

  // Jumps back to `start` if pointer < end, for a pointer under r8.
  void repeat_while_below(General pointer, General end, size_t start) {
    put(end < kR8 ? 0x48 : 0x4C, 0x39, 0xC0 | (end & 7) << 3 | pointer, 0x0F, 0x82);
    put_word(static_cast<int32_t>(start - (size_ + 4)));
  }

  void enter() { put(0xF3, 0x0F, 0x1E, 0xFA); }  // endbr64
  void leave() { put(0xC5, 0xF8, 0x77, 0xC3); }  // vzeroupper, ret

 private:
  template <class... Values>
  void put(Values... values) {
    if (size_ + sizeof...(values) > room_.size()) [[unlikely]]
      room_.resize(2 * size_ + 4096);
    uint8_t* to = room_.data() + std::exchange(size_, size_ + sizeof...(values));
    ((*to++ = static_cast<uint8_t>(values)), ...);
  }
  void put_word(int32_t word) { put(word, word >> 8, word >> 16, word >> 24); }

  std::vector<uint8_t> room_;
  size_t size_ = 0;
};

}  // namespace plgp::jit
