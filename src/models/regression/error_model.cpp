// What a fit learns of its own errors, from its held-out rows. intervals.hpp gives the method.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/checks.hpp"
#include "core/quantile.hpp"
#include "core/random.hpp"
#include "models/regression/held_out_rows.hpp"
#include "models/regression/intervals.hpp"
#include "models/regression/uncertainty.hpp"
#include "outliers/alarm_limit.hpp"

namespace gramian::detail {
namespace {

constexpr Index kFewestIntervalRows = 20;  // they can rank the ends of a 90% interval
constexpr double kHeaviestRow = 3;         // times the median weight, in the ranks
// Wider rows are curves or the like, and their errors' size is learned from the prediction alone.
constexpr Index kMostScaleColumns = 500;
// Of the median size, added to each before its logarithm, so that near misses do not decide the fit.
constexpr double kSizeOffset = 0.25;

Vector size_offsets(const Matrix& residuals, const Vector& weights) {
  return Vector::NullaryExpr(residuals.cols(), [&](Index t) {
    return std::max(kSizeOffset * positive_median(residuals.col(t).cwiseAbs(), weights), 1e-300);
  });
}

// Leaving a row out moves its prediction a little against its residual. Where predictions hardly vary
// otherwise, the scale could be read off that, so a little noise hides it. Copies get the same, and so stay
// copies.
Matrix dithered(const Matrix& predictions, const Vector& offsets, const HeldOutPlan& plan,
                std::uint64_t seed) {
  const Matrix noise = Matrix::NullaryExpr(predictions.rows(), predictions.cols(), [&](Index i, Index t) {
    return 2 * Random(seed + t, plan.observation_of(i)).uniform() - 1;
  });
  return predictions + noise * offsets.asDiagonal();
}

// The c for which exp(-c intensity) adds up to the number of zeros, by bisection of its logarithm.
double zero_decay(const Vector& intensities, const Vector& totals, const Vector& counts) {
  const double zeros = counts.dot((totals.array() == 0).cast<double>().matrix());
  double logarithm = 0;
  for (int halvings = 0; halvings < 30; ++halvings) {
    const bool has_more = counts.dot((-std::exp(logarithm) * intensities).array().exp().matrix()) >= zeros;
    logarithm += (has_more ? 256 : -256) * std::exp2(-halvings);
  }
  return std::exp(logarithm);
}

// A rank among a few heavy rows would be anywhere. A weight that counts many observations of one x, or that a
// half-life gave, stays as it is.
Vector capped(const Vector& weights, const Problem& problem) {
  const Sample& sample = problem.inputs.sample;
  if (problem.options.halflife || !problem.options.sample_weight) return weights;
  const Eigen::ArrayXd share =
      problem.held_out.leaving_weights().col(0).array() / (sample.weights().array() + 1e-300);
  const Eigen::ArrayXd of_one = weights.array() * share.min(1);
  const double cap =
      kHeaviestRow * positive_median(sample.on_pilot(of_one), sample.on_pilot(Vector::Ones(weights.size())));
  return (of_one > cap).select(weights.array() * cap / of_one, weights);
}

// A heavy row shows the size of the errors no better than a light one, so each observation counts once.
Vector once_each(const Problem& problem) {
  const Vector& weights = problem.inputs.sample.weights();
  if (problem.options.halflife) return weights;
  return weights.array() / (problem.held_out.leaving_weights().col(0).array() + 1e-300);
}

// The kernel was learned from the very rows that were left out, so new rows are off by this much more. And a
// few groups, or a few forecasts, show the size of their common errors only roughly.
double allowance_for(const Problem& problem, const HeldOutResiduals& found) {
  const Inputs& inputs = problem.inputs;
  const Sample& sample = inputs.sample;
  double factor = inputs.learned && problem.options.loss == Loss::squared ? inputs.learned->optimism : 1;
  if (sample.groups() != nullptr) {
    factor *= 1 + 2 / static_cast<double>(GroupNumbers::of(sample).ids.size() - 1);
  }
  if (sample.times() != nullptr) {
    factor *= 1 + 1 / (1 + sample.largest_size(found.splits.array().isNaN().select(0.0, found.splits)));
  }
  return std::sqrt(factor);
}

// A lambda far below the noise's makes q far too large. So the 1 in 1 + q grows fourfold for as long as the
// held-out residuals are then clearly likelier, under Laplace's law.
Vector noise_floors(const Matrix& residuals, const Matrix& q) {
  constexpr double kClearGain = 4;
  return Vector::NullaryExpr(q.cols(), [&](Index t) {
    const auto loss = [&](double floor) {
      const Eigen::ArrayXd scales = (floor + q.col(t).array()).sqrt();
      return scales.log().sum() + static_cast<double>(q.rows()) *
                                      std::log((residuals.col(t).array().abs() / scales).mean() + 1e-300);
    };
    double floor = 1;
    for (double next = 4; next < q.col(t).maxCoeff(); next *= 4) {
      if (loss(next) < loss(floor) - kClearGain) floor = next;
    }
    return floor;
  });
}

// What each of these rows went out with, unless all went out singly.
std::optional<Vector> held_out_units(const Problem& problem, const HeldOutResiduals& found,
                                     const RowList& rows) {
  const Sample& sample = problem.inputs.sample;
  if (!problem.held_out.needs_folds()) return std::nullopt;
  if (sample.is_dependent()) {
    return sample.gather(sample.groups() != nullptr ? *sample.groups() : found.splits, rows);
  }
  Vector observations = Vector::Zero(sample.rows());
  for (Index position = sample.first_live_row(); const Index row : sample.live()) {
    observations(row) = static_cast<double>(problem.held_out.observation_of(position++));
  }
  return sample.gather(observations, rows);
}

// The size of the errors, from some of the rows. Dependent ones share theirs, so the fit takes the same
// groups, or else the stretches that were held out.
FittedRegression fit_scale(const Problem& problem, const RowMatrix& x, Index columns, const Matrix& logs,
                           const Vector& counts, std::optional<Vector> units) {
  const RegressionOptions& of_mean = problem.options;
  const auto& coding = problem.inputs.base.coding;
  if (units && units->minCoeff() == units->maxCoeff()) units.reset();
  RegressionOptions options{.categorical = coding ? coding->categorical : of_mean.categorical,
                            .dates = problem.inputs.effects.dates,
                            .missing = of_mean.missing,
                            .groups = std::move(units),
                            .sample_weight = counts,
                            .random_state = of_mean.random_state};
  for (RowList* each : {&options.categorical, &options.dates}) {
    std::erase_if(*each, [&](Index j) { return j >= columns; });
  }
  const DependentRows rows(x, options);
  FittedRegression fitted = run_regression(rows.x, logs, rows.options, true);
  Regressor::State state = rows.finished(without_row_weights(fitted.model), logs).state();
  if (!options.dates.empty()) {  // a trend in the errors' logarithm is not to be followed far
    state.bounds.resize(2, logs.cols());
    state.bounds << logs.colwise().minCoeff(), logs.colwise().maxCoeff();
  }
  fitted.model = model_from<Regressor>(std::move(state));
  return fitted;
}

// `found` is of rates, and the errors are those of totals. In `sample`, a row's weight is not multiplied
// by its exposure.
ErrorRows add_error_model(RegressionFit& fit, const Problem& problem, const Sample& sample,
                          const HeldOutResiduals& found, Diagnostics& diagnostics) {
  const Inputs& inputs = problem.inputs;
  const Columns& y = problem.y;
  const RegressionOptions& options = problem.options;
  const Matrix& held_out = found.residuals;
  const Vector usable = held_out.array().isNaN().rowwise().any().select(0.0, sample.weights());
  if (sample.sum(usable.sum()) == 0) throw DataError("intervals need rows that differ from each other");
  const RowList drawn = sample.reweighted(usable).draw(kCalibrationRows, Stream::validation);
  const Vector exposure = sample.gather(options.exposure.value_or(Vector::Ones(y.rows())), drawn);
  const Matrix residuals = exposure.asDiagonal() * sample.gather(held_out, drawn);
  const Matrix totals = exposure.asDiagonal() * sample.gather(y, drawn);
  const Vector counts = observation_counts(sample.gather(capped(usable, problem), drawn));
  Regressor::State state = state_of(fit, response_of(options));
  const Matrix q = found.q.cols() > 0
                       ? sample.gather(found.q, drawn)
                       : Matrix(sample.stack(posterior_variances(state, take_stored(inputs.x, drawn), true)));
  if (!sample.is_dependent()) fit.uncertainty.floors = state.uncertainty.floors = noise_floors(residuals, q);
  const Matrix widened = widenings(state, q);
  const Matrix sizes = residuals.cwiseQuotient(widened).cwiseAbs();

  const bool has_columns = inputs.x.cols() <= kMostScaleColumns && inputs.has_table();
  const Index width = has_columns ? inputs.effects.group.value_or(inputs.x.cols()) : 0;
  const Vector offsets = size_offsets(sizes, counts);
  const RowMatrix columns =
      has_columns ? gather_dense(sample, inputs.x, drawn) : RowMatrix(totals - residuals);
  const Sample even(totals.rows(), {}, sample.seed());
  const HeldOutPlan copies(columns, totals, even);
  RowMatrix x = scale_inputs(columns, width, dithered(totals - residuals, offsets, copies, sample.seed()));
  Matrix logs = (sizes.rowwise() + offsets.transpose()).array().log();
  // Rounding parts the residuals of a few copies, which would then predict each other.
  for (Index i = 0; const Index original : copies.originals()) {
    x.row(i) = x.row(original);
    logs.row(i++) = logs.row(original);
  }
  const FittedRegression scale = fit_scale(problem, x, width, logs, sample.gather(once_each(problem), drawn),
                                           held_out_units(problem, found, drawn));
  pass_on_convergence(scale.diagnostics, "the size of the errors", diagnostics);

  const Matrix log_scales =
      scale.held_out.residuals.array().isNaN().select(logs, logs - scale.held_out.residuals);
  ErrorModel errors{scale.model, offsets, logs, logs, Vector(y.cols())};
  ErrorRows rows{drawn, counts, allowance_for(problem, found) * residuals,
                 scales_from(log_scales, offsets).cwiseProduct(widened)};
  for (Index t = 0; t < y.cols(); ++t) {
    const Vector scores = rows.residuals.col(t).cwiseQuotient(rows.scales.col(t));
    const RowList order = ascending_order(scores);
    double before = 0;
    for (Index rank = 0; const Index row : order) {
      errors.scores(rank, t) = scores(row);
      errors.counts(rank++, t) = before += counts(row);
    }
    errors.least(t) = is_never_negative(sample, y.col(t)) ? 0 : -std::numeric_limits<double>::infinity();
    if (!has_log_link(options.loss)) continue;
    const Vector intensities = claim_intensities(sample.gather(y.col(t) - held_out.col(t), drawn), exposure,
                                                 response_of(options).power);
    errors.zero_decay.conservativeResize(y.cols());
    errors.zero_chances.conservativeResize(errors.scores.rows(), y.cols());
    errors.zero_decay(t) = zero_decay(intensities, totals.col(t), counts);
    errors.zero_chances.col(t) = (-errors.zero_decay(t) * intensities(order)).array().exp();
  }
  check_result(errors.scores, "a held-out residual");
  fit.errors = std::move(errors);
  return rows;
}

}  // namespace

void check_rows_for_intervals(const Sample& sample) {
  check_option(
      sample.live_rows() >= kFewestIntervalRows, "intervals", true,
      fmt::format("they need at least {} rows, but n_samples = {}", kFewestIntervalRows, sample.live_rows()));
}

HeldOutRows assess_errors(RegressionFit& fit, const Problem& problem, const Rates& rates,
                          Diagnostics& diagnostics) {
  const Inputs& inputs = problem.inputs;
  const Sample& sample = inputs.sample;
  if (problem.options.loss == Loss::quantile) {
    if (problem.options.intervals) borrow_intervals(fit, problem, rates.totals(), diagnostics);
    return {};
  }
  HeldOutResiduals found;
  if (inputs.needs_held_out || sample.is_dependent()) {
    found = held_out_residuals(fit, problem, problem.options.intervals || sample.is_dependent(), diagnostics);
  }
  if (sample.is_dependent()) enter_held_out_loss(fit, problem, found);
  if (inputs.may_be_dependent) compare_with_stretches(fit, problem, found.residuals, diagnostics);
  const double mean_exposure =
      diagnostics.loss.total_exposure.value_or(sample.total_weight()) / sample.total_weight();
  assess_uncertainty(fit, inputs, problem.y, response_of(problem.options), problem.options.filter,
                     found.residuals, mean_exposure);
  if (found.q.cols() > 0) {
    const Matrix known =
        sample.gather(found.q, rows_with_weight((!found.q.col(0).array().isNaN()).cast<double>()));
    if (known.rows() > 0) fit.uncertainty.usual_q = known.colwise().mean();
  }
  HeldOutRows rows{found.residuals};
  if (problem.options.intervals) {
    rows.of_errors = add_error_model(fit, problem, rates.observed(), found, diagnostics);
  }
  return rows;
}

}  // namespace gramian::detail
