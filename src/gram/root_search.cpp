#include "gram/root_search.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "gramian/energy.hpp"
#include "gramian/error.hpp"

namespace gramian::detail {
namespace {

using simd::InfluenceSum;

constexpr double kBulkRadius = 0.11;     // the largest |t| in a well-placed window
constexpr double kSeriesRadius = 0.3;    // past this the series is no guide, and the bulk is taken as linear
constexpr double kRootTolerance = 2e-8;  // on the bound for the relative error; the error is far below it
// The bulk is all but linear, so the error after this step is below its square.
constexpr double kLastModelStep = 5e-5;

// The S at which `influence`, a decreasing function, is 0. Newton's method on 1 / S, where the function
// is nearly linear; a bracket takes over where psi saturates and the slope says nothing.
template <class Influence>
double solve_for_root(const Influence& influence, double start, double sharpness, double last_step = 1e-8) {
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
  double root = start;
  double stride = 2;
  for (int step = 0; step < 300; ++step) {
    const InfluenceSum sum = influence(root);
    if (sum.value == 0) return root;
    (sum.value > 0 ? low : high) = root;
    const double change = sum.value / sum.slope;
    double next = root / (1 - change);
    if (std::abs(change) * std::max(1.0, sharpness) < last_step) return next;
    if (!(next > low && next < high) || step > 40) {
      stride = std::min(stride * stride, 1e20);
      next = low == 0 ? root / stride : std::isinf(high) ? root * stride : std::sqrt(low) * std::sqrt(high);
    }
    if (high - low <= 1e-15 * low) return next;
    if (next < 1e-300) return 0;
    root = next;
  }
  throw NumericalError("the root search for a robust energy did not converge");
}

const double* weights_of(const simd::SquareSummary& summary) {
  return summary.tail_weights.empty() ? nullptr : summary.tail_weights.data();
}

double tail_weight(const simd::SquareSummary& summary) {
  if (summary.tail_weights.empty()) return static_cast<double>(summary.tail.size());
  return std::accumulate(summary.tail_weights.begin(), summary.tail_weights.end(), 0.0);
}

// The influence sum as a function of S, from one summary.
class SummaryModel {
 public:
  SummaryModel(const simd::SquareSummary& summary, const simd::Window& window, double bulk, double sharpness)
      : summary_(summary), window_(window), bulk_(bulk), sharpness_(sharpness) {}

  InfluenceSum operator()(double root) const {
    InfluenceSum sum = simd::influence_sum(summary_.tail.data(), weights_of(summary_), summary_.tail.size(),
                                           sharpness_ / root, sharpness_);
    const double linear = sharpness_ * (bulk_total() / root - bulk_);
    sum.value += linear;
    sum.slope += linear + sharpness_ * bulk_;
    if (largest_t(root) > kSeriesRadius) return sum;

    const PowerSums t = powers(root);
    // sum sign(t) t^4 is t[4] less twice the part from t < 0, which changes slowly with S.
    const double gain = sharpness_ * window_.width / window_.centre;
    const double negative =
        gain * gain * gain * gain * (summary_.sums[3] - summary_.sums[5]) * std::sqrt(root / window_.centre);
    sum.value -= t[3] / 6 + (t[4] - negative) / 8 + t[5] / 20;
    sum.slope -=
        (t[3] + t[4] + sharpness_ * (t[2] + t[3])) / 2 + (t[5] + sharpness_ * t[4]) / 4 - negative / 16;
    return sum;
  }

  // A bound on the relative error of a root of the model: from the t^7 term, and from rows whose t has
  // changed sign since the pass.
  [[nodiscard]] double error(double root) const {
    const double most = largest_t(root);
    if (most > kSeriesRadius) return 1;
    const PowerSums t = powers(root);
    const double truncation = most * most * most * t[4] / 100;
    const double kink = std::min(0.105 * sharpness_ * sharpness_ * sharpness_ * bulk_, most * t[2]) *
                        sharpness_ * std::abs(root / window_.centre - 1);
    return (truncation + kink) / (sharpness_ * bulk_total() / root);  // over the slope of the bulk
  }

  // The sum of w q over the bulk.
  [[nodiscard]] double bulk_total() const {
    return bulk_ * window_.centre + window_.width * summary_.sums[0];
  }

 private:
  [[nodiscard]] double largest_t(double root) const {
    if (window_.centre == 0) return std::numeric_limits<double>::infinity();
    return sharpness_ / root * (window_.width + std::abs(root - window_.centre));
  }

  // The sums of the powers of t over the bulk.
  [[nodiscard]] PowerSums powers(double root) const {
    const double* u = summary_.sums;
    return affine_sums({bulk_, u[0], u[1], u[2], u[3], u[4]}, sharpness_ * window_.width / root,
                       sharpness_ * (window_.centre / root - 1));
  }

