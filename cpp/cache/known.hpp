#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "cache/names.hpp"

namespace plgp {

// The fitness of programs, by fingerprint.
class KnownFitness {
 public:
  using Names = std::span<const uint64_t>;

  // Returns where each new name first comes. `add` must then give their fitness.
  std::vector<int64_t> claim(Names names) {
    std::vector<int64_t> places;
    for (size_t i = 0; i < names.size(); ++i) {
      if (names_.add(names[i]).second) places.push_back(static_cast<int64_t>(i));
    }
    return places;
  }

  void add(Names names, std::span<const double> fitness) {
    if (names.size() != fitness.size()) throw std::invalid_argument("each name needs a fitness");
    fitness_.resize(names_.size() + names.size());
    for (size_t i = 0; i < names.size(); ++i) fitness_[names_.add(names[i]).first] = fitness[i];
  }

  std::vector<double> of(Names names) const {
    std::vector<double> fitness(names.size());
    for (size_t i = 0; i < names.size(); ++i) fitness[i] = fitness_.at(names_.find(names[i]));
    return fitness;
  }

 private:
  NameIndex names_;
  std::vector<double> fitness_;
};

}  // namespace plgp
