// Mutation and crossover of expressions.
#pragma once

#include <functional>

#include "fitted/expression.hpp"
#include "variation/variation.hpp"

namespace plgp {

class Grafter {
 public:
  // Gives a subtree's value on some row of the data, so that new constants suit its units.
  using Probe = std::function<float(Nodes)>;

  Grafter(const Alphabet& alphabet, Random& random, Probe probe)
      : alphabet_(alphabet), random_(random), probe_(std::move(probe)) {}

  // Either may return an expression that is not well formed.
  Expression sprout(size_t operations);
  Expression vary(const Expression& parent, const Expression& donor);

 private:
  Expression graft(const Expression& donor);
  Expression wrap(Nodes inner, const Expression& donor);
  Expression join(Op op, Nodes one, Nodes other);
  Node constant_beside(Nodes sibling, Op op);
  Expression change_node(const Expression& parent, size_t root);

  const Alphabet& alphabet_;
  Random& random_;
  Probe probe_;
};

}  // namespace plgp
