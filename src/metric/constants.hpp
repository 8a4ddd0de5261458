// The constants of metric learning, each with its reason.
#pragma once

#include <array>

#include "robust/constants.hpp"

namespace gramian::detail::learning {

// The rows: more would only slow the search for neighbours. Wide ones are fewer, to stay within 32 MB.
inline constexpr Index kMostRows = 50'000;
inline constexpr Index kMostCells = 4'000'000;
inline constexpr Index kFewestDrawn = 1000;
inline constexpr Index kMostTargets = 8;
// Of the projection on which gross rows are screened out. It need only show what lies far off.
inline constexpr Index kScreenRank = 200;
// A target is winsorized at this multiple of the size that all but this share of the rows stay within.
inline constexpr double kTailShare = 0.05;
inline constexpr double kWinsorizing = 5;
// Times the mean row's noise. A lighter row says nothing more, and would only overflow.
inline constexpr double kLightestRow = 1e6;

// With fewer observations the kernel stays where it starts.
inline constexpr Index kFewestRows = 10;
// Under a log link. More zeros would add under a quarter to what a block says.
inline constexpr double kZerosPerClaim = 3;
inline constexpr double kFewestZeros = 300;
inline constexpr double kLeastExposure = 0.03;  // of the mean one
// Of Fisher's scoring in a block. It ends after a step of this root mean square, which for rare claims is the
// first. Rates that span orders of magnitude need several, or the descent takes the rest for noise: with
// one, the deviance is 1.10 times as large on the 7 of 29 real tables of counts that it changes.
inline constexpr int kMostBlockScorings = 5;
inline constexpr double kLastBlockChange = 0.5;
// A third of a column's spread. The descent finds longer lengths itself.
inline constexpr double kShortLogWeight = 2;
// A ripple's covariance is so many standard errors, over at most so many lags. So many cells are sorted.
// Of 106 real tables, starting from ripples changes 26, whose error is 1.8 times as large without (as a
// geometric mean; the median is 1.0).
inline constexpr double kRippleErrors = 4;
inline constexpr Index kMostRippleLags = 32;
inline constexpr Index kRippleCells = 200'000;
// A ripple with so many ups and downs is an effect of its column, such as each day's, which no warp can
// follow. The two largest start as the two Matern terms, in which the other columns are idle. That changes 12
// of those tables, whose error is 1.15 times as large without.
inline constexpr double kFewestStretches = 50;
inline constexpr std::array<Index, 2> kEffectTerms{2, 1};
inline constexpr double kIdleLogWeight = -6;
// Such a term is idle if its logarithmic variance has moved by less than this, after this share of the steps.
// That changes 20 of them: without it their error is 1.05 times as large, though smaller on 7.
inline constexpr double kIdleFall = -1.5;
inline constexpr double kProbationShare = 0.2;
// A standard deviation of this many robust ones: only the target can tell which is the column's scale.
inline constexpr double kAmbiguousScale = 10;

// Neighbourhoods show the short scales that the whole sample resolves, and random rows show the long ones.
inline constexpr Index kAnchors = 4;
inline constexpr double kNearShare = 0.8;
// A random row is far from the rest of its block, as no row is in the whole sample, so its error counts less.
inline constexpr double kFarErrorWeight = 0.1;

// Of the objective. The likelihood alone spends the kernel on modelling noise; leave-one-out alone is
// erratic.
inline constexpr double kLeaveOneOutShare = 0.5;
// The M-estimate's steps are damped, because two close rows would otherwise swap an outlier for ever.
inline constexpr int kRobustSteps = 5;
inline constexpr double kRobustDamping = 0.6;
// The least noise, over the kernel's variance. It keeps the system well within single precision.
inline constexpr double kJitter = 2e-5;
// Ratios of held-out squared errors, of the raw targets over the M-estimate's.
inline constexpr Ramp kRawIsNoBetter{0.4, 0.7};

// A Gaussian prior whose variance is learned along with its values. Values that the rows do not hold apart
// are drawn together, until the kernel has one length and no warps.
struct LearnedPrior {
  double narrowest;  // standard deviations
  double widest;
  double growth;  // of the variance, with the values' mean square

