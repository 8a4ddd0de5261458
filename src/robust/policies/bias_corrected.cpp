// Regression's default: an M-estimate, corrected for its bias.
//
// With u the M-estimate's pseudo-observations, y = u + e, so its bias is E[e | x]. That is estimated from the
// winsorized e, and added back as far as it is significant:
//
//     target = robustness (u + correction * bias) + (1 - robustness) y
//
// The robustness is 1 if the M-estimate has much less variance than least squares, unless least squares
// predicts held-out rows better.
#include <algorithm>
#include <cmath>

#include "robust/constants.hpp"
#include "robust/row_policy.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

// No single observation may move the mean by more than one standard error of all the others.
double single_row_limit(const Observations& rows, const Vector& excess) {
  const Vector sizes = (rows.shares.array() > 0).select(excess.cwiseAbs(), 0.0);
  const double top = rows.sample.largest_size(sizes);
  const auto is_top = sizes.array() >= top * (1 - 1e-12);
  // How many observations are that large.
  const double tops = rows.mean(is_top.select(rows.held.cwiseInverse(), 0.0));
  const double others = rows.mean(is_top.select(0.0, sizes.cwiseAbs2()));
  return std::sqrt(others * rows.count + std::max(tops - 1, 0.0) * top * top);
}

double winsorizing_cap(const Observations& rows, const Vector& values) {
  return rows.quantile(values.cwiseAbs(), 1 - bias_correction::kWinsorizedRows / std::sqrt(rows.count));
}

// The z-score of the residuals' winsorized mean less their median, whose influence is a sign over twice the
// density.
double asymmetry(const Observations& rows, const Vector& residuals) {
  const Vector centred = residuals.array() - rows.quantile(residuals, 0.5);
  const double cap = winsorizing_cap(rows, centred);
  const Vector winsorized = centred.cwiseMax(-cap).cwiseMin(cap);
  const Vector signs = centred.cwiseSign();
  const double of_sign = bias_correction::kMedianInfluence * rows.mean(winsorized.cwiseAbs());
  return std::abs(rows.z_score(winsorized.array() - of_sign * (signs.array() - rows.mean(signs))));
}

struct Bias {
  Vector target;    // what to add to the pseudo-observations
  Vector held_out;  // and to their leave-one-out predictions
  Vector leak;      // what its fit at each row owes to that row
  double correction = 1;
};

// `excess` is e; it comes back clipped as it was counted. If most of y is tied, e is the whole signal, and
// `expected` keeps large but predictable values from being winsorized. `skew` is the asymmetry of the
// residuals.
Bias estimate_bias(const Smoother& smoother, const Observations& rows, Vector& excess, const Vector& expected,
                   bool tied, const Smoothing& smoothing, double skew) {
  using namespace bias_correction;
  const double cap = winsorizing_cap(rows, excess - expected);
  const Vector winsorized = expected + (excess - expected).cwiseMax(-cap).cwiseMin(cap);
  const SmoothFit shape =
      smoother.fit(rows, winsorized, tied ? smoothing : Smoothing{.head_start = kShapeEvidence});
  Bias bias;
  double beyond = 0;
  if (!tied) {
    const double limit = single_row_limit(rows, excess);
    const double wide = limit * (1 + kSkewAllowance * kRealBias(skew));
    beyond = rows.mean(excess.cwiseMax(-wide).cwiseMin(wide) - excess.cwiseMax(-limit).cwiseMin(limit));
    excess = excess.cwiseMax(-limit).cwiseMin(limit);
    // Three signs of a real bias: skewed residuals, a few huge ones on one side, or a shape.
    bias.correction =
        kRealBias(std::max({skew, std::abs(rows.z_score(excess)), std::sqrt(std::max(shape.evidence, 0.0))}));
  }
  // What winsorizing removed comes back through two numbers only: a stretch of the shape, and a shift.
  const double size = rows.mean(shape.fitted.cwiseAbs2());
  const double stretch =
      1 + (size > 0 ? rows.mean((excess - winsorized).cwiseProduct(shape.fitted)) / size : 0);
  const double shift = smoother.has_intercept() ? rows.mean(excess - stretch * winsorized) + beyond : 0;
  bias.target = bias.correction * (stretch * (tied ? winsorized : shape.fitted).array() + shift);
  bias.held_out = bias.correction * (stretch * shape.held_out(winsorized).array() + shift);
  bias.leak = tied ? Vector::Zero(excess.size()) : Vector(bias.target - bias.held_out);
  return bias;
}

