#include "core/machine.hpp"
#include "gramian/resources.hpp"
#include "kernels/tiles.hpp"
#include "linalg/blas_core.hpp"

namespace gramian {

Platform platform() {
  return {.version = GRAMIAN_VERSION,
          .simd = simd::target_name(),
          .blas_core = linalg::blas_core(),
          .threads = detail::default_threads(),
          .memory = static_cast<std::size_t>(detail::default_memory())};
}

}  // namespace gramian
