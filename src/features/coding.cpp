#include "features/coding.hpp"

#include <algorithm>
#include <cmath>

#include "core/quantile.hpp"
#include "data/calendar.hpp"
#include "data/rows.hpp"
#include "kernel/bandwidth.hpp"

namespace gramian::detail {
namespace {

// Of the range of the training values: a trend is followed this far beyond them.
constexpr double kExtrapolation = 0.25;
// In robust standard deviations: within it the warp is nearly straight, so Gaussian columns are left alone.
constexpr double kStraightPart = 2;
// No whole number, so that a missing level is one of its own.
constexpr double kMissingCode = -0.5;

double deviation_of(const Vector& values) {
  return (values.array() - values.mean()).matrix().stableNorm() /
         std::sqrt(static_cast<double>(values.size()));
}

}  // namespace

Warp Warp::of_column(Vector values, double scale) {
  std::sort(values.begin(), values.end());
  const double margin = kExtrapolation * (values.maxCoeff() - values.minCoeff());
  Warp warp{values.minCoeff() - margin, values.maxCoeff() + margin, values(values.size() / 2),
            kStraightPart * scale};
  warp.linear_unit = deviation_of(values);
  values = values.unaryExpr([&](double x) { return warp.z(x); });
  warp.asinh_unit = deviation_of(values);

  // Each knot covers an equal share of the distinct values. Two values have no shape to bend.
  const Index gaps = std::unique(values.begin(), values.end()) - values.begin() - 1;
  const Index count = gaps > 1 ? std::min(gaps, kKnots) : 0;
  const auto edge = [&](Index k) { return values(k * gaps / count) / warp.asinh_unit; };
  for (Index k = 0; k < count; ++k) {
    warp.knots.at(k) = (edge(k) + edge(k + 1)) / 2;
    warp.sharpness.at(k) = 2 / std::max(edge(k + 1) - edge(k), 1e-9);
  }
  return warp;
}

Warp Warp::of_time(const Vector& values) {
  constexpr double kFarthestTime = 40;  // deviations: over ten times the span of evenly spread rows
  constexpr double kWide = 1e6;         // asinh is straight within so small a part of its spread
  const Vector even = Vector::Ones(values.size());
  const double centre = median(values, even);
  const double reach = kFarthestTime * detail::robust_scale(values, even);
  // A placeholder, such as the last day of 9999, must not set the unit.
  const double unit = deviation_of(((values.array() - centre).abs() <= reach).select(values, centre));
  const double deviation = unit > 0 ? unit : deviation_of(values);
  return {centre - kFarthestTime * deviation,
          centre + kFarthestTime * deviation,
          centre,
          kWide * deviation,
          1 / kWide,
          deviation};
}

double Warp::z(double x) const {
  return std::asinh((std::clamp(x, low, high) - centre) / spread) / asinh_unit;
}

double Warp::share_of_range(double x) const {
  return (std::clamp(x, low, high) - centre) * (1 + 2 * kExtrapolation) / (high - low);
}

double Warp::robust_scale() const { return spread / kStraightPart; }

Warp::Bends Warp::basis(double x, double z) const {
  using Knots = Eigen::Array<double, kKnots, 1>;
  const Knots v = (z - Eigen::Map<const Knots>(knots.data())) * Eigen::Map<const Knots>(sharpness.data());
  Bends values;
  values(0) = (std::clamp(x, low, high) - centre) / linear_unit - z;
  values.tail<kKnots>() = v / (2 * (1 + v.square()).sqrt());
  return values;
}

double Warp::operator()(double x) const {
  const double start = z(x);
  return start + bends.dot(basis(x, start));
}

ColumnCoding ColumnCoding::of_table(const Rows& x, const Rows& filled, const RowList& categorical,
                                    const EffectColumns& effects) {
  ColumnCoding coding{{}, categorical, {}, {}};
  Index width = x.cols();
  for (const Index column : effects.dates) {
    for (const Cycle cycle : cycles_of(x.col(column))) {
      coding.cycles.emplace_back(column, cycle);
      width += std::ssize(cycle_inputs(cycle, false));
      if (cycle == Cycle::week) coding.categorical.push_back(width - 1);
    }
  }
  const RowMatrix all = coding.with_cycles(filled);
  for (Index j = 0; j < width; ++j) {
    if (std::ranges::count(coding.categorical, j) > 0) continue;
    if (j < x.cols() && x.col(j).hasNaN() && !x.col(j).array().isNaN().all()) coding.gappy.push_back(j);
    const Vector column = all.col(j);
    if (is_constant(column)) continue;
    const bool is_time = j == effects.time || std::ranges::count(effects.dates, j) > 0;
    coding.numeric.push_back(j);
    coding.warps.push_back(is_time ? Warp::of_time(column)
                                   : Warp::of_column(column, robust_scale(column, Vector::Ones(x.rows()))));
  }
  return coding;
}

RowMatrix ColumnCoding::with_cycles(const Rows& filled) const {
  RowMatrix all = filled;
  for (const auto& [column, cycle] : cycles) {
    const Matrix values = cycle_values(cycle, column_of(filled, column), false);
    all.conservativeResize(Eigen::NoChange, all.cols() + values.cols());
    if (all.rows() > 0) all.rightCols(values.cols()) = values;
  }
  return all;
}

std::optional<Index> ColumnCoding::input_of(std::optional<Index> column) const {
  Index input = 0;
  for (const RowList* columns : {&numeric, &categorical}) {
    for (const Index each : *columns) {
      if (each == column) return input;
      ++input;
    }
  }
  return std::nullopt;
}

RowList ColumnCoding::own_categorical(Index width) const {
  RowList own = categorical;
  std::erase_if(own, [&](Index j) { return j >= width; });
  return own;
}

double ColumnCoding::code_of(double cell) { return std::isnan(cell) ? kMissingCode : cell; }

RowMatrix ColumnCoding::inputs(const Rows& x, const Rows& filled) const {
  const RowMatrix all = with_cycles(filled);
  RowMatrix coded(x.rows(), size());
  for (Index i = 0; i < x.rows(); ++i) {
    double* next = coded.row(i).data();
    for (std::size_t j = 0; j < numeric.size(); ++j) *next++ = warps[j](all(i, numeric[j]));
    for (const Index j : categorical) *next++ = code_of(j < x.cols() ? x(i, j) : all(i, j));
    for (const Index j : gappy) *next++ = std::isnan(x(i, j)) ? 1 : 0;
  }
  return coded;
}

}  // namespace gramian::detail
