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
constexpr Index kSpareKnots = 3;  // on each side
constexpr Index kPlacedKnots = Curves::kKnots - 2 * kSpareKnots;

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

// How a curve goes on beyond an end: its run for the next rise of 1, and the factor for each further one.
struct Tail {
  double run;
  double growth = 1;
};

// From a knot: the first that is `rise` away from it, or else the last; and the run to there for a rise of 1.
template <class Iterator>
std::pair<Iterator, double> run_from(Iterator end, Iterator past, double rise) {
  const auto other =
      std::find_if(end, past - 1, [&](const Knot& each) { return std::abs(each.y - end->y) >= rise; });
  return {other, (other->x - end->x) / (other->y - end->y)};
}

// A heavy tail goes on growing as it has over its last knots, less what chance would explain. Knots further
// in may be a tie at 0, which says nothing of it.
template <class Iterator>
Tail tail_from(Iterator end, Iterator past) {
  constexpr double kChanceGrowth = 2.5;
  constexpr double kMostGrowth = 5;
  const auto [inner, outer_run] = run_from(end, past, 0.5);
  const double run = run_from(end, past, 1).second;
  if (inner + 1 == past) return {run};
  const double ratio = outer_run / run_from(inner, past, 0.2).second;
  const double growth = std::clamp(ratio * ratio / kChanceGrowth, 1.0, kMostGrowth);
  return {growth * std::lerp(run, outer_run, (growth - 1) / (kMostGrowth - 1)), growth};
}

// The spare knots are at a rise of 1 from each other.
void set_curve(Curves& curves, Index curve, std::vector<Knot> knots, Tail first, Tail last) {
  for (Index k = 0; std::ssize(knots) < Curves::kKnots; ++k) {
    const auto beyond = [&](const Knot& end, const Tail& tail, double sign) -> Knot {
      const double run = tail.run * std::pow(tail.growth, std::min(k, kSpareKnots - 1));
      return {end.x + sign * std::max(run, 1e-12 * std::abs(end.x)), end.y + sign};
    };
    knots.push_back(beyond(knots.back(), last, 1));
    if (std::ssize(knots) < Curves::kKnots) knots.insert(knots.begin(), beyond(knots.front(), first, -1));
  }
  std::ranges::transform(knots, &curves.knots(0, curve), &Knot::x);
  std::ranges::transform(knots, &curves.values(0, curve), &Knot::y);
}

}  // namespace

Curves::Place Curves::place_of(Index curve, double x) const {
  const double* at = &knots(0, curve);
  Index k = 0;
  static_assert(kKnots == 24);
  for (const Index step : {11, 6, 3, 1, 1}) k += at[k + step] <= x ? step : 0;  // a search without branches
  return {k, (x - at[k]) / (at[k + 1] - at[k])};
}

void Curves::fit_normal_scores(Index curve, const Vector& x, const Vector& counts) {
  const Ranks ranks(x, counts);
  if (ranks.size() == 1) {
    const Tail tail{std::max(1e-9 * std::abs(ranks.values[0]), 1e-30)};
    set_curve(*this, curve, {{ranks.values[0], 0}}, tail, tail);
    return;
  }
  const double first = normal_quantile(ranks.tail_share());
  std::vector<Index> places;
  for (const double z : Vector::LinSpaced(kPlacedKnots, first, -first)) {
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
  if (placed.size() == 1) {
    placed.push_back({placed[0].x + 1 + std::abs(placed[0].x), 1});  // they weigh nothing
  }
  set_curve(*this, curve, placed, tail_from(placed.begin(), placed.end()),
            tail_from(placed.rbegin(), placed.rend()));
}

void Curves::fit_surprisal(Index curve, const Vector& x, const Vector& counts, double most_added) {
  constexpr double kRounding = 1e-4;
  const Ranks ranks(x, counts);
  std::vector<Knot> placed{{ranks.values[0], 0}};
  for (const double y : Vector::LinSpaced(kPlacedKnots, 0, -std::log(ranks.tail_share()))) {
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
  const Tail tail{placed.size() > 1 ? run_from(placed.rbegin(), placed.rend(), std::log(10)).second : 1};
  set_curve(*this, curve, placed, tail, tail);
}

Vector local_heights(const Vector& knots, const Vector& scores) {
  constexpr double kMostStretch = 4;  // of a tail, and the most that is added for a gap
  const Index n = knots.size() - 1;
  const Eigen::ArrayXd rises = scores.tail(n) - scores.head(n);
  Eigen::ArrayXd runs = knots.tail(n) - knots.head(n);
  // The middle half of the knots, which are placed ones if there are many.
  runs /= median((runs / rises).matrix().segment(n / 4, n - n / 4 * 2), Vector::Ones(n - n / 4 * 2));
  Vector heights = Vector::Zero(n + 1);
  for (Index k = 0; k < n; ++k) {
    const double beside = k > 0 && k < n - 1 ? std::max(runs(k - 1), runs(k + 1)) : runs(k);
    const double gap = std::clamp(runs(k) - 2 * beside, 0.0, kMostStretch);
    heights(k + 1) = heights(k) + std::min(runs(k), kMostStretch * rises(k) + gap);
  }
  return heights.array() - heights(n / 2);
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
  for (Index place = 0; place < ranks.size(); ++place) {
    sum += std::pow(ranks.before[place + 1] - ranks.before[place], 3);
  }
  return sum;
}

}  // namespace gramian::detail
