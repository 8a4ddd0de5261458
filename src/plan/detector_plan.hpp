// The route of an outlier detector.
#pragma once

#include <algorithm>

#include "gramian/outliers.hpp"
#include "plan/stages.hpp"

namespace gramian::detail {

struct DetectorPlan {
  Stages stages;
  Index feature_rows;    // that place the normal scores and count the levels
  Index reference_rows;  // of those, from which distances are measured; each row to be scored meets them all
  Index trial_rows;      // whose scores set the limit
};

[[nodiscard]] inline DetectorPlan plan_detector(const OutlierOptions& options, const KernelTraits& traits,
                                                Index columns) {
  constexpr Index kMostCells = 2'000'000;
  constexpr double kRowsBeyondLimit = 200;  // they set its rate within 7%
  Stages stages = resolve_stages(Task::covariance, {Method::automatic, options.contamination}, traits);
  stages.policy_settings.least_gap = 3;  // a real row that is set aside costs only a few false alarms
  return {std::move(stages), std::clamp<Index>(kMostCells / columns, 1000, 20'000),
          std::clamp<Index>(kMostCells / columns, 1000, 1536),
          static_cast<Index>(std::min(kRowsBeyondLimit / options.false_alarms, 1e6))};
}

}  // namespace gramian::detail
