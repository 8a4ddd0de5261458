// The second stage: orthonormal coordinates on a finite subspace of the feature space.
#pragma once

#include "features/coordinates.hpp"
#include "features/inputs.hpp"

namespace gramian::detail {

// Up to this many rows, no approximation can save anything.
inline constexpr Index kAlwaysExact = 200;
// The largest rank that is chosen unasked: where a k x k eigendecomposition starts to take seconds.
inline constexpr Index kRankCap = 2000;
// The k x k matrices that a fit holds at once.
inline constexpr Index kSquareCopies = 6;

enum class Span {
  columns,       // the kernel's inputs themselves: the linear kernel
  fourier,       // random Fourier features
  whole_sample,  // every row is a landmark
  landmarks,     // some rows are, or given points
};

struct ProjectionPlan {
  Projection asked;
  Span span = Span::columns;
  Index largest_rank = 0;
  bool is_fixed = true;  // the rank may be neither cut nor found wanting; else it grows until `tol` is met
  Index candidates = 0;  // rows that may become landmarks
  Index cheap_rank = 0;  // below this, it aims at a thousandth of `tol`
  double contamination = 0;
  bool has_fallback = false;    // the caller takes the exact route if `tol` is missed, so that is no fault
  bool may_stop_early = false;  // and needs no coordinates then, so it stops once the cap plainly will not do
};

struct Projected {
  Coordinates z;
  bool fell_short = false;  // of `tol`
};

// Warns if `tol` is missed and there is no fallback.
[[nodiscard]] Projected project(const Inputs& inputs, const ProjectionPlan& plan, Diagnostics& diagnostics);
// Two of its cases. Landmarks are grown by randomly pivoted Cholesky. Fourier features report as
// "kernel_error" the mean of |k(x, x') - <z, z'>| over sampled pairs, relative to k(x, x).
[[nodiscard]] Projected fit_nystrom(const Inputs& inputs, const ProjectionPlan& plan,
                                    Diagnostics& diagnostics);
[[nodiscard]] Coordinates fit_fourier(const Inputs& inputs, const ProjectionPlan& plan,
                                      Diagnostics& diagnostics);

// Enters the span of all the rows, in place of the projection that fell short if one `was_tried`.
void describe_exact_projection(const Sample& sample, bool was_tried, Diagnostics& diagnostics);

// A projection for results that show the coordinates themselves: their basis does not depend on the order of
// the rows if the span is exact and small.
[[nodiscard]] Coordinates shown_coordinates(const Inputs& inputs, const ProjectionPlan& plan,
                                            Diagnostics& diagnostics);

// Refuses a rank whose k x k matrices do not fit in memory.
void require_square_memory(Index rank);
// The same coordinates within the span of the sample, if that is smaller: wide data, or many Fourier
// features.
[[nodiscard]] Coordinates within_span(Coordinates z);

}  // namespace gramian::detail
