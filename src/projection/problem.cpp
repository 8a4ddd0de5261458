#include "projection/problem.hpp"

#include <array>

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "core/context.hpp"
#include "kernel/bandwidth.hpp"
#include "kernel/traits.hpp"
#include "projection/basis.hpp"
#include "projection/pool.hpp"

namespace gramian::detail {
namespace {

constexpr std::array kScaleNames{"none", "standard", "robust"};
constexpr std::array kProjectionNames{"auto", "exact", "nystrom", "fourier", "basis"};

void validate_projection(const Projection& projection, const Kernel& kernel) {
  const ProjectionKind kind = projection.kind;
  const char* name = kProjectionNames.at(static_cast<std::size_t>(kind));
  const bool has_landmarks = projection.landmarks || projection.landmark_rows;
  check_option(projection.tol >= 0 && projection.tol < 1, "tol", projection.tol,
               "must be at least 0 and below 1");
  if (const auto rank = projection.rank) {
    check_count("rank", *rank);
    check_option(kind != ProjectionKind::exact, "rank", *rank,
                 "projection = exact keeps the whole span; use nystrom");
    check_option(!has_landmarks, "rank", *rank, "the landmarks fix the rank; give one or the other");
  }
  check_option(!has_landmarks || kind == ProjectionKind::automatic || kind == ProjectionKind::nystrom,
               "projection", name, "landmarks are for projection = nystrom");
  check_option(!(projection.landmarks && projection.landmark_rows), "landmarks", "points and row numbers",
               "give one or the other");
  check_option(!projection.grid || kind == ProjectionKind::basis, "projection", name,
               "grid is for projection = basis");
  check_option(
      kind != ProjectionKind::fourier || is_shift_invariant(kernel), "projection", name,
      fmt::format("it needs a shift-invariant kernel (rbf, laplacian or matern), not {}", kernel.name()));
  check_option(kind != ProjectionKind::basis || !kernel.is<Precomputed>(), "projection", name,
               "it needs sampled curves, and a precomputed kernel has none");
}

Scale chosen_scale(const FeatureOptions& options) {
  // The columns of a curve are one quantity at many times, and must keep their common unit.
  const bool robust = is_shift_invariant(options.kernel) && options.projection.kind != ProjectionKind::basis;
  return options.scale.value_or(robust ? Scale::robust : Scale::none);
}

void validate_features(const FeatureOptions& options) {
  validate_kernel(options.kernel);
  validate_projection(options.projection, options.kernel);
  if (const auto share = options.contamination) {
    check_option(*share >= 0 && *share <= 0.25, "contamination", *share, "must be from 0 to 0.25");
  }
  if (options.kernel.is<Precomputed>()) {
    const Scale scale = chosen_scale(options);
    check_option(scale == Scale::none, "scale", kScaleNames.at(static_cast<std::size_t>(scale)),
                 "a precomputed kernel has no columns to scale");
    check_option(!options.resources.cluster || options.resources.cluster->size() == 1, "kernel",
                 "precomputed", "its rows cannot be spread over several processes");
  }
}

Sample checked_sample(const Rows& x, FeatureOptions& options) {
  validate_features(options);
  if (x.cols() == 0) throw DataError("x has no columns; at least 1 is needed");
  check_finite(x, "x");
  if (options.kernel.is<Precomputed>() && x.rows() != x.cols()) {
    throw DataError(
        fmt::format("a precomputed kernel must be square to fit, but x is {} x {}", x.rows(), x.cols()));
  }
  require_memory(matrix_bytes(x.rows(), 4),
                 fmt::format("keeping a few numbers for each of {} rows", x.rows()),
                 "spread the rows over several processes");
  Sample sample(x.rows(), options.sample_weight, options.random_state, options.resources.cluster);
  options.sample_weight.reset();
  return sample;
}

}  // namespace

Problem::Problem(const Rows& rows, FeatureOptions feature_options)
    : x(rows.data(), rows.rows(), rows.cols(), Eigen::OuterStride<>(rows.outerStride())),
      options(std::move(feature_options)),
      sample(checked_sample(x, options)) {
  const Scale scale = chosen_scale(options);
  report.set("n_samples", std::int64_t{sample.total_rows()});
  report.set("n_features", std::int64_t{x.cols()});
  base.kernel = options.kernel;
  base.scale = column_scales(scale, x, sample);
  check_domain(base.kernel, x, base.scale);
  if (options.projection.kind == ProjectionKind::basis) fit_basis(*this);
  if (needs_gamma(base.kernel)) {
    const RowList drawn = sample.draw(kBandwidthRows, Stream::bandwidth);
    base.kernel =
        with_median_gamma(base.kernel, base.kernel_inputs(sample.gather_rows(x, drawn)),
                          sample.gather(sample.weights(), drawn), options.contamination.value_or(0));
  }
  if (!is_trusted(base.kernel)) check_positive_definite(Pool(*this, sample.draw(1000, Stream::bandwidth)));
  report_kernel();
  report.set("scale", kScaleNames.at(static_cast<std::size_t>(scale)));
}

void Problem::report_kernel() {
  report.set("kernel", base.kernel.name());
  std::vector<double> gammas;
  static_cast<void>(map_leaves(base.kernel, [&](const Kernel& leaf) {
    if (const auto gamma = gamma_of(leaf)) gammas.push_back(*gamma);
    return leaf;
  }));
  if (gammas.size() == 1) report.set("gamma", gammas.front());
  if (gammas.size() > 1) report.set("gamma", gammas);
  if (const auto* poly = std::get_if<Polynomial>(&base.kernel.form())) {
    report.set("degree", std::int64_t{poly->degree});
    report.set("coef0", poly->coef0);
  }
  if (const auto* matern = std::get_if<Matern>(&base.kernel.form())) report.set("nu", matern->nu);
}

}  // namespace gramian::detail
