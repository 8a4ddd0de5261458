// Products of a tile of a kernel matrix with one vector, or with a block of them.
#pragma once

#include <cstddef>

namespace gramian::simd {

// For a square column-major tile T, whose side is a multiple of 8: left += T x and right = T' y, reading T
// once. The sums are in double precision. Iterative solvers spend their time here, waiting for memory.
void multiply_both_ways(const float* tile, std::size_t side, const double* x, const double* y, double* left,
                        double* right);
void multiply_both_ways(const double* tile, std::size_t side, const double* x, const double* y, double* left,
                        double* right);

inline constexpr std::size_t kBlockWidth = 16;

// out += T v, or T' v, for a square column-major T whose side is a multiple of 8. Both v and out are
// row-major, and as wide as a multiple of kBlockWidth.
void add_tile_product(const float* tile, std::size_t side, bool is_transposed, const float* v,
                      std::size_t width, float* out);

}  // namespace gramian::simd
