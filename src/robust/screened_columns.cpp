#include <cmath>

#include "core/quantile.hpp"
#include "features/subsample.hpp"
#include "robust/column_spread.hpp"
#include "robust/constants.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

// As an offset from the median; 0 if the column is no flag.
double rarer_value(const Vector& offsets, const Vector& weights) {
  const Vector differing = (offsets.array() != 0).select(weights, 0.0);
  const double usual = median(offsets, differing);
  return (offsets.array() == usual).select(differing, 0.0).sum() >= flagging::kEqualShare * differing.sum()
             ? usual
             : 0;
}

}  // namespace

Coordinates screened_columns(const Coordinates& z, bool centred, bool rescales) {
  const Subsample pilot(z, z.sample().weights(), kMedianRows);
  const ColumnSpread columns = column_spread(pilot.z, pilot.weights, centred);
  const Vector scaling = rescales
                             ? Vector((columns.spread.array() > 0).select(columns.spread.cwiseInverse(), 1.0))
                             : Vector::Ones(z.rank());
  Vector rarer(z.rank());
  parallel_for(z.rank(), [&](Index j) {
    // A flag so rare that the subsample lacks it is a 1 among zeros.
    rarer(j) =
        columns.spread(j) > 0 ? rarer_value(pilot.z.col(j).array() - columns.middle(j), pilot.weights) : 1;
  });
  return z.edited([middle = columns.middle, scaling, rarer](Range, Eigen::Ref<Matrix> block) {
    for (Index j = 0; j < block.cols(); ++j) {
      const auto offsets = block.col(j).array() - middle(j);
      block.col(j) = (offsets == rarer(j)).select(0.0, offsets * scaling(j));
    }
  });
}

}  // namespace gramian::detail