  const simd::SquareSummary& summary_;
  const simd::Window& window_;
  double bulk_;  // its weight
  double sharpness_;
};

double tail_energy(const simd::SquareSummary& summary, double sharpness) {
  return exact_energy(summary.tail.data(), weights_of(summary), std::ssize(summary.tail), sharpness);
}

}  // namespace

double exact_energy(const double* squares, const double* weights, Index count, double sharpness) {
  double positive = 0;
  double zero = 0;
  double total = 0;
  for (Index i = 0; i < count; ++i) {
    const double weight = weights != nullptr ? weights[i] : 1;
    (squares[i] > 0 ? positive : zero) += weight;
    total += weight * squares[i];
  }
  if (!std::isfinite(total)) throw NumericalError("a square overflowed, so rescale the data");
  if (positive * std::numbers::ln2 <= zero * psi(sharpness)) return 0;
  return solve_for_root(
      [&](double root) { return simd::influence_sum(squares, weights, count, sharpness / root, sharpness); },
      total / (positive + zero), sharpness);
}

PowerSums affine_sums(PowerSums sums, double gain, double shift) {
  for (std::size_t row = 1; row < sums.size(); ++row) {
    for (std::size_t k = sums.size() - 1; k >= row; --k) sums[k] = gain * sums[k] + shift * sums[k - 1];
  }
  return sums;
}

double SearchSetting::sharpness(double variation) const {
  const double a = std::min(2 / count * std::log(1 / epsilon), 0.5);
  return std::max(std::sqrt(a * (1 - a)) / variation, least_sharpness);
}

RootSearch::RootSearch(const SearchSetting& setting, double mean, double deviation) : setting_(&setting) {
  window_.centre = std::max(mean, 0.0);
  window_.width = std::max(kBulkRadius * deviation / setting.sharpness(1), 1e-9 * window_.centre);
  window_.empty = setting.few_rows;
  if (window_.width < 1e-300) root_ = window_.centre;
}

bool RootSearch::tune(const simd::SquareSummary& summary) {
  using Tail = Eigen::Map<const Eigen::ArrayXd>;
  const auto u = (Tail(summary.tail.data(), std::ssize(summary.tail)) - window_.centre) * (1 / window_.width);
  const Tail weights(summary.tail_weights.data(), std::ssize(summary.tail_weights));
  const auto mean_of = [&](const auto& of_tail, double of_bulk) {
    return (of_bulk + (weights.size() > 0 ? (weights * of_tail).sum() : of_tail.sum())) /
           setting_->total_weight;
  };
  const double first = mean_of(u, summary.sums[0]);
  const double second = mean_of(u.square(), summary.sums[1]);
  const double mean = std::max(window_.centre + window_.width * first, 0.0);
  const double variance = second - first * first;
  const bool centred = variance > 1e-4 * second;  // or else the subtraction has lost digits
  if (window_.width * std::sqrt(second) <= 1e-12 * mean || (!centred && passes_ > 3)) {
    root_ = mean;
  } else if (!centred) {
    window_.centre = mean;
  } else {
    const double n = setting_->count;
    sharpness_ = setting_->sharpness(window_.width * std::sqrt(variance * n / std::max(n - 1, 1e-9)) / mean);
  }
  return sharpness_.has_value();
}

void RootSearch::move_window(double centre) {
  if (!(centre > low_ && centre < high_) && low_ > 0 && std::isfinite(high_)) {
    centre = std::sqrt(low_) * std::sqrt(high_);
  }
  window_.centre = centre;
  window_.width = 0.55 * kBulkRadius * centre / sharpness_.value();
  if (window_.width < 1e-300) root_ = centre;
}

void RootSearch::advance(simd::SquareSummary& summary) {
  if (++passes_ > 200) throw NumericalError("the root search for a robust energy did not converge");
  const bool placed = sharpness_.has_value();  // the window was placed with the sharpness known
  if (!placed && !tune(summary)) return;
  const double sharpness = sharpness_.value();
  const double bulk = setting_->total_weight - tail_weight(summary);
  if (window_.empty || bulk <= 1e-13 * setting_->total_weight) {
    root_ = tail_energy(summary, sharpness);
    return;
  }

  const SummaryModel model(summary, window_, bulk, sharpness);
  if (model.bulk_total() <= 1e-11 * bulk * window_.centre) {
    // The bulk looks like zeros. If the root is small as well, look again from 0, where nothing cancels.
    summary.tail_weights.resize(summary.tail.size(), 1.0);
    summary.tail.push_back(0);
    summary.tail_weights.push_back(bulk);
    const double root = tail_energy(summary, sharpness);
    if (root >= 0.01 * window_.centre) root_ = root;
    window_.centre = 0;
    return;
  }

  const double start = window_.centre > 0 ? window_.centre : model.bulk_total() / bulk;
  const double root = solve_for_root(model, start, sharpness, kLastModelStep);
  if (placed && window_.centre > 0) (root > window_.centre ? low_ : high_) = window_.centre;
  if (model.error(root) <= kRootTolerance || (placed && std::abs(root - window_.centre) <= 1e-9 * root)) {
    root_ = root;
  } else {
    move_window(root);
  }
}

}  // namespace gramian::detail
