#include "outliers/curve.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/quantile.hpp"

namespace gramian::detail {
namespace {

// The last knot leaves this many rows beyond it, and this share, so that a few faults do not move it.
constexpr double kRowsBeyondKnots = 6;
constexpr double kShareBeyondKnots = 0.004;
constexpr Index kPlacedKnots = Curves::kKnots - 3;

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

// The distinct values in increasing order, and the share of the rows before each.
struct Ranks {
  std::vector<double> values;
  std::vector<double> before{0};
  double rows;

  Ranks(const Vector& x, const Vector& counts) : rows(counts.sum()) {
    for (const Index row : ascending_order(x)) {
      if (values.empty() || x(row) != values.back()) {
        values.push_back(x(row));
        before.push_back(before.back());
      }
      before.back() += counts(row) / rows;
    }
  }

  [[nodiscard]] Index size() const { return std::ssize(values); }
  [[nodiscard]] double tail_share() const {
    return std::clamp(kRowsBeyondKnots / rows, kShareBeyondKnots, 0.25);
  }
  // The place of a quantile. Between two values it is the inner one, so that a sign makes no difference.
  [[nodiscard]] Index place_of(double share) const {
    const double inner = share + (share < 0.5 ? 1e-10 : -1e-10);
    return std::lower_bound(before.begin() + 1, before.end() - 1, inner) - before.begin() - 1;
  }
  [[nodiscard]] double normal_score(Index place) const {
    return normal_quantile((rows * (before[place] + before[place + 1]) + 1) / 2 / (rows + 1));
  }
};

struct Knot {
  double x;
  double y;
};

// Between an end and the first knot that is `rise` away from it, or else the other end.
template <class Iterator>
double slope_from(Iterator end, Iterator past, double rise) {
  const auto other =
      std::find_if(end, past - 1, [&](const Knot& each) { return std::abs(each.y - end->y) >= rise; });
  return (other->y - end->y) / (other->x - end->x);
}

// The spare knots lie on the straight ends, at a rise of 1 from each other.
void set_curve(Curves& curves, Index curve, const std::vector<Knot>& placed, double first_slope,
               double last_slope) {
  for (Index k = 0; k < Curves::kKnots; ++k) {
    const Index nearest = std::clamp<Index>(k - 1, 0, std::ssize(placed) - 1);
    const auto rise = static_cast<double>(k - 1 - nearest);
    const Knot& from = placed[nearest];
    const double run = std::max(1 / (k == 0 ? first_slope : last_slope), 1e-12 * std::abs(from.x));
    curves.knots(k, curve) = from.x + rise * run;
    curves.values(k, curve) = from.y + rise;
  }
}

}  // namespace

double Curves::operator()(Index curve, double x) const {
  const double* at = &knots(0, curve);
  const double* value = &values(0, curve);
  Index k = 0;
  for (const Index step : {9, 5, 2, 1, 1}) k += at[k + step] <= x ? step : 0;  // a search without branches
  static_assert(kKnots == 20);
  return value[k] + (x - at[k]) / (at[k + 1] - at[k]) * (value[k + 1] - value[k]);
}

void Curves::fit_normal_scores(Index curve, const Vector& x, const Vector& counts) {
  const Ranks ranks(x, counts);
  if (ranks.size() == 1) {
    const double slope = 1 / std::max(1e-9 * std::abs(ranks.values[0]), 1e-30);
    set_curve(*this, curve, {{ranks.values[0], 0}}, slope, slope);
    return;
  }
  const double first = normal_quantile(ranks.tail_share());
  std::vector<Index> places;
  for (const double z : Vector::LinSpaced(kPlacedKnots + 1, first, -first)) {
    places.push_back(ranks.place_of(normal_chance(z)));
  }
  if (const Index common = places.front(); common == places.back()) {  // the rare values give the slopes
    places.front() = ranks.place_of(ranks.before[common] / 2);
    places.back() = ranks.place_of((1 + ranks.before[common + 1]) / 2);
  }
  places.erase(std::unique(places.begin(), places.end()), places.end());
  std::vector<Knot> placed;
  placed.reserve(places.size());
  for (const Index place : places) placed.push_back({ranks.values[place], ranks.normal_score(place)});
  if (placed.size() == 1)
    placed.push_back({placed[0].x + 1 + std::abs(placed[0].x), 1});  // they weigh nothing
  set_curve(*this, curve, placed, slope_from(placed.begin(), placed.end(), 1),
            slope_from(placed.rbegin(), placed.rend(), 1));
}

void Curves::fit_surprisal(Index curve, const Vector& x, const Vector& counts, double most_added) {
  constexpr double kRounding = 1e-4;
  const Ranks ranks(x, counts);
  std::vector<Knot> placed{{ranks.values[0], 0}};
  for (const double y : Vector::LinSpaced(kPlacedKnots + 1, 0, -std::log(ranks.tail_share()))) {
    const double value = ranks.values[ranks.place_of(1 - std::exp(-y))];
    if (value <= placed.back().x + kRounding) continue;
    const auto equal = std::ranges::lower_bound(ranks.values, value - kRounding) - ranks.values.begin();
    placed.push_back({value, -std::log(1 - ranks.before[equal])});
  }
  const double middle = ranks.values[ranks.place_of(0.5)];
  const double halving = ranks.values[ranks.place_of(0.75)] - middle;
  for (Knot& knot : placed) {
    if (halving < kRounding || knot.x < middle + halving) continue;
    knot.y = std::clamp(std::log(2) * (1 + (knot.x - middle) / halving), knot.y, knot.y + most_added);
  }
  const double slope = placed.size() > 1 ? slope_from(placed.rbegin(), placed.rend(), std::log(10)) : 1;
  set_curve(*this, curve, placed, slope, slope);
}

Vector normal_scores(const Vector& x, const Vector& counts) {
  const Ranks ranks(x, counts);
  const Vector scores =
      Vector::NullaryExpr(ranks.size(), [&](Index place) { return ranks.normal_score(place); });
  return x.unaryExpr([&](double value) {
    return scores(std::ranges::lower_bound(ranks.values, value) - ranks.values.begin());
  });
}

double lost_to_ties(const Vector& x, const Vector& counts) {
  const Ranks ranks(x, counts);
  double sum = 0;
  for (Index place = 0; place < ranks.size(); ++place)
    sum += std::pow(ranks.before[place + 1] - ranks.before[place], 3);
  return sum;
}

}  // namespace gramian::detail
