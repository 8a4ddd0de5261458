// Structure along one column alone that is far shorter than the column's spread: a narrow ridge, or the
// effect of each day. No length that is common to the columns shows it, and so no gradient leads to it.
#pragma once

#include <vector>

#include "metric/learning_rows.hpp"

namespace gramian::detail {

struct Ripple {
  Index column;
  double log_weight;  // of the distance at which the covariance of rows has halved
  double share;       // of the target's variance
  double stretches;   // how many such distances the rows span
};

// Of the training rows. The largest share comes first.
[[nodiscard]] std::vector<Ripple> find_ripples(const LearningRows& rows, const Rows& columns);

}  // namespace gramian::detail
