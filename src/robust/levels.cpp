#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/quantile.hpp"
#include "robust/constants.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

struct Level {
  Index column;
  double value;
  RowList rows;  // of the pilot
};

// A category is a column of codes, or one with two values, as a level's 0/1 column is.
std::vector<Level> levels_set_aside(const Sample& sample, const InlierPlan& plan, const Vector& kept) {
  std::vector<Level> levels;
  for (Index j = 0; j < plan.table.cols(); ++j) {
    const bool has_codes = std::ranges::count(plan.categorical, j) > 0;
    const Vector values = sample.on_pilot(column_of(plan.table, j));
    std::map<double, RowList> groups;
    for (Index i = 0; i < values.size() && (has_codes || groups.size() <= 2); ++i) {
      if (!std::isnan(values(i))) groups[values(i)].push_back(i);
    }
    if (!has_codes && groups.size() != 2) continue;
    for (auto& [value, rows] : groups) {
      if (std::ssize(rows) >= residual_screen::kFewestLevelRows && kept(rows).mean() < 0.5) {
        levels.push_back({j, value, std::move(rows)});
      }
    }
  }
  return levels;
}

double median_within(const Level& level, const Sample& sample, const Vector& values) {
  return median(sample.on_pilot(values)(level.rows), Vector::Ones(std::ssize(level.rows)));
}

// How far each residual lies from the level's median one; infinitely far in any other level.
Vector offsets_within(const Level& level, const AnyRows& table, const Sample& sample,
                      const Vector& residuals) {
  return (column_of(table, level.column).array() == level.value)
      .select((residuals.array() - median_within(level, sample, residuals)).abs(),
              std::numeric_limits<double>::infinity());
}

}  // namespace

Vector readmit_levels(const Sample& sample, const InlierPlan& plan,
                      const std::function<Vector(const Vector& kept)>& residuals, Vector kept) {
  const Vector kept_on_pilot = sample.on_pilot(kept);
  if (kept_on_pilot.minCoeff() > 0) return kept;
  const std::vector<Level> levels = levels_set_aside(sample, plan, kept_on_pilot);
  if (levels.empty()) return kept;

  const Vector first = residuals(kept);
  const Vector typical = sample.on_pilot(first)(rows_with_weight(kept_on_pilot));
  const double limit = residual_screen::kRejectGap * std::sqrt(typical.cwiseAbs2().mean());
  Vector with_cores = kept;
  for (const Level& level : levels) {
    const Vector offsets = offsets_within(level, plan.table, sample, first);
    with_cores = (offsets.array() <= median_within(level, sample, offsets)).select(1.0, with_cores);
  }
  const Vector second = residuals(with_cores);
  for (const Level& level : levels) {
    for (const Vector* each : {&first, &second}) {
      const Vector offsets = offsets_within(level, plan.table, sample, *each);
      if (median_within(level, sample, offsets) <= limit) kept = (offsets.array() <= limit).select(1.0, kept);
    }
  }
  return kept;
}

}  // namespace gramian::detail
