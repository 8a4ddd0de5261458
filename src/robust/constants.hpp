// The constants of the robust rules, each with its reason. A rule's formula is in the file named above them.
// Guards against overflow and division by zero stay where they act.
#pragma once

#include <algorithm>
#include <array>

#include "gramian/types.hpp"

namespace gramian::detail {

// From 0 below `low` to 1 above `high`, so that no choice jumps with the data.
struct Ramp {
  double low;
  double high;
  double operator()(double value) const { return std::clamp((value - low) / (high - low), 0.0, 1.0); }
};

// With fewer rows nothing can be said about tails, and the classical answer stands.
inline constexpr double kFewestRobustRows = 10;
// The rows' worth that a clipping level sacrifices: about 2 log(1 / epsilon) at epsilon = 0.1.
inline constexpr double kClippedRows = 5;
// The subsample on which medians of many coordinates are taken: each is then within 2% of a deviation.
inline constexpr Index kMedianRows = 5000;
// The number of gross rows in a sample is binomial, so a share is allowed this many standard errors more.
inline constexpr double kShareErrors = 3;

namespace centring {                                  // centre.cpp
inline constexpr double kClipped = 2 * kClippedRows;  // as many huge rows as Giulini's estimator ignores
inline constexpr int kMostSteps =
    1000;  // about ten are needed, and two for each power of ten in the outliers
}  // namespace centring

namespace dominance {  // dominance.cpp
inline constexpr double kLargeRow =
    1.0 / 40;  // of the energy: at most 40 rows are large, and 20 can hold half
inline constexpr double kFewRows = 1.0 / 20;  // of the rows; more are a part of the law
}  // namespace dominance

namespace distance_gap {                      // distance_gap.cpp
inline constexpr double kDecades = 1;         // a Student t3 tail has a tenfold gap once in 1,000 samples
inline constexpr double kFewShare = 0.1;      // more rows beyond such a gap may be a group of sound ones,
inline constexpr double kWideDecades = 2.5;   // but not beyond a gap this wide
inline constexpr double kLargestShare = 0.3;  // the limit of `contamination`, and its sampling error
}  // namespace distance_gap

namespace trimming {                       // trim.cpp
inline constexpr double kShareErrors = 2;  // fewer than elsewhere, since each trimmed row may be a sound one
inline constexpr Index kMostDirections = 30;  // bounds the cost when there are many columns or components
inline constexpr double kRidge = 0.1;  // of the last wanted eigenvalue: a smaller spread is never a yardstick
inline constexpr Index kProbes = 100;  // rows whose directions are searched; a 5% cluster holds about five
inline constexpr double kSpreadQuantile = 0.7;  // the highest that `contamination` cannot reach
inline constexpr double kStartShare = 0.55;  // a bare majority, so that heavy tails cannot crowd a cluster in
inline constexpr int kForcedRefits = 2;      // these drop the whole allowed share, to shake off masking
inline constexpr int kRefits = 6;            // the rest take sound rows back
inline constexpr double kLargestPull = 100;  // on the axes, a row counts as if at 10 deviations at most
inline constexpr double kOdds =
    4;  // cut a tail that holds 4 times its rows: 2 trims clean data, 10 misses clusters
inline constexpr double kFarTail = 0.02;  // and only this far out, or a trimmed sample would justify itself
inline constexpr double kTailWidening =
    4;  // over n: on small samples two quantiles can fall together by chance
}  // namespace trimming

namespace m_estimation {                    // m_estimate.cpp
inline constexpr double kWidest = 32;       // median residuals; any wider is least squares
inline constexpr double kNarrowest = 0.7;   // Cauchy noise, the heaviest served, is best at about 1
inline constexpr double kLeastSlope = 0.5;  // a step multiplies an inlier's error by 1 - 1 / slope
inline constexpr int kSteps = 10;           // symmetric noise needs 4; uneven skewed noise still gains at 10
// On this many rows a step is two passes that may recompute the kernel, and five come within 2% of ten.
inline constexpr double kManyRows = 100'000;
inline constexpr int kStepsOnManyRows = 5;
inline constexpr double kSettled =
    0.01;  // of the variance of a mean: a smaller step changes nothing that matters
}  // namespace m_estimation

namespace bias_correction {  // policies/bias_corrected.cpp
inline constexpr Ramp kWorthwhile{
    1.3, 2};  // variance gains; light-tailed real data show 1.3, yet prefer least squares
inline constexpr Ramp kRealBias{2, 3};   // z-scores; symmetric noise rarely passes 2
inline constexpr Ramp kPlainWins{1, 2};  // z-scores on held-out loss; low, as least squares is the safe side
inline constexpr double kWinsorizedRows =
    0.6;  // times sqrt(n): the largest, whose size does not shape the bias
inline constexpr double kShapeEvidence =
    4;  // the deviance, 2 sigma squared, by which a shape must beat a constant
inline constexpr double kNotableLoss = 0.1;  // of the mean of |y|: a total that falls by more is warned of
}  // namespace bias_correction

namespace residual_screen {                   // policies/residual_screen.cpp
inline constexpr double kLargestShare = 0.4;  // keeps a clear majority on small samples
inline constexpr double kStartGap = 2.5;      // eager, since sound rows come back
inline constexpr double kRejectGap =
    4;  // a Gaussian passes it once in 16,000 rows; 3.5 costs clean skewed data 5%
inline constexpr double kJump = 2;               // neighbouring sizes that double part two groups
inline constexpr double kSpreadAllowance = 1.5;  // a gross group that bends the fit blurs it by more
inline constexpr double kMostInflation =
    9;  // leverage excuses a residual threefold, or far rows would excuse themselves
}  // namespace residual_screen

namespace reweighting {  // policies/reweighted.cpp
inline constexpr double kSharpScale =
    2.2 * 1.4826;                           // median residuals: psi is flat from 2.2 Gaussian deviations
inline constexpr int kRechoosingSteps = 5;  // lambda is settled after these,
inline constexpr int kRescalingSteps =
    30;  // and the scale after these, so that the descent has one objective
inline constexpr int kMostSteps = 200;
inline constexpr double kSettled = 1e-3;     // of the fit's own variance: a step of 3% of its standard error
inline constexpr Index kSketchColumns = 48;  // give each leverage to within a tenth, at a tenth of the cost
inline constexpr Index kRobustDirections = 64;  // a few rows can inflate only a few leading eigenvalues
}  // namespace reweighting

namespace downweighting {                   // estimators/downweighted.cpp
inline constexpr double kLightTails = 1.5;  // |z|^2 varies at most this much more than a Gaussian's
inline constexpr std::array kSoftness{1.0, 4.0, 16.0, 64.0, 256.0};  // 1 halves the median row's weight
inline constexpr double kBiasLimit =
    1.5;  // standard errors by which plain PCA must win; low, as it is the safe side
}  // namespace downweighting

namespace shrinking {                         // estimators/clipped.cpp
inline constexpr double kVarianceErrors = 3;  // a variance moves no farther, which leaves other units alone
}  // namespace shrinking

namespace bounding {                      // select/selector.cpp
inline constexpr double kLargestFit = 3;  // times the largest kept |y|: sound fits overshoot by far less
}  // namespace bounding

}  // namespace gramian::detail
