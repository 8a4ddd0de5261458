// Chooses and fits the projection that the options ask for.
#pragma once

#include "projection/coordinates.hpp"
#include "projection/problem.hpp"

namespace gramian::detail {

// What the caller can do if `auto` would need too many landmarks.
enum class Fallback {
  none,          // nothing: grow to the cap, and warn
  exact_finish,  // finish on the exact route, but it needs the best coordinates first
  exact,         // take the exact route: give up as soon as the cap is plainly out of reach
};

// A regression can need directions of very little energy, so it goes on past `tol` while that is cheap.
// A trial, which only compares kernels, does the same under a lower cap.
enum class Fineness { to_tol, finer_if_cheap, trial };

// Whether the kernel matrix is the smallest way to the exact answer, the feature space being no smaller.
[[nodiscard]] bool suits_exact_route(const Problem& problem);

struct Projected {
  Coordinates z;
  bool needs_exact = false;
};

// Enters the projection, its rank and what it loses in the problem's report.
[[nodiscard]] Projected project(Problem& problem, Fallback fallback = Fallback::none,
                                Fineness fineness = Fineness::to_tol);
void warn_of_lost_energy(Problem& problem);

// The same, for results that show the coordinates themselves: their basis does not depend on row order
// if the span is exact and small.
[[nodiscard]] Coordinates shown_coordinates(Problem& problem);

// The largest rank that is chosen unasked: where a k x k eigendecomposition starts to take seconds.
inline constexpr Index kRankCap = 2000;
// The largest whose k x k matrices leave half the memory free.
[[nodiscard]] Index affordable_rank(const Sample& sample);
// Refuses a rank whose k x k matrices do not fit in memory.
void require_square_memory(Index rank);
// The same coordinates within the span of the sample, if that is smaller: wide data, or many Fourier
// features.
[[nodiscard]] Coordinates within_span(Coordinates z);

}  // namespace gramian::detail
