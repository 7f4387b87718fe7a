#include "formulas/description.hpp"

#include <algorithm>
#include <utility>

namespace plgp::formulas {
namespace {

// In nats. Each is about minus the logarithm of how often the part is used in science.
constexpr double kFeature = 1.0;  // besides the choice among the features
constexpr double kFurtherTerm = 1.0;
constexpr double kConstant = 1.0;  // besides its digits, which take half the log of the rows
constexpr double kRealPower = 1.0;
constexpr double kSimpleCoefficient = 2.0;
constexpr double kRepeat = 2.5;  // a part that has been written before
constexpr double kConstantWithUnit = 5.0;
constexpr double kNestedFunction = 2.5;
constexpr double kByKind[] = {
    /*feature*/ 0, /*group*/ 1.0, /*unknown*/ 0, /*exp*/ 1.8,  /*log*/ 2.8,
    /*sin*/ 3.0,   /*cos*/ 3.0,   /*tanh*/ 4.0,  /*atan*/ 4.2, /*asin*/ 4.5,
    /*abs*/ 4.5,   /*ramp*/ 3.5,  /*step*/ 4.0};
// Of a template's equal fits, such as those a whole turn apart, small positive constants win.
constexpr double kOddity = 0.005;
constexpr double kLargestPower = 12;

bool same(const Dimension& a, const Dimension& b) {
  return std::ranges::equal(a, b, [](double x, double y) { return std::abs(x - y) < 1e-9; });
}

const Dimension* target_dimension(const Grammar& grammar) {
  return grammar.units.size() > grammar.features ? &grammar.units.back() : nullptr;
}

bool takes_any_dimension(Kind kind) { return kind == Kind::group || kind >= Kind::abs; }

class Describer {
 public:
  explicit Describer(const Grammar& grammar) : grammar_(grammar) {}

  double of(const Sum& sum, const Dimension* wanted) {
    if (sum.empty()) return kInfinity;
    double length = kFurtherTerm * (static_cast<double>(sum.size()) - 1);
    size += sum.size() - 1;
    for (const Term& term : sum) length += of(term);
    if (grammar_.units.empty()) return length;
    const Dimension dimension = wanted ? *wanted : dimension_of(sum);
    for (const Term& term : sum) {
      if (same(dimension_of(term), dimension)) continue;
      length += kConstantWithUnit + (term.coefficient.is_free ? 0 : constant_length(grammar_));
    }
    return length;
  }

  double of(const Term& term) {
    const Number coefficient = term.coefficient;
    double length =
        coefficient.is_free ? of_constant(coefficient) : coefficient_length(coefficient.value);
    size += term.factors.size() - (coefficient.is_unit() && !term.factors.empty());
    for (const Factor& factor : term.factors) {
      const Number power = factor.power;
      length += base_of(factor) + (power.is_free ? kRealPower + of_constant(power)
                                                 : power_length(power.value, is_in_denominator_));
      size += std::abs(power.value) != 1;
      if (power.is_free ? !grammar_.has_real_powers : !allows_power(power.value, grammar_))
        return kInfinity;
      if (std::abs(power.value) > kLargestPower) return kInfinity;
    }
    return length;
  }

  double base_of(const Factor& factor) {
    if (factor.kind == Kind::feature)
      return kFeature + std::log(static_cast<double>(grammar_.features));
    if (!grammar_.has(factor.kind)) return kInfinity;
    const bool is_function = factor.kind != Kind::group;
    // A logarithm in an exponent is written as a power.
    const bool is_nested =
        is_function && depth_ > (factor.kind == Kind::log && outer_ == Kind::exp);
    if (is_nested && !grammar_.has_nesting) return kInfinity;
    const double own = kByKind[static_cast<int>(factor.kind)] + is_nested * kNestedFunction;
    const size_t size_before = size += is_function;
    const Dimension none{};
    depth_ += is_function;
    const bool was_in_denominator =
        std::exchange(is_in_denominator_, !is_function && factor.power.value < 0);
    const Kind outer = std::exchange(outer_, is_function ? factor.kind : outer_);
    const double inner = of(factor.sum, takes_any_dimension(factor.kind) ? nullptr : &none);
    depth_ -= is_function;
    outer_ = outer, is_in_denominator_ = was_in_denominator;
    if (is_first(hash(factor.sum, Detail::values), sums_)) return own + inner;
    size = size_before;
    return is_first(hash(factor, Detail::values), sums_) ? own + std::min(inner, kRepeat)
                                                         : std::min(own + inner, kRepeat + 1);
  }

  void free_dimensional(Sum& sum, const Dimension* wanted) const {
    const Dimension none{}, dimension = wanted ? *wanted : dimension_of(sum);
    for (Term& term : sum) {
      for (Factor& factor : term.factors)
        free_dimensional(factor.sum, takes_any_dimension(factor.kind) ? nullptr : &none);
      if (term.coefficient.is_free || same(dimension_of(term), dimension)) continue;
      // The hair keeps it from being taken for another constant of the same size.
      term.coefficient =
          Number::free(term.coefficient.value *
                       (1 + 0x1p-50 * static_cast<double>(1 + hash(term, Detail::shape) % 64)));
    }
  }

