#include "gram/screen.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/quantile.hpp"
#include "gram/centre.hpp"
#include "gram/moments.hpp"
#include "gram/trim.hpp"
#include "gramian/error.hpp"
#include "projection/subsample.hpp"

namespace gramian::detail {
namespace {

constexpr Index kScreenRows = 5000;
constexpr double kLargestGrossShare = 0.3;  // the limit of `contamination`, and its sampling error

constexpr double kFewShare = 0.1;

Vector centre_of(const Subsample& pilot, bool centred) {
  return centred ? median_centre(pilot.z, pilot.weights) : Vector::Zero(pilot.z.cols());
}

// The squared distance where the first gap of so many decades begins, with at most `share` of the rows
// beyond. A Student t3 tail has a tenfold gap once in 1,000 samples. A histogram finds it, because that adds
// over rows.
double first_gap(const Sample& sample, const Vector& squares, double share, double decades) {
  constexpr double kBinsPerDecade = 32;
  constexpr Index kBins = 2048;
  constexpr double kNone = std::numeric_limits<double>::max();
  const double start =
      quantile(sample.on_pilot(squares), sample.on_pilot(sample.weights()), 1 - share - 1e-9);
  if (start == 0 || start > kNone || sample.count() <= kFewestRobustRows) return kNone;  // no yardstick

  Matrix histogram = Matrix::Zero(kBins, 1);
  for (Index i = 0; i < squares.size(); ++i) {
    const double bin = squares(i) > start ? std::log10(squares(i) / start) / 2 * kBinsPerDecade : 0;
    histogram(static_cast<Index>(std::min<double>(bin, kBins - 1))) += sample.weights()(i);
  }
  sample.sum(histogram);
  const auto width = static_cast<Index>(decades * kBinsPerDecade);
  double below = 0;
  for (Index bin = 0; bin + width < kBins; ++bin) {
    below += histogram(bin) * sample.count() / sample.total_weight();
    if (below >= kFewestRobustRows && histogram.middleRows(bin + 1, width).isZero(0)) {
      return std::min(start * std::pow(100, (static_cast<double>(bin) + 1.5) / kBinsPerDecade), kNone);
    }
  }
  return kNone;
}

}  // namespace

Vector rows_before_gap(const Coordinates& z, double contamination, bool centred) {
  Context::begin_stage("looking for gross rows");
  const Sample& sample = z.sample();
  const Vector squares =
      squared_distances(z, centre_of(Subsample(z, sample.weights(), kScreenRows), centred));
  const double share = std::clamp(contamination + 3 * std::sqrt(contamination / sample.count()), kFewShare,
                                  kLargestGrossShare);
  const double limit =
      std::min(first_gap(sample, squares, share, 1), first_gap(sample, squares, kLargestGrossShare, 2.5));
  Vector kept = (squares.array() <= limit).cast<double>();
  if (sample.mean(kept) < 0.5) throw NumericalError("distances between rows overflowed, so rescale the data");
  return kept;
}

Vector trim_rows(const Coordinates& z, Vector kept, double contamination, Index components, bool centred) {
  const Sample& sample = z.sample();
  if (contamination == 0 || sample.count() < kFewestRobustRows) return kept;
  // Two standard errors of slack: "5%" often means each row with a chance of 5%.
  const double kept_share = sample.mean(kept);
  const double left = contamination + 2 * std::sqrt(contamination / sample.count()) - (1 - kept_share);
  if (left <= 0) return kept;
  Subsample pilot(z, sample.weights(), kScreenRows);
  const Vector pilot_kept = sample.gather(kept, pilot.rows);
  pilot.weights = pilot.weights.cwiseProduct(pilot_kept) * (sample.count() / sample.total_weight());
  for (Index i = 0; i < pilot.z.rows(); ++i) {
    if (pilot_kept(i) == 0) pilot.z.row(i).setZero();  // their squares could overflow
  }
  const Trimmer trimmer(pilot.z, pilot.weights, centre_of(pilot, centred),
                        {std::min(left / kept_share, kLargestGrossShare), components, centred});
  if (pilot.is_whole) {
    for (Index i = 0; i < std::ssize(pilot.rows); ++i) {
      kept(pilot.rows[i]) *= trimmer.kept()(sample.first_live_row() + i);
    }
  } else {
    z.for_each_block([&](Range r, const Columns& block) {
      kept.segment(r.begin, r.size).array() *= trimmer.judge(block).array();
    });
  }
  return kept;
}

Vector screen_columns(const Coordinates& z, double contamination, bool centred) {
  constexpr Index kDirections = 30;  // bounds the cost when there are many columns
  if (contamination == 0) return rows_before_gap(z, 0, centred);
  const Subsample pilot(z, z.sample().weights(), kScreenRows);
  Vector middle = Vector::Zero(z.rank());
  Matrix scaling = Matrix::Identity(z.rank(), z.rank());
  for (Index j = 0; j < z.rank(); ++j) {
    if (centred) middle(j) = median(pilot.z.col(j), pilot.weights);
    const double spread = positive_median((pilot.z.col(j).array() - middle(j)).abs().matrix(), pilot.weights);
    if (spread > 0) scaling(j, j) = 1 / spread;
  }
  const Coordinates scaled = z.rebased(middle, scaling);
  return trim_rows(scaled, rows_before_gap(scaled, contamination, centred), contamination, kDirections,
                   centred);
}

void report_screen(Report& report, const Sample& sample, const Vector& kept, bool expected) {
  const double dropped =
      sample.sum(static_cast<double>((kept.array() == 0 && sample.weights().array() > 0).count()));
  report.set("rows_set_aside", static_cast<std::int64_t>(dropped));
  if (dropped == 0 || expected) return;
  report.warn(
      Warning::Kind::data,
      fmt::format(
          "a few rows would dominate the result: {} lie over ten times farther out than all the "
          "others, and were set aside (see the weights); set contamination if gross errors are expected",
          dropped));
}

bool is_dominated(const Sample& sample, const Vector& energies, const Vector& weights) {
  const Vector counts = weights * (sample.count() / sample.total_weight());
  const Vector held = (counts.array() > 0).select(counts.cwiseProduct(energies), 0.0);
  const double total = sample.sum(held.sum());
  const auto large = energies.array() > total / 40;
  const double rows = sample.sum(large.select(counts, 0.0).sum());
  return sample.sum(large.select(held, 0.0).sum()) > total / 2 && rows <= sample.count() / 20;
}

}  // namespace gramian::detail
