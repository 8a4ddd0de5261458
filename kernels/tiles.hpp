// A tile of kernel values, on the best instruction set that the processor has.
#pragma once

#include <cstddef>

namespace gramian::simd {

// How two rows are reduced to one number s.
enum class Pairing { dot, squared_distance, l1_distance, sobolev };

// What is then made of v = scale * s + offset.
enum class Profile {
  identity,
  power,     // v^degree
  decay,     // exp(-v), to 2 ulp
  matern12,  // with r = sqrt(v): exp(-r)
  matern32,  // (1 + r) exp(-r)
  matern52,  // (1 + r + r^2 / 3) exp(-r)
  wave,      // amplitude cos(2 pi (v + phases[j])), to 3 ulp after an exact range reduction
};

struct TileFormula {
  Pairing pairing;
  Profile profile = Profile::identity;
  double scale = 1;
  double offset = 0;
  int degree = 1;
  const double* phases = nullptr;  // one for each row of b
  double amplitude = 1;
};

struct RowSpan {
  const double* data;
  std::size_t rows;
  std::size_t stride;
};

// out[i + j * out_stride] = formula(a_i, b_j). Each entry is computed by the same instructions wherever
// it lies in a tile, so a kernel matrix is exactly symmetric however it is cut up.
void evaluate_tile(const TileFormula& formula, RowSpan a, RowSpan b, std::size_t columns, double* out,
                   std::size_t out_stride);

// The formula's second half alone: each of `count` numbers s becomes its profile, in place. Not for a wave.
void apply_profile(const TileFormula& formula, double* values, std::size_t count);

// Rows are packed in panels of this many, column by column, and the last panel is padded.
template <class Number>
inline constexpr std::size_t kPanelRows = 128 / sizeof(Number);

template <class Number>
struct PackedRows {
  const Number* data;
  std::size_t rows;
};

// In single precision, out[i + j * out_stride] = profile(pairing(a_i, b_j)), for the padding of both too. The
// pairing is one of the two distances, and the profile the identity, the decay or Matern's. Distances come
// from differences, which cancel nothing.
void single_tile(Pairing pairing, Profile profile, PackedRows<float> a, PackedRows<float> b,
                 std::size_t columns, float* out, std::size_t out_stride);

// The name of the instruction set in use.
[[nodiscard]] const char* target_name();

}  // namespace gramian::simd
