#include "solve/observations.hpp"

#include <algorithm>
#include <cmath>

#include "core/quantile.hpp"

namespace gramian::detail {

Observations::Observations(const Sample& whole, Vector row_weights, Vector held_weights)
    : sample(whole), shares(std::move(row_weights)), held(std::move(held_weights)) {
  count = sample.sum((shares.array() > 0).select(shares.cwiseQuotient(held), 0.0).sum());
  const double total = sample.sum(shares.sum());
  held = (shares.array() > 0).select(held / total, 0.0);
  shares /= total;
}

double Observations::mean(const Values& values) const {
  return sample.sum((shares.array() > 0).select(shares.cwiseProduct(values), 0.0).sum());
}

double Observations::quantile(const Values& values, double share) const {
  return detail::quantile(sample.on_pilot(values), sample.on_pilot(shares), share);
}

double Observations::likelihood_count(const Values& target) const {
  const Vector squares = (target.array() - mean(target)).square();
  const double effective = mean(squares) / mean(held.cwiseProduct(squares));
  return effective < count / 2 ? std::max(effective, 2.0) : count;
}

double Observations::z_score(const Values& values) const {
  const double variance = mean(held.cwiseProduct(values.cwiseAbs2()));
  return variance > 0 ? mean(values) / std::sqrt(variance) : 0;
}

}  // namespace gramian::detail
