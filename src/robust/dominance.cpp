#include "robust/constants.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {

bool is_dominated(const Sample& sample, const Vector& energies, const Vector& weights) {
  const Vector counts = weights * (sample.count() / sample.total_weight());
  const Vector held = (counts.array() > 0).select(counts.cwiseProduct(energies), 0.0);
  const double total = sample.sum(held.sum());
  const auto large = energies.array() > dominance::kLargeRow * total;
  const double rows = sample.sum(large.select(counts, 0.0).sum());
  return sample.sum(large.select(held, 0.0).sum()) > total / 2 &&
         rows <= dominance::kFewRows * sample.count();
}

}  // namespace gramian::detail
