// The linear relations between a process's sensors. They hold while the process drifts, so a broken one
// stands out at any time, where a distance from the training rows needs a wide limit. With P the precision of
// the columns,
//
//     distance = max_j (P x)_j^2 / P_jj + 0.3 x' P x
//
// The first part is the largest error of one column, given the others; the second finds a fault in many.
#pragma once

#include <optional>

#include "outliers/mahalanobis.hpp"

namespace gramian::detail {

// Of a model's false alarms, if it has relations.
inline constexpr double kShareOfRelations = 0.75;

struct Relations {
  Mahalanobis law;
  double limit = 1;

  // The root of each row's distance over the limit. Below 1 it falls fast, so as not to blur another score.
  [[nodiscard]] Vector scores(const Rows& x) const;
  // Each column's share in a row's alarm replaces `shares` wherever this score is above the model's `own`.
  void share_out(const Rows& x, const Vector& own, Eigen::Ref<Matrix> shares) const;
};

// For rows of numbers, in a sample that each process holds whole. Its limit is passed with this chance in a
// stretch that is held out. The `ignored` columns hold codes. Nothing without times, or for more than 500
// columns.
[[nodiscard]] std::optional<Relations> fit_relations(RowMatrix x, const Sample& sample,
                                                     const RowList& ignored, double chance);

}  // namespace gramian::detail
