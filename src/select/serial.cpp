#include "select/serial.hpp"

#include <algorithm>
#include <cmath>

#include "core/sample.hpp"

namespace gramian::detail {

// A sign test. Eight columns whose autocorrelation is 0.2 give about this share.
bool is_series(const Columns& rows) {
  constexpr double kNearerShare = 0.6;
  const Index lag = std::max<Index>(rows.rows() / 50, 4);
  const Index n = rows.rows() - lag;
  if (n <= 0) return false;
  const auto steps = [&](Index by) -> Eigen::ArrayXd {
    return (rows.middleRows(by, n) - rows.topRows(n)).cwiseAbs().rowwise().sum();
  };
  const Eigen::ArrayXd next = steps(1);
  const Eigen::ArrayXd later = steps(lag);
  const auto compared = static_cast<double>((next > 0 && next != later).count());
  return static_cast<double>((next > 0 && next < later).count()) >
         kNearerShare * compared + std::sqrt(compared);
}

bool is_serial_table(const Rows& x, const Columns& y) {
  const Index n = x.rows();
  const Sample sample(n);
  Matrix ranks(n, x.cols() + y.cols());
  ranks << x, y;
  for (auto column : ranks.colwise()) {
    const Vector values = column.array().isNaN().select(0.0, column);
    column = sample.ranks(values) - sample.ranks(-values);
  }
  // A key of a sort only rises or only falls among rows that are equal in the earlier keys.
  Eigen::ArrayXd is_tied = Eigen::ArrayXd::Ones(n - 1);
  for (Index j = 0; j < ranks.cols() && 4 * is_tied.sum() > static_cast<double>(n); ++j) {
    const Eigen::ArrayXd steps = is_tied * (ranks.col(j).tail(n - 1) - ranks.col(j).head(n - 1)).array();
    if ((steps.minCoeff() < 0) == (steps.maxCoeff() > 0)) continue;
    is_tied *= (steps == 0).cast<double>();
    if (j >= x.cols() && 4 * is_tied.sum() <= static_cast<double>(n)) return false;
    ranks.col(j).setZero();
    j = -1;
  }
  return is_series(ranks.leftCols(x.cols()));
}

}  // namespace gramian::detail
