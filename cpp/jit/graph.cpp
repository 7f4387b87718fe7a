#include "jit/graph.hpp"

#include <functional>
#include <type_traits>
#include <unordered_map>

namespace plgp::jit {
namespace {

thread_local std::vector<Node> nodes;

// Stands for a vector in the operator table's formulas, and notes what is done to it.
struct Value {
  uint32_t id;

  explicit Value(const Node& node) : id(static_cast<uint32_t>(nodes.size())) {
    nodes.push_back(node);
  }
  Value(float constant) : Value(Node{Node::kConstant, std::bit_cast<uint32_t>(constant)}) {}

  bool is_constant() const { return nodes[id].kind == Node::kConstant; }
  bool is_zero() const { return is_constant() && nodes[id].word == 0; }
  float constant() const { return std::bit_cast<float>(nodes[id].word); }
};

Value from_bits(uint32_t bits) { return Value(Node{Node::kConstant, bits}); }

Value compute(Opcode opcode, uint32_t left, uint32_t right, uint32_t mask = kNoValue) {
  return Value(Node{Node::kComputed, 0, opcode, {left, right, mask}});
}

// Two constants are joined at once, by `plain`.
template <class Plain>
Value join(Opcode opcode, Value a, Value b, Plain plain) {
  if (!a.is_constant() || !b.is_constant()) return compute(opcode, a.id, b.id);
  const auto result = plain(a.constant(), b.constant());
  if constexpr (std::is_same_v<decltype(result), const bool>) {
    return from_bits(result ? UINT32_MAX : 0);
  } else {
    return result;
  }
}

Value operator+(Value a, Value b) { return join(kPlus, a, b, std::plus()); }
Value operator-(Value a, Value b) {
  // Adding the opposite gives the same bits, and lets the operands change places.
  return b.is_constant() ? a + -b.constant() : join(kMinus, a, b, std::minus());
}
Value operator*(Value a, Value b) { return join(kTimes, a, b, std::multiplies()); }
Value operator/(Value a, Value b) { return join(kDivide, a, b, std::divides()); }
Value operator==(Value a, Value b) { return join(kEqual, a, b, std::equal_to()); }
Value operator!=(Value a, Value b) { return join(kUnequal, a, b, std::not_equal_to()); }
Value operator<(Value a, Value b) { return join(kLess, a, b, std::less()); }
Value operator<=(Value a, Value b) { return join(kAtMost, a, b, std::less_equal()); }
Value operator>(Value a, Value b) { return b < a; }

Value abs(Value x) { return compute(kAnd, x.id, from_bits(0x7FFFFFFF).id); }
Value sqrt(Value x) { return compute(kSqrt, kNoValue, x.id); }

Value where(Value condition, Value yes, Value no) {
  if (condition.is_constant()) return condition.is_zero() ? no : yes;
  if (yes.is_zero()) return compute(kAndNot, condition.id, no.id);
  if (no.is_zero()) return compute(kAnd, condition.id, yes.id);
  return compute(kBlend, no.id, yes.id, condition.id);
}

Value clamp(Value x, Value low, Value high) {
  return compute(kMin, compute(kMax, x.id, low.id).id, high.id);
}

using Formula = Value (*)(Value a, Value b);

// Null if the formula calls a function that is not above.
template <class Generic>
Formula if_traceable(Generic formula) {
  if constexpr (std::is_invocable_v<Generic, Value, Value>) return formula;
  return nullptr;
}

const Formula kFormulas[] = {
#define PLGP_OPERATOR(name, spelling, arity, formula, ...) \
  if_traceable([](auto a, [[maybe_unused]] auto b) -> decltype(formula) { return formula; }),
#include "program/operators.def"
#undef PLGP_OPERATOR
};

// The interpreter's state. Each of its methods follows the handler of that name.
struct State {
  const Frame& frame;
  std::vector<Value> slots;
  Value accumulator;

  Value read(Source source, uint32_t operand) const {
    if (source == kAccumulator) return accumulator;
    if (source == kSlot) return slots[operand];
    return Value(Node{source == kFeature ? Node::kFeature : Node::kConstant, operand});
  }

  void keep(const Step& step, Value result, bool stored) {
    accumulator = result;
    if (stored) slots[step.target] = result;
  }

  void operate(const Step& step, size_t op, Source left, Source right, bool stored) {
    const Value result = kFormulas[op](read(left, step.a), read(right, step.b));
    if (static_cast<Op>(op) != Op::if_less) return keep(step, result, stored);
    slots[kConditionSlot] = stored ? where(result, slots[kConditionSlot], 0) : result;
  }

