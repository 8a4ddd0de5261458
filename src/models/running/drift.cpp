// Whether the later rows of a partial fit are still like the earlier ones.
#include <algorithm>
#include <cmath>

#include "kernel/evaluate.hpp"
#include "models/running/running.hpp"

namespace gramian::detail {

Vector given_back(const Vector& forgone, Index known, Vector usual) {
  // Exchangeable rows pass a sum of s once in about e^s rows. Its cap says how soon a shift is forgotten.
  constexpr double kNoShift = 7;
  constexpr double kClearShift = 10;
  constexpr double kMostEvidence = 14;
  constexpr Index kFewRows = 7;
  usual = usual.cwiseAbs();
  std::ranges::sort(usual);
  Vector given = Vector::Zero(forgone.size());
  double evidence = 0;
  for (Index i = 0; i < forgone.size(); ++i) {
    const auto as_large = usual.end() - std::ranges::lower_bound(usual, std::abs(forgone(i)));
    const double p = static_cast<double>(as_large + 1) / static_cast<double>(usual.size() + 1);
    evidence = std::clamp(evidence - std::log(4 * p) / 2, 0.0, kMostEvidence);
    if (evidence <= kNoShift || i < kFewRows) continue;
    Vector recent = forgone.head(i + 1).tail(std::min(i + 1, kRecentRows)).cwiseAbs();
    std::nth_element(recent.begin(), recent.begin() + kFewRows, recent.end(), std::greater<>());
    const double limit = 2 * recent(kFewRows);
    given(i) = std::min((evidence - kNoShift) / (kClearShift - kNoShift), 1.0) *
               std::clamp(forgone(i), -limit, limit);
  }
  return given.tail(given.size() - known);
}

Vector unbalanced_part(const RunningFit::State& state) {
  // In standard errors. It takes as many rows as the square of that, however large they are.
  constexpr double kChance = 3;
  constexpr double kClear = 5;
  if (!state.centred || state.balance.size() == 0) return Vector::Zero(state.units.unit.size());
  const Eigen::ArrayXd sums = state.balance.row(0);
  const Eigen::ArrayXd errors = state.balance.row(1).cwiseSqrt().cwiseMax(1e-300);
  return ((sums.abs() / errors - kChance) / (kClear - kChance)).max(0).min(1) * sums / state.weight;
}

void warn_of_newly_varying_columns(const RunningFit::State& state, const Sample& batch, const AnyRows& x,
                                   Diagnostics& diagnostics) {
  const AnyRows& past = state.reservoir.x;
  if (state.features.state().map.raw != FeatureMap::Raw::landmarks || past.rows() == 0 || past.is_sparse()) {
    return;
  }
  for (Index j = 0; j < past.cols(); ++j) {
    const double value = past(0, j);
    if (!(past.doubles().col(j).array() == value).all() ||
        batch.everywhere((column_of(x, j).array() == value).all())) {
      continue;
    }
    diagnostics.warn(
        Warning::Kind::data,
        "column {} varies in this batch, but was constant in the rows before it, so the projection "
        "cannot see it; begin with a larger or more varied batch",
        j + 1);
  }
}

void measure_lost_energy(const RunningFit::State& state, Diagnostics& diagnostics) {
  constexpr Index kMeasuredRows = 200;
  constexpr double kNotableLoss = 0.2;
  const FeatureMap& map = state.features.state().map;
  if (map.raw != FeatureMap::Raw::landmarks) return;
  const Reservoir& past = state.reservoir;
  const AnyRows rows = take_stored(past.x, Sample(past.x.rows()).draw(kMeasuredRows, Stream::validation));
  const Eigen::ArrayXd energies = kernel_diagonal(map.kernel, map.stored_inputs(rows));
  const Eigen::ArrayXd kept = map.apply(rows).rowwise().squaredNorm();
  const double lost = (energies > 0).select(1 - kept / energies, 0.0).max(0).mean();
  diagnostics.projection = {"nystrom", map.rank(), lost};
  // A column that has drifted away would be repaired, and lose nothing.
  const Matrix is_doubted =
      (map.repairs_cells ? map.cell_weights(rows) : RowMatrix::Ones(1, 1)).unaryExpr([](double weight) {
        return weight > 0 && weight < 0.5 ? 1.0 : 0.0;
      });
  const bool has_drifted =
      lost >= kNotableLoss + state.lost_energy || is_doubted.colwise().mean().maxCoeff() > kNotableLoss;
  if (!has_drifted || state.is_provisional()) return;
  diagnostics.warn(
      Warning::Kind::data,
      "later rows lie far outside the projection that the first rows fixed (see lost_energy); begin "
      "with a larger or more typical batch, or use fit");
}

}  // namespace gramian::detail
