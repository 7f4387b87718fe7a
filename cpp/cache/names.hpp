#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace plgp {

// Numbers 64-bit hashes in the order that they first come. It is one flat array, because the
// allocations of std::unordered_map would be work that threads cannot share.
class NameIndex {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  size_t size() const { return names_.size(); }
  uint64_t name(size_t index) const { return names_[index]; }
  uint32_t find(uint64_t name) const { return places_[place_of(name)]; }

  // Returns the name's number, and whether it is new.
  std::pair<uint32_t, bool> add(uint64_t name) {
    if (kSparseness * size() >= places_.size()) grow();
    uint32_t& index = places_[place_of(name)];
    if (index != kAbsent) return {index, false};
    names_.push_back(name);
    return {index = static_cast<uint32_t>(size() - 1), true};
  }

 private:
  static constexpr size_t kSparseness = 4;  // places per name, at least

  size_t place_of(uint64_t name) const {
    const size_t mask = places_.size() - 1;
    size_t place = name & mask;
    while (places_[place] != kAbsent && names_[places_[place]] != name) place = (place + 1) & mask;
    return place;
  }

  void grow() {
    places_.assign(4 * places_.size(), kAbsent);
    for (uint32_t index = 0; index < size(); ++index) places_[place_of(names_[index])] = index;
  }

  std::vector<uint64_t> names_;
  std::vector<uint32_t> places_ = std::vector<uint32_t>(1024, kAbsent);
};

}  // namespace plgp
