// fit_kernel_pca: project, screen the rows, find the directions, measure them and filter them.
#include <algorithm>

#include "core/checks.hpp"
#include "gram/method_options.hpp"
#include "gram/screen.hpp"
#include "kernel/traits.hpp"
#include "linalg/linalg.hpp"
#include "pca/components.hpp"
#include "pca/exact.hpp"
#include "pca/filtering.hpp"
#include "pca/folded.hpp"
#include "pca/pca_state.hpp"
#include "projection/project.hpp"

namespace gramian {
namespace {

using namespace detail;

constexpr Index kPreimageRows = 1000;

void validate_pca_options(const PcaOptions& options) {
  check_option(options.method != Method::reweighted, "method", "reweighted",
               "it is for regression; PCA takes auto, empirical, catoni or spherical");
  validate_method(options.method, options.epsilon, options.updates, options.contamination,
                  static_cast<bool>(options.estimator));
  validate_pca_filter(options);
  check_positive("solver_tol", options.solver_tol);
  if (const auto count = options.n_components) {
    check_count("n_components", *count);
  }
}

// Plain PCA has two short cuts, which give coordinates on little more than the wanted directions.
Coordinates pca_coordinates(Problem& problem, const PcaOptions& options) {
  if (!is_plain(options)) return within_span(project(problem).z);
  const Index n = problem.sample.live_rows();
  const Index count = options.n_components.value_or(n);
  const bool has_exact_route = suits_exact_route(problem);
  if (!has_exact_route || options.projection.kind != ProjectionKind::exact) {
    Projected projected =
        project(problem, has_exact_route && count < n / 8 ? Fallback::exact : Fallback::none);
    if (!projected.needs_exact) {
      auto folded = folded_coordinates(problem, projected.z, count, options.center);
      return folded ? std::move(*folded) : within_span(std::move(projected.z));
    }
  }
  return principal_coordinates(problem, count, options.center, options.solver_tol);
}

// Under a bounded kernel a far row is only orthogonal to the others, and no farther from their centre than
// they are. So its gap is looked for among the inputs.
Vector screen_features(const Problem& problem, const Coordinates& z, Index count, bool centred) {
  const double contamination = problem.options.contamination.value_or(0);
  FeatureMap inputs = problem.base;
  inputs.kernel = Linear{};
  Vector kept = is_shift_invariant(problem.base.kernel)
                    ? rows_before_gap(Coordinates(problem.x, problem.sample, inputs), contamination, true)
                    : rows_before_gap(z, contamination, centred);
  return trim_rows(z, std::move(kept), contamination, std::min<Index>(count, 30), centred);
}

// Cuts the components to the number asked for, or pads them with zeros.
KernelPca::State state_of(const FeatureMap& map, const Vector& centre, const Components& components,
                          const Vector& filter_weights, const PcaOptions& options) {
  const Index size = options.n_components.value_or(std::max<Index>((filter_weights.array() != 0).count(), 1));
  const Index found = std::min(size, components.variance.size());
  const auto padded = [&](const Vector& values) {
    Vector out = Vector::Zero(size);
    out.head(found) = values.head(found);
    return out;
  };
  Matrix outputs = Matrix::Zero(map.rank(), size + 1);
  for (Index j = 0; j < found && components.variance(j) > 0; ++j) outputs.col(j) = components.vectors.col(j);
  outputs.col(size) = centre;

  KernelPca::State state;
  state.map = map.then(outputs);
  state.offsets = linalg::transpose_times(outputs, centre);
  state.variance = padded(components.variance);
  state.empirical_variance = padded(components.empirical_variance);
  state.filter_weights = padded(filter_weights);
  return state;
}

RowMatrix preimage_rows(const Problem& problem, const Vector& kept) {
  if (problem.base.kernel.is<Linear>() || problem.base.kernel.is<Precomputed>()) return {};
  RowList rows = problem.sample.draw(kPreimageRows, Stream::anchors);
  std::erase_if(rows, [&](Index row) { return kept(row) == 0; });
  return problem.sample.gather_rows(problem.x, rows);
}

}  // namespace

KernelPca fit_kernel_pca(const Rows& x, const PcaOptions& options) {
  const Context context(options.resources);
  validate_pca_options(options);
  Problem problem(x, feature_part(options));
  const Sample& sample = problem.sample;
  Report& report = problem.report;
  if (const auto count = options.n_components) {
    check_option(
        static_cast<double>(*count) <= std::max(sample.count(), static_cast<double>(sample.total_rows())),
        "n_components", *count,
        fmt::format("it needs at least {} rows, but n_samples = {}", *count, sample.total_rows()));
  }
  Coordinates z = pca_coordinates(problem, options);
  require_square_memory(z.rank());
  report_method(report, options.method, options.epsilon, options.updates, options.contamination);
  report.set("center", options.center);

  const Index count = std::min(options.n_components.value_or(z.rank()), z.rank());
  Vector kept = Vector::Ones(x.rows());
  if (!is_plain(options)) z.keep();
  if (count > 0 && !is_plain(options) && (options.method == Method::automatic || options.contamination)) {
    kept = screen_features(problem, z, count, options.center);
    report_screen(report, sample, kept, options.contamination.has_value());
  }
  const Directions directions =
      find_directions(z, sample.weights().cwiseProduct(kept), count, options, report);
  const Components components = measure_components(z, directions, kept, options, report);

  KernelPca::State state = state_of(z.map(), directions.centre, components,
                                    filter_weights_of(components.variance, options, report), options);
  state.total_weight = sample.total_weight();
  state.preimage_rows = preimage_rows(problem, kept);
  state.weights = kept.cwiseProduct(directions.row_weights);
  report.set("n_components", std::int64_t{state.variance.size()});
  report.set("explained_variance", std::vector<double>(state.variance.begin(), state.variance.end()));
  report.set("trace_ratio", components.trace_ratio);
  state.report = std::move(report);
  return KernelPca(std::make_shared<const KernelPca::State>(std::move(state)));
}

}  // namespace gramian
