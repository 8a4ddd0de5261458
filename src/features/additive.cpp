#include "features/additive.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace gramian::detail {
namespace {

// A step costs the square of the features. So wider tables have no bends, and the rarest levels no column.
constexpr Index kMostBentColumns = 64;
constexpr std::size_t kMostLevelColumns = 1000;

Index knots_in_use(const Warp& warp) {
  return std::ranges::count_if(warp.sharpness, [](double each) { return each > 0; });
}

bool has_bends(const ColumnCoding& coding) {
  return std::ranges::count_if(coding.warps, [](const Warp& warp) { return knots_in_use(warp) > 0; }) <=
         kMostBentColumns;
}

std::vector<std::vector<double>> frequent_levels(const Rows& x, const RowList& categorical) {
  using Level = std::pair<std::size_t, double>;
  std::map<Level, Index> counts;
  for (std::size_t j = 0; j < categorical.size(); ++j) {
    for (const double cell : x.col(categorical[j])) ++counts[{j, ColumnCoding::code_of(cell)}];
  }
  std::vector<std::pair<Level, Index>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater<>(), [](const auto& each) { return each.second; });
  ranked.resize(std::min(ranked.size(), kMostLevelColumns));
  std::ranges::sort(ranked);
  std::vector<std::vector<double>> levels(categorical.size());
  for (const auto& each : ranked) levels[each.first.first].push_back(each.first.second);
  return levels;
}

}  // namespace

std::vector<AdditiveTerm> additive_terms(const ColumnCoding& coding) {
  using Kind = AdditiveTerm::Kind;
  std::vector<AdditiveTerm> terms;
  const bool bends = has_bends(coding);
  Index input = 0;
  for (const Warp& warp : coding.warps) {
    const Index knots = knots_in_use(warp);
    terms.push_back({knots > 0 ? Kind::slope : Kind::levels, input, 1});
    if (bends && knots > 0) terms.push_back({Kind::bends, input, 1 + knots});
    ++input;
  }
  for (const std::vector<double>& levels : coding.levels) {
    terms.push_back({Kind::levels, input++, std::ssize(levels)});
  }
  while (input < coding.size()) terms.push_back({Kind::levels, input++, 1});
  return terms;
}

Index additive_size(const ColumnCoding& coding) {
  Index size = 0;
  for (const AdditiveTerm& term : additive_terms(coding)) size += term.size;
  return size;
}

void additive_features(const ColumnCoding& coding, const Rows& x, const Rows& filled,
                       Eigen::Ref<Matrix> out) {
  const bool bends = has_bends(coding);
  out.setZero();
  Index next = 0;
  for (std::size_t j = 0; j < coding.numeric.size(); ++j) {
    const Warp& warp = coding.warps[j];
    const Index knots = knots_in_use(warp);
    const Index bent = bends && knots > 0 ? 1 + knots : 0;
    for (Index i = 0; i < x.rows(); ++i) {
      const double value = filled(i, coding.numeric[j]);
      out(i, next) = knots > 0 ? warp.z(value) : warp.share_of_range(value);
      if (bent > 0) out.row(i).segment(next + 1, bent) = warp.basis(value, out(i, next)).head(bent);
    }
    next += 1 + bent;
  }
  for (std::size_t j = 0; j < coding.categorical.size(); ++j) {
    const std::vector<double>& levels = coding.levels[j];
    for (Index i = 0; i < x.rows(); ++i) {
      const double code = ColumnCoding::code_of(x(i, coding.categorical[j]));
      const auto level = std::ranges::lower_bound(levels, code);
      if (level != levels.end() && *level == code) out(i, next + (level - levels.begin())) = 1;
    }
    next += std::ssize(levels);
  }
  for (const Index j : coding.gappy) out.col(next++) = x.col(j).array().isNaN().cast<double>();
}

ColumnCoding additive_coding(const Rows& x, const Rows& filled, const RowList& categorical) {
  ColumnCoding coding = ColumnCoding::of_table(x, filled, categorical);
  coding.levels = frequent_levels(x, categorical);
  return coding;
}

}  // namespace gramian::detail
