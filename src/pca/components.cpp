#include "pca/components.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/quantile.hpp"
#include "gram/clipped.hpp"
#include "gram/screen.hpp"
#include "kernel/traits.hpp"
#include "projection/subsample.hpp"

namespace gramian::detail {
namespace {

Vector mean_squares(const Coordinates& scores, const Vector& weights) {
  const Vector shares = weights / scores.sample().sum(weights.sum());
  return scores.sum_blocks(scores.rank(), 1, [&](Range r, const Columns& block, Matrix& total) {
    total += (shares.segment(r.begin, r.size).cwiseSqrt().asDiagonal() * block)
                 .colwise()
                 .squaredNorm()
                 .transpose();
  });
}

// A few rows may hold up a component, or hold so much variance that weighting them down left it out.
void warn_of_dominant_rows(Report& report, const Coordinates& scores, const Vector& weights,
                           const Vector& captured) {
  for (Index j = 0; j < std::min<Index>(scores.rank(), 3); ++j) {
    if (captured(j) <= 1e-12 * captured(0)) break;
    if (!is_dominated(scores.sample(), scores.times(Vector::Unit(scores.rank(), j)).cwiseAbs2(), weights)) {
      continue;
    }
    report.warn(Warning::Kind::data,
                fmt::format("a few rows dominate component {}, with over half of its energy; set "
                            "contamination if they are errors",
                            j + 1));
    return;
  }
  if (!report.contains("plain_variance")) return;
  const auto& plain = std::get<std::vector<double>>(report.at("plain_variance"));
  if (captured(captured.size() - 1) >= plain.back() / 4 || plain.back() <= 1e-12 * plain.front()) return;
  report.warn(Warning::Kind::data,
              "a few rows dominate plain PCA, in directions that these components leave out; "
              "method = empirical shows them");
}

}  // namespace

Components measure_components(const Coordinates& z, const Directions& directions, const Vector& kept,
                              const PcaOptions& options, Report& report) {
  const Sample& sample = z.sample();
  const Spectrum& found = directions.spectrum;
  const Vector weights = sample.weights().cwiseProduct(kept);
  const Coordinates scores = z.rebased(directions.centre, found.vectors);
  const Vector captured = is_plain(options) ? found.values : mean_squares(scores, weights);
  const Vector empirical = sample.mean(kept) == 1 ? captured : mean_squares(scores, sample.weights());
  Vector variance = found.values;
  if (directions.needs_variances) {
    variance = (variance.array() > 0).select(clipped_energies(scores, weights, captured), 0.0);
  }
  if (options.method != Method::empirical && scores.rank() > 0 && !is_shift_invariant(options.kernel)) {
    warn_of_dominant_rows(report, scores, weights, captured);
  }

  const RowList order = ascending_order(-variance);
  const Vector signs = signs_of(scores, weights);
  Components components{Matrix(z.rank(), scores.rank()), take(variance, order),
                        take(empirical, order).cwiseMin(std::numeric_limits<double>::max())};
  for (Index j = 0; j < scores.rank(); ++j) {
    components.vectors.col(j) = signs(order[j]) * found.vectors.col(order[j]);
  }
  if (captured.sum() > 0) components.trace_ratio = components.variance.sum() / captured.sum();
  return components;
}

}  // namespace gramian::detail
