#include "cli/table/summary_rows.hpp"

#include <algorithm>
#include <cmath>

namespace gramian::cli {
namespace {

constexpr Index kFewestSummedRows = 3;
// Summaries are rounded: a total by this share of itself, and a mean by this share of its column's range. On
// 556 real tables, that found 550 totals that were added to them, and took no true row for one.
constexpr double kTotalTolerance = 1e-4;
constexpr double kMeanTolerance = 1e-3;

struct Running {
  double sum = 0;
  double count = 0;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  void add(double value) {
    if (std::isnan(value)) return;
    sum += value;
    count += 1;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  [[nodiscard]] bool has_total(double value) const {
    return (value > high || value < low) && std::abs(sum - value) < kTotalTolerance * std::abs(value);
  }
  [[nodiscard]] bool has_mean(double value) const {
    return std::abs(sum / count - value) < kMeanTolerance * std::min(high - low, std::abs(value));
  }
};

}  // namespace

SummaryFinder::SummaryFinder(Index rows)
    : candidates_(std::clamp<Index>(rows - kFewestSummedRows, 0, kMostSummaryRows)),
      totals_(Eigen::ArrayXXi::Zero(candidates_, candidates_)),
      means_(totals_) {}

void SummaryFinder::add_columns(const Rows& values, const std::vector<bool>& are_numbers) {
  const Index first = values.rows() - candidates_;
  std::vector<Running> above(values.cols());
  for (Index i = 0; i < first; ++i) {  // in one pass through the memory
    for (Index j = 0; j < values.cols(); ++j) above[j].add(values(i, j));
  }
  for (Index j = 0; j < values.cols(); ++j) {
    if (!are_numbers[j] || values.col(j).tail(candidates_).array().isNaN().all()) continue;
    ++columns_;
    for (Index cut = 0; cut < candidates_; above[j].add(values(first + cut++, j))) {
      for (Index k = cut; k < candidates_; ++k) {
        totals_(cut, k) += above[j].has_total(values(first + k, j)) ? 1 : 0;
        means_(cut, k) += above[j].has_mean(values(first + k, j)) ? 1 : 0;
      }
    }
  }
}

// Chance alone often puts one cell at its column's mean, and now and then at a sum of small counts.
SummaryRows SummaryFinder::found() const {
  const auto half = static_cast<int>(std::max<Index>((columns_ + 1) / 2, 1));
  const int sure = std::max(half, 2);
  const auto is_summed = [&](Index cut) { return cut < candidates_ && totals_.row(cut).maxCoeff() >= sure; };
  // A row that is too small to show in the total stays, unless it is the mean.
  for (Index cut = 0; cut < candidates_; ++cut) {
    if (is_summed(cut) && (means_(cut, cut) >= sure || !is_summed(cut + 1))) return {candidates_ - cut, true};
  }
  for (Index cut = candidates_ - 1; cut >= 0; --cut) {
    if (means_.row(cut).maxCoeff() >= sure) return {candidates_ - cut};
  }
  if (candidates_ > 0 && totals_(candidates_ - 1, candidates_ - 1) >= half) return {1};
  return {};
}

}  // namespace gramian::cli
