// The robust rules that row policies are made of. None produces a model: each says which rows to set aside,
// how to weight the rest or what their targets should have been. A result called `kept` is 1 for a row to
// keep, else 0. Targets come normalised, with median 0 if there is an intercept.
#pragma once

#include "core/diagnostics.hpp"
#include "features/inputs.hpp"
#include "solve/spectral_smoother.hpp"

namespace gramian::detail {

// Whether a few rows, each with a large share of the energy, hold half of it together.
[[nodiscard]] bool is_dominated(const Sample& sample, const Vector& energies, const Vector& weights);

// Columns as a screen is to see them: about their medians, and over their median deviations if it `rescales`.
// The usual values of a flag or a rare count are no errors, so they look like the median.
[[nodiscard]] Coordinates screened_columns(const Coordinates& z, bool centred, bool rescales);

// Drops the few rows beyond a tenfold gap in the distance from the centre; more, if `contamination` allows
// or the gap is too wide for them to be a group of sound rows.
[[nodiscard]] Vector rows_before_gap(const Coordinates& z, double contamination, bool centred);
// For a user who has not said that there are gross errors: a group is real, and only a few rows beyond a gap
// of this ratio are dropped. Warns of both.
[[nodiscard]] Vector all_but_few_far_rows(const Coordinates& z, bool centred, double least_gap,
                                          Diagnostics& diagnostics);

// Then drops, up to that share in all, the rows that could disturb the `components` leading directions.
[[nodiscard]] Vector trim_rows(const Coordinates& z, Vector kept, double contamination, Index components,
                               bool centred);

// Then drops, up to that share in all, a group of rows that a valley in the density of Mahalanobis distances
// parts from the rest. No single one of them need be far out.
[[nodiscard]] Vector rows_before_valley(const Coordinates& z, Vector kept, double contamination,
                                        bool centred);
// The least value beyond which lies such a group, with at most `share` of the rows; infinite if there is
// none. `counts` are observations.
[[nodiscard]] double valley_in(const Vector& distances, const Vector& counts, double share);

// For psi(r) = r / (1 + (r / c)^2), the width c of least asymptotic variance; infinite for least squares.
struct Width {
  double value;
  double slope;     // E psi'
  double variance;  // E psi^2 / slope^2

  // The share of a residual of each size that a pseudo-observation keeps.
  [[nodiscard]] Vector kept(const Vector& sizes) const {
    return 1 / ((1 + (sizes.array() / value).square()) * slope);
  }
};
[[nodiscard]] Width width_at(double width, const Vector& squares, const Vector& weights);
// From the residuals' sizes and weights, their median, and their mean square.
[[nodiscard]] Width best_width(const Vector& sizes, const Vector& weights, double unit, double mean_square);

// The M-estimate at that width.
struct MEstimate {
  Vector target;  // the pseudo-observations, whose least-squares fit it is
  SmoothFit fit;
  double gain = 1;  // the variance of least squares over its own
};
// `estimate` is where it starts, such as y and its least-squares fit.
[[nodiscard]] MEstimate m_estimate(const Smoother& smoother, const Observations& rows, const Vector& y,
                                   MEstimate estimate, const Smoothing& smoothing);

// The M-estimate, plus its bias where that is significant, so that it aims at the conditional mean.
struct CorrectedTarget {
  Vector target;          // whose least-squares fit that is
  Vector row_weights;     // the share of each row's residual that counted
  double robustness = 0;  // from 0, least squares, to 1
  double correction = 0;  // the share of the bias that was added back
  Vector leak{};          // how much of its own target each row put into the bias, if there is one
};
// The bias is broad, so a smoother of low rank is enough to estimate it. It is asked for only if it is
// needed.
[[nodiscard]] CorrectedTarget bias_corrected_target(const Smoother& smoother,
                                                    const std::function<const Smoother&()>& for_bias,
                                                    const Observations& rows, const Vector& y,
                                                    const Smoothing& smoothing);

// Drops, up to the share `contamination`, the rows whose held-out residuals lie beyond a gap.
struct InlierPlan {
  double contamination;
  bool intercept;
  bool is_local;    // the kernel is
  AnyRows table{};  // the columns in which to look for levels, if any
  RowList categorical{};
  Smoothing smoothing{};
  SmootherSource whole_span{};  // in place of the coordinates' smoother
};
[[nodiscard]] Vector find_inliers(const Coordinates& z, const Vector& y, const Vector& held,
                                  const InlierPlan& plan);

// The rows of one level of a category lie off any fit that has not seen that level. So if most of a level was
// set aside, its rows are judged again about their own median residual, in the fit as it is and in one with
// their nearer half. Adds those that pass to `kept`.
[[nodiscard]] Vector readmit_levels(const Sample& sample, const InlierPlan& plan,
                                    const std::function<Vector(const Vector& kept)>& residuals, Vector kept);

// Weights psi(t) / t with t = residual * leverage / scale, iterated to a fixed point.
struct Reweighting {
  Vector row_weights;
  Vector target;  // whose unweighted Tikhonov fit is the weighted one
  double scale = 0;
  bool converged = false;
};
struct ReweightingPlan {
  double epsilon;
  bool sharp;     // the scale of the median residual, in place of the wide one that aims at the mean
  bool is_local;  // the kernel is, so the empirical Gram operator gives sound leverages
};
[[nodiscard]] Reweighting reweight(const SpectralSmoother& smoother, const Observations& rows,
                                   const Vector& y, const Smoothing& smoothing, const ReweightingPlan& plan);

}  // namespace gramian::detail
