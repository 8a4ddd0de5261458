// Increasing broken lines that put values on a common scale by their ranks. They go on beyond the last knot
// that the rows can place, so that a far value stays far.
#pragma once

#include "gramian/types.hpp"

namespace gramian::detail {

// One curve in each column.
struct Curves {
  static constexpr Index kKnots = 24;

  Matrix knots;  // increasing
  Matrix values;

  [[nodiscard]] static Curves unset(Index count) { return {Matrix(kKnots, count), Matrix(kKnots, count)}; }

  // The segment that x is on, and how far along it.
  struct Place {
    Index segment;
    double share;

    [[nodiscard]] double on(const double* heights) const {
      return heights[segment] + share * (heights[segment + 1] - heights[segment]);
    }
  };
  [[nodiscard]] Place place_of(Index curve, double x) const;
  [[nodiscard]] double operator()(Index curve, double x) const {
    return place_of(curve, x).on(&values(0, curve));
  }

  // In both, `counts` are observations. From a value to the Gaussian quantile of its rank. Any change in a
  // constant is far.
  void fit_normal_scores(Index curve, const Vector& x, const Vector& counts);
  // From a value to minus the logarithm of the chance of reaching it. Ranks take no notice of a gap, so up to
  // `most_added` is added where a value is rarer by the law of the bulk, whose chance halves at equal steps.
  void fit_surprisal(Index curve, const Vector& x, const Vector& counts, double most_added = 0);
};

// Other heights for the knots of a curve of normal scores: the values themselves, in units of their usual
// spacing. Long tails are shortened, but a gap between two modes stays a gap.
[[nodiscard]] Vector local_heights(const Vector& knots, const Vector& scores);

// The Gaussian quantile of each value's rank. Equal values share the middle one of theirs.
[[nodiscard]] Vector normal_scores(const Vector& x, const Vector& counts);
// The share of the variance of ranks that is lost to equal values: the sum of the cubes of their shares.
[[nodiscard]] double lost_to_ties(const Vector& x, const Vector& counts);

}  // namespace gramian::detail
