#include "engine/workers.hpp"

#include <unistd.h>

#include <condition_variable>
#include <limits>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace plgp {
namespace {

constexpr double kPollSeconds = 0.05;
constexpr double kWorthSharing = 3e5;  // about 20 microseconds
constexpr double kAwakeSeconds = 1e-3;
constexpr size_t kMaxThreads = 1024;

struct Cancelled {};

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Waking a thread takes as long as a small job, so a thread stays awake through a short wait, such
// as the Python between two jobs. It yields, in case there are more threads than cores.
template <class Condition>
void stay_awake_until(Condition condition) {
  const double end = now() + kAwakeSeconds;
  while (!condition() && now() < end) std::this_thread::yield();
}

}  // namespace

struct Workers::Crew {
  const pid_t process = getpid();
  std::vector<std::thread> threads;
  std::mutex mutex;
  std::condition_variable job_posted, job_left;
  std::function<void(size_t)> job;                  // empty between jobs, so a late thread skips it
  std::atomic<size_t> job_number = 0, working = 0;  // these change only under the mutex
  std::atomic<bool> closing = false;

  explicit Crew(size_t count) {
    threads.reserve(count);
    try {
      while (threads.size() < count) threads.emplace_back(&Crew::serve, this, threads.size() + 1);
    } catch (const std::system_error&) {
      // The system allows no more threads; those that started share the work.
    }
  }

  ~Crew() {
    {
      const std::lock_guard lock(mutex);
      closing = true;
    }
    job_posted.notify_all();
    for (std::thread& thread : threads) thread.join();
  }

  void serve(size_t worker) {
    for (size_t seen = 0;;) {
      stay_awake_until([&] { return closing || job_number != seen; });
      std::unique_lock lock(mutex);
      job_posted.wait(lock, [&] { return closing || job_number != seen; });
      if (closing) return;
      seen = job_number;
      if (!job) continue;
      ++working;
      lock.unlock();
      job(worker);
      lock.lock();
      if (--working == 0) job_left.notify_one();
    }
  }
};

Workers::Workers(size_t threads, std::function<void()> poll)
    : threads_(threads),
      poll_(std::move(poll)),
      deadline_(std::numeric_limits<double>::infinity()),
      next_poll_(now() + kPollSeconds) {
  if (threads < 1 || threads > kMaxThreads) {
    throw std::invalid_argument("the number of threads must be from 1 to 1024");
  }
}

Workers::~Workers() { abandon_crew_after_fork(); }

// A forked child has the crew's memory but not its threads, so it can neither use nor join them.
void Workers::abandon_crew_after_fork() {
  if (crew_ && crew_->process != getpid()) static_cast<void>(crew_.release());
}

void Workers::set_time_limit(double seconds) { deadline_ = now() + seconds; }

void Workers::check(size_t worker) {
  if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled();
  if (worker != 0) return;
  const double time = now();
  if (time > deadline_) throw OutOfTime();
  if (poll_ && time > next_poll_) {
    next_poll_ = time + kPollSeconds;
    poll_();
  }
}

void Workers::for_each(size_t items, double work, const Task& task) {
  if (busy_.exchange(true)) throw std::logic_error("these workers are already running a job");
  const auto release = [](Workers* self) { self->cancelled_ = self->busy_ = false; };
  const std::unique_ptr<Workers, decltype(release)> guard(this, release);
  if (threads_ > 1 && items > 1 && work >= kWorthSharing) return share_out(items, task);
  for (size_t item = 0; item < items; ++item) {
    check(0);
    task(item, 0);
  }
}

void Workers::share_out(size_t items, const Task& task) {
  abandon_crew_after_fork();
  if (!crew_) crew_ = std::make_unique<Crew>(threads_ - 1);
  std::atomic<size_t> next{0};
  std::exception_ptr failure;
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (...) {
      if (!cancelled_.exchange(true)) failure = std::current_exception();
    }
  };
  const auto take_items = [&](size_t worker) {
    attempt([&] {
      for (size_t item; (item = next++) < items;) {
        check(worker);
        task(item, worker);
      }
    });
  };

  std::unique_lock lock(crew_->mutex);
  crew_->job = take_items;
  ++crew_->job_number;
  lock.unlock();
  crew_->job_posted.notify_all();
  take_items(0);
  stay_awake_until([&] { return crew_->working == 0; });
  lock.lock();
  while (!crew_->job_left.wait_for(lock, std::chrono::duration<double>(kPollSeconds),
                                   [&] { return crew_->working == 0; })) {
    lock.unlock();
    attempt([&] { check(0); });
    lock.lock();
  }
  crew_->job = nullptr;
  if (failure) std::rethrow_exception(failure);
}

}  // namespace plgp
