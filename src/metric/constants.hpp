// The constants of metric learning, each with its reason.
#pragma once

#include "gramian/types.hpp"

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

// With fewer observations there are no validation rows to speak of, and nothing is learned.
inline constexpr Index kFewestRows = 40;

// A block costs the cube of its rows: a few milliseconds at the first size. The second lowers the error by
// 2%, and is taken once the solve is the dearer part.
[[nodiscard]] constexpr Index block_rows(Index rows) { return rows <= 8000 ? 272 : 368; }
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
// Standard deviations of the priors: of a logarithmic weight about its term's mean, and of a bend about 0.
// The first is wide, since most columns of a wide table are idle.
inline constexpr double kWeightPrior = 6;
inline constexpr double kBendPrior = 0.2;

// Classes. Only the rows near a boundary say anything of the metric, so the priors are narrow, and take the
// place of the veto. The objective is leave-one-out alone, since 0/1 targets are far from Gaussian. A floor
// under its loss, in units of their variance, keeps a block within one class from counting as much as any
// other.
inline constexpr double kClassWeightPrior = 0.4;
inline constexpr double kClassBendPrior = 0.05;
inline constexpr double kClassLossFloor = 0.3;
inline constexpr Index kMostClasses = 32;

// Adam's method. Its memory is short, because the gradient shrinks by orders of magnitude on the way.
inline constexpr double kRate = 0.25;
inline constexpr double kBendRate = 0.1;
inline constexpr double kMomentum = 0.8;
inline constexpr double kScaleMemory = 0.9;
inline constexpr Index kBlocksPerStep = 2;
inline constexpr int kStepsBeforeVeto = 60;
inline constexpr int kStepsAfterVeto = 40;

inline constexpr double kValidationShare = 0.2;
inline constexpr Index kValidationBlocks = 16;  // they hold enough validation rows to show a gain of 5%
// The loss is Huber's, with this share of the rows beyond its corner, so that no few rows decide.
inline constexpr double kLinearLossShare = 0.1;
// Standard errors by which validation rows alone accept a metric. On a law that one length suits, the learned
// one has half as much excess risk again, so a tie must go to the plain kernel.
inline constexpr double kClearLead = 2.5;
// Times the root of the number of columns: what fitting noise gains on the training rows, as their number
// times the logarithm of the ratio of losses. Past that, it is enough for the validation rows to agree.
inline constexpr double kChanceGain = 25;

}  // namespace gramian::detail::learning
