// What a computation may use. None of it changes an answer by more than rounding, unless `memory` is
// so small that it caps the rank, which the report then says. Threads do not change a single bit.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gramian {

/// Hears of the current stage and the share of it that is done, at most 20 times a second and always
/// on the calling thread. Return false to cancel.
using Progress = std::function<bool(std::string_view stage, double done)>;

/// Processes that each hold some rows of one sample; the sample is their rows in order of `rank()`.
/// All of them call the same fit with the same options, and get the same model.
class Cluster {
 public:
  virtual ~Cluster() = default;
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// Replaces `values` by their sum over all processes, with the same bits on each.
  virtual void sum(std::span<double> values) const = 0;
  /// Every process's `values`, which may differ in length, joined in order of rank.
  [[nodiscard]] virtual std::vector<double> gather(std::span<const double> values) const = 0;
};

struct Resources {
  /// Bytes of working memory, beside the input. Default: half of what the machine or container has.
  std::optional<std::size_t> memory{};
  /// Threads. Default: all that the affinity mask, the container's quota and OMP_NUM_THREADS allow.
  std::optional<int> n_jobs{};
  Progress progress{};
  /// Unset when this process holds the whole sample.
  std::shared_ptr<const Cluster> cluster{};
};

/// The code paths that run on this machine.
struct Platform {
  std::string version;    ///< of gramian
  std::string simd;       ///< the instruction set of the inner loops, such as "AVX2"
  std::string blas_core;  ///< the kernels that OpenBLAS picked, such as "Haswell"
  int threads;            ///< the default `n_jobs`
  std::size_t memory;     ///< the default `memory`
};

[[nodiscard]] Platform platform();

}  // namespace gramian
