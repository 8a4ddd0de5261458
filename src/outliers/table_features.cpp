#include "outliers/table_features.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/quantile.hpp"

namespace gramian::detail {
namespace {

constexpr double kCommonLevel = 0.02;     // of the rows, so that a category has 50 features at most
constexpr double kLargestDeviation = 10;  // in the spread, as a multiple of the deviations' last decile
constexpr double kLargestFeature = 1e12;

// Above any code that a user may give.
constexpr double kMissingCode = 1e9;
constexpr double kAnyOtherCode = 2e9;

using LevelRow = std::array<double, 4>;

// A root mean square, since a median would make far too much of a heavy tail.
double spread_about(const Vector& x, double middle, const Vector& counts) {
  const Vector sizes = (x.array() - middle).abs();
  const double largest = kLargestDeviation * quantile(sizes, (sizes.array() > 0).select(counts, 0.0), 0.9);
  if (largest == 0) return std::max(1e-9 * std::abs(middle), 1e-30);
  return largest * std::sqrt((sizes / largest).cwiseMin(1).cwiseAbs2().dot(counts) / counts.sum());
}

// As Good and Turing have it, a new level is as likely as those that were seen once. If there are none, it is
// rarer than the rarest by the logarithm of that one's count.
void add_levels(const Rows& x, Index column, const Vector& counts, std::vector<LevelRow>& common,
                std::vector<LevelRow>& rarities) {
  std::map<double, double> seen;
  for (Index i = 0; i < x.rows(); ++i) {
    if (!std::isnan(x(i, column))) seen[x(i, column)] += counts(i);
  }
  Vector totals(std::ssize(seen));
  std::ranges::transform(seen, totals.begin(), [](const auto& level) { return level.second; });
  // Rounded, so that levels which are equally common are exactly so.
  const Vector rareness = (-1e6 * totals.array().max(1).log()).round() / 1e6;
  const Vector scores = normal_scores(rareness, totals);
  const auto j = static_cast<double>(column);
  const double rows = totals.sum();
  for (Index k = 0; const auto& [code, total] : seen) {
    if (total >= (1 - 1e-9) * kCommonLevel * rows && rareness(k) < 0) {
      common.push_back({j, code, total / rows, 0});
    }
    if (rareness(k) < 0) rarities.push_back({j, code, scores(k), rareness(k)});
    ++k;
  }
  rarities.push_back({j, kMissingCode, 0, median(rareness, totals)});
  rarities.push_back({j, kAnyOtherCode, seen.empty() ? 0 : scores.maxCoeff() - rareness.maxCoeff(), 0});
}

RowMatrix as_rows(const std::vector<LevelRow>& rows, Index width) {
  return RowMatrix::NullaryExpr(std::ssize(rows), width, [&](Index i, Index j) { return rows[i][j]; });
}

Index row_of_level(const RowMatrix& rarities, double column, double code) {
  const auto first_from = [&](double least) {
    Index first = 0;
    for (Index past = rarities.rows() - 1; first < past;) {
      const Index half = (first + past) / 2;
      if (std::pair(rarities(half, 0), rarities(half, 1)) < std::pair(column, least)) {
        first = half + 1;
      } else {
        past = half;
      }
    }
    return first;
  };
  const Index found = first_from(code);
  return rarities(found, 1) == code ? found : first_from(kAnyOtherCode);
}

}  // namespace

RowList TableFeatures::columns() const {
  RowList of_levels;
  for (const double column : common_levels.col(0)) of_levels.push_back(static_cast<Index>(column));
  RowList all;
  for (const RowList& part : {categorical, numeric, numeric, of_levels, numeric, categorical}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

Matrix TableFeatures::operator()(const Rows& x) const {
  Matrix z(x.rows(), size());
  for (Index k = 0; k < std::ssize(numeric); ++k) {
    const Vector column = x.col(numeric[k]);
    z.col(standard().begin + k) = (column.array() - middle(k)) / spread(k);
    double* scores = z.col(normal().begin + k).data();
    double* heights = z.col(local().begin + k).data();
    for (Index i = 0; i < x.rows(); ++i) {
      const Curves::Place place = normal_scores.place_of(k, column(i));
      scores[i] = place.on(&normal_scores.values(0, k));
      heights[i] = place.on(&local_heights(0, k));
    }
  }
  for (Index k = 0; k < common_levels.rows(); ++k) {
    const auto codes = x.col(static_cast<Index>(common_levels(k, 0))).array();
    z.col(levels().begin + k) =
        codes.isNaN().select(common_levels(k, 2), (codes == common_levels(k, 1)).cast<double>());
  }
  for (Index k = 0; k < std::ssize(categorical); ++k) {
    for (Index i = 0; i < x.rows(); ++i) {
      const double code = x(i, categorical[k]);
      const Index row =
          row_of_level(rarities, static_cast<double>(categorical[k]), std::isnan(code) ? kMissingCode : code);
      z(i, surprise().begin + k) = rarities(row, 2);
      z(i, rarity().begin + k) = rarities(row, 3);
    }
  }
  z = z.cwiseMax(-kLargestFeature).cwiseMin(kLargestFeature);
  return z;
}

TableFeatures fit_table_features(const Rows& x, const Vector& counts, const RowList& categorical) {
  TableFeatures features;
  for (Index j = 0; j < x.cols(); ++j) {
    (std::ranges::count(categorical, j) > 0 ? features.categorical : features.numeric).push_back(j);
  }
  const Index d = std::ssize(features.numeric);
  features.middle.resize(d);
  features.spread.resize(d);
  features.normal_scores = Curves::unset(d);
  features.local_heights.resize(Curves::kKnots, d);
  parallel_for(d, [&](Index k) {
    const Vector column = x.col(features.numeric[k]);
    features.middle(k) = median(column, counts);
    features.spread(k) = spread_about(column, features.middle(k), counts);
    features.normal_scores.fit_normal_scores(k, column, counts);
    features.local_heights.col(k) =
        local_heights(features.normal_scores.knots.col(k), features.normal_scores.values.col(k));
  });
  std::vector<LevelRow> common;
  std::vector<LevelRow> rarities;
  for (const Index column : features.categorical) add_levels(x, column, counts, common, rarities);
  features.common_levels = as_rows(common, 3);
  features.rarities = as_rows(rarities, 4);
  return features;
}

}  // namespace gramian::detail