  void fuse(const Step& step, size_t op, bool leaf_is_left, size_t leaf_op, Leaf leaf,
            bool stored) {
    const Value value =
        kFormulas[leaf_op](read(leaf == kConstantFeature ? kConstant : kFeature, step.a),
                           read(leaf == kFeatureConstant ? kConstant : kFeature, step.b));
    keep(step, leaf_is_left ? kFormulas[op](value, accumulator) : kFormulas[op](accumulator, value),
         stored);
  }

  void keep_if_false(const Step& step, Source source, bool stored) {
    keep(step, where(slots[kConditionSlot], accumulator, read(source, step.a)), stored);
  }

  void clip(const Step& step) {
    accumulator = clamp(accumulator, from_bits(step.a), from_bits(step.b));
  }

  void emit(const Step& step, Emit how) const {
    Value value = how == kAddWeighted ? from_bits(step.a) * accumulator : accumulator;
    if (how == kAssignFixed || how == kAddFixed) {
      value = compute(kRound, kNoValue, (clamp(value, -frame.limit, frame.limit) * frame.scale).id);
    }
    if (how != kAssign && how != kAssignFixed) {
      const Value so_far(Node{Node::kOutput, step.target});
      value = compute(how == kAddFixed ? kPlusInts : kPlus, value.id, so_far.id);
    }
    nodes.push_back({Node::kStored, step.target, kStore, {value.id, kNoValue, kNoValue}});
  }
};

using Meanings = std::unordered_map<Handler, std::function<void(State&, const Step&)>>;

// Steps name only their handlers, so that routines that are never translated pay nothing.
Meanings meanings_of(const Interpreter& table) {
  Meanings meanings;
  const auto add = [&](Handler handler, auto method, auto... arguments) {
    meanings.try_emplace(
        handler, [=](State& state, const Step& step) { (state.*method)(step, arguments...); });
  };
  constexpr Source kSources[] = {kAccumulator, kSlot, kFeature, kConstant};
  for (bool flag : {false, true}) {
    for (size_t op = 0; op < kOperatorCount; ++op) {
      if (!kFormulas[op]) continue;
      for (Source left : kSources) {
        for (Source right : kSources) {
          add(table.operate[op][left][right][flag], &State::operate, op, left, right, flag);
        }
      }
    }
    for (size_t op = 0; op < kArithmeticCount; ++op) {
      for (size_t inner = 0; inner < kArithmeticCount; ++inner) {
        for (Leaf leaf : {kFeatureConstant, kConstantFeature, kTwoFeatures}) {
          for (bool left : {false, true}) {
            add(table.fuse[op][left][inner][leaf][flag], &State::fuse, op, left, inner, leaf, flag);
          }
        }
      }
    }
    for (Source source : {kSlot, kConstant}) {
      add(table.keep_if_false[source][flag], &State::keep_if_false, source, flag);
    }
    for (int how = 0; how < kEmitCount; ++how) add(table.emit[how][flag], &State::emit, Emit{how});
  }
  add(table.clip, &State::clip);
  meanings[table.stop] = [](State&, const Step&) {};
  return meanings;
}

}  // namespace

std::optional<std::vector<Node>> trace(const Routine& routine, const Frame& frame) {
  static const Meanings meanings = meanings_of(kernel<Interpreter>());
  nodes.clear();
  const Value zero = 0;
  State state{frame, std::vector<Value>(routine.slots, zero), zero};
  for (const Step& step : routine.steps) {
    const auto meaning = meanings.find(step.handler);
    if (meaning == meanings.end()) return std::nullopt;
    meaning->second(state, step);
  }
  std::vector<Node> traced;
  traced.reserve(nodes.size() + 3);  // for a fused loss
  traced = nodes;
  return traced;
}

void sum_squared_errors(std::vector<Node>& traced) {
  const uint32_t output = traced.back().operands[0];
  const auto target = static_cast<uint32_t>(traced.size() - 1), error = target + 1;
  traced.back() = {Node::kTarget};
  traced.push_back({Node::kComputed, 0, kMinus, {output, target, kNoValue}});
  traced.push_back({Node::kComputed, 0, kTimes, {error, error, kNoValue}});
  traced.push_back({Node::kSummed, 0, {}, {error + 1, kNoValue, kNoValue}});
}

}  // namespace plgp::jit
