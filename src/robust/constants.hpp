// The constants of the robust rules, each with its reason. A rule's formula is in the file named above them.
// Guards against overflow and division by zero stay where they act. A percentage is the geometric mean over
// several hundred simulated and real samples, clean and contaminated, fitted with the constant and without.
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

namespace distance_gap {  // distance_gap.cpp
// A Student t3 tail has a tenfold gap once in 1,000 samples.
inline constexpr double kDecades = 1;
// More rows than this beyond such a gap may be a group of sound ones; but not beyond a gap this wide.
inline constexpr double kFewShare = 0.1;
inline constexpr double kWideDecades = 2.5;
// The limit of `contamination`, and its sampling error.
inline constexpr double kLargestShare = 0.3;
// Unasked, ten rows are few, or half the root of their number; but never more than this share.
inline constexpr double kLargestFewShare = 1.0 / 6;
// Or this share, beyond a gap this wide. Without that, 5% of such rows make PCA's error 15 times larger.
inline constexpr double kAbsurdShare = 0.06;
inline constexpr double kAbsurdDecades = 3;
}  // namespace distance_gap

namespace sparse_columns {  // screened_columns.cpp
// A column is a flag or a rare count if this share of it equals its median. Its other values are then usual
// up to so many times their own median.
inline constexpr double kEqualShare = 0.7;
inline constexpr double kUsualSize = 3;
}  // namespace sparse_columns

namespace valley {  // valley.cpp
// The log-likelihood ratio against a tail that falls steadily. Clean samples, light or heavy, seldom pass 8.
inline constexpr double kEvidence = 14;
// Of the rows: their weight in the core falls gradually, since a sharp edge would itself look like a valley.
inline constexpr double kFadingShare = 0.25;
// Beyond this many directions, distances vary too little to show a valley, and cost too much.
inline constexpr Index kMostDirections = 300;
// A column with this share of equal values has groups by design.
inline constexpr double kTiedShare = 0.1;
// Concentration steps towards the core, of which the last few change little.
inline constexpr int kCoreSteps = 8;
}  // namespace valley

namespace trimming {  // trim.cpp
// Fewer than elsewhere, since each trimmed row may be a sound one. With none, the error is 45% larger.
inline constexpr double kShareErrors = 2;
// Bounds the cost when there are many columns or components.
inline constexpr Index kMostDirections = 30;
// Of the last wanted eigenvalue: a smaller spread is never a yardstick.
inline constexpr double kRidge = 0.1;
// Rows whose directions are searched; a 5% cluster holds about five.
inline constexpr Index kProbes = 100;
// The highest that `contamination` cannot reach.
inline constexpr double kSpreadQuantile = 0.7;
// A bare majority, so that heavy tails cannot crowd a cluster in.
inline constexpr double kStartShare = 0.55;
// The first refits drop the whole allowed share, to shake off masking. The rest take sound rows back; with
// one of those in place of four, the error is 8% larger.
inline constexpr int kForcedRefits = 2;
inline constexpr int kRefits = 6;
// In turning the axes, a row counts as if at 10 deviations at most.
inline constexpr double kLargestPull = 100;
// Cut a tail that holds 4 times its rows: 2 trims clean data, 10 misses clusters.
inline constexpr double kOdds = 4;
// And only this far out, or a trimmed sample would justify itself.
inline constexpr double kFarTail = 0.02;
// Over n: on small samples two quantiles can fall together by chance.
inline constexpr double kTailWidening = 4;
}  // namespace trimming

namespace m_estimation {  // m_estimate.cpp
// Median residuals; any wider is least squares.
inline constexpr double kWidest = 32;
// A step multiplies an inlier's error by 1 - 1 / slope, so below this it diverges.
inline constexpr double kLeastSlope = 0.5;
// Symmetric noise needs 4; uneven skewed noise still gains at 10.
inline constexpr int kSteps = 10;
// On this many rows a step is two passes that may recompute the kernel, and five come within 2% of ten.
inline constexpr double kManyRows = 100'000;
inline constexpr int kStepsOnManyRows = 5;
// Of the variance of a mean: a smaller step changes nothing that matters.
inline constexpr double kSettled = 0.01;
}  // namespace m_estimation