  [[nodiscard]] constexpr double variance(double mean_square) const {
    return std::min(narrowest * narrowest + growth * mean_square, widest * widest);
  }
};
// Where the radial terms' logarithmic variances start. The product of Laplace kernels suits more tables than
// Matern's roughest term does; but that one carries the dependence of rows, if they have any.
inline constexpr std::array<double, 4> kLogVariances{0, 0, -2.5, -0.5};
inline constexpr std::array<double, 4> kDependentLogVariances{0, 0, -1.5, -1.5};

// Of a logarithmic weight about its term's mean. It can grow wide, since most columns of a wide table are
// idle, and is so for the first share of the steps, or a few columns among many would never get away. Those
// steps also seek features; later, unless the start has found one, that would let a few noisy regions rule
// the kernel.
inline constexpr LearnedPrior kWeightPrior{0.7, 6, 1.5};
inline constexpr double kFreeShare = 0.3;
inline constexpr LearnedPrior kWarpPrior{0.03, 0.2, 3};
// A warp that turns back lays distant rows on each other, which no block of neighbours shows. So its whole
// fall over so many quantiles, in deviations of its column, costs each row the square of what exceeds a
// little.
inline constexpr Index kWarpQuantiles = 32;
inline constexpr double kHarmlessFall = 0.25;
// Student's priors on the form, so that a clear signal can leave them: the scales of a term's logarithmic
// variance and of its logarithmic mean weight, and where that lies against the median distance's.
inline constexpr double kVariancePrior = 0.5;
inline constexpr double kLengthPrior = 0.7;
inline constexpr double kFormFreedom = 10;
inline constexpr double kUsualLogWeight = -1.5;
// The standard deviation of any other parameter's logarithm, about where it starts.
inline constexpr double kParameterPrior = 6;

// Classes. Only the rows near a boundary say anything of the metric, so the prior on the weights is narrow;
// but a threshold needs a steep warp. The objective is the leave-one-out Brier score alone, since 0/1 targets
// are far from Gaussian. A floor under it, in units of their variance, keeps a block within one class from
// counting as much as any other.
inline constexpr LearnedPrior kClassWeightPrior{0.3, 6, 0.7};
inline constexpr LearnedPrior kClassWarpPrior{0.03, 0.5, 1.4};
inline constexpr double kClassLossFloor = 0.3;
inline constexpr Index kMostClasses = 32;

// Dependent rows. They say as little of the metric as classes do, so groups take their prior on the
// weights, and all have a narrow one on the warps. The logarithmic weights of the group and of the time in
// each term start at these values, and have a prior of their own about them. The roughest term is mostly a
// group's own, or lasts a fifth of the span; a smooth trend must earn its place, since it is the part that
// goes on.
inline constexpr std::array<double, 5> kGroupLogWeights{-2, -1, 0, -1, -1.5};
inline constexpr std::array<double, 5> kTimeLogWeights{-6, -4, 1, -5, -5};
inline constexpr double kEffectPrior = 1;
inline constexpr LearnedPrior kDependentWarpPrior{0.03, 0.05, 3};
inline constexpr Index kRowsOfGroup = 4;  // that enter a block together, or it could not show what they share
inline constexpr Index kStretches = 10;
inline constexpr Index kOrigins = 4;  // the last stretches, of which a block forecasts one

// Adam's method. Its memory is short, because the gradient shrinks by orders of magnitude on the way.
inline constexpr double kRate = 0.25;
inline constexpr double kWarpRate = 0.1;
// The root mean square slope of a kernel in a logarithmic parameter, as in gamma. A steeper one, as in a
// period, moves slower.
inline constexpr double kUsualSlope = 0.3;
inline constexpr double kMomentum = 0.8;
inline constexpr double kScaleMemory = 0.9;
inline constexpr Index kBlocksPerStep = 2;
inline constexpr int kSteps = 100;
inline constexpr int kStepsForFew = 30;  // for a gamma and the noise

inline constexpr Index kValidationBlocks = 16;  // they hold enough validation rows to show a gain of 5%
// The loss is Huber's, with this share of the rows beyond its corner, so that no few rows decide.
inline constexpr double kLinearLossShare = 0.1;
}  // namespace gramian::detail::learning
