// Gross rows show as a gap: no row lies between some distance from the centre and ten times that distance.
#include <cmath>

#include "core/quantile.hpp"
#include "features/subsample.hpp"
#include "robust/centre.hpp"
#include "robust/constants.hpp"
#include "robust/row_policy.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

// A squared distance in a gap, and the share of the rows beyond it.
struct Gap {
  double square = std::numeric_limits<double>::max();
  double beyond = 0;
};

// The first gap of so many decades with at most `share` of the rows beyond. A histogram finds it, because
// that adds over rows.
Gap first_gap(const Sample& sample, const Vector& squares, double share, double decades) {
  constexpr double kBinsPerDecade = 32;
  constexpr Index kBins = 2048;
  constexpr double kNone = std::numeric_limits<double>::max();
  const double start = quantile(sample.on_pilot(squares), sample.on_pilot(sample.weights()),
                                1 - std::max(share, distance_gap::kFewShare) - 1e-9);
  if (start == 0 || start > kNone || sample.count() <= kFewestRobustRows) return {};  // no yardstick

  Matrix histogram = Matrix::Zero(kBins, 1);
  for (Index i = 0; i < squares.size(); ++i) {
    const double bin = squares(i) > start ? std::log10(squares(i) / start) / 2 * kBinsPerDecade : 0;
    histogram(static_cast<Index>(std::min<double>(bin, kBins - 1))) += sample.weights()(i);
  }
  sample.sum(histogram);
  const auto width = static_cast<Index>(decades * kBinsPerDecade);
  double below = 0;
  for (Index bin = 0; bin + width < kBins; ++bin) {
    below += histogram(bin) / sample.total_weight();
    if (below * sample.count() >= kFewestRobustRows - 1e-9 && 1 - below <= share + 1e-9 &&
        histogram.middleRows(bin + 1, width).isZero(0)) {
      const double beyond = histogram.bottomRows(kBins - bin - 1).sum() / sample.total_weight();
      return {std::min(start * std::pow(100, (static_cast<double>(bin) + 1.5) / kBinsPerDecade), kNone),
              beyond};
    }
  }
  return {};
}

Vector squares_from_centre(const Coordinates& z, bool centred) {
  Context::begin_stage("screening for outliers");
  if (!centred) return squared_distances(z, Vector::Zero(z.rank()));
  const Subsample pilot(z, z.sample().weights(), kMedianRows);
  return squared_distances(z, median_centre(pilot.z, pilot.weights));
}

Vector rows_within(const Sample& sample, const Vector& squares, double limit) {
  Vector kept = (squares.array() <= limit).cast<double>();
  if (sample.mean(kept) < 0.5) throw NumericalError("distances between rows overflowed, so rescale the data");
  return kept;
}

}  // namespace

Vector rows_before_gap(const Coordinates& z, double contamination, bool centred) {
  using namespace distance_gap;
  const Sample& sample = z.sample();
  const Vector squares = squares_from_centre(z, centred);
  const double share = std::clamp(contamination + kShareErrors * std::sqrt(contamination / sample.count()),
                                  kFewShare, kLargestShare);
  return rows_within(sample, squares,
                     std::min(first_gap(sample, squares, share, kDecades).square,
                              first_gap(sample, squares, kLargestShare, kWideDecades).square));
}

Vector all_but_few_far_rows(const Coordinates& z, bool centred, double least_gap, Diagnostics& diagnostics) {
  using namespace distance_gap;
  const Sample& sample = z.sample();
  const Vector squares = squares_from_centre(z, centred);
  const double n = std::min(static_cast<double>(sample.live_rows()),
                            sample.total_weight() / std::min(sample.largest_size(sample.weights()), 1.0));
  const double few = std::min(std::max(kFewestRobustRows, std::sqrt(n) / 2) / n, kLargestFewShare);
  const Gap last =
      std::ranges::min(first_gap(sample, squares, few, std::log10(least_gap)),
                       first_gap(sample, squares, kAbsurdShare, kAbsurdDecades), {}, &Gap::square);
  Vector kept = rows_within(sample, squares, last.square);
  if (const Index dropped = count_set_aside(sample, kept); dropped > 0) {
    diagnostics.warn(
        Warning::Kind::data,
        "a few rows would dominate the result: {} lie over {:g} times farther out than all the others, "
        "and were set aside; set contamination if gross errors are expected, or to 0 "
        "if every row is real",
        dropped, least_gap);
  }
  if (const Gap first = first_gap(sample, squares, kLargestShare, std::log10(least_gap));
      first.beyond > last.beyond) {
    diagnostics.warn(
        Warning::Kind::data,
        "{:.2g}% of the rows lie over {:g} times farther out than the others, and were taken as a real "
        "group; set contamination if they are errors",
        100 * (first.beyond - last.beyond), least_gap);
  }
  return kept;
}

}  // namespace gramian::detail
