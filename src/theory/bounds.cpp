#include "gramian/theory/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/quantile.hpp"
#include "gram/moments.hpp"
#include "gramian/gram.hpp"
#include "linalg/linalg.hpp"
#include "models/states.hpp"

namespace gramian::theory {
namespace {

using detail::check_option;

constexpr Index kKernelComponents = 10;
// A sample moment this far above its stated bound is more than chance, as a rule.
constexpr double kDoubtfulExcess = 1.25;

void check_bounds_options(const BoundsOptions& options) {
  const FeatureOptions& features = options.features;
  check_option(!features.sample_weight, "sample_weight", "given", "the bounds are for equally weighted rows");
  check_option(!features.halflife, "halflife", "given", "the bounds are for equally weighted rows");
  check_option(!features.contamination, "contamination", features.contamination.value_or(0),
               "the bounds are for identically distributed rows");
  check_option(!features.resources.cluster, "cluster", "set", "certified estimates run in one process");
  detail::check_count("n_components", options.n_components.value_or(1));
  // A certificate checks these three, and does so before the work.
  static_cast<void>(Certificate(1, {options.kurtosis.value_or(3), options.s4.value_or(1)}, options.epsilon));
}

struct LeadingScores {
  Matrix directions;  // rank x count
  RowMatrix scores;   // n x count, about their mean if it is a covariance
};

// The leading eigenvectors of the robust Gram matrix, within the span of a few more of the empirical one's.
LeadingScores leading_scores(const Rows& x, const KernelFeatures& features, Index count, bool center,
                             double epsilon) {
  const detail::Sample sample(x.rows());
  const detail::Coordinates z(x, sample, features.state().map);
  const detail::Moments empirical = detail::moments_of(z, sample.weights(), Matrix(), center);
  detail::check_result(empirical.second, "the Gram matrix");
  const Index examined = std::min(count + detail::kSpareDirections, z.rank());
  const Matrix span = linalg::symmetric_eigen(empirical.second).vectors.leftCols(examined);
  detail::require_memory(3 * static_cast<double>(x.rows() * examined) * sizeof(double), "the scores",
                         "lower n_components");
  Matrix scratch;
  const RowMatrix scores = z.rebased(empirical.mean, span).block({0, x.rows()}, scratch);

  const Matrix robust = estimate_gram(scores, {.center = center, .epsilon = epsilon, .updates = 1}).matrix();
  Matrix turn = linalg::symmetric_eigen(robust).vectors.leftCols(count);
  Matrix directions = linalg::times(span, turn);
  for (Index j = 0; j < count; ++j) {  // the entry of largest magnitude is positive
    if (directions.col(j).maxCoeff() >= -directions.col(j).minCoeff()) continue;
    directions.col(j) *= -1;
    turn.col(j) *= -1;
  }
  return {std::move(directions), linalg::transpose_times(turn, scores.transpose()).transpose()};
}

void doubt_given_moments(const Rows& scores, const BoundsOptions& options, Report& report) {
  if ((!options.kurtosis && !options.s4) || scores.isZero(0)) return;
  const MomentBounds seen = estimate_moments(scores);
  const auto compare = [&](std::string_view name, double given, double sample, double excess) {
    if (sample <= excess * given) return;
    report.warn(
        Warning::Kind::data,
        fmt::format("{} = {:.6g} is below the sample's own {:.4g}; the intervals hold only if it is a "
                    "true upper bound",
                    name, given, sample));
  };
  // Estimates of the kurtosis are never below 1.5.
  if (options.kurtosis) compare("kurtosis", *options.kurtosis, seen.kurtosis, 1.5);
  if (options.s4) compare("s4", *options.s4, seen.s4, kDoubtfulExcess);
}

Report bounds_report(const KernelFeatures& features, const CertifiedEnergy& energy,
                     const BoundsOptions& options, double leading_energy) {
  Report report = features.report();
  report.set("center", options.center);
  report.set("n_components", std::int64_t{energy.n_columns()});
  for (const Report::Entry& entry : energy.report().entries()) report.set(entry.first, entry.second);
  for (const std::string& note : energy.report().notes()) report.note(note);
  for (const Warning& warning : energy.report().warnings()) report.warn(warning.kind, warning.message);
  const double rows = energy.certificate().rows_for_lower_bound(leading_energy) * (options.center ? 2 : 1);
  if (std::isfinite(rows)) report.set("rows_for_lower_bound", rows);
  if (energy.n_columns() < features.rank() && !(options.kurtosis && options.s4)) {
    report.note("the estimated moments are those within the span of the reported directions");
  }
  return report;
}

}  // namespace

EnergyBounds energy_bounds(const Rows& x, const BoundsOptions& options) {
  check_bounds_options(options);
  const detail::Context context(options.features.resources);
  const Index least_rows = options.center ? 4 : 2;
  if (x.rows() < least_rows) {
    throw DataError(fmt::format("x has {} rows; bounds need at least {}", x.rows(), least_rows));
  }
  const KernelFeatures features = fit_kernel_features(x, options.features);
  const Index rank = features.rank();
  if (rank == 0) throw DataError("the sample has no energy in any direction");
  const Index count = options.n_components.value_or(
      options.features.kernel.is<Linear>() ? rank : std::min(rank, kKernelComponents));
  check_option(count <= rank, "n_components", count, fmt::format("must be at most the rank, {}", rank));
  const LeadingScores leading = leading_scores(x, features, count, options.center, options.epsilon);

  const CertifyOptions certify{.kurtosis = options.kurtosis,
                               .s4 = options.s4,
                               .epsilon = options.epsilon,
                               .random_state = options.features.random_state};
  const CertifiedEnergy energy =
      options.center ? certify_covariance(leading.scores, certify) : certify_gram(leading.scores, certify);
  const Intervals intervals = energy.intervals(RowMatrix::Identity(count, count));

  const std::vector<Index> order = detail::ascending_order(-intervals.estimate);
  Report report = bounds_report(features, energy, options, intervals.estimate(order[0]));
  doubt_given_moments(leading.scores, options, report);
  return {intervals.estimate(order),
          intervals.lower(order),
          intervals.upper(order),
          leading.directions(Eigen::indexing::all, order).transpose(),
          features,
          std::move(report)};
}

}  // namespace gramian::theory
