#include "outliers/serial.hpp"

#include <cmath>

namespace gramian::detail {
namespace {

// Rows that are correlated less are hardly nearer than others.
constexpr double kWeakCorrelation = 0.2;
constexpr double kCorrelationErrors = 3;
constexpr Index kRowsPerLag = 20;  // so that a window takes a tenth of the rows at most

}  // namespace

SerialDependence serial_dependence(const Matrix& rows) {
  const Index n = rows.rows();
  const Matrix offsets = rows.rowwise() - rows.colwise().mean();
  const double energy = offsets.squaredNorm();
  SerialDependence found;
  for (Index lag = 1; lag <= n / kRowsPerLag && energy > 0; ++lag) {
    const double correlation =
        offsets.topRows(n - lag).cwiseProduct(offsets.bottomRows(n - lag)).sum() / energy;
    if (correlation < std::max(kWeakCorrelation, kCorrelationErrors / std::sqrt(static_cast<double>(n)))) {
      break;
    }
    found.window = static_cast<double>(lag);
    found.redundancy += 2 * correlation * correlation;
  }
  return found;
}

}  // namespace gramian::detail
