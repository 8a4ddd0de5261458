#include "core/context.hpp"

#include <fmt/format.h>
#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <limits>
#include <map>
#include <mutex>

#include "core/checks.hpp"
#include "core/machine.hpp"

namespace gramian::detail {
namespace {

thread_local Context* current_context = nullptr;

// A forked child has none of its parent's threads, and libgomp would wait for them for ever. Ending
// the pool before the fork makes both sides start a new one.
void survive_forks() {
  static const int registered =
      pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
  static_cast<void>(registered);
}

// Exceptions must not leave an OpenMP region. This keeps that of the earliest task, so that an error does
// not depend on the threads' timing, and skips the tasks after it.
class FirstFailure {
 public:
  template <class Work>
  void attempt(Index task, const Work& work) noexcept {
    if (task >= failed_task_) return;
    try {
      work();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (task >= failed_task_) return;
      failed_task_ = task;
      exception_ = std::current_exception();
    }
  }
  void rethrow() const {
    if (exception_) std::rethrow_exception(exception_);
  }

 private:
  std::atomic<Index> failed_task_ = std::numeric_limits<Index>::max();
  std::mutex mutex_;
  std::exception_ptr exception_;
};

// Runs steps in the order of their tasks. A thread that is ahead leaves its step for the one behind, and
// goes on; but a step holds its task's result, so only a few may be left.
class StepQueue {
 public:
  StepQueue(FirstFailure& failure, std::size_t capacity) : failure_(failure), capacity_(capacity) {}

  void hand_in(Index task, std::function<void()> step) {
    std::unique_lock lock(mutex_);
    has_moved_.wait(lock, [&] { return task == next_ || left_.size() < capacity_; });
    left_.emplace(task, std::move(step));
    for (; left_.contains(next_); ++next_) failure_.attempt(next_, left_.extract(next_).mapped());
    has_moved_.notify_all();
  }

 private:
  FirstFailure& failure_;
  std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable has_moved_;
  std::map<Index, std::function<void()>> left_;
  Index next_ = 0;
};

int team_size(Index tasks) { return static_cast<int>(std::clamp<Index>(tasks, 1, Context::threads())); }

std::string bytes_text(double bytes) {
  return bytes >= 1e9 ? fmt::format("{:.0f} bytes ({:.1f} GB)", bytes, bytes / 1e9)
                      : fmt::format("{:.0f} bytes ({:.1f} MB)", bytes, bytes / 1e6);
}

int wanted_threads(const Resources& resources) {
  const int n_jobs = resources.n_jobs.value_or(Context::threads());
  check_option(n_jobs >= 1 && n_jobs <= 4096, "n_jobs", n_jobs, "must be from 1 to 4096");
  return n_jobs;
}

}  // namespace

Context::Context(const Resources& resources)
    : outer_(current_context),
      team_(wanted_threads(resources)),
      outer_omp_threads_(omp_get_max_threads()),
      progress_(resources.progress) {
  if (resources.memory) check_option(*resources.memory > 0, "memory", *resources.memory, "must be positive");
  memory_ = resources.memory ? static_cast<double>(*resources.memory) : memory();
  if (!progress_ && outer_ != nullptr) {
    progress_ = outer_->progress_;
    stage_ = outer_->stage_;
  }
  survive_forks();
  omp_set_num_threads(1);
  current_context = this;
}

Context::~Context() {
  current_context = outer_;
  omp_set_num_threads(outer_omp_threads_);
}

int Context::threads() {
  if (omp_in_parallel() != 0) return 1;
  return current_context != nullptr ? current_context->team_.threads() : default_threads();
}

double Context::memory() { return current_context != nullptr ? current_context->memory_ : default_memory(); }

void Context::begin_stage(std::string_view stage) {
  if (current_context == nullptr) return;
  if (current_context->hushes_ == 0) current_context->stage_ = stage;
  report(0);
}

void Context::report(double done) {
  if (current_context == nullptr) return;
  if (current_context->hushes_ == 0) current_context->done_ = std::clamp(done, 0.0, 1.0);
  poll();
}

Context::Hush::Hush() {
  if (current_context != nullptr) ++current_context->hushes_;
}

Context::Hush::~Hush() {
  if (current_context != nullptr) --current_context->hushes_;
}

void Context::poll() {
  Context* context = current_context;
  if (context == nullptr || !context->progress_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - context->last_report_ < std::chrono::milliseconds(50)) return;
  context->last_report_ = now;
  if (!context->progress_(context->stage_, context->done_)) throw Cancelled("cancelled");
}

void require_memory(double bytes, std::string_view what, std::string_view remedy) {
  if (bytes <= Context::memory()) return;
  throw MemoryLimitError(fmt::format("{} needs {}, but memory is {}; {}, or raise memory", what,
                                     bytes_text(bytes), bytes_text(Context::memory()), remedy));
}

void parallel_for(Index count, const std::function<void(Index)>& task) {
  if (count == 1) {  // the task's own loops may then use the threads
    task(0);
    Context::poll();
    return;
  }
  FirstFailure failure;
#pragma omp parallel for schedule(monotonic : dynamic) num_threads(team_size(count))
  for (Index i = 0; i < count; ++i) {
    failure.attempt(i, [&] {
      task(i);
      Context::poll();
    });
  }
  failure.rethrow();
}

void parallel_ordered(Index count, const std::function<std::function<void()>(Index)>& task) {
  FirstFailure failure;
  StepQueue queue(failure, team_size(count));
#pragma omp parallel for schedule(monotonic : dynamic) num_threads(team_size(count))
  for (Index i = 0; i < count; ++i) {
    std::function<void()> step;
    failure.attempt(i, [&] {
      step = task(i);
      Context::report(static_cast<double>(i) / static_cast<double>(count));
    });
    queue.hand_in(i, std::move(step));
  }
  failure.rethrow();
}

Partition::Partition(Index total, Index largest) : total_(total), count_((total + largest - 1) / largest) {
  if (count_ > 2) count_ = std::min((count_ + 3) / 4 * 4, total);
}

Range Partition::operator[](Index i) const {
  const auto start = [&](Index j) { return j * (total_ / count_) + std::min(j, total_ % count_); };
  return {start(i), start(i + 1) - start(i)};
}

void parallel_ranges(Index total, Index largest, const std::function<void(Range)>& task) {
  const Partition parts(total, largest);
  parallel_for(parts.count(), [&](Index i) { task(parts[i]); });
}

}  // namespace gramian::detail
