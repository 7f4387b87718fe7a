#include "tables/units.hpp"

#include <cfloat>
#include <cmath>

namespace plgp::tables {
namespace {

// scale * code + shift. With no code, it is a constant.
struct Affine {
  Expression code;
  double scale, shift;

  bool is_constant() const { return code.nodes().empty(); }
};

class Folder {
 public:
  Folder(Nodes nodes, std::span<const Standardized> features)
      : nodes_(nodes), features_(features), next_(nodes.size()) {}

  // Consumes a subtree, from its root backwards.
  Affine fold() {
    const Node node = nodes_[--next_];
    if (node.is_constant()) return {{}, 0, node.leaf.value()};
    if (node.is_leaf()) {
      const auto [column, shift, scale] = features_[node.leaf.index()];
      return {Expression().append(Node::of(Operand::feature(column))), scale,
              -double{shift} * scale};
    }
    const Affine last = fold();
    return node.arguments() == 1 ? unary(node.op, last) : binary(node.op, fold(), last);
  }

  bool is_usable = true;

 private:
  Expression& apply(Expression& code, Op op, double value) {
    is_usable &= std::abs(value) < FLT_MAX;
    const Operand constant = Operand::constant(is_usable ? static_cast<float>(value) : 0);
    code.append(Node::of(constant));
    return op == Op::copy ? code : code.append(Node::of(op));
  }

  // Code for (value - shift) / scale.
  Expression written(const Affine& value, double scale = 1, double shift = 0) {
    Expression code = value.code;
    const double factor = value.scale / scale, offset = (value.shift - shift) / scale;
    if (value.is_constant()) return apply(code, Op::copy, offset);
    if (factor != 1) apply(code, Op::mul, factor);
    if (offset != 0) apply(code, Op::add, offset);
    return code;
  }

  Affine unary(Op op, const Affine& a) {
    is_usable &= !a.is_constant();
    if (op != Op::abs && op != Op::square) return {written(a).append(Node::of(op)), 1, 0};
    const double scale = op == Op::abs ? std::abs(a.scale) : a.scale * a.scale;
    return {written(a, a.scale).append(Node::of(op)), scale, 0};
  }

  Affine binary(Op op, Affine a, Affine b) {
    if (op == Op::sub) return binary(Op::add, a, {b.code, -b.scale, -b.shift});
    const bool commutes = op == Op::add || op == Op::mul || op == Op::min || op == Op::max;
    if (commutes && a.is_constant()) std::swap(a, b);
    const auto join = [](Expression first, const Expression& second, Op with) {
      return first.append(second.nodes()).append(Node::of(with));
    };
    switch (op) {
      case Op::add: {
        if (b.is_constant()) return {a.code, a.scale, a.shift + b.shift};
        const Expression sum = b.scale == -a.scale ? join(a.code, b.code, Op::sub)
                                                   : join(a.code, written(b, a.scale, b.shift), op);
        return {sum, a.scale, a.shift + b.shift};
      }
      case Op::mul:
        if (b.is_constant()) return {a.code, a.scale * b.shift, a.shift * b.shift};
        return {join(written(a, a.scale), written(b, b.scale), op), a.scale * b.scale, 0};
      case Op::min:
      case Op::max: {
        const Op seen = (op == Op::min) == (a.scale > 0) ? Op::min : Op::max;
        return {join(a.code, written(b, a.scale, a.shift), seen), a.scale, a.shift};
      }
      default: {
        const double scale = (op == Op::aq || op == Op::div) && !a.is_constant() ? a.scale : 1;
        return {join(written(a, scale), written(b), op), scale, 0};
      }
    }
  }

  Nodes nodes_;
  std::span<const Standardized> features_;
  size_t next_;
};

}  // namespace

std::optional<Expression> in_own_units(const Expression& expression,
                                       std::span<const Standardized> features) {
  Folder folder(expression.nodes(), features);
  const Affine folded = folder.fold();
  const bool is_whole = !folded.is_constant() && folded.code.nodes().size() < Expression::kMaxNodes;
  if (!folder.is_usable || !is_whole || !folded.code.is_well_formed()) return std::nullopt;
  return folded.code;
}

}  // namespace plgp::tables
