// The third stage: which rows count, how much, and with what target. Each policy has one file in policies/.
// It changes weights or targets and nothing else, so every estimator and filter works after it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/registry.hpp"
#include "features/inputs.hpp"
#include "gramian/method.hpp"
#include "robust/targets.hpp"
#include "solve/spectral_smoother.hpp"

namespace gramian::detail {

// Rows, with the targets that share their weights. The sample must outlive it.
class CountedRows {
 public:
  // Every row counts in full. `held` is the weight that leaves with each row for each target, and may be
  // empty if nothing will be held out.
  explicit CountedRows(const Sample& sample, Targets given = {}, Matrix held = {});

  [[nodiscard]] const Sample& sample() const { return *sample_; }
  // The sample's, times the factors so far.
  [[nodiscard]] const Vector& weights() const { return weights_ ? *weights_ : sample_->weights(); }
  [[nodiscard]] bool has_sample_weights() const { return !weights_; }
  [[nodiscard]] const Matrix& held() const { return held_; }
  [[nodiscard]] Observations observations(Index target) const {
    return {*sample_, weights(), held_.col(target)};
  }
  // The sample's, but 0 for rows that were set aside.
  [[nodiscard]] Vector scored_weights() const {
    return (weights().array() > 0).select(sample_->weights(), 0.0);
  }
  // Multiplies each row's weight by a factor from 0 to 1.
  void weigh(const Vector& factors);

  // The decomposition at these weights, which policies share with each other and with the last solve.
  [[nodiscard]] const SpectralSmoother& smoother(const Coordinates& z, bool intercept);
  [[nodiscard]] const SpectralSmoother* known_smoother() const { return smoother_ ? &*smoother_ : nullptr; }
  void forget_smoother() { smoother_.reset(); }

  Targets targets;
  // What held-out predictions are scored against: the targets as given, plus whatever a policy has let each
  // row add to its own prediction through the targets of the others. Empty if nothing will be held out.
  Matrix raw;
  // How much each row counted, for the user: a column for each target, or one. 0 means set aside.
  Matrix influence;
  // Whether a target's noise was made light-tailed, so that the marginal likelihood alone should choose
  // lambda.
  std::vector<bool> is_corrected;

 private:
  const Sample* sample_;
  std::optional<Vector> weights_;
  Matrix held_;
  std::optional<SpectralSmoother> smoother_;
};

struct PolicySettings {
  std::optional<double> contamination{};
  bool centred = true;
  double epsilon = 0.1;
  std::optional<Index> directions{};  // how many leading ones matter; unset: all
  bool solves_ridge = false;  // the last stage is Tikhonov's, at the given lambda, on the empirical mean
  bool seeks_valley = false;  // a screen may also set aside a whole group that stands apart
  RowWeighting function{};
  double least_gap = 10;  // the ratio of distances beyond which a few rows are set aside unasked
};

struct PolicyInput {
  const Inputs& inputs;
  const Coordinates& z;
  const PolicySettings& settings;
  std::vector<Smoothing> smoothing{};  // for each target: at the user's lambda, if there is one
  SmootherSource whole_span{};         // set if the fit will be in the whole span, where `z` is too rough
};

struct RowPolicyDefinition {
  std::string_view name;
  void (*apply)(const PolicyInput& input, CountedRows& rows, Diagnostics& diagnostics);
  bool needs_targets = false;
  bool needs_contamination = false;
  bool sets_rows_aside = false;
  // It changes targets alone, so that several share one Gram operator. Otherwise it sees one at a time.
  bool keeps_weights = false;
  bool works_in_whole_span = false;         // else it needs coordinates that are good enough for the fit
  std::vector<std::string_view> options{};  // those that only some stages read, such as "epsilon"
};

[[nodiscard]] Registry<RowPolicyDefinition>& row_policy_registry();
// It calls the settings' function.
[[nodiscard]] const RowPolicyDefinition& own_row_policy();

// The live rows of the whole sample that have no influence on some target.
[[nodiscard]] Index count_set_aside(const Sample& sample, const Columns& influence);

}  // namespace gramian::detail
