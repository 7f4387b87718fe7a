#include "jit/library.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <unordered_map>

#include "engine/buffer.hpp"
#include "jit/emitter.hpp"

namespace plgp::jit {
namespace {

// Below these, translating costs more than it saves in some whole runs.
constexpr size_t kFewestRows = 65536, kFewestSteps = 5;
constexpr size_t kMostSteps = 4096;      // of one routine; longer code misses the CPU's caches
constexpr size_t kMostBytes = 32 << 20;  // of one library
constexpr size_t kAlignment = 64;

bool is_allowed() {
  const char* setting = std::getenv("PLGP_MACHINE_CODE");
  return active_level() == Level::avx2 && !(setting && std::string_view(setting) == "0");
}

// A routine that mostly writes outputs waits for memory, with or without machine code.
bool is_worthwhile(const Routine& routine, std::span<const Node> nodes) {
  constexpr size_t kStepsPerOutput = 4;
  const size_t outputs = std::ranges::count(nodes, Node::kStored, &Node::kind);
  return routine.steps.size() >= kStepsPerOutput * outputs;
}

}  // namespace

struct Library::Contents {
  struct Entry {
    size_t code, data;
    float limit, scale;  // these are constants in the code
    bool sums;
  };
  std::unordered_map<const Step*, Entry> entries;
  Assembler code;
  std::vector<Vector> data;
  bool is_whole = true;
  void* pages = nullptr;  // once sealed

  ~Contents() {
    if (pages) munmap(pages, code.size());
  }

  void translate(const Routine& routine, const Frame& frame, bool sums) {
    if (entries.contains(routine.steps.data())) return;
    const bool fits = routine.steps.size() <= kMostSteps && code.size() < kMostBytes;
    auto nodes = fits ? trace(routine, frame) : std::nullopt;
    if (!nodes || !is_worthwhile(routine, *nodes)) {
      is_whole = false;
      return;
    }
    // Dead code may follow the store.
    sums = sums && nodes->back().kind == Node::kStored;
    if (sums) jit::sum_squared_errors(*nodes);
    code.align(kAlignment);
    entries[routine.steps.data()] = {code.size(), data.size(), frame.limit, frame.scale, sums};
    // Only a dataset's own features are compared with targets, and their stride never changes.
    emit(*nodes, sums ? frame.feature_stride * sizeof(float) : 0, code, data);
  }

  // A system may refuse either call.
  bool make_executable() {
    const size_t size = code.size();
    void* mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return false;
    pages = std::memcpy(mapped, code.data(), size);
    return mprotect(pages, size, PROT_READ | PROT_EXEC) == 0;
  }
};

Library::Library() = default;
Library::Library(Library&&) noexcept = default;
Library::~Library() = default;

bool Library::open(size_t rows) {
  static const bool allowed = is_allowed();
  contents_ = allowed && rows >= kFewestRows ? std::make_unique<Contents>() : nullptr;
  return bool(contents_);
}

void Library::close() { contents_.reset(); }

void Library::forget(const Routine& routine) { contents_->entries.erase(routine.steps.data()); }

bool Library::seal() {
  if (contents_->entries.empty() || !contents_->make_executable()) close();
  return contents_ && contents_->is_whole;
}

bool Library::run_or_translate(const Routine& routine, const Frame& frame, const float* targets) {
  if (routine.steps.size() < kFewestSteps) return false;
  if (!contents_->pages) {
    contents_->translate(routine, frame, targets);
    return false;
  }
  const auto found = contents_->entries.find(routine.steps.data());
  if (found == contents_->entries.end()) return false;
  const auto [code, data, limit, scale, sums] = found->second;
  if (limit != frame.limit || scale != frame.scale || sums != bool(targets)) return false;
  const auto address = [](const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); };
  char* const start = static_cast<char*>(contents_->pages) + code;
  Vector* const constants = contents_->data.data() + data;
  reinterpret_cast<Function>(start)(
      frame.features, frame.outputs, constants,
      frame.features + round_up(frame.rows, routine.interpreter->tile),
      frame.feature_stride * sizeof(float),
      sums ? address(targets) - address(frame.features) : frame.output_stride * sizeof(float));
  return true;
}

}  // namespace plgp::jit
