// Scores for how unusual each row of a table is, and a limit that ordinary rows seldom pass.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "gramian/projection.hpp"

namespace gramian {

struct OutlierOptions {
  /// The share of ordinary new rows that may pass the limit.
  double false_alarms = 0.01;
  /// The share of training rows that may be faulty, up to 0.25; those found do not raise the limit. Unset:
  /// only a few rows far beyond all others are left out. At 0, every row is ordinary.
  std::optional<double> contamination{};
  std::optional<Missing> missing{};
  /// A row of weight 2 counts as two rows.
  std::optional<Vector> sample_weight{};
  /// A row's weight halves for each so many rows that come after it.
  std::optional<double> halflife{};
  /// A number for each row; see `group_id`. Rows that share one are dependent, and limits hold for new
  /// groups.
  std::optional<Vector> groups{};
  /// When each row was observed, in any unit. Limits then hold for other stretches of time.
  std::optional<Vector> time{};
  std::uint64_t random_state = 0;
  Resources resources{};
  /// The columns that hold a category's codes, which are whole numbers. A code that the fit did not see is
  /// rare.
  std::vector<Index> categorical{};
};

/// Immutable, cheap to copy and safe to share between threads.
class OutlierDetector {
 public:
  struct State;
  explicit OutlierDetector(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// About 1 for a typical row, and larger for an unusual one. A training row is scored as if it were new.
  [[nodiscard]] Vector scores(const AnyRows& x, const Resources& resources = {}) const;
  /// A row whose score is above it is an outlier.
  [[nodiscard]] double limit() const;
  /// Each column's share in each row's score, m x n_columns. A gap has none.
  [[nodiscard]] Matrix contributions(const AnyRows& x, const Resources& resources = {}) const;

  [[nodiscard]] Index n_columns() const;
  [[nodiscard]] const Vector& column_scale() const;
  [[nodiscard]] const Report& report() const;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// It keeps up to 1,536 rows, and scoring a row costs its distance from each.
[[nodiscard]] OutlierDetector fit_outlier_detector(const AnyRows& x, const OutlierOptions& options = {});

}  // namespace gramian