void warn_of_lost_total(const Observations& rows, const Targets& targets, Index t, const Vector& corrected,
                        Diagnostics& diagnostics) {
  const auto y = targets.values.col(t);
  const double size = rows.mean(targets.in_units(t).cwiseAbs()) / targets.unit(t);
  if (std::abs(rows.mean(y - corrected)) <= bias_correction::kNotableLoss * size) return;
  if (!is_dominated(rows.sample, y.cwiseAbs2(), rows.sample.weights())) return;
  diagnostics.warn(Warning::Kind::data,
                   "a few rows dominate the total of y, and were weighted down: see total_ratio. If they are "
                   "real, method = empirical counts them in full; if they are errors, set contamination");
}

void correct_targets(const PolicyInput& input, CountedRows& rows, Diagnostics& diagnostics) {
  const auto on_coordinates = [&]() -> const Smoother& {
    return rows.smoother(input.z, input.settings.centred);
  };
  const auto in_span = input.whole_span ? input.whole_span(rows.weights()) : nullptr;
  const Smoother& smoother = in_span ? *in_span : on_coordinates();
  for (Index t = 0; t < rows.targets.count(); ++t) {
    const Observations observations = rows.observations(t);
    const CorrectedTarget corrected = bias_corrected_target(smoother, on_coordinates, observations,
                                                            rows.targets.values.col(t), input.smoothing[t]);
    if (!input.settings.contamination) {
      warn_of_lost_total(observations, rows.targets, t, corrected.target, diagnostics);
    }
    rows.targets.values.col(t) = corrected.target;
    if (corrected.leak.size() > 0) rows.raw.col(t) += corrected.leak;
    rows.influence.col(t).array() *= corrected.row_weights.array();
    rows.is_corrected[t] = corrected.robustness >= 0.5;
    diagnostics.rows.robustness.push_back(corrected.robustness);
    diagnostics.rows.bias_correction.push_back(corrected.correction);
  }
}

const bool has_bias_corrected = row_policy_registry().add({.name = "bias-corrected",
                                                           .apply = correct_targets,
                                                           .needs_targets = true,
                                                           .keeps_weights = true,
                                                           .works_in_whole_span = true});

}  // namespace

CorrectedTarget bias_corrected_target(const Smoother& smoother,
                                      const std::function<const Smoother&()>& for_bias,
                                      const Observations& rows, const Vector& y, const Smoothing& smoothing) {
  using namespace bias_correction;
  const Index n = y.size();
  if (rows.count < kFewestRobustRows) return {y, Vector::Ones(n)};
  const SmoothFit plain = smoother.fit(rows, y, smoothing);
  const Vector plain_held = plain.held_out(y);
  // Mostly equal targets, as claims are: the M-estimate is that value.
  const bool tied = rows.mean((y.array() == 0).cast<double>().matrix()) > 0.5 + 1e-9;
  const Vector expected = tied ? plain.fitted : Vector::Zero(n);
  // Least squares may pass through a huge row that has few neighbours, and an M-estimate from there never
  // lets go.
  const double cap = winsorizing_cap(rows, y);
  const Vector start = y.cwiseMax(-cap).cwiseMin(cap);
  const MEstimate robust =
      tied ? MEstimate{Vector::Zero(n), {Vector::Zero(n), Vector::Ones(n), 0, 0, 0}, kWorthwhile.high}
           : m_estimate(smoother, rows, y, {start, smoother.fit(rows, start, smoothing)}, smoothing);
  if (robust.gain <= kWorthwhile.low) return {y, Vector::Ones(n)};

  Vector excess = y - robust.target;
  const Bias bias = estimate_bias(tied ? smoother : for_bias(), rows, excess, expected, tied, smoothing,
                                  asymmetry(rows, y - robust.fit.held_out(robust.target)));
  const Vector robust_held = bias.held_out + robust.fit.held_out(robust.target);
  // The difference of two held-out squared losses is only as heavy-tailed as y.
  const double plain_lead =
      rows.z_score((plain_held - robust_held).cwiseProduct(2 * y - plain_held - robust_held));
  const double ratio =
      rows.mean((y - plain_held).cwiseAbs2()) / (rows.mean((y - robust_held).cwiseAbs2()) + 1e-300);
  const double robustness = kWorthwhile(robust.gain) * (1 - kPlainWins(plain_lead)) * kPlainIsNoBetter(ratio);

  CorrectedTarget corrected{robustness * (robust.target + bias.target) + (1 - robustness) * y,
                            {},
                            robustness,
                            bias.correction,
                            robustness * bias.leak};
  const auto residual = (y - robust.fit.fitted).array();
  const auto forgone = robustness * (y - robust.target - bias.correction * excess).array();
  // Never 0, which says that a row was set aside.
  corrected.row_weights = (residual != 0).select((1 - forgone / residual).max(1e-300).min(1), 1.0);
  return corrected;
}

}  // namespace gramian::detail
