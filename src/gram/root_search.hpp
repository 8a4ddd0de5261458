// The root S of sum w psi(sharpness (q / S - 1)) = 0, for squares q that need not all be in memory.
//
// At Catoni's sharpness, sum t^2 is about 2 log(1 / epsilon) whatever n is, so all but a few dozen rows
// have a tiny t. For those, the bulk, psi(t) = t - t^3/6 - sign(t) t^4/8 - t^5/20 + O(t^7) needs only
// power sums, which hold for any S nearby. The rest, the tail, is kept and summed exactly. One pass
// over the rows thus settles the root as a rule; a bound on the error says when another is needed.
#pragma once

#include <array>
#include <limits>
#include <optional>

#include "gramian/types.hpp"
#include "kernels/influence.hpp"

namespace gramian::detail {

// The exact root for squares in memory; 0 if there is none. `weights` may be null.
[[nodiscard]] double exact_energy(const double* squares, const double* weights, Index count,
                                  double sharpness);

// From the sums of u^0 ... u^5 to those of the same powers of gain u + shift, by Pascal's triangle.
using PowerSums = std::array<double, 6>;
[[nodiscard]] PowerSums affine_sums(PowerSums sums, double gain, double shift);

// What all the searches over one sample share.
struct SearchSetting {
  double total_weight;
  double count;  // the n of the confidence statement
  double epsilon;
  bool few_rows;  // so few that the tail may as well take them all
  double least_sharpness = 0;

  // Catoni's sharpness for squares with this ratio of standard deviation to mean.
  [[nodiscard]] double sharpness(double variation) const;
};

// One tuned energy. Summarise the squares in window(), pass that to advance(), and repeat until done().
class RootSearch {
 public:
  // Rough guesses at the mean and standard deviation of the squares are enough.
  RootSearch(const SearchSetting& setting, double mean, double deviation);

  [[nodiscard]] bool done() const { return root_.has_value(); }
  [[nodiscard]] double root() const { return root_.value(); }
  [[nodiscard]] const simd::Window& window() const { return window_; }
  void advance(simd::SquareSummary& summary);

 private:
  // Sets the sharpness from the first usable summary. False if the search ended or moved instead.
  bool tune(const simd::SquareSummary& summary);
  void move_window(double centre);

  const SearchSetting* setting_;
  simd::Window window_;
  std::optional<double> sharpness_;
  std::optional<double> root_;
  double low_ = 0;  // the root lies between these
  double high_ = std::numeric_limits<double>::infinity();
  int passes_ = 0;
};

}  // namespace gramian::detail
