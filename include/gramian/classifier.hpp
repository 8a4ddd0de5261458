// Classes, by least squares on each one's 0/1 column. The scores that this gives to held-out rows are then
// calibrated into probabilities.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gramian/regression.hpp"

namespace gramian {

struct Labels {
  /// For each row, the position of its class, counted from 0.
  std::vector<Index> codes;
  /// From 2 to 200 different names, in UTF-8, and the same on every process.
  std::vector<std::string> classes;

  /// With the classes in alphabetical order.
  [[nodiscard]] static Labels of(const std::vector<std::string>& names);
};

struct ClassifierOptions {
  /// The regression that gives the scores. Its `contamination` is the share of labels that may be wrong. It
  /// takes no loss, exposure, intervals, method, estimator or row policy.
  RegressionOptions scores{};
  /// One for each class, by which its probability is multiplied: as if its rows were so many times as common.
  std::optional<Vector> class_weight{};
  /// In its place: one over each class's share of the rows.
  bool balanced = false;
};

/// Immutable, cheap to copy and safe to share between threads.
class Classifier {
 public:
  struct State;
  explicit Classifier(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// The same model, for the next rows that it is given: see Regressor::given.
  [[nodiscard]] Classifier given(Dependence known) const;

  /// The position of each row's most probable class.
  [[nodiscard]] std::vector<Index> predict(const AnyRows& x, const Resources& resources = {}) const;
  /// m x classes; each row sums to 1.
  [[nodiscard]] Matrix predict_proba(const AnyRows& x, const Resources& resources = {}) const;
  /// Their logarithms.
  [[nodiscard]] Matrix predict_log_proba(const AnyRows& x, const Resources& resources = {}) const;

  [[nodiscard]] const std::vector<std::string>& classes() const;
  [[nodiscard]] Index n_columns() const;
  /// For each training row, 0 if its label was set aside as wrong, and else 1.
  [[nodiscard]] Vector weights() const;
  /// The regression whose predictions are calibrated: of each class's 0/1 column, or of the second of two.
  [[nodiscard]] const Regressor& scores() const;
  /// Estimates of the log loss and of the error rate on new rows, without class weights.
  [[nodiscard]] double held_out_loss() const;
  [[nodiscard]] double held_out_error() const;
  [[nodiscard]] const Report& report() const;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// It costs one regression with a target for each class.
[[nodiscard]] Classifier fit_classifier(const AnyRows& x, const Labels& labels,
                                        const ClassifierOptions& options = {});

}  // namespace gramian
