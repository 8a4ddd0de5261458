// The features of the additive models in files of format 2: a smooth function of each number, a 0/1 column
// for each frequent level, and one for each column's missing values.
#include <algorithm>

#include "features/coding.hpp"

namespace gramian::detail {
namespace {

constexpr Index kMostBentColumns = 64;  // a wider table has slopes alone

Index knots_in_use(const Warp& warp) {
  return std::ranges::count_if(warp.sharpness, [](double each) { return each > 0; });
}

bool has_bends(const ColumnCoding& coding) {
  return std::ranges::count_if(coding.warps, [](const Warp& warp) { return knots_in_use(warp) > 0; }) <=
         kMostBentColumns;
}

}  // namespace

Index additive_size(const ColumnCoding& coding) {
  Index size = std::ssize(coding.numeric) + std::ssize(coding.gappy);
  const bool bends = has_bends(coding);
  for (const Warp& warp : coding.warps) size += bends && knots_in_use(warp) > 0 ? 1 + knots_in_use(warp) : 0;
  for (const std::vector<double>& levels : coding.levels) size += std::ssize(levels);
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

}  // namespace gramian::detail
