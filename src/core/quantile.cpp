#include "core/quantile.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace gramian::detail {

namespace {

constexpr double kWeightSlack = 1e-12;  // of the total

// Keeps the values near that of the given rank, from 0, and the next one; returns how many smaller ones went.
// A selection mispredicts half its branches, and this filter has none. A small sample sets its bounds.
std::size_t narrow_to(std::size_t rank, std::vector<double>& values) {
  constexpr std::size_t kSampled = 96;
  constexpr std::size_t kMargin = 12;  // 2.5 standard errors of the median's place in that sample
  if (values.size() < 16 * kSampled) return 0;
  std::array<double, kSampled> sampled{};
  for (std::size_t k = 0; k < kSampled; ++k) {
    sampled[k] = values[(2 * k + 1) * values.size() / (2 * kSampled)];
  }
  std::ranges::sort(sampled);
  const std::size_t place = rank * kSampled / values.size();
  const double low = place >= kMargin ? sampled[place - kMargin] : -HUGE_VAL;
  const double high = place + kMargin < kSampled ? sampled[place + kMargin] : HUGE_VAL;
  std::vector<double> near(values.size() + 1);
  std::size_t below = 0;
  std::size_t count = 0;
  for (const double value : values) {
    near[count] = value;
    below += static_cast<std::size_t>(value < low);
    count += static_cast<std::size_t>(value >= low) & static_cast<std::size_t>(value <= high);
  }
  if (rank < below || std::min(rank + 1, values.size() - 1) >= below + count) return 0;
  near.resize(count);
  values = std::move(near);
  return below;
}

// Among values of equal weight, one selection finds it.
double even_quantile(const Values& values, const Values& weights, double share) {
  std::vector<double> live(values.size());
  std::size_t count = 0;
  for (Index i = 0; i < values.size(); ++i) {
    live[count] = values(i);
    count += weights(i) > 0 ? 1 : 0;
  }
  live.resize(count);
  const auto n = static_cast<double>(count);
  const double rank = std::clamp(std::ceil((share - kWeightSlack) * n), 1.0, n);
  const auto below = static_cast<Index>(narrow_to(static_cast<std::size_t>(rank) - 1, live));
  const auto found = live.begin() + (static_cast<Index>(rank) - 1 - below);
  std::nth_element(live.begin(), found, live.end());
  if (rank > (share + kWeightSlack) * n || found + 1 == live.end()) return *found;
  return *found / 2 + *std::min_element(found + 1, live.end()) / 2;
}

}  // namespace

double quantile(const Values& values, const Values& weights, double share) {
  const double heaviest = weights.lpNorm<Eigen::Infinity>();
  if (heaviest > 0 && (weights.array() == heaviest || weights.array() == 0).all()) {
    return even_quantile(values, weights, share);
  }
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

  const double slack = kWeightSlack * weights.sum();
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

double normal_chance(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

// By Newton's method, which from the middle never overshoots.
double normal_quantile(double chance) {
  const double tail = std::min(chance, 1 - chance);
  double z = 0;
  for (double step = 1; std::abs(step) > 1e-9 && z > -30; z -= step) {
    step = (normal_chance(z) - tail) * std::sqrt(2 * std::numbers::pi) * std::exp(z * z / 2);
  }
  return chance < 0.5 ? z : -z;
}

}  // namespace gramian::detail
