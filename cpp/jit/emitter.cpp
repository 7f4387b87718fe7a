#include "jit/emitter.hpp"

#include <algorithm>

#include "kernel/losses.hpp"

namespace plgp::jit {
namespace {

constexpr General kFeatures = kRdi, kOutputs = kRsi, kData = kRdx, kFeaturesEnd = kRcx,
                  kFeatureStride = kR8, kOutputStride = kR9;
constexpr int kVectorRegisters = 16, kVectorBytes = sizeof(Vector), kNowhere = -1;
constexpr uint32_t kNever = UINT32_MAX;
// Each instruction is written for this many vectors of rows, which hides its latency. So a value
// takes a bank of that many registers. Four was slower, since it leaves too few banks.
constexpr int kWays = 2;
constexpr int kStepBytes = kWays * kVectorBytes, kSums = kVectorRegisters - kWays;
static_assert(kStepBytes == kSumLanes * sizeof(float));

// The instruction that gives the same with its operands swapped.
std::optional<Opcode> mirror(Opcode opcode) {
  if (opcode == kLess) return kGreater;
  for (Opcode symmetric : {kPlus, kTimes, kAnd, kEqual, kUnequal}) {
    if (opcode == symmetric) return opcode;
  }
  return std::nullopt;
}

class Emitter {
 public:
  Emitter(std::span<const Node> nodes, size_t fixed_stride, Assembler& code,
          std::vector<Vector>& data)
      : nodes_(nodes),
        fixed_stride_(fixed_stride),
        code_(code),
        data_(data),
        first_datum_(data.size()),
        values_(nodes.size()),
        read_again_(nodes.size()),
        sums_(nodes.back().kind == Node::kSummed),
        banks_((sums_ ? kSums : kVectorRegisters) / kWays, kNoValue) {
    for (size_t i = nodes.size(); i-- > 0;) {
      for (size_t k = 3; k-- > 0;) {
        const uint32_t operand = nodes[i].operands[k];
        if (operand != kNoValue) read_again_[i][k] = std::exchange(values_[operand].next_read, i);
      }
    }
  }

  void write() {
    code_.enter();
    const size_t start = code_.size();
    sums_ ? write_chunk() : write_step();
    code_.advance(kOutputs, kStepBytes);
    code_.repeat_while_below(kFeatures, kFeaturesEnd, start);
    code_.leave();
  }

 private:
  struct Whereabouts {
    int bank = kNowhere, datum = kNowhere;
    uint32_t next_read = kNever;
  };

  // A place for each of the ways: each is `step` past the last.
  struct Places {
    Place first;
    int step;

    Place operator[](int way) const {
      Place place = first;
      if (place.kind == Place::kRegister) place.number += way;
      place.offset += way * step;
      return place;
    }
  };

  static Places registers(int first) {
    return {{Place::kRegister, static_cast<uint8_t>(first)}, 0};
  }

  void write_step() {
    for (uint32_t i = 0; i < nodes_.size(); ++i) {
      if (nodes_[i].kind >= Node::kComputed) write_node(i);
    }
    code_.advance(kFeatures, kStepBytes);
  }

  void write_chunk() {
    repeat(kXor, kSums, kSums, registers(kSums));
    code_.mark(kFeatures, kChunk * sizeof(float));
    const size_t start = code_.size();
    write_step();
    code_.repeat_while_below(kFeatures, kR10, start);
    repeat(kStore, kSums, kNowhere, {{Place::kMemory, kOutputs}, kVectorBytes});
  }

  bool is_held(uint32_t value) const { return values_[value].bank != kNowhere; }
  bool is_constant(uint32_t value) const { return nodes_[value].kind == Node::kConstant; }
  // How few loads it costs as the left operand, which must be in a register.
  int merit(uint32_t value) const {
    return is_zero(value) ? 3 : is_held(value) ? 2 : is_constant(value);
  }
  bool is_zero(uint32_t value) const { return is_constant(value) && nodes_[value].word == 0; }
  int first_register(uint32_t value) const { return values_[value].bank * kWays; }

  void write_node(uint32_t i) {
    const Node& node = nodes_[i];
    auto [left, right, mask] = node.operands;
    Opcode opcode = node.opcode;
    if (const auto swapped = mirror(opcode); swapped && merit(right) > merit(left)) {
      std::swap(left, right);
      opcode = *swapped;
    }
    const bool is_binary = node.kind == Node::kComputed && left != kNoValue && mask == kNoValue;
    if (is_binary && is_constant(left) && !is_held(left))
      return write_with_constant(i, opcode, left, right);
    for (uint32_t operand : {left, mask}) {
      if (operand != kNoValue) hold(operand);
    }
    const int from = left == kNoValue ? kNowhere : first_register(left);
    const int masks = mask == kNoValue ? 0 : first_register(mask);
    if (node.kind == Node::kSummed) return repeat(kPlus, kSums, kSums, registers(from));
    if (node.kind == Node::kStored) {
      repeat(kStore, from, kNowhere, column(kOutputs, kOutputStride, node.word));
      return release_operands(i);
    }
    // A spill for the result leaves rax and the registers as they are.
    const Places source = locate(right);
    release_operands(i);
    take_bank(i);
    repeat(opcode, first_register(i), from, source, masks);
    release_if_done(i);  // dead code is run if the routine has it
  }

