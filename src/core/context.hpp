// The threads, memory and progress callback of the call in progress, and the loops that use them.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "core/machine.hpp"
#include "gramian/resources.hpp"
#include "gramian/types.hpp"

namespace gramian::detail {

// Every public function that does real work opens one. While it lives, BLAS calls on this thread are
// serial: all parallelism comes from the loops below, over tasks that do not depend on the thread
// count, so neither does any result. A nested context inherits what its resources leave unset.
class Context {
 public:
  explicit Context(const Resources& resources);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  [[nodiscard]] static int threads();
  [[nodiscard]] static double memory();  // bytes
  // Names what the progress callback hears of next.
  static void begin_stage(std::string_view stage);
  // Reports progress through the stage. Throws Cancelled if the user asks to stop.
  static void report(double done);
  // The same, at the share last reported.
  static void poll();

  // While one lives, the stage and its share stay as they are, so that fits within a fit only poll.
  class Hush {
   public:
    Hush();
    ~Hush();
    Hush(const Hush&) = delete;
    Hush& operator=(const Hush&) = delete;
  };

 private:
  Context* outer_;
  BlasTeam team_;
  int outer_omp_threads_;
  double memory_;
  Progress progress_;
  std::string stage_ = "working";
  double done_ = 0;
  int hushes_ = 0;
  std::chrono::steady_clock::time_point last_report_;
};

// Throws MemoryLimitError, saying what needs how much and what to change, unless `bytes` fit.
void require_memory(double bytes, std::string_view what, std::string_view remedy);

// Runs task(0) ... task(count - 1) on the context's threads, and rethrows the first exception.
void parallel_for(Index count, const std::function<void(Index)>& task);

// The same, where each task returns a step that must run in order of the tasks, such as adding its
// part to a sum. Two steps for each thread may be alive at once. Reports its progress.
void parallel_ordered(Index count, const std::function<std::function<void()>(Index)>& task);

// Rows [begin, begin + size) of a sample.
struct Range {
  Index begin;
  Index size;
};

// Splits `total` items into nearly equal ranges of at most `largest`, in a number that threads share evenly.
class Partition {
 public:
  Partition(Index total, Index largest);
  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Range operator[](Index i) const;

 private:
  Index total_;
  Index count_;
};

// Runs `task` on each range of Partition(total, largest), in parallel.
void parallel_ranges(Index total, Index largest, const std::function<void(Range)>& task);

}  // namespace gramian::detail