  // What the unknowns of a template add to it.
  double of_unknowns(const Sum& sum) {
    double length = 0;
    for (const Term& term : sum) {
      if (const Number number = term.coefficient; number.is_free) {
        of_constant(number);
        length += kOddity * (3 * (number.value < 0) + std::log1p(std::abs(number.value)));
      }
      for (const Factor& factor : term.factors) {
        length += factor.kind == Kind::unknown ? of(factor.sum, nullptr) : of_unknowns(factor.sum);
      }
    }
    return length;
  }

  size_t size = 0;  // about that of its program
  std::vector<double> constants;

 private:
  template <class Value>
  static bool is_first(Value value, std::vector<Value>& seen) {
    if (std::ranges::find(seen, value) != seen.end()) return false;
    seen.push_back(value);
    return true;
  }

  double of_constant(Number number) {
    if (!std::isfinite(number.value)) return kInfinity;
    return is_first(std::abs(number.value), constants) ? constant_length(grammar_) : kFurtherTerm;
  }

  Dimension dimension_of(const Term& term) const {
    Dimension total{};
    for (const Factor& factor : term.factors) {
      const bool keeps_unit =
          factor.kind == Kind::group || factor.kind == Kind::abs || factor.kind == Kind::ramp;
      if (factor.kind != Kind::feature && !keeps_unit) continue;
      const Dimension base = keeps_unit ? dimension_of(factor.sum) : grammar_.units[factor.index];
      for (size_t i = 0; i < total.size(); ++i) total[i] += factor.power.value * base[i];
    }
    return total;
  }

  // That of a term without a constant, which could not bring a unit of its own.
  Dimension dimension_of(const Sum& sum) const {
    const auto bare =
        std::ranges::find_if(sum, [](const Term& term) { return !term.coefficient.is_free; });
    return sum.empty() ? Dimension{} : dimension_of(bare == sum.end() ? sum[0] : *bare);
  }

  const Grammar& grammar_;
  std::vector<uint64_t> sums_;
  int depth_ = 0;
  bool is_in_denominator_ = false;
  Kind outer_ = Kind::group;  // the innermost function around the current part
};

}  // namespace

void free_dimensional(Sum& formula, const Grammar& grammar) {
  if (!grammar.units.empty())
    Describer(grammar).free_dimensional(formula, target_dimension(grammar));
}

double few_rows_length(size_t constants, const Grammar& grammar) {
  const double k = static_cast<double>(constants),
               spare = static_cast<double>(grammar.rows) - k - 3;
  return k * (k + 1) / std::max(spare, 1.0);
}

double constant_length(const Grammar& grammar) {
  return kConstant + std::log(static_cast<double>(grammar.rows)) / 2;
}

double power_length(double power, bool is_in_denominator) {
  const double size = std::abs(power), sign = power > 0 ? 0 : is_in_denominator ? 1.7 : 0.5;
  if (size == 1) return sign;
  if (size == 2 || size == 0.5) return sign + 1.1;
  if (size == std::rint(size)) return sign + 0.8 + 0.4 * size;
  return sign + (2 * size == std::rint(2 * size) ? 1.8 : 3.6) + 0.4 * size;
}

double coefficient_length(double coefficient) {
  return std::abs(coefficient) == 1 ? 0 : kSimpleCoefficient;
}

double base_length(const Factor& factor, const Grammar& grammar) {
  return Describer(grammar).base_of(factor);
}

double term_length(const Term& term, const Grammar& grammar) {
  return kFurtherTerm + Describer(grammar).of(term);
}

bool allows_power(double power, const Grammar& grammar) {
  if (grammar.has_real_powers) return true;
  if (power < 0 && !grammar.has_quotients) return false;
  const double steps = grammar.has_roots ? 2 * power : power;
  return steps == std::rint(steps);
}

Description describe(const Sum& formula, const Grammar& grammar) {
  Describer describer(grammar);
  const double length = grammar.has_template ? describer.of_unknowns(formula)
                                             : describer.of(formula, target_dimension(grammar));
  const size_t constants = describer.constants.size();
  const auto terms = static_cast<size_t>(
      std::ranges::count_if(formula, [](const Term& term) { return !term.factors.empty(); }));
  const bool is_too_large = describer.size > grammar.max_size || terms > grammar.max_terms ||
                            2 * constants > std::max<size_t>(grammar.rows, 2);
  if (formula.empty() || (is_too_large && !(grammar.has_template && grammar.arguments.empty()))) {
    return {kInfinity, constants};
  }
  return {length + few_rows_length(constants, grammar), constants};
}

}  // namespace plgp::formulas
