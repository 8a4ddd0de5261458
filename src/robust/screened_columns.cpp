#include "features/subsample.hpp"
#include "robust/column_spread.hpp"
#include "robust/constants.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {

Coordinates screened_columns(const Coordinates& z, bool centred, bool rescales) {
  const Subsample pilot(z, z.sample().weights(), kMedianRows);
  const ColumnSpread columns = column_spread(pilot.z, pilot.weights, centred);
  const Vector scaling = rescales
                             ? Vector((columns.spread.array() > 0).select(columns.spread.cwiseInverse(), 1.0))
                             : Vector::Ones(z.rank());
  const Vector usual = Vector::NullaryExpr(z.rank(), [&](Index j) {
    const double equal = (pilot.z.col(j).array() == columns.middle(j)).select(pilot.weights, 0.0).sum();
    // A flag so rare that the subsample lacks it is a 1 among zeros.
    const double size = columns.spread(j) > 0 ? columns.spread(j) : 1;
    return equal >= sparse_columns::kEqualShare * pilot.weights.sum() ? sparse_columns::kUsualSize * size : 0;
  });
  return z.edited([middle = columns.middle, scaling, usual](Range, Eigen::Ref<Matrix> block) {
    for (Index j = 0; j < block.cols(); ++j) {
      const auto offsets = block.col(j).array() - middle(j);
      block.col(j) = (offsets.abs() <= usual(j)).select(0.0, offsets * scaling(j));
    }
  });
}

}  // namespace gramian::detail