namespace bias_correction {  // policies/bias_corrected.cpp
// Variance gains. Light-tailed real data show 1.3, yet prefer least squares.
inline constexpr Ramp kWorthwhile{1.3, 2};
// z-scores; symmetric noise rarely passes 2.
inline constexpr Ramp kRealBias{2, 3};
// z-scores on held-out loss; low, as least squares is the safe side.
inline constexpr Ramp kPlainWins{1, 2};
// Times sqrt(n): the largest rows, whose size does not shape the bias. Without it, the error is 5% larger.
inline constexpr double kWinsorizedRows = 0.6;
// Ratios of held-out squared errors. One row can hold most of both, and so keep any z-score low, as at a
// peak.
inline constexpr Ramp kPlainIsNoBetter{0.6, 0.9};
// Where many rows show a skew, a single one may move the mean by this many standard errors more.
inline constexpr double kSkewAllowance = 4;
// One over twice the density at the median, in mean deviations: from 1 for Laplace's law to 1.57 for Gauss's.
inline constexpr double kMedianInfluence = 1.3;
// The deviance, 2 sigma squared, by which a shape must beat a constant.
inline constexpr double kShapeEvidence = 4;
// Of the mean of |y|: a total that falls by more is warned of.
inline constexpr double kNotableLoss = 0.1;
}  // namespace bias_correction

namespace residual_screen {  // policies/residual_screen.cpp
// Keeps a clear majority on small samples; 0.3 lets gross rows through at contamination = 0.25.
inline constexpr double kLargestShare = 0.4;
// Eager, since sound rows come back.
inline constexpr double kStartGap = 2.5;
// A Gaussian passes it once in 16,000 rows; 3.5 costs clean skewed data 5%.
inline constexpr double kRejectGap = 4;
// Neighbouring sizes that double part two groups.
inline constexpr double kJump = 2;
// A surplus of rows is sought only this far into the tail, or a trimmed sample would justify itself. Each
// round fits the tail without the last one's surplus.
inline constexpr double kSurplusTail = 0.03;
inline constexpr int kSurplusRounds = 3;
// A gross group that bends the fit blurs it by more. At 1, steep edges are cut off.
inline constexpr double kSpreadAllowance = 1.5;
// Leverage excuses a residual threefold at most, or far rows would excuse themselves.
inline constexpr double kMostInflation = 9;
// The least that can agree with their own median by more than chance (levels.cpp).
inline constexpr Index kFewestLevelRows = 3;
}  // namespace residual_screen

namespace reweighting {  // policies/reweighted.cpp
// Median residuals: psi is flat from 2.2 Gaussian deviations.
inline constexpr double kSharpScale = 2.2 * 1.4826;
// Lambda is settled after the first of these, and the scale after the second, so that the descent has one
// objective.
inline constexpr int kRechoosingSteps = 5;
inline constexpr int kRescalingSteps = 30;
inline constexpr int kMostSteps = 200;
// Of the fit's own variance: a step of 3% of its standard error.
inline constexpr double kSettled = 1e-3;
// They give each leverage to within a tenth, at a tenth of the cost.
inline constexpr Index kSketchColumns = 48;
// A few rows can inflate only a few leading eigenvalues.
inline constexpr Index kRobustDirections = 64;
}  // namespace reweighting

namespace downweighting {  // estimators/downweighted.cpp
// |z|^2 varies at most this much more than a Gaussian's.
inline constexpr double kLightTails = 1.5;
// 1 halves the median row's weight. Past 64, a fit is as good as plain PCA.
inline constexpr std::array kSoftness{1.0, 4.0, 16.0, 64.0};
// Standard errors by which plain PCA must win; low, as it is the safe side.
inline constexpr double kBiasLimit = 1.5;
}  // namespace downweighting

namespace bad_cells {  // bad_cells.cpp
// Times a column's fifth largest offset. A Student t4 column passes it once in 60 samples, and then by
// little.
inline constexpr double kMargin = 4;
// With fewer, the fifth largest is no longer in the tail.
inline constexpr double kFewestRows = 30;
// Of each variance, in the regression of a cell on the rest of its row.
inline constexpr double kRidge = 1e-3;
}  // namespace bad_cells

namespace shrinking {  // estimators/variances.cpp and shrunk.cpp
// A variance moves no farther, which leaves columns in other units alone.
inline constexpr double kVarianceErrors = 3;
// Of the plain variance. Giulini's energy is 0 for a rare indicator.
inline constexpr double kLeastEnergy = 0.5;
// Of the median squared distance: a row at the centre counts 11 times, where Tyler's weight has no bound.
inline constexpr double kSoftness = 0.1;
// The first weights are Student's with this freedom, since Euclidean distances bias a shape of few columns.
// At 0, the spread between twins among five columns is 40% too large.
inline constexpr double kFirstFreedom = 10;
// Of the mean eigenvalue of the correlations, so that collinear columns can still be inverted.
inline constexpr double kLeastEigenvalue = 1e-6;
}  // namespace shrinking

namespace bounding {  // select/selector.cpp
// Times the largest kept |y|: sound fits overshoot by far less.
inline constexpr double kLargestFit = 3;
}  // namespace bounding

}  // namespace gramian::detail
