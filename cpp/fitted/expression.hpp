// A factor with one result and no dead code, as a tree in postfix order.
//
// A subtree is a run of nodes, so mutation and crossover still replace a run, but every child is
// whole and all of it is live.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "program/instruction.hpp"

namespace plgp {

// A leaf is a copy of its operand.
struct Node {
  Op op;
  Operand leaf;

  static Node of(Operand operand) { return {Op::copy, operand}; }
  static Node of(Op op) { return {op, {}}; }
  bool is_leaf() const { return op == Op::copy; }
  bool is_constant() const { return is_leaf() && leaf.is_constant(); }
  int arguments() const { return is_leaf() ? 0 : arity(op); }
};

using Nodes = std::span<const Node>;

class Expression {
 public:
  static constexpr size_t kMaxNodes = 64;

  Expression() = default;
  explicit Expression(Nodes nodes) { append(nodes); }

  // What `code` leaves in r0; nothing if it is too large as a tree, or has an `if`.
  static std::optional<Expression> from_code(Code code);
  void write_code(std::vector<Instruction>& code) const;

  // An expression that outgrows its room stays marked, and is not well formed.
  Expression& append(Nodes nodes);
  Expression& append(Node node) { return append({&node, 1}); }

  Nodes nodes() const { return {nodes_.data(), count_}; }
  std::span<Node> nodes() { return {nodes_.data(), count_}; }
  Nodes subtree(size_t root) const;
  Expression with_subtree(size_t root, const Expression& replacement) const;
  // Puts one of an operation's arguments in its place; 0 is the last argument.
  Expression without_operation(size_t root, int kept) const;

  // False if it overflowed, or if any part is constant arithmetic or the like of x - x.
  bool is_well_formed() const;
  size_t operations() const;
  size_t constants() const;
  uint64_t hash(bool with_constants) const;

 private:
  std::array<Node, kMaxNodes> nodes_;
  size_t count_ = 0;
  bool overflowed_ = false;
};

}  // namespace plgp
