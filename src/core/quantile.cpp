#include "core/quantile.hpp"

#include <algorithm>
#include <numeric>

namespace gramian::detail {

double quantile(const Values& values, const Values& weights, double share) {
  struct Item {
    double value;
    double weight;
    bool operator<(const Item& other) const { return value < other.value; }
  };
  std::vector<Item> items;
  items.reserve(static_cast<std::size_t>(values.size()));
  for (Index i = 0; i < values.size(); ++i) {
    if (weights(i) > 0) items.push_back({values(i), weights(i)});
  }
  if (items.empty()) return 0;

  const double slack = 1e-12 * weights.sum();
  double wanted = share * weights.sum();
  auto low = items.begin();
  for (auto high = items.end(); high - low > 1;) {
    const auto middle = low + (high - low) / 2;
    std::nth_element(low, middle, high);
    double below = 0;
    for (auto item = low; item != middle; ++item) below += item->weight;
    if (below >= wanted - slack) {
      high = middle;
    } else {
      wanted -= below;
      low = middle;
    }
  }
  if (low->weight > wanted + slack || low + 1 == items.end()) return low->value;
  return low->value / 2 + std::min_element(low + 1, items.end())->value / 2;
}

double positive_median(const Values& values, const Values& weights) {
  return median(values, (values.array() > 0).select(weights, 0.0));
}

std::vector<Index> ascending_order(const Values& values) {
  std::vector<Index> order(static_cast<std::size_t>(values.size()));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return values(a) < values(b); });
  return order;
}

std::vector<Index> lexicographic_order(const Rows& x) {
  std::vector<Index> order(static_cast<std::size_t>(x.rows()));
  std::iota(order.begin(), order.end(), 0);
  const auto is_less = [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  std::stable_sort(order.begin(), order.end(), [&](Index i, Index j) {
    const double* first = x.row(i).data();
    const double* second = x.row(j).data();
    return std::lexicographical_compare(first, first + x.cols(), second, second + x.cols(), is_less);
  });
  return order;
}

}  // namespace gramian::detail
