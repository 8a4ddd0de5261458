// The targets in units that suit the robust rules, and their figures in the report.
#pragma once

#include <string_view>

#include "core/sample.hpp"
#include "gramian/report.hpp"

namespace gramian::detail {

// Targets less their median, over their typical distance from it, so that no power of them overflows.
struct TargetUnits {
  TargetUnits(const Sample& sample, const Columns& y, bool intercept);

  // Those of `normalised` as it now is, in the user's units.
  [[nodiscard]] Vector means(const Sample& sample) const;

  Vector origin;
  Vector unit;
  Matrix normalised;
};

// One value for each target: a number if there is one target, else a list.
void report_targets(Report& report, std::string_view name, const Vector& values);

}  // namespace gramian::detail
