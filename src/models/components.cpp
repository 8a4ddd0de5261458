#include "models/components.hpp"

#include <algorithm>
#include <limits>

#include "core/checks.hpp"
#include "core/quantile.hpp"
#include "features/subsample.hpp"
#include "linalg/linalg.hpp"
#include "robust/centre.hpp"
#include "robust/rules.hpp"
#include "solve/filter.hpp"

namespace gramian::detail {
namespace {

constexpr Index kPreimageRows = 1000;

struct Components {
  Matrix vectors;             // one in each column
  Vector variance;            // as the estimator has it, decreasing
  Vector empirical_variance;  // the plain mean of squares of all rows
};

// A few rows may hold up a component, or hold so much variance that weighting them down left it out.
void warn_of_dominant_rows(const Coordinates& scores, const Vector& weights, const Vector& captured,
                           const Vector& plain, Diagnostics& diagnostics) {
  for (Index j = 0; j < std::min<Index>(scores.rank(), 3) && captured(j) > 1e-12 * captured(0); ++j) {
    if (!is_dominated(scores.sample(), scores.times(Vector::Unit(scores.rank(), j)).cwiseAbs2(), weights)) {
      continue;
    }
    diagnostics.warn(Warning::Kind::data,
                     "a few rows dominate component {}, with over half of its energy; set contamination if "
                     "they are errors",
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
  const Spectrum found = leading_of(estimate, count);
  const Vector& weights = rows.weights();
  const Coordinates scores = z.rebased(estimate.moments.mean, found.vectors);
  const bool is_classical = stages.is_classical();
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
    warn_of_dominant_rows(scores, weights, captured, estimate.plain_variance, diagnostics);
  }
  diagnostics.estimate.trace_ratio = captured.sum() > 0 ? variance.sum() / captured.sum() : 1;

  const RowList order = ascending_order(-variance);
  const Vector signs = signs_of(scores, weights);
  Components components{Matrix(z.rank(), scores.rank()), take(variance, order),
                        take(empirical, order).cwiseMin(std::numeric_limits<double>::max())};
  for (Index j = 0; j < scores.rank(); ++j) {
    components.vectors.col(j) = signs(order[j]) * found.vectors.col(order[j]);
  }
  return components;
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
  if ((base.kernel.is<Linear>() && !base.function) || base.kernel.is<Precomputed>()) return {};
  RowList rows = inputs.sample.draw(kPreimageRows, Stream::anchors);
  std::erase_if(rows, [&](Index row) { return influence(row) == 0; });
  return inputs.sample.gather_rows(inputs.x, rows);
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
  const Components components = measure(inputs, z, rows, estimate, stages, count, diagnostics);
  const Vector filter_weights = filter_weights_of(components.variance, options, diagnostics);

  // They are cut to the number asked for, or padded with zeros.
  const Index size = options.n_components.value_or(std::max<Index>((filter_weights.array() != 0).count(), 1));
  const Index found = std::min(size, components.variance.size());
  const auto padded = [&](const Vector& values) {
    Vector out = Vector::Zero(size);
    out.head(found) = values.head(found);
    return out;
  };
  Matrix outputs = Matrix::Zero(z.rank(), size + 1);
  for (Index j = 0; j < found && components.variance(j) > 0; ++j) outputs.col(j) = components.vectors.col(j);
  outputs.col(size) = estimate.moments.mean;

  KernelPca::State state{z.map().then(outputs),
                         linalg::transpose_times(outputs, estimate.moments.mean),
                         padded(components.variance),
                         padded(components.empirical_variance),
                         padded(filter_weights),
                         inputs.sample.total_weight(),
                         preimage_rows(inputs, rows.influence.col(0)),
                         rows.influence.col(0),
                         {}};
  if (estimate.row_weights) state.weights.array() *= estimate.row_weights->array();
  diagnostics.explained_variance.assign(state.variance.begin(), state.variance.end());
  return state;
}

}  // namespace gramian::detail
