// The sums behind the root search for a robust energy, on the best instruction set available.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gramian::simd {

struct InfluenceSum {
  double value;  // sum of w psi(t), with t = rate q - sharpness
  double slope;  // its derivative in log(rate)
};

// `weights` may be null, for all ones.
[[nodiscard]] InfluenceSum influence_sum(const double* squares, const double* weights, std::size_t count,
                                         double rate, double sharpness);

// A square q is in the bulk if u = (q - centre) / width lies in [-1, 1], or never if `empty` is set.
struct Window {
  double centre = 0;
  double width = 1;
  bool empty = false;
};

// What a pass leaves of the squares: power sums of u over the bulk, and the others one by one.
struct SquareSummary {
  static constexpr std::size_t kSums = 6;
  double sums[kSums] = {};  // of w u, w u^2, w u^3, w u^4, w u^5 and w u^3 |u|
  std::vector<double> tail;
  std::vector<double> tail_weights;  // empty if the rows are not weighted
};

// Adds the squares (a_i + sign b_i)^2 to the summary. `weights` may be null, for all ones.
void summarize_squares(const double* a, const double* b, double sign, const double* weights,
                       std::size_t count, const Window& window, SquareSummary& summary);

// Counts of rows are multiples of this; pad with zeros.
inline constexpr std::size_t kPairRows = 128;

// Of the squares q in one direction.
struct SinglePass {
  float centre = 0;
  float limit = 0;                     // the bulk is q <= limit
  double sums[4] = {};                 // of q^2, q^3, q^4 and q^5 over the bulk
  double below = 0;                    // of max(centre - q, 0)^4, from an eighth of the rows
  std::vector<std::uint64_t> is_tail;  // a bit for each row
};

// The first pass of a root search over both (a + b)^2 and (a - b)^2, in single precision. The sum of the
// squares is known beforehand in double, and the higher powers only correct it by a thousandth, so the root
// keeps about eight digits. It adds rows [begin, end) to both passes, whose `is_tail` must have space for
// them.
void summarize_pair(const float* a, const float* b, std::size_t begin, std::size_t end, SinglePass& sum,
                    SinglePass& difference);

}  // namespace gramian::simd
