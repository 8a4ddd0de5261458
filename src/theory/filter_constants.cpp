// Suprema over t and lambda, on a grid. A supremum is infinite if it still grows at the grid's edge.
#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <vector>

#include "core/checks.hpp"
#include "gramian/theory/rates.hpp"

namespace gramian::theory {
namespace {

// t = 2^(-k / 64) down to 2^-40. lambda = 4^-m down to 2^-20, so that Landweber and the nu-method both take
// a whole number of steps.
constexpr int kPerOctave = 64;
constexpr int kEigenvalueOctaves = 40;
constexpr int kRegularizationOctaves = 20;
constexpr int kEdgeOctaves = 4;
// 1 - t zeta(t) is good to about 1e-16, and to 1e-12 after the nu-method's longest recursion.
constexpr double kResidualFloor = 1e-10;
constexpr double kMostQualification = 30;

struct FilterPoint {
  int ratio;     // log2(t / lambda), in steps of the grid
  bool at_edge;  // of the grid
  double gain;   // t zeta(t)

  [[nodiscard]] double relative() const { return std::exp2(static_cast<double>(ratio) / kPerOctave); }
  [[nodiscard]] double residual() const {
    return std::abs(1 - gain) > kResidualFloor ? std::abs(1 - gain) : 0;
  }
};

std::vector<FilterPoint> tabulate(const Filter& filter) {
  // Each t comes with a neighbour just below it, to see both sides of a jump at t = lambda.
  Vector t(2 * (kEigenvalueOctaves * kPerOctave + 1));
  for (Index i = 0; i < t.size(); i += 2) {
    t(i) = std::exp2(-0.5 * static_cast<double>(i) / kPerOctave);
    t(i + 1) = t(i) * (1 - 1e-12);
  }
  std::vector<FilterPoint> points;
  for (int octave = 0; octave <= kRegularizationOctaves; octave += 2) {
    const Vector values = filter_values(filter, t, std::exp2(-octave));
    for (int i = 0; i < t.size(); ++i) {
      const bool at_edge = octave > kRegularizationOctaves - kEdgeOctaves ||
                           i / 2 > (kEigenvalueOctaves - 2 * kEdgeOctaves) * kPerOctave;
      points.push_back({octave * kPerOctave - i / 2, at_edge, t(i) * values(i)});
    }
  }
  return points;
}

double supremum(const std::vector<FilterPoint>& points, const std::function<double(const FilterPoint&)>& of) {
  double inside = 0;
  double all = 0;
  for (const FilterPoint& point : points) {
    all = std::max(all, of(point));
    if (!point.at_edge) inside = std::max(inside, of(point));
  }
  return all > 1.1 * inside ? kUnlimited : all;
}

// Entry k is the largest residual where x = t / lambda is at least k steps of the grid above 1.
std::vector<double> residual_envelope(const std::vector<FilterPoint>& points) {
  std::vector<double> envelope(kRegularizationOctaves * kPerOctave + 2, 0.0);
  for (const FilterPoint& point : points) {
    if (point.ratio >= 0) envelope[point.ratio] = std::max(envelope[point.ratio], point.residual());
  }
  for (auto k = std::ssize(envelope) - 2; k >= 0; --k) envelope[k] = std::max(envelope[k], envelope[k + 1]);
  return envelope;
}

// The envelope falls as x^-slope between two entries.
struct Stretch {
  double slope;
  double inverse_x;  // at the logarithmic mean of its ends
};

Stretch stretch_of(const std::vector<double>& envelope, int from, int to) {
  const double low = std::exp2(static_cast<double>(from) / kPerOctave);
  const double high = std::exp2(static_cast<double>(to) / kPerOctave);
  const double length = std::log(high / low);
  return {std::log(envelope[from] / envelope[to]) / length, length / (high - low)};
}

// A residual that oscillates has an envelope of steps. This finds the corner that is highest above x^-slope.
std::optional<int> highest_peak(const std::vector<double>& envelope, int from, int to, double slope) {
  std::optional<int> best;
  for (int k = from; k <= to; ++k) {
    if (envelope[k - 1] > envelope[k] || envelope[k] == envelope[k + 1]) continue;
    if (!best || stretch_of(envelope, *best, k).slope < slope) best = k;
  }
  return best;
}

// The q for which the envelope falls as x^-q.
double qualification_of(const std::vector<FilterPoint>& points) {
  const std::vector<double> envelope = residual_envelope(points);
  int last = (kRegularizationOctaves - 2) * kPerOctave;
  while (last > 0 && envelope[last] < 100 * kResidualFloor) --last;
  // A residual that vanishes at once, as the cut-off's does, beats every power.
  if (last < 8 || envelope[last + 1] == 0) return kUnlimited;

  const int middle = 3 * last / 4;
  const Stretch near = stretch_of(envelope, last / 2, middle);
  const Stretch far = stretch_of(envelope, middle, last);
  if (std::min(near.slope, far.slope) < 1e-3) return far.slope;
  const std::optional<int> early = highest_peak(envelope, 3 * last / 5, middle, far.slope);
  const std::optional<int> late = highest_peak(envelope, 7 * last / 8, last, far.slope);
  if (early && late) return stretch_of(envelope, *early, *late).slope;

  // Where a smooth envelope sinks into rounding, its slope may still be far from q: 1 / slope is
  // 1 / q + 1 / (q x) for iterated Tikhonov, and 1 / x for Landweber. So follow that line to infinite x.
  const double stretch = far.inverse_x / (near.inverse_x - far.inverse_x);
  const double inverse = 1 / far.slope + stretch * (1 / far.slope - 1 / near.slope);
  return inverse * kMostQualification < 1 ? kUnlimited : 1 / inverse;
}

}  // namespace

FilterConstants filter_constants(const Filter& filter) {
  const std::vector<FilterPoint> points = tabulate(filter);
  return {supremum(points, [](const FilterPoint& p) { return std::abs(p.gain); }),
          supremum(points, [](const FilterPoint& p) { return std::abs(p.gain) / p.relative(); }),
          qualification_of(points)};
}

double residual_bound(const Filter& filter, double power) {
  detail::check_not_negative("power", power);
  const std::vector<FilterPoint> points = tabulate(filter);
  // The margin is the accuracy of the qualification.
  if (power > 1.03 * qualification_of(points)) return kUnlimited;
  return supremum(points, [&](const FilterPoint& p) {
    return p.residual() > 0 ? p.residual() * std::pow(p.relative(), power) : 0;
  });
}

}  // namespace gramian::theory
