// A product with a symmetric matrix that is stored as the tiles of its lower triangle.
#pragma once

#include <cstddef>

namespace gramian::simd {

// For a contiguous column-major tile T: left += T x and right = T' y, reading T once. The exact routes
// spend their time here, waiting for memory.
void multiply_both_ways(const double* tile, std::size_t rows, std::size_t columns, const double* x,
                        const double* y, double* left, double* right);

// The same for a square tile in single precision, whose side is a multiple of 8. The sums are in double.
void multiply_both_ways(const float* tile, std::size_t side, const double* x, const double* y, double* left,
                        double* right);

}  // namespace gramian::simd
