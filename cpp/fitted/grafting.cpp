#include "fitted/grafting.hpp"

#include <cmath>

namespace plgp {
namespace {

Node constant(float value) { return Node::of(Operand::constant(std::isfinite(value) ? value : 1)); }

}  // namespace

Expression Grafter::sprout(size_t operations) {
  if (operations == 0) return Expression().append(Node::of(alphabet_.draw_feature(random_)));
  const Op op = alphabet_.draw_operator(random_);
  if (arity(op) == 1) return sprout(operations - 1).append(Node::of(op));
  const size_t left = random_.below(operations);
  const Expression first = sprout(left);
  return join(op, first.nodes(), sprout(operations - 1 - left).nodes());
}

Expression Grafter::vary(const Expression& parent, const Expression& donor) {
  const size_t count = parent.nodes().size();
  const size_t root = random_.chance(0.15) ? count - 1 : random_.below(count);
  const double kind = random_.uniform();
  if (kind < 0.45) return parent.with_subtree(root, wrap(parent.subtree(root), donor));
  if (kind < 0.72) return change_node(parent, root);
  if (kind < 0.9 || parent.nodes()[root].is_leaf()) return parent.with_subtree(root, graft(donor));
  return parent.without_operation(root, random_.below(parent.nodes()[root].arguments()));
}

// A feature, a small random subtree, or a subtree of the donor.
Expression Grafter::graft(const Expression& donor) {
  const double kind = random_.uniform();
  if (kind < 0.6) return sprout(kind < 0.4 ? 0 : kind < 0.55 ? 1 : 2);
  return Expression(donor.subtree(random_.below(donor.nodes().size())));
}

// Puts a new operation around `inner`.
Expression Grafter::wrap(Nodes inner, const Expression& donor) {
  const Op op = alphabet_.draw_operator(random_);
  const bool is_constant = inner.back().is_constant();
  if (arity(op) == 1) {
    if (is_constant || random_.chance(0.7)) return Expression(inner).append(Node::of(op));
    // A function seldom fits until its argument has the right scale or offset.
    const Op linear = random_.chance(0.6) ? Op::mul : Op::add;
    if (!alphabet_.has(linear)) return Expression(inner).append(Node::of(op));
    return Expression(inner)
        .append(constant_beside(inner, linear))
        .append(Node::of(linear))
        .append(Node::of(op));
  }
  if (!is_constant && random_.chance(0.25)) {
    const Node number = constant_beside(inner, op);
    return join(op, inner, {&number, 1});
  }
  Expression other = graft(donor);
  const bool adds = op == Op::add || op == Op::sub;
  if (adds && alphabet_.has(Op::mul) && !other.nodes().back().is_constant() &&
      random_.chance(0.3)) {
    const float ratio = random_.chance(0.5) ? 1 : probe_(inner) / probe_(other.nodes());
    other.append(constant(ratio * static_cast<float>(random_.uniform()))).append(Node::of(Op::mul));
    if (!other.is_well_formed()) return Expression(inner);
  }
  return join(op, inner, other.nodes());
}

Expression Grafter::join(Op op, Nodes one, Nodes other) {
  if (random_.chance(0.5)) std::swap(one, other);
  return Expression(one).append(other).append(Node::of(op));
}

Node Grafter::constant_beside(Nodes sibling, Op op) {
  const double kind = random_.uniform();
  const bool scales = op == Op::mul || op == Op::div;
  if (kind < 0.25) return constant(!scales ? 1 : kind < 0.125 ? 2 : 0.5f);
  const float number = alphabet_.draw_constant(random_).value();
  if (kind < 0.5) return constant(number);
  const float typical = probe_(sibling);
  if (op == Op::mul) return constant(number / typical);
  return constant(op == Op::min || op == Op::max || op == Op::sub ? typical : number * typical);
}

Expression Grafter::change_node(const Expression& parent, size_t root) {
  Expression child = parent;
  Node& node = child.nodes()[root];
  if (node.is_constant() && random_.chance(0.8)) {
    node = constant(node.leaf.value() * static_cast<float>(0.4 + 1.4 * random_.uniform()));
  } else if (node.is_leaf()) {
    node.leaf = random_.chance(0.85) ? alphabet_.draw_feature(random_) : Operand::constant(1);
  } else {
    for (int attempt = 0; attempt < 8 && node.op == parent.nodes()[root].op; ++attempt) {
      const Op op = alphabet_.draw_operator(random_);
      if (arity(op) == node.arguments()) node.op = op;
    }
  }
  return child;
}

}  // namespace plgp
