#include "features/inputs.hpp"

#include "cells/fit_cells.hpp"
#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/names.hpp"
#include "core/quantile.hpp"
#include "features/basis.hpp"
#include "features/fitted_kernel.hpp"
#include "features/pool.hpp"
#include "kernel/bandwidth.hpp"
#include "kernel/traits.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// What a matrix or a basis may be off by if it was computed in single precision.
constexpr double kSinglePrecision = 1e-5;

Sample checked_sample(const AnyRows& x, const FeatureOptions& options, const InputPlan& plan) {
  if (x.cols() == 0) throw DataError("x has no columns; at least 1 is needed");
  check_cells(x, "x", imputes(options.missing, options.kernel, x));
  if (options.kernel.is<Precomputed>() && x.rows() != x.cols()) {
    throw DataError(
        fmt::format("a precomputed kernel must be square to fit, but x is {} x {}", x.rows(), x.cols()));
  }
  require_memory(matrix_bytes(x.rows(), 4),
                 fmt::format("keeping a few numbers for each of {} rows", x.rows()),
                 "spread the rows over several processes");
  return Sample(x.rows(), options.sample_weight, options.random_state, options.resources.cluster)
      .dependent(plan.groups, plan.time)
      .aged(options.halflife);
}

// Each of these would spell the rows out, or hold as much.
void check_suits_wide_sparse(const FeatureOptions& options, const InputPlan& plan) {
  const std::string rule =
      fmt::format("it needs dense rows, or sparse ones of at most {} columns", kMostSpelledOutColumns);
  const Projection& projection = options.projection;
  check_option(traits_of(options.kernel).takes_sparse || options.kernel.is<Precomputed>(), "kernel",
               options.kernel.name(), rule);
  check_option(options.missing != Missing::impute, "missing", "impute", rule);
  check_option(options.scale != Scale::learned, "scale", "learned", rule);
  check_option(plan.categorical.empty(), "categorical", "given", rule);
  check_option(!projection.subspace && !projection.function, "projection", "custom", rule);
  check_option(projection.kind != ProjectionKind::fourier && projection.kind != ProjectionKind::basis,
               "projection", name_of(projection.kind), rule);
}

void check_categorical(const AnyRows& x, const RowList& columns) {
  for (const Index column : columns) {
    check_option(column >= 0 && column < x.cols() && std::ranges::count(columns, column) == 1, "categorical",
                 column, fmt::format("it must list columns from 0 to {}, each once", x.cols() - 1));
  }
  check_codes(x, columns);
}

// The steps as far as the cell stage.
FeatureMap cell_steps(const AnyRows& x, const Sample& sample, const FeatureOptions& options,
                      const InputPlan& plan, Diagnostics& diagnostics) {
  FeatureMap base;
  base.fills_gaps = imputes(options.missing, options.kernel, x);
  if (base.fills_gaps) {
    diagnostics.imputed_cells = static_cast<Index>(sample.sum(static_cast<double>(count_gaps(x))));
  }
  if (diagnostics.imputed_cells == sample.total_rows() * x.cols()) throw DataError("every cell of x is NaN");
  const bool finds_wild_cells = plan.repairs_cells && can_judge_cells(x, sample);
  if (!base.fills_gaps && !finds_wild_cells) return base;
  base.cells = std::make_shared<const CellModel>(
      fit_cell_model(x, sample,
                     {finds_wild_cells, options.contamination.value_or(0), plan.categorical,
                      plan.cell_estimator, diagnostics.imputed_cells > 0}));
  base.repairs_cells = finds_wild_cells && base.cells->tolerance;
  if (!base.fills_gaps && !base.repairs_cells) base.cells.reset();
  return base;
}

// Of the cells that are there, the share with a weight below one half.
double wild_share(const Inputs& inputs, const RowList& drawn) {
  const RowMatrix rows = gather_dense(inputs.sample, inputs.x, drawn);
  const Vector weights = inputs.sample.gather(inputs.sample.weights(), drawn);
  const Matrix is_wild =
      (inputs.base.cells->weights(rows).array() < 0.5 && !rows.array().isNaN()).cast<double>();
  return weights.dot(is_wild.rowwise().mean()) / weights.sum();
}

