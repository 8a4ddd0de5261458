#include "core/machine.hpp"

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace gramian::detail {
namespace {

constexpr const char* kControlGroup = "/sys/fs/cgroup";

// "No limit" is written as "max" or -1, and neither reads as a positive number.
std::optional<double> next_positive(std::istream& in) {
  double value = 0;
  return in >> value && value > 0 ? std::optional(value) : std::nullopt;
}

std::optional<double> first_positive(const std::filesystem::path& file) {
  std::ifstream in(file);
  return next_positive(in);
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  std::ifstream unified(root / "cpu.max");
  const bool is_unified = unified.is_open();
  const auto quota = is_unified ? next_positive(unified) : first_positive(root / "cpu/cpu.cfs_quota_us");
  const auto period = is_unified ? next_positive(unified) : first_positive(root / "cpu/cpu.cfs_period_us");
  if (!quota || !period) return std::nullopt;
  return static_cast<int>(std::ceil(*quota / *period));
}

std::optional<double> memory_quota(const std::filesystem::path& root) {
  const auto unified = first_positive(root / "memory.max");
  return unified ? unified : first_positive(root / "memory/memory.limit_in_bytes");
}

int default_threads() {
  static const std::optional<int> quota = cpu_quota(kControlGroup);
  const int allowed = std::min(omp_get_max_threads(), omp_get_num_procs());
  return std::min(allowed, quota.value_or(allowed));
}

double default_memory() {
  static const double bytes = [] {
    const double physical =
        static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGE_SIZE));
    return std::min(physical, memory_quota(kControlGroup).value_or(physical)) / 2;
  }();
  return bytes;
}

}  // namespace gramian::detail
