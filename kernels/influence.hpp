// The sums behind the root search for a robust energy, on the best instruction set available.
#pragma once

#include <cstddef>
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

}  // namespace gramian::simd