Inputs with_cell_stage(const AnyRows& x, const FeatureOptions& options, const InputPlan& plan,
                       Diagnostics& diagnostics) {
  Sample sample = checked_sample(x, options, plan);
  if (is_wide_sparse(x)) check_suits_wide_sparse(options, plan);
  if (!sample.everywhere(is_wide_sparse(x)) && !sample.everywhere(!is_wide_sparse(x))) {
    throw DataError("x is sparse on some processes, and dense on others");
  }
  check_categorical(x, plan.categorical);
  FeatureMap base = cell_steps(x, sample, options, plan, diagnostics);
  Inputs inputs{x, std::move(sample), std::move(base), traits_of(options.kernel)};
  if (plan.draws_gaps && diagnostics.imputed_cells > 0) draw_gaps(inputs);
  return inputs;
}

// The columns of a curve are one quantity at many times, and a user's projection is made for the user's
// units. Among wide sparse columns, standardising would make the rarest count most.
Scale chosen_scale(const AnyRows& x, const FeatureOptions& options, const InputPlan& plan) {
  const Projection& projection = options.projection;
  const bool keeps_units = projection.kind == ProjectionKind::basis || projection.subspace ||
                           projection.function || is_wide_sparse(x);
  if (options.scale == Scale::learned) return traits_of(options.kernel).tabular ? Scale::none : Scale::robust;
  const Scale of_radial = plan.pools_scales ? Scale::pooled : Scale::robust;
  return options.scale.value_or(traits_of(options.kernel).radial && !keeps_units ? of_radial : Scale::none);
}

// Returns whether it standardised them. Under the linear kernel every column is a coordinate, and none can
// hide.
bool review_columns(Inputs& inputs, bool may_standardise, Diagnostics& diagnostics) {
  // A share of the energy is the square of a ratio of sizes, so this one is a tenth of the default `tol`.
  constexpr double kHiddenRatio = 100;
  FeatureMap& base = inputs.base;
  if (inputs.traits.bounded || !inputs.traits.semidefinite || base.kernel.is<Linear>()) return false;
  if (is_wide_sparse(inputs.x)) return false;
  const RowList drawn = inputs.sample.draw(kBandwidthRows, Stream::bandwidth);
  const RowMatrix rows = base.kernel_inputs(gather_dense(inputs.sample, inputs.x, drawn));
  const Vector weights = inputs.sample.gather(inputs.sample.weights(), drawn);
  Vector centres(rows.cols());
  Vector spreads(rows.cols());
  double least = std::numeric_limits<double>::infinity();
  double largest = 0;
  for (Index j = 0; j < rows.cols(); ++j) {
    centres(j) = median(rows.col(j), weights);
    spreads(j) = robust_scale(rows.col(j), weights);
    if (is_constant(rows.col(j))) continue;
    least = std::min(least, spreads(j));
    largest = std::max(largest, std::abs(centres(j)) + spreads(j));
  }
  if (largest <= kHiddenRatio * least) return false;
  inputs.hides_columns = !may_standardise;
  if (!may_standardise) return false;
  base.shift = centres;
  base.scale = spreads;
  diagnostics.notes.emplace_back(
      "the columns differ so much in size, or lie so far from 0, that they were centred and scaled; "
      "scale = none keeps them as they are");
  return true;
}

void set_subspace(Inputs& inputs, const Matrix& basis) {
  if (basis.rows() != inputs.x.cols() || basis.cols() == 0) {
    throw DataError(
        fmt::format("projection: the basis is {} x {}; it needs a row for each of the {} columns of x, "
                    "and a column for each direction",
                    basis.rows(), basis.cols(), inputs.x.cols()));
  }
  check_finite_columns(basis, "the projection's basis");
  const double error = (linalg::transpose_times(basis, basis) - Matrix::Identity(basis.cols(), basis.cols()))
                           .cwiseAbs()
                           .maxCoeff();
  if (!(error <= kSinglePrecision)) {
    throw DataError(
        fmt::format("projection: the columns of the basis are not orthonormal (B'B is off the identity "
                    "by {:.3g}); take the Q of its QR factorisation, or pass a function",
                    error));
  }
  inputs.base.analysis = inputs.base.synthesis = basis;
}

