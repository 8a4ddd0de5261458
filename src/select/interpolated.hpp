// Rows that lie on the line between two others of their class, as SMOTE makes them. Each has two parents, so
// no division into folds keeps them from their relatives. They add nothing but weight, and are counted as
// just that.
#pragma once

#include "data/rows.hpp"

namespace gramian::detail {

// The sample's weights, with that of each such row moved to the nearest original of its class. Nothing if
// under a tenth of the rows are such.
[[nodiscard]] std::optional<Vector> weights_of_originals(const AnyRows& x, const Vector& classes,
                                                         const Sample& sample);

}  // namespace gramian::detail
