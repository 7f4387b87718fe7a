// Makes children of a formula. Most mutations are guided: the formula's derivatives say what a
// change at some place would do, so a whole library of changes is ranked before any is fitted.
#pragma once

#include "formulas/sprouts.hpp"

namespace plgp::formulas {

class Mutator {
 public:
  Mutator(const Sample& sample, const Criterion& criterion, FeatureSet features,
          std::span<const Term> groups, size_t library_size, Random& random);

  // Their new terms are marked, and their constants are only roughly right.
  std::vector<Sum> children_of(const Sum& parent, const Sum& donor);
  double work() const { return fitter_.work + spare_.work; }
  std::vector<Sum> regrown(const Sum& parent, const Sum& donor, size_t expressions,
                           const Grammar& grammar);

 private:
  using Pick = Library::Pick;

  bool restructure();
  void collect_parts(const Sum& sum);
  bool remove_factor();

  void add_term(const Stock& stock);
  void multiply_by_correction(const Stock& stock);
  void bend(const Term& small, double amount, const Entry& entry);
  void multiply_by_power(const Stock& stock);
  void shift_base(const Stock& stock);
  void vary_power(const Stock& stock);
  void wrap();
  void merge_factors();
  void perturb();
  void split();

  Tangent tangent(bool frees_host);
  Column host_direction() const;
  Term multiplier();
  std::vector<Pick> choose(const Library& library, const Tangent& tangent, const Column& direction,
                           uint64_t move, size_t count);
  void emit(Sum edited);
  void emit_host(Term host, bool keeps_size);

  const Criterion& criterion_;
  const Grammar& grammar_;
  FeatureSet features_;
  Random& random_;
  Fitter fitter_, spare_;  // for the formula, and for its parts
  Sprouter sprouter_;
  Stock stock_;
  std::unordered_set<uint64_t> tried_;

  Sum formula_;
  Site site_{};
  size_t place_ = 0;  // of the site
  bool frees_host_ = false;
  std::vector<Sum> parts_, children_;
  std::vector<Factor> functions_;
};

}  // namespace plgp::formulas
