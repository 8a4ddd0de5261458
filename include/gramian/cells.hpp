// The cell stage alone: one robust model of the columns, which repairs wild and missing cells.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "gramian/method.hpp"
#include "gramian/projection.hpp"

namespace gramian {

struct CellOptions {
  std::optional<Missing> missing{};
  /// A value that a group of rows shares is real, unless they are no more than this share. At 0, every cell
  /// is.
  std::optional<double> contamination{};
  /// Of the covariance of the repaired rows, in place of the empirical one.
  GramEstimator estimator{};
  /// A row of weight 2 counts as two rows.
  std::optional<Vector> sample_weight{};
  /// A row's weight halves for each so many rows that come after it.
  std::optional<double> halflife{};
  std::uint64_t random_state = 0;
  Resources resources{};
};

/// Immutable, cheap to copy and safe to share between threads.
class CellRepair {
 public:
  struct State;
  explicit CellRepair(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// The rows, with each cell of weight w moved 1 - w of the way to what the rest of its row implies.
  [[nodiscard]] Matrix transform(const AnyRows& x, const Resources& resources = {}) const;
  /// 1 for an ordinary cell, near 0 for a wild one, and 0 for a missing one.
  [[nodiscard]] RowMatrix cell_weights(const AnyRows& x, const Resources& resources = {}) const;

  [[nodiscard]] Index n_columns() const;
  [[nodiscard]] const Report& report() const;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// It learns from up to 2,000 rows. A row of d columns then costs about d min(d, 256) operations.
[[nodiscard]] CellRepair fit_cell_repair(const AnyRows& x, const CellOptions& options = {});

}  // namespace gramian
