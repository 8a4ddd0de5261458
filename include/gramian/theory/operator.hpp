// Giulini's operator Q: the symmetric matrix of least Frobenius norm whose quadratic form lies within
// the certified intervals (propositions 2.4, 2.5 and 3.3). Having least norm, it sits at their lower ends.
#pragma once

#include <cstdint>
#include <optional>

#include "gramian/theory/certified.hpp"

namespace gramian::theory {

/// With neither a radius nor directions: the finest net that fits in `max_directions` if its radius is
/// at most 0.1 (rank 3 or less, by default), and else a search for violated directions.
struct OperatorOptions {
  /// delta: use a net within this distance of every unit vector in the span of the sample. At rank k it
  /// has about k (sqrt(k - 1) / delta)^(k - 1) directions.
  std::optional<double> net_radius{};
  /// Use these rows instead.
  std::optional<RowMatrix> directions{};
  /// The most intervals that a net or a search may compute.
  Index max_directions = 1000;
  std::uint64_t random_state = 0;
  Resources resources{};
};

struct CertifiedOperator {
  Matrix matrix;         ///< Q
  Matrix positive_part;  ///< Q+
  RowMatrix directions;  ///< the unit directions whose intervals Q meets
  /// For Certificate::operator_bound. Unset if the directions are no net: that bound then does not apply.
  std::optional<double> net_radius;
  Report report;
};

/// Throws DataError if no matrix meets the intervals, which has probability at most 2 epsilon if the
/// moment bounds are true.
[[nodiscard]] CertifiedOperator least_norm_operator(const CertifiedEnergy& energy,
                                                    const OperatorOptions& options = {});

/// The same for any intervals: lower_i <= theta_i' Q theta_i <= upper_i for each row theta_i, to 1e-9
/// of the largest finite end. Ends may be infinite.
[[nodiscard]] Matrix least_norm_matrix(const Rows& directions, const Values& lower, const Values& upper);

}  // namespace gramian::theory