void set_function(Inputs& inputs, const FeatureFunction& function) {
  const RowMatrix probe = gather_dense(inputs.sample, inputs.x, inputs.sample.draw(2, Stream::pilot));
  inputs.base.function_size = function(inputs.base.kernel_inputs(probe)).cols();
  check_option(inputs.base.function_size > 0, "projection", "a function", "it returned no features");
  inputs.base.function = function;
}

// A function or a matrix declares nothing. Its values show what it is, so that it gets the rules that the
// same kernel gets by name.
KernelTraits measured_traits(const Inputs& inputs) {
  Matrix values = Pool(inputs, inputs.sample.draw(kBandwidthRows, Stream::bandwidth)).matrix();
  const double largest = values.cwiseAbs().maxCoeff();
  if (largest == 0) return {};
  values /= largest;
  if ((values - values.transpose()).cwiseAbs().maxCoeff() > kSinglePrecision) {
    throw DataError("the kernel is not symmetric: k(a, b) differs from k(b, a) on these data");
  }
  const auto is_level = [](const Vector& energies) {
    return (energies.array() == 0 || energies.array() >= (1 - kSinglePrecision) * energies.maxCoeff()).all();
  };
  const bool bounded =
      is_level(values.diagonal()) && is_level(Pool(inputs, inputs.sample.pilot()).diagonal());
  const bool local = bounded && values.minCoeff() >= 0;
  values.diagonal().array() += kSinglePrecision / 10 * values.norm();
  if (!linalg::cholesky_in_place(values)) refuse_indefinite_kernel();
  return {.bounded = bounded, .local = local};
}

Inputs under_named_kernel(const AnyRows& given, const FeatureOptions& options, const InputPlan& plan,
                          Diagnostics& diagnostics) {
  Inputs inputs = with_cell_stage(given, options, plan, diagnostics);
  const AnyRows& x = inputs.x;
  const Sample& sample = inputs.sample;
  const Projection& projection = options.projection;
  FeatureMap& base = inputs.base;

  Scale scale = chosen_scale(x, options, plan);
  base.kernel = options.kernel;
  base.scale = column_scales(scale, x, sample, [&](const RowMatrix& rows) { return base.repaired(rows); });
  if (plan.looks_for_hidden_columns && review_columns(inputs, plan.may_standardise, diagnostics)) {
    scale = Scale::robust;
  }
  diagnostics.scale = name_of(scale);
  if (!projection.function) check_domain(base.kernel, x, base.scale);
  if (projection.kind == ProjectionKind::basis) fit_basis(inputs, projection, diagnostics);
  if (projection.subspace) set_subspace(inputs, *projection.subspace);
  if (projection.function) set_function(inputs, projection.function);
  if (needs_gamma(base.kernel)) {
    const RowList drawn = sample.draw(kBandwidthRows, Stream::bandwidth);
    base.kernel =
        with_median_gamma(base.kernel, base.stored_inputs(gather_stored(sample, x, drawn)),
                          sample.gather(sample.weights(), drawn), options.contamination.value_or(0));
  }
  return inputs;
}

// It keeps its own cell stage, if it has one.
Inputs under_fitted_kernel(const AnyRows& given, FeatureMap base, const FeatureOptions& options,
                           InputPlan plan, Diagnostics& diagnostics) {
  if (given.cols() != base.n_columns()) {
    throw DataError(
        fmt::format("x has {} columns, but its kernel was fitted on {}", given.cols(), base.n_columns()));
  }
  if (base.coding) plan.categorical = base.coding->own_categorical(given.cols());
  plan.draws_gaps = plan.draws_gaps && !base.cells;
  plan.repairs_cells = false;
  Inputs inputs = with_cell_stage(given, options, plan, diagnostics);
  base.fills_gaps = inputs.base.fills_gaps;
  base.repairs_cells = base.repairs_cells && !plan.takes_cells_as_given;
  if (!base.cells || !(base.fills_gaps || base.repairs_cells)) base.cells = inputs.base.cells;
  base.check_rows(given);
  inputs.base = std::move(base);
  diagnostics.scale = "fitted";
  return inputs;
}

}  // namespace

