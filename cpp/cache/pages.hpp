#pragma once

#include <sys/mman.h>

#include <cstdint>

#include "engine/buffer.hpp"

namespace plgp {

// Large pages are far cheaper to touch for the first time, and a cache jumps between more small
// ones than the CPU keeps track of.
inline Buffer buffer_on_huge_pages(size_t floats) {
  Buffer buffer(floats);
#if defined(MADV_HUGEPAGE)
  constexpr size_t kHugePage = 2 << 20;
  const size_t first = round_up(reinterpret_cast<uintptr_t>(buffer.data()), kHugePage);
  const size_t last = reinterpret_cast<uintptr_t>(buffer.data() + floats) / kHugePage * kHugePage;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
#endif
  return buffer;
}

}  // namespace plgp
