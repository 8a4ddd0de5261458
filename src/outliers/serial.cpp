#include "outliers/serial.hpp"

#include <algorithm>
#include <cmath>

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

}  // namespace gramian::detail
