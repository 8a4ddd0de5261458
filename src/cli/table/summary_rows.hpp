// A spreadsheet's lines of totals read like any other rows, once their labels are ids or levels.
#pragma once

#include <vector>

#include "gramian/types.hpp"

namespace gramian::cli {

inline constexpr Index kMostSummaryRows = 9;  // pandas' describe(), and a total

struct SummaryRows {
  Index count = 0;
  // Totals in several columns are never data. A row of means may be, as the centre of a designed experiment
  // is.
  bool has_totals = false;
};

// The last rows, of which one is the sum or the mean of those above them in half of the columns.
class SummaryFinder {
 public:
  explicit SummaryFinder(Index rows);

  void add_columns(const Rows& values, const std::vector<bool>& are_numbers);
  [[nodiscard]] SummaryRows found() const;

 private:
  Index candidates_;
  Index columns_ = 0;
  // (i, j): in how many columns the j-th candidate sums up the rows above the i-th.
  Eigen::ArrayXXi totals_;
  Eigen::ArrayXXi means_;
};

}  // namespace gramian::cli
