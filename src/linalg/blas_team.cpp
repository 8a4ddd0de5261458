// What OpenBLAS needs before many threads may call it at once.
#include <cblas.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <mutex>
#include <string_view>
#include <vector>

#include "core/machine.hpp"
#include "gramian/error.hpp"

extern "C" {
[[gnu::weak]] void* blas_memory_alloc(int position);
[[gnu::weak]] void blas_memory_free(void* buffer);
}

namespace gramian::detail {
namespace {

constexpr double kThreadBytes = 80 << 20;  // a stack and a heap of its own

// Its table of buffers has room for so many threads. Past them, versions before 0.3.25 free the wrong one.
int most_blas_threads() {
  static const int most = [] {
    constexpr std::string_view kKey = "MAX_THREADS=";
    const std::string_view config = openblas_get_config();
    int count = 1;  // a build without threads may have no locks either
    if (const std::size_t at = config.find(kKey); at != std::string_view::npos) {
      std::from_chars(config.data() + at + kKey.size(), config.data() + config.size(), count);
    }
    return count;
  }();
  return most;
}

// Of the process. The pthread build has one thread count for all callers.
struct Teams {
  std::mutex mutex;
  int alive = 0;
  int outer_threads = 0;
  int buffers = 0;  // known to be mapped
};

Teams teams;

// Maps the buffers while there is space for them. A further thread may take a quarter of what is left.
int threads_with_buffers(int wanted, double left, int& mapped) {
  int served = std::min(wanted, mapped);
  for (; served < wanted; ++served) {
    const double needed = served == 0 ? kBlasBufferBytes : 4 * (kBlasBufferBytes + kThreadBytes);
    if (left < needed) break;
    left -= kBlasBufferBytes + (served == 0 ? 0 : kThreadBytes);
  }
  if (served == 0) {
    throw MemoryLimitError(
        fmt::format("out of memory: OpenBLAS needs {:.0f} MB of address space, and ulimit leaves {:.0f} MB; "
                    "raise ulimit -v",
                    kBlasBufferBytes / 1e6, left / 1e6));
  }
  if (served <= mapped || blas_memory_alloc == nullptr) return served;
  std::vector<void*> held(served);
  for (void*& buffer : held) buffer = blas_memory_alloc(0);
  for (void* buffer : held) blas_memory_free(buffer);
  return mapped = served;
}

bool has_own_threads() { return openblas_get_parallel() == OPENBLAS_THREAD; }

}  // namespace

BlasTeam::BlasTeam(int wanted) : threads_(std::min(wanted, most_blas_threads())) {
  const std::optional<double> left = address_space_left();
  if (!left && !has_own_threads()) return;
  const std::lock_guard lock(teams.mutex);
  if (left) threads_ = threads_with_buffers(threads_, *left, teams.buffers);
  if (!has_own_threads() || teams.alive++ > 0) return;
  teams.outer_threads = openblas_get_num_threads();
  openblas_set_num_threads(1);
}

BlasTeam::~BlasTeam() {
  if (!has_own_threads()) return;
  const std::lock_guard lock(teams.mutex);
  if (--teams.alive == 0) openblas_set_num_threads(teams.outer_threads);
}

}  // namespace gramian::detail
