#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

#include "gramian/types.hpp"

namespace gramian::detail {

// An uninitialised matrix on huge pages, where Linux offers them: faulting in a large matrix 4 kB at a
// time takes longer than filling it with kernel values.
template <class Dense = Matrix>
[[nodiscard]] Dense allocate(Index rows, Index columns) {
  Dense matrix(rows, columns);
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{1} << 21U;
  void* start = matrix.data();
  std::size_t bytes = sizeof(typename Dense::Scalar) * static_cast<std::size_t>(matrix.size());
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr) madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return matrix;
}

[[nodiscard]] inline double matrix_bytes(Index rows, Index columns) {
  return sizeof(double) * static_cast<double>(rows) * static_cast<double>(columns);
}

}  // namespace gramian::detail
