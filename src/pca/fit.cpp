// fit_kernel_pca: the projection, the directions, their variances and signs, and the filter.
#include <algorithm>
#include <cmath>

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "core/quantile.hpp"
#include "filter/filter_rules.hpp"
#include "gram/centre.hpp"
#include "gram/clipped.hpp"
#include "gram/screen.hpp"
#include "kernel/traits.hpp"
#include "linalg/linalg.hpp"
#include "pca/directions.hpp"
#include "pca/exact.hpp"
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
  validate_filter(options.filter);
  validate_regularization(options.regularization);
  check_option(!std::holds_alternative<ConjugateGradient>(options.filter), "filter", "cg",
               "it depends on a target, and PCA has none");
  check_option(!std::holds_alternative<Lepski>(options.regularization), "regularization", "lepski",
               "it depends on a target, and PCA has none");
  check_positive("solver_tol", options.solver_tol);
  if (const auto count = options.n_components)
    check_option(*count >= 1, "n_components", *count, "must be at least 1");
  if (options.steps) {
    validate_steps(options.filter, *options.steps);
    check_option(options.regularization.index() == 0, "steps", *options.steps,
                 "regularization is given too; they are two ways of giving lambda");
  }
}

// Under a bounded kernel no row can be gross and the tails are light, so there is nothing to be robust to.
bool is_plain(const PcaOptions& options) {
  return options.method == Method::empirical ||
         (options.method == Method::automatic && !options.contamination &&
          is_shift_invariant(options.kernel));
}