  // Loads are scarce, so the ways share one of the constant, in the register that is written last.
  void write_with_constant(uint32_t i, Opcode opcode, uint32_t constant, uint32_t right) {
    take_bank(i);
    const int to = first_register(i), shared = to + kWays - 1;
    if (is_zero(constant)) {
      code_.vector(kXor, shared, shared, registers(shared).first);
    } else {
      code_.vector(kLoad, shared, 0, locate(constant).first);
    }
    const Places source = locate(right);
    for (int way = 0; way < kWays; ++way) code_.vector(opcode, to + way, shared, source[way]);
    release_operands(i);
    release_if_done(i);
  }

  void repeat(Opcode opcode, int to, int left, const Places& right, int mask = 0) {
    for (int way = 0; way < kWays; ++way) {
      code_.vector(opcode, to + way, left == kNowhere ? 0 : left + way, right[way], mask + way);
    }
  }

  void hold(uint32_t value) {
    if (is_held(value)) return;
    const Places source = locate(value);
    take_bank(value);
    repeat(kLoad, first_register(value), kNowhere, source);
  }

  Places column(General base, General stride, uint32_t index) {
    code_.index(stride, static_cast<int32_t>(index));
    return {{Place::kIndexed, base}, kVectorBytes};
  }

  Places locate(uint32_t value) {
    const Node& node = nodes_[value];
    if (is_held(value)) return registers(first_register(value));
    if (node.kind == Node::kFeature && fixed_stride_ && node.word < INT32_MAX / fixed_stride_) {
      return {{Place::kMemory, kFeatures, static_cast<int32_t>(node.word * fixed_stride_)},
              kVectorBytes};
    }
    if (node.kind == Node::kFeature) return column(kFeatures, kFeatureStride, node.word);
    if (node.kind == Node::kOutput) return column(kOutputs, kOutputStride, node.word);
    if (node.kind == Node::kTarget) return column(kFeatures, kOutputStride, 1);
    int& datum = values_[value].datum;
    if (datum == kNowhere) {
      datum = static_cast<int>(data_.size() - first_datum_);
      data_.emplace_back().lanes.fill(node.word);
    }
    return {{Place::kMemory, kData, datum * kVectorBytes},
            node.kind == Node::kConstant ? 0 : kVectorBytes};
  }

  int add_data(size_t count) {
    data_.resize(data_.size() + count);
    return static_cast<int>(data_.size() - count - first_datum_);
  }

  // If no bank is free, the value that is read last gives way.
  void take_bank(uint32_t value) {
    const auto bank = std::ranges::max_element(banks_, {}, [&](uint32_t holder) {
      return holder == kNoValue ? kNever : values_[holder].next_read;
    });
    if (*bank != kNoValue) evict(*bank);
    *bank = value;
    values_[value].bank = static_cast<int>(bank - banks_.begin());
  }

  void evict(uint32_t value) {
    const int from = first_register(value);
    values_[value].bank = kNowhere;
    if (nodes_[value].kind != Node::kComputed || values_[value].datum != kNowhere) return;
    values_[value].datum = add_data(kWays);
    repeat(kStore, from, kNowhere, locate(value));
  }

  void release_operands(uint32_t i) {
    for (size_t k = 0; k < 3; ++k) {
      const uint32_t operand = nodes_[i].operands[k];
      if (operand == kNoValue) continue;
      values_[operand].next_read = read_again_[i][k];
      release_if_done(operand);
    }
  }

  void release_if_done(uint32_t value) {
    if (values_[value].next_read != kNever || !is_held(value)) return;
    banks_[std::exchange(values_[value].bank, kNowhere)] = kNoValue;
  }

  const std::span<const Node> nodes_;
  const size_t fixed_stride_;
  Assembler& code_;
  std::vector<Vector>& data_;
  const size_t first_datum_;
  std::vector<Whereabouts> values_;
  std::vector<std::array<uint32_t, 3>> read_again_;  // when each operand is next read
  const bool sums_;
  std::vector<uint32_t> banks_;  // the value that each holds
};

}  // namespace

void emit(std::span<const Node> nodes, size_t fixed_stride, Assembler& code,
          std::vector<Vector>& data) {
  Emitter(nodes, fixed_stride, code, data).write();
}

}  // namespace plgp::jit
