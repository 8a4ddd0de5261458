// Tiles of a radial kernel in single precision, and their products with a block of vectors.
#pragma once

#include "kernels/blend.hpp"
#include "kernels/tiles.hpp"

namespace gramian::simd {

// out[i + j * out_stride] = profile(pairing(a_i, b_j)), for the padding of both too. The pairing is one of
// the two distances, and the profile the decay or Matern's. Distances come from differences, which cancel
// nothing.
void single_tile(Pairing pairing, Profile profile, PackedRows<float> a, PackedRows<float> b,
                 std::size_t columns, float* out, std::size_t out_stride);

inline constexpr std::size_t kBlockWidth = 16;

// out += T v, or T' v, for a square column-major T whose side is a multiple of 8. Both v and out are
// row-major, and as wide as a multiple of kBlockWidth.
void add_tile_product(const float* tile, std::size_t side, bool is_transposed, const float* v,
                      std::size_t width, float* out);

}  // namespace gramian::simd
