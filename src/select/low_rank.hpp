// Whether a projection or local solves will predict better, by the learned Gaussian process and with no look
// at the targets. In units of the noise, a new row's posterior variance is about
//
//     lost energy / noise + degrees of freedom / n    on coordinates, which all n rows inform
//     h / (1 - h), for a mean row's leverage h        under local solves, which lose no energy
#pragma once

#include "solve/whole_span.hpp"

namespace gramian::detail {

struct LowRankPlan {
  Index rank;  // at most
  SpanPlan of_boxes;
};

// The inputs must have a Learned kernel and its noise.
[[nodiscard]] bool low_rank_suffices(const Inputs& inputs, const LowRankPlan& plan);

}  // namespace gramian::detail
