#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <unordered_map>
#include <vector>

namespace plgp {

// The fitness of programs, by fingerprint.
class KnownFitness {
 public:
  using Names = std::span<const uint64_t>;

  // Returns where each new name first comes. `add` must then give their fitness.
  std::vector<int64_t> claim(Names names) {
    std::vector<int64_t> places;
    for (size_t i = 0; i < names.size(); ++i) {
      if (fitness_.try_emplace(names[i]).second) places.push_back(static_cast<int64_t>(i));
    }
    return places;
  }

  void add(Names names, std::span<const double> fitness) {
    if (names.size() != fitness.size()) throw std::invalid_argument("each name needs a fitness");
    for (size_t i = 0; i < names.size(); ++i) fitness_[names[i]] = fitness[i];
  }

  std::vector<double> of(Names names) const {
    std::vector<double> fitness(names.size());
    for (size_t i = 0; i < names.size(); ++i) fitness[i] = fitness_.at(names[i]);
    return fitness;
  }

 private:
  std::unordered_map<uint64_t, double> fitness_;
};

}  // namespace plgp
