// The fourth stage: from weighted coordinates to a centre and a Gram matrix. Each estimator has one file
// here.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/diagnostics.hpp"
#include "core/registry.hpp"
#include "gram/moments.hpp"
#include "gram/sample_size.hpp"
#include "gramian/method.hpp"

namespace gramian::detail {

// About what a user's estimator gets its coordinates.
enum class Centre {
  mean,
  clipped_mean,
  tested_mean,  // the mean, unless it is over a standard error from the clipped one
};

struct EstimatorSettings {
  bool centred = true;
  double epsilon = 0.1;
  int updates = 4;
  bool may_shrink = true;                    // in a covariance, unless the user gave a shrinkage
  bool values_are_real = false;              // contamination is 0, so variances must be the plain ones
  Precision precision = Precision::squares;  // roots, if small eigenvalues matter
  std::optional<Index> directions{};         // how many leading ones are wanted; unset: all
  Centre centre = Centre::tested_mean;
  GramEstimator function{};
};

// An estimator must fill in the moments' `mean`, with its centre, and their `second`. The rest is optional.
struct Estimate {
  Moments moments{};
  std::optional<Spectrum> spectrum{};      // if it finds that on its way; enough for PCA without `second`
  std::optional<Vector> row_weights{};     // how much each row counted, from 0 to 1
  std::optional<Vector> plain_energies{};  // the diagonal of the empirical matrix of z as given, if known
  std::optional<Vector> row_energies{};    // |z - centre|^2, if it changed some cells of z
  // The weights that found the directions also shrank their variances, which must be measured afresh.
  bool needs_variances = false;
  Vector plain_variance{};              // the leading empirical eigenvalues, if it compared itself with them
  std::optional<Matrix> thin_factor{};  // F with F F' = `second`, if that has a low rank
  std::optional<SampleSize> size{};     // if the rows at hand are only a sample of those behind the moments
};

struct EstimatorDefinition {
  std::string_view name;
  Estimate (*estimate)(const Coordinates& z, const Vector& weights, const EstimatorSettings& settings,
                       Diagnostics& diagnostics);
  // The weighted mean of z z'. It adds over rows, which leave-one-out and the exact routes rely on.
  bool is_empirical = false;
  // It finds leading directions and no whole matrix, so it is for PCA alone.
  bool gives_directions_only = false;
  bool shrinks_eigenvalues = false;  // nonlinearly, so that nothing is left for that filter to do
  // A column with under this share of the largest energy drowns in its rounding.
  double resolution = 0;
  // Warns of columns that it serves badly, when the matrix of the columns themselves is the result.
  void (*review_columns)(const Coordinates& z, const Vector& weights, const EstimatorSettings& settings,
                         const Estimate& estimate, Diagnostics& diagnostics) = nullptr;
  std::vector<std::string_view> options{};  // those that only some stages read, such as "epsilon"
};

[[nodiscard]] Registry<EstimatorDefinition>& estimator_registry();
// The one that `named_estimator` made this from, or else the one that calls the settings' function.
[[nodiscard]] const EstimatorDefinition& definition_of(const GramEstimator& estimator);

struct Estimator {
  const EstimatorDefinition* definition;
  EstimatorSettings settings;

  [[nodiscard]] Estimate operator()(const Coordinates& z, const Vector& weights,
                                    Diagnostics& diagnostics) const;
};

// The leading eigenpairs, at most `count`; values within the noise become 0.
[[nodiscard]] Spectrum leading_of(const Estimate& estimate, Index count);

}  // namespace gramian::detail
