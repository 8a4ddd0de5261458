// The first stage: a user's rows once they are checked, in the units that every later stage works in.
#pragma once

#include "core/diagnostics.hpp"
#include "core/sample.hpp"
#include "features/feature_map.hpp"
#include "gramian/method.hpp"
#include "gramian/projection.hpp"
#include "kernel/definition.hpp"

namespace gramian::detail {

// Past this many columns, decomposing their Gram matrix takes seconds.
inline constexpr Index kMostLinearColumns = 2000;

// What learning the metric found out about the noise.
struct LearnedNoise {
  double regularization;  // the lambda that it implies
  Vector gap_factors;  // of each row's weight: below 1 if its gaps make it less certain; empty without gaps
  // The held-out loss of rows that took no part in the learning, over that of those that did.
  double optimism;
};

// Lambda is the noise's variance over the total weight. This carries it from one sample to another.
[[nodiscard]] inline double at_same_noise(double regularization, const Sample& from, const Sample& to) {
  return regularization * from.total_weight() / to.total_weight();
}

// The rows must outlive it, and it must outlive any coordinates made from it.
struct Inputs {
  AnyRows x;  // the user's, or a copy with its gaps drawn
  Sample sample;
  FeatureMap base;      // as far as the kernel's inputs: it has no raw features yet
  KernelTraits traits;  // as declared, or as measured on a user's function or matrix
  std::optional<BasisSummary> basis{};
  std::optional<LearnedNoise> learned{};
  EffectColumns effects{};
  // The kernel's energy grows with the inputs, and some columns are so much larger than others, or so far
  // from the origin, that what the others add is a negligible share of it.
  bool hides_columns = false;
  bool knows_diagonal = true;  // false for the rows of a precomputed kernel against other rows
  // The linear kernel on very wide sparse rows works on landmarks, as a sum of one term. The model's map must
  // then be taken back to the columns.
  bool is_linear_in_span = false;
  bool needs_held_out = false;    // each row's residual in a fit without it
  bool may_be_dependent = false;  // though nobody said so
  bool has_classes = false;       // the targets are their 0/1 columns

  // The listed rows of every process, as a sample that each holds whole. It has its own copy of them.
  [[nodiscard]] Inputs gathered(const RowList& rows) const;
  // Whether rules may look at the columns of x one by one.
  [[nodiscard]] bool has_table() const { return !base.kernel.is<Precomputed>() && !is_wide_sparse(x); }
};

struct InputPlan {
  RowList categorical{};  // these columns hold codes, which are not imputed
  std::optional<Vector> groups{};
  std::optional<Vector> time{};
  EffectColumns effects{};
  // For regression, whose target may depend on a column however small it is.
  bool looks_for_hidden_columns = false;
  bool may_standardise = false;       // if it finds some
  bool draws_gaps = false;            // for a fit whose result is the rows' spread
  bool repairs_cells = false;         // the wild ones, if there are columns to judge them by
  bool takes_cells_as_given = false;  // even under a fitted kernel that repairs them
  GramEstimator cell_estimator{};
  bool pools_scales = false;      // by default, under a radial kernel
  bool shows_coordinates = true;  // so the linear kernel's must be the columns
};

// By default a fit does, wherever there are columns to impute from.
[[nodiscard]] bool imputes(std::optional<Missing> asked, const Kernel& kernel, const AnyRows& x = {});

// Checks the data, then chooses the column scales, the basis and any unset gamma. The options must be valid.
[[nodiscard]] Inputs prepare_inputs(const AnyRows& given, const FeatureOptions& options,
                                    Diagnostics& diagnostics, const InputPlan& plan = {});

// Rows for a projection that was fitted beforehand.
[[nodiscard]] Inputs inputs_for(const FeatureMap& fitted, const AnyRows& x, Sample sample);

// Some rows of `whole`, given as the kernel sees them, as a sample of their own on this process alone.
[[nodiscard]] Inputs part_of(const Inputs& whole, const AnyRows& kernel_inputs, const Vector& weights);

// The options that all fits share.
template <class Options>
[[nodiscard]] FeatureOptions feature_part(const Options& options) {
  return {options.kernel,     options.scale,         options.missing,
          options.projection, options.contamination, options.sample_weight,
          options.halflife,   options.random_state,  options.resources};
}

// The same for a fit that works on the columns themselves.
template <class Options>
[[nodiscard]] FeatureOptions column_part(const Options& options, Scale scale) {
  return {Linear{},
          scale,
          options.missing,
          {},
          options.contamination,
          options.sample_weight,
          options.halflife,
          options.random_state,
          options.resources};
}

// For a Gram operator without a target: replaces any gaps by draws, since their means would shrink it.
void draw_gaps(Inputs& inputs);

}  // namespace gramian::detail
