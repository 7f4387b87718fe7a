#include "fitted/expression.hpp"

#include <algorithm>

#include "program/liveness.hpp"

namespace plgp {

std::optional<Expression> Expression::from_code(Code code) {
  const uint32_t count = count_registers(code);
  if (count > kMaxNodes) return std::nullopt;
  std::vector<Expression> registers(count, Expression().append(Node::of(Operand::constant(0))));
  for (const Instruction& instruction : code) {
    if (instruction.is_if()) return std::nullopt;
    Expression value;
    for (Operand operand : instruction.operands()) {
      operand.is_register() ? value.append(registers[operand.index()].nodes())
                            : value.append(Node::of(operand));
    }
    if (instruction.op != Op::copy) value.append(Node::of(instruction.op));
    if (value.overflowed_) return std::nullopt;
    registers[instruction.target] = value;
  }
  return registers[0];
}

void Expression::write_code(std::vector<Instruction>& code) const {
  code.clear();
  Operand stack[kMaxNodes];
  size_t depth = 0;
  uint32_t registers = 0;
  for (const Node& node : nodes()) {
    if (node.is_leaf()) {
      stack[depth++] = node.leaf;
      continue;
    }
    Instruction instruction{node.op, 0, {}, {}};
    if (arity(node.op) == 2) instruction.b = stack[--depth];
    instruction.a = stack[--depth];
    registers -= instruction.a.is_register() + instruction.b.is_register();
    instruction.target = registers++;
    stack[depth++] = Operand::reg(instruction.target);
    code.push_back(instruction);
  }
  if (code.empty()) code.push_back({Op::copy, 0, nodes_[0].leaf, {}});
}

Expression& Expression::append(Nodes nodes) {
  if (count_ + nodes.size() > kMaxNodes) {
    overflowed_ = true;
  } else {
    std::copy(nodes.begin(), nodes.end(), nodes_.begin() + count_);
    count_ += nodes.size();
  }
  return *this;
}

Nodes Expression::subtree(size_t root) const {
  size_t first = root;
  for (int missing = nodes_[root].arguments(); missing > 0;) {
    missing += nodes_[--first].arguments() - 1;
  }
  return nodes().subspan(first, root + 1 - first);
}

Expression Expression::with_subtree(size_t root, const Expression& replacement) const {
  Expression result(nodes().first(root + 1 - subtree(root).size()));
  result.overflowed_ = replacement.overflowed_;
  result.append(replacement.nodes()).append(nodes().subspan(root + 1));
  return result;
}

Expression Expression::without_operation(size_t root, int kept) const {
  const Nodes last = subtree(root - 1);
  return with_subtree(root, Expression(kept == 0 ? last : subtree(root - 1 - last.size())));
}

bool Expression::is_well_formed() const {
  if (overflowed_ || nodes_[count_ - 1].is_constant()) return false;
  for (size_t i = 1; i < count_; ++i) {
    const Node &node = nodes_[i], &last = nodes_[i - 1];
    if (node.arguments() == 1 && last.is_constant()) return false;
    if (node.arguments() != 2 || !last.is_leaf() || !nodes_[i - 2].is_leaf()) continue;
    const Node& first = nodes_[i - 2];
    if (first.is_constant() && last.is_constant()) return false;
    if (first.leaf == last.leaf && (node.op == Op::sub || node.op == Op::div)) return false;
  }
  return true;
}

size_t Expression::operations() const {
  return std::count_if(nodes().begin(), nodes().end(), [](Node node) { return !node.is_leaf(); });
}

size_t Expression::constants() const {
  return std::count_if(nodes().begin(), nodes().end(),
                       [](Node node) { return node.is_constant(); });
}

uint64_t Expression::hash(bool with_constants) const {
  uint64_t hash = count_;
  for (const Node& node : nodes()) {
    const uint64_t leaf = node.is_constant() && !with_constants ? 0 : node.leaf.bits;
    hash =
        (std::rotl(hash, 27) ^ (leaf << 8) ^ static_cast<uint64_t>(node.op)) * 0x9E3779B97F4A7C15;
  }
  return hash ^ (hash >> 32);
}

}  // namespace plgp
