#include "models/pca/components.hpp"

#include <algorithm>
#include <limits>

#include "core/checks.hpp"
#include "core/quantile.hpp"
#include "features/subsample.hpp"
#include "gram/sample_size.hpp"
#include "linalg/linalg.hpp"
#include "models/pca/alarm_limits.hpp"
#include "robust/centre.hpp"
#include "robust/rules.hpp"
#include "select/component_count.hpp"
#include "solve/filter.hpp"

namespace gramian::detail {
namespace {

constexpr Index kPreimageRows = 1000;

struct Components {
  Matrix vectors;             // one in each column
  Vector variance;            // as the estimator has it, decreasing
  Vector empirical_variance;  // the plain mean of squares of all rows
  Vector later_variance;      // of some further ones

  [[nodiscard]] Components head(Index count) const {
    const Index later = std::min((variance.array() > 0).count() - count, kSpareDirections);
    return {vectors.leftCols(count), variance.head(count), empirical_variance.head(count),
            variance.segment(count, std::max<Index>(later, 0))};
  }
};

// A few rows may hold up a component, or hold so much variance that weighting them down left it out.
void warn_of_dominant_rows(const Coordinates& scores, const Vector& weights, const Vector& captured,
                           const Vector& plain, Diagnostics& diagnostics) {
  for (Index j = 0; j < std::min<Index>(captured.size(), 3) && captured(j) > 1e-12 * captured(0); ++j) {
    if (!is_dominated(scores.sample(), scores.times(Vector::Unit(scores.rank(), j)).cwiseAbs2(), weights)) {
      continue;
    }
    diagnostics.warn(Warning::Kind::data,
                     "a few rows dominate component {}, with over half of its sum of squares; set "
                     "contamination if they are errors",
                     j + 1);
    return;
  }
  const Index last = plain.size() - 1;
  if (last < 0 || captured(last) >= plain(last) / 4 || plain(last) <= 1e-12 * plain(0)) return;
  diagnostics.warn(Warning::Kind::data,
                   "a few rows dominate plain PCA, in directions that these components leave out; "
                   "method = empirical shows them");
}

Components measure(const Inputs& inputs, const Coordinates& z, const CountedRows& rows,
                   const Estimate& estimate, const Stages& stages, Index count, Diagnostics& diagnostics) {
  const Sample& sample = inputs.sample;
  const bool is_classical = stages.is_classical();
  // The short cuts of classical kernel PCA give coordinates on the wanted directions alone.
  const Index spare = is_classical && !z.map().kernel.is<Linear>() ? 0 : kSpareDirections;
  const Spectrum found = leading_of(estimate, std::min(count + spare, z.rank()));
  count = std::min(count, found.values.size());
  const Vector& weights = rows.weights();
  const Coordinates scores = z.rebased(estimate.moments.mean, found.vectors);
  const Vector origin = Vector::Zero(scores.rank());
  const Vector captured = is_classical ? found.values : mean_squares(scores, origin, weights);
  const Vector empirical = sample.everywhere(weights == sample.weights())
                               ? captured
                               : mean_squares(scores, origin, sample.weights());
  Vector variance = found.values;
  if (estimate.needs_variances) {
    const bool is_plain = stages.is_automatic && stages.estimator.settings.values_are_real;
    variance =
        (variance.array() > 0).select(is_plain ? captured : clipped_energies(scores, weights, captured), 0.0);
  }
  if (!is_classical && !inputs.traits.bounded) {
    warn_of_dominant_rows(scores, weights, captured.head(count), estimate.plain_variance, diagnostics);
  }
  const double plain_sum = empirical.head(count).sum();
  diagnostics.estimate.trace_ratio = plain_sum > 0 ? variance.head(count).sum() / plain_sum : 1;

  RowList order = ascending_order(-variance.head(count));
  for (const Index later : ascending_order(-variance.tail(scores.rank() - count))) {
    order.push_back(count + later);
  }
  const Vector signs = signs_of(scores, weights);
  return Components{(found.vectors * signs.asDiagonal())(Eigen::indexing::all, order),
                    take(variance, order),
                    take(empirical, order).cwiseMin(std::numeric_limits<double>::max()),
                    {}}
      .head(count);
}

// By default the last positive variance; from a list, the value nearest to that.
Strength pca_strength(const Vector& variance, const ComponentOptions& options) {
  if (options.steps) return {.steps = *options.steps};
  if (const auto* given = std::get_if<double>(&options.regularization)) return {*given};
  const Index positive = (variance.array() > 0).count();
  const double last = positive > 0 ? variance(positive - 1) : 0;
  if (const auto* list = std::get_if<std::vector<double>>(&options.regularization)) {
    return {std::ranges::min(
        *list, {}, [&](double value) { return std::abs(std::log((value + 1e-300) / (last + 1e-300))); })};
  }
  // The steps of an iteration must stay countable.
  return {positive > 0 && definition_of(options.filter).counts_steps() ? std::max(last, 1e-10 * variance(0))
                                                                       : last};
}

// mu zeta(mu)
Vector filter_weights_of(const Vector& variance, const ComponentOptions& options, Diagnostics& diagnostics) {
  const Strength strength = resolved(pca_strength(variance, options), options.filter, variance);
  describe_filter(options.filter, {strength}, diagnostics.filter);
  const Vector values = filter_at(options.filter, variance, strength);
  if (definition_of(options.filter).is_projector) return (values.array() > 0).cast<double>();
  return variance.cwiseProduct(values);
}

RowMatrix preimage_rows(const Inputs& inputs, const Vector& influence) {
  const FeatureMap& base = inputs.base;
  if ((base.kernel.is<Linear>() && !base.function) || !inputs.has_table()) return {};
  RowList rows = inputs.sample.draw(kPreimageRows, Stream::anchors);
  std::erase_if(rows, [&](Index row) { return influence(row) == 0; });
  const RowMatrix found = base.repaired(gather_dense(inputs.sample, inputs.x, rows));
  return found.hasNaN() ? RowMatrix(found.unaryExpr(&ColumnCoding::code_of)) : found;
}

// The components are cut to the number asked for, or padded with zeros. The centre comes last.
Matrix output_directions(const Components& components, Index size, const Vector& centre) {
  Matrix outputs = Matrix::Zero(centre.size(), size + 1);
  for (Index j = 0; j < std::min(size, components.variance.size()) && components.variance(j) > 0; ++j) {
    outputs.col(j) = components.vectors.col(j);
  }
  outputs.col(size) = centre;
  return outputs;
}

KernelPca::State filtered(const Coordinates& z, const Vector& centre, const Components& components,
                          const ComponentOptions& options, Diagnostics& diagnostics) {
  const Vector filter_weights = filter_weights_of(components.variance, options, diagnostics);
  const Index size = options.n_components.value_or(std::max<Index>((filter_weights.array() != 0).count(), 1));
  const Index found = std::min(size, components.variance.size());
  const auto padded = [&](const Vector& values) {
    Vector out = Vector::Zero(size);
    out.head(found) = values.head(found);
    return out;
  };
  const Matrix outputs = output_directions(components, size, centre);
  const bool is_cut = found < components.variance.size();
  return {.map = z.map().then(outputs),
          .offsets = linalg::transpose_times(outputs, centre),
          .variance = padded(components.variance),
          .empirical_variance = padded(components.empirical_variance),
          .filter_weights = padded(filter_weights),
          .total_weight = z.sample().total_weight(),
          .later_variance = is_cut ? components.head(found).later_variance : components.later_variance};
}

// The trace, where the estimator gives a whole matrix of the columns. Otherwise the components' own
// variances, and the mean of what they leave of each row.
double total_variance(const KernelPca::State& state, const Estimate& estimate,
                      const TrainingDistances& distances) {
  if (state.map.kernel.is<Linear>() && estimate.moments.second.size() > 0 && !estimate.needs_variances) {
    return std::max(estimate.moments.second.trace(), state.variance.sum());
  }
  const Vector taken = state.filter_weights.array() * (2 - state.filter_weights.array());
  return std::max(taken.dot(state.variance) + distances.mean_error(estimate.needs_variances),
                  state.variance.sum());
}

Index chosen_count(const Inputs& inputs, const Coordinates& z, const Estimate& estimate,
                   const Vector& variance, double total, const ComponentOptions& options,
                   Diagnostics& diagnostics) {
  if (const auto share = options.variance_share) {
    diagnostics.components_kept = fmt::format("{} of the variance", *share);
    if (variance.sum() < *share * total) {
      diagnostics.warn(Warning::Kind::convergence,
                       "the projection holds only {:.3g} of the variance, so every component was kept; raise "
                       "rank, or lower tol",
                       variance.sum() / total);
    }
    return components_for_variance(variance, *share * total);
  }
  diagnostics.components_kept = "above the noise";
  const double n = (estimate.size ? *estimate.size : sample_size(z, inputs.sample.weights())).effective();
  return inputs.base.kernel.is<Linear>() ? components_above_noise(variance, n, inputs.base.input_size())
                                         : kernel_components_above_noise(variance, n);
}

}  // namespace

void check_component_count(const Sample& sample, std::optional<Index> count) {
  if (!count) return;
  check_option(
      static_cast<double>(*count) <= std::max(sample.count(), static_cast<double>(sample.total_rows())),
      "n_components", *count,
      fmt::format("it needs at least {} rows, but n_samples = {}", *count, sample.total_rows()));
}

KernelPca::State components_from(const Inputs& inputs, const Coordinates& z, const CountedRows& rows,
                                 const Estimate& estimate, const Stages& stages,
                                 const ComponentOptions& options, Diagnostics& diagnostics) {
  const Index count = std::min(options.n_components.value_or(z.rank()), z.rank());
  Components components = measure(inputs, z, rows, estimate, stages, count, diagnostics);
  const Vector& centre = estimate.moments.mean;
  const auto distances_under = [&](const KernelPca::State& state) {
    return TrainingDistances(state, inputs, z, output_directions(components, state.variance.size(), centre),
                             rows.weights(), options.false_alarms);
  };
  std::optional<double> total;
  if ((options.variance_share || options.choose_components) && components.variance.size() > 0) {
    const KernelPca::State all = filtered(z, centre, components, {}, diagnostics);
    total = inputs.knows_diagonal ? total_variance(all, estimate, distances_under(all)) : all.variance.sum();
    components =
        components.head(chosen_count(inputs, z, estimate, components.variance, *total, options, diagnostics));
  }

  KernelPca::State state = filtered(z, centre, components, options, diagnostics);
  state.keeps_all = !total && !options.n_components && options.regularization.index() == 0 && !options.steps;
  if (state.keeps_all) diagnostics.components_kept = "all";
  state.weights = rows.influence.col(0);
  if (estimate.row_weights) state.weights.array() *= estimate.row_weights->array();
  if (inputs.knows_diagonal) {
    const TrainingDistances distances = distances_under(state);
    state.total_variance = total ? *total : total_variance(state, estimate, distances);
    set_alarm_limits(state, inputs, distances, options.false_alarms);
    diagnostics.explained_share = state.total_variance > 0 ? state.variance.sum() / state.total_variance : 0;
    diagnostics.alarms = {options.false_alarms, {state.limits(0), state.limits(1)}};
  }
  state.preimage_rows = preimage_rows(inputs, rows.influence.col(0));
  if (inputs.is_linear_in_span) state.map = state.map.on_columns();
  diagnostics.explained_variance.assign(state.variance.begin(), state.variance.end());
  return state;
}

}  // namespace gramian::detail