bool imputes(std::optional<Missing> asked, const Kernel& kernel, const AnyRows& x) {
  return asked ? *asked == Missing::impute : !kernel.is<Precomputed>() && !is_wide_sparse(x);
}

Inputs prepare_inputs(const AnyRows& given, const FeatureOptions& options, Diagnostics& diagnostics,
                      const InputPlan& plan) {
  const auto* fitted = std::get_if<FittedKernel>(&options.kernel.form());
  Inputs inputs = fitted != nullptr
                      ? under_fitted_kernel(given, fitted->state().base, options, plan, diagnostics)
                      : under_named_kernel(given, options, plan, diagnostics);
  const AnyRows& x = inputs.x;
  inputs.effects = plan.effects;
  Kernel& kernel = inputs.base.kernel;
  if (!inputs.traits.semidefinite) inputs.traits = measured_traits(inputs);

  diagnostics.n_samples = inputs.sample.total_rows();
  diagnostics.n_features = x.cols();
  if (inputs.base.repairs_cells) {
    diagnostics.wild_cells = wild_share(inputs, inputs.sample.draw(kBandwidthRows, Stream::bandwidth));
  }
  diagnostics.halflife = options.halflife;
  diagnostics.basis = inputs.basis;
  diagnostics.kernel = summary_of(kernel);
  inputs.is_linear_in_span = kernel.is<Linear>() && is_wide_sparse(x) && !plan.shows_coordinates &&
                             x.cols() > std::min(kMostLinearColumns, inputs.sample.live_rows());
  if (inputs.is_linear_in_span) kernel = KernelSum{{Linear{}}, {1}};
  return inputs;
}

void draw_gaps(Inputs& inputs) {
  if (!inputs.base.fills_gaps || inputs.sample.everywhere(count_gaps(inputs.x) == 0)) return;
  require_memory(matrix_bytes(2 * inputs.x.rows(), inputs.x.cols()), "an imputed copy of the rows",
                 "leave out the rows with missing cells");
  inputs.x = inputs.base.cells->with_gaps_drawn(to_dense(inputs.x), inputs.sample);
}

Inputs inputs_for(const FeatureMap& fitted, const AnyRows& x, Sample sample) {
  fitted.check_rows(x);
  Inputs inputs{x, std::move(sample), fitted.base(), traits_of(fitted.kernel)};
  inputs.knows_diagonal = !fitted.kernel.is<Precomputed>();
  if (!inputs.traits.semidefinite && inputs.knows_diagonal) inputs.traits = measured_traits(inputs);
  return inputs;
}

Inputs Inputs::gathered(const RowList& rows) const {
  Inputs part{gather_stored(sample, x, rows), sample.gathered(rows), base, traits};
  part.effects = effects;
  part.has_classes = has_classes;
  if (!learned) return part;
  part.learned = {at_same_noise(learned->regularization, sample, part.sample), {}, 1};
  if (!sample.everywhere(learned->gap_factors.size() == 0)) {
    part.learned->gap_factors = sample.gather(learned->gap_factors, rows);
  }
  return part;
}

Inputs part_of(const Inputs& whole, const AnyRows& kernel_inputs, const Vector& weights) {
  FeatureMap base;
  base.kernel = whole.base.kernel;
  base.scale = Vector::Ones(kernel_inputs.cols());
  Inputs part{kernel_inputs, Sample(kernel_inputs.rows(), weights, whole.sample.seed()), std::move(base),
              whole.traits};
  part.effects = whole.effects;
  if (whole.learned) {
    part.learned = {at_same_noise(whole.learned->regularization, whole.sample, part.sample), {}, 1};
  }
  return part;
}

}  // namespace gramian::detail