Coordinates pca_coordinates(Problem& problem, const PcaOptions& options) {
  const Index n = problem.sample.live_rows();
  const bool has_exact_route =
      is_plain(options) &&
      feature_dimension(problem.base.kernel, problem.x.cols()) >= static_cast<double>(n) &&
      !problem.base.kernel.is<Linear>();
  if (!has_exact_route || options.projection.kind != ProjectionKind::exact) {
    const bool few_components = options.n_components.value_or(n) < n / 8;
    Projected projected =
        project(problem, has_exact_route && few_components ? Fallback::exact : Fallback::none);
    if (!projected.needs_exact) return within_span(std::move(projected.z));
  }
  return principal_coordinates(problem, options.n_components.value_or(n), options.center, options.solver_tol);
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

Directions find_directions(const Coordinates& z, const Vector& weights, Index count,
                           const PcaOptions& options, Report& report) {
  if (is_plain(options) || count == 0 ||
      (options.method == Method::automatic && is_shift_invariant(options.kernel))) {
    if (options.method == Method::automatic)
      report.note("a bounded kernel has light tails, so the rows are not weighted");
    return plain_directions(z, weights, count, options.center);
  }
  if (options.method == Method::catoni) return catoni_directions(z, weights, count, options);
  if (options.method == Method::spherical) return spherical_directions(z, weights, count, options.center);
  return automatic_directions(z, weights, count, options.center, report);
}

Vector mean_squares(const Coordinates& scores, const Vector& weights) {
  const Vector shares = weights / scores.sample().sum(weights.sum());
  return scores.sum_blocks(scores.rank(), 1, [&](Range r, const Columns& block, Matrix& total) {
    total += (shares.segment(r.begin, r.size).cwiseSqrt().asDiagonal() * block)
                 .colwise()
                 .squaredNorm()
                 .transpose();
  });
}

// +1 or -1, to make the score of largest magnitude positive; the first of them, if rounding alone parts them.
Vector signs_of(const Coordinates& scores, const Vector& weights) {
  const Subsample pilot(scores, weights, std::clamp<Index>(20'000'000 / (scores.rank() + 1), 2000, 30'000));
  Vector signs(scores.rank());
  for (Index j = 0; j < signs.size(); ++j) {
    const Vector sizes = (pilot.weights.array() > 0).select(pilot.z.col(j).cwiseAbs(), 0.0);
    const double large = (1 - 1e-7) * sizes.maxCoeff();
    const Index row =
        std::find_if(sizes.begin(), sizes.end(), [&](double size) { return size >= large; }) - sizes.begin();
    signs(j) = row < sizes.size() && pilot.z(row, j) < 0 ? -1 : 1;
  }
  return signs;
}

// A few rows may hold up a component, or hold so much variance that weighting them down left it out.
void warn_of_dominant_rows(Report& report, const Coordinates& scores, const Vector& weights,
                           const Vector& captured) {
  for (Index j = 0; j < std::min<Index>(scores.rank(), 3); ++j) {
    if (captured(j) <= 1e-12 * captured(0)) break;
    if (!is_dominated(scores.sample(), scores.times(Vector::Unit(scores.rank(), j)).cwiseAbs2(), weights))
      continue;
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

// mu zeta(mu) for each variance.
Vector filter_weights_of(const Vector& variance, const PcaOptions& options, Report& report) {
  const Index positive = (variance.array() > 0).count();
  const double largest = positive > 0 ? variance(0) : 0;
  double regularization = positive > 0 ? variance(positive - 1) : 0;
  if (const auto* given = std::get_if<double>(&options.regularization)) regularization = *given;
  if (const auto* list = std::get_if<std::vector<double>>(&options.regularization)) {
    const auto distance = [&](double value) {
      return std::abs(std::log((value + 1e-300) / (regularization + 1e-300)));
    };
    regularization = *std::min_element(list->begin(), list->end(),
                                       [&](double a, double b) { return distance(a) < distance(b); });
  }
  std::optional<std::int64_t> steps = options.steps;
  if (is_iterative(options.filter) && !steps && regularization > 0) {
    const bool chosen = options.regularization.index() == 0;
    steps = steps_for(options.filter, chosen ? std::max(regularization, 1e-10 * largest) : regularization,
                      largest);
  }
  report.set("filter", filter_name(options.filter));
  report.set("regularization",
             steps ? regularization_after(options.filter, *steps, largest) : regularization);
  if (steps) report.set("steps", *steps);
  const Vector values = steps ? filter_values_after(options.filter, variance, *steps)
                              : filter_values(options.filter, variance, regularization);
  if (std::holds_alternative<Cutoff>(options.filter)) return (values.array() > 0).cast<double>();
  return variance.cwiseProduct(values);
}

Vector padded(const Vector& values, Index size) {
  Vector out = Vector::Zero(size);
  out.head(std::min(size, values.size())) = values.head(std::min(size, values.size()));
  return out;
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
  const Vector weights = sample.weights().cwiseProduct(kept);
  Directions directions = find_directions(z, weights, count, options, report);

  const Coordinates scores = z.rebased(directions.centre, directions.spectrum.vectors);
  const Vector captured = is_plain(options) ? directions.spectrum.values : mean_squares(scores, weights);
  const Vector empirical = sample.mean(kept) == 1 ? captured : mean_squares(scores, sample.weights());
  Vector variance = directions.spectrum.values;
  if (directions.needs_variances)
    variance = (variance.array() > 0).select(clipped_energies(scores, weights, captured), 0.0);
  if (options.method != Method::empirical && count > 0 && !is_shift_invariant(options.kernel)) {
    warn_of_dominant_rows(report, scores, weights, captured);
  }
  const RowList order = ascending_order(-variance);
  variance = take(variance, order);

  KernelPca::State state;
  state.filter_weights = filter_weights_of(variance, options, report);
  const Index size =
      options.n_components.value_or(std::max<Index>((state.filter_weights.array() != 0).count(), 1));
  const Vector signs = signs_of(scores, weights);
  Matrix outputs = Matrix::Zero(z.rank(), size + 1);
  for (Index j = 0; j < std::min(size, count) && variance(j) > 0; ++j) {
    outputs.col(j) = signs(order[j]) * directions.spectrum.vectors.col(order[j]);
  }
  outputs.col(size) = directions.centre;
  state.map = z.map().then(outputs);
  state.offsets = linalg::transpose_times(outputs, directions.centre);
  state.variance = padded(variance, size);
  state.empirical_variance =
      padded(take(empirical, order), size).cwiseMin(std::numeric_limits<double>::max());
  state.filter_weights = padded(state.filter_weights, size);
  state.total_weight = sample.total_weight();
  if (!options.kernel.is<Linear>() && !options.kernel.is<Precomputed>()) {
    RowList rows = sample.draw(kPreimageRows, Stream::anchors);
    std::erase_if(rows, [&](Index row) { return kept(row) == 0; });
    state.preimage_rows = sample.gather_rows(x, rows);
  }
  state.weights = kept.cwiseProduct(directions.row_weights);
  report.set("n_components", std::int64_t{size});
  report.set("explained_variance", std::vector<double>(state.variance.begin(), state.variance.end()));
  report.set("trace_ratio", captured.sum() > 0 ? variance.sum() / captured.sum() : 1.0);
  state.report = std::move(report);
  return KernelPca(std::make_shared<const KernelPca::State>(std::move(state)));
}

}  // namespace gramian
