// Method::automatic's choice of gamma. One pilot fit cleans the targets, which makes their likelihood
// safe under heavy tails; the search then walks downhill in its deviance, one decomposition a step.
#include <fmt/core.h>

#include <cmath>

#include "kernel/traits.hpp"
#include "projection/project.hpp"
#include "regression/cleaning.hpp"
#include "regression/fit.hpp"
#include "regression/targets.hpp"

namespace gramian::detail {
namespace {

constexpr Index kSearchRows = 6000;  // fewer would favour kernels too wide for a large sample
constexpr Index kSearchTargets = 8;
constexpr int kFarthestPower = 3;  // the error is flat within a factor of 3

class BandwidthSearch {
 public:
  BandwidthSearch(const Problem& problem, const Columns& y, const RegressionOptions& options)
      : drawn_(problem.sample.draw(kSearchRows, Stream::bandwidth)),
        x_(problem.base.kernel_inputs(problem.sample.gather_rows(problem.x, drawn_))),
        part_(x_, part_options(problem, drawn_)),
        median_kernel_(problem.base.kernel),
        intercept_(options.fit_intercept),
        y_(TargetUnits(part_.sample,
                       problem.sample.gather(y.leftCols(std::min(y.cols(), kSearchTargets)), drawn_),
                       intercept_)
               .normalised),
        held_(held_out_weights(x_, y_, part_.sample)),
        weights_(part_.sample.weights()) {
    const Coordinates z = coordinates(0);
    for (Index t = 0; t < y_.cols() && options.contamination.value_or(0) > 0; ++t) {
      const Vector kept = find_inliers(z, y_.col(t), held_.col(t), *options.contamination, intercept_, {});
      if (weights_.dot(kept) > part_.sample.total_weight() / 2) weights_.array() *= kept.array();
      y_.col(t).array() *= kept.array();
    }
    const Smoother smoother(z, weights_, intercept_);
    for (Index t = 0; t < y_.cols(); ++t) {
      y_.col(t) = clean_for_mean(smoother, {part_.sample, weights_, held_.col(t)}, y_.col(t), {}).target;
    }
    at_median_ = deviance(z);
  }

  [[nodiscard]] Kernel kernel_at(int power) const {
    const double factor = std::pow(3, median_kernel_.is<Matern>() ? power / 2.0 : power);
    return with_gamma(median_kernel_, factor * gamma_of(median_kernel_).value());
  }

  int best_power() {
    double least = at_median_;
    int best = 0;
    for (const int step : {1, -1}) {
      while (std::abs(best + step) <= kFarthestPower && best * step >= 0) {
        const double next = deviance(coordinates(best + step));
        if (!(next < least - 0.01)) break;
        least = next;
        best += step;
      }
    }
    return best;
  }

 private:
  static FeatureOptions part_options(const Problem& problem, const RowList& rows) {
    FeatureOptions options = options_for_part(problem, problem.sample.gather(problem.sample.weights(), rows));
    options.projection = {.kind = ProjectionKind::nystrom, .rank = options.projection.rank};
    return options;
  }

  Coordinates coordinates(int power) {
    part_.base.kernel = kernel_at(power);
    return project(part_, Fallback::none, Fineness::trial).z;
  }

  [[nodiscard]] double deviance(const Coordinates& z) const {
    const NormalEquations equations = decompose(moments_of(z, weights_, y_, intercept_), z.rank());
    double total = 0;
    for (Index t = 0; t < y_.cols(); ++t) {
      const Observations rows(part_.sample, weights_, held_.col(t));
      total += deviances(equations, t, regularization_grid(equations), rows.count, intercept_).minCoeff();
    }
    return total;
  }

  RowList drawn_;
  RowMatrix x_;
  Problem part_;
  Kernel median_kernel_;
  bool intercept_;
  Matrix y_;
  Matrix held_;
  Vector weights_;
  double at_median_ = 0;
};

}  // namespace

void search_bandwidth(Problem& problem, const Columns& y, const RegressionOptions& options) {
  BandwidthSearch search(problem, y, options);
  const int power = search.best_power();
  problem.base.kernel = search.kernel_at(power);
  problem.report_kernel();
  if (power != 0) {
    problem.report.note(
        fmt::format("the marginal likelihood prefers a gamma {:.3g} times the one from the median distance",
                    gamma_of(problem.base.kernel).value() / gamma_of(search.kernel_at(0)).value()));
  }
}

}  // namespace gramian::detail
