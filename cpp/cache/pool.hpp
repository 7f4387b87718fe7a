#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "cache/pages.hpp"
#include "engine/dataset.hpp"

namespace plgp {

// Buffers of one size within a memory budget. They are reused, since fresh pages are slow.
// The pool must outlive what it lends.
class Pool {
 public:
  // Each buffer holds `columns` floats for every row.
  Pool(size_t columns, size_t rows, size_t budget_bytes)
      : columns_(columns),
        stride_(column_stride(rows)),
        capacity_(budget_bytes / (floats() * sizeof(float))) {}

  // Null once the budget is spent.
  std::shared_ptr<float> borrow() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      if (count_ == capacity_) return nullptr;
      grow();
    }
    float* values = idle_.back();
    idle_.pop_back();
    lock.unlock();
    return {values, [this](float* returned) {
              const std::lock_guard guard(mutex_);
              idle_.push_back(returned);
            }};
  }

  Outputs block_of(float* values, Block block) const {
    return {values + block.first, stride_, columns_};
  }

  size_t bytes() const { return count_ * floats() * sizeof(float); }

 private:
  size_t floats() const { return columns_ * stride_; }

  // Doubles the pool, since only a large slab gets large pages.
  void grow() {
    const size_t added = std::clamp<size_t>(count_, 1, capacity_ - count_);
    idle_.reserve(count_ + added);  // so that returning a buffer cannot fail
    slabs_.push_back(buffer_on_huge_pages(added * floats()));
    for (size_t i = added; i-- > 0;) idle_.push_back(slabs_.back().data() + i * floats());
    count_ += added;
  }

  size_t columns_, stride_, capacity_, count_ = 0;
  std::mutex mutex_;
  std::vector<Buffer> slabs_;
  std::vector<float*> idle_;
};

}  // namespace plgp
