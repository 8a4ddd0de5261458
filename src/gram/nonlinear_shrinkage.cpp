#include "gram/nonlinear_shrinkage.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <vector>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "gramian/spectrum.hpp"
#include "linalg/linalg.hpp"

namespace gramian {
namespace detail {
namespace {

using Complex = std::complex<double>;

// Over sqrt(n): how far above an eigenvalue the transform is read, as a share of it. With the next two, the
// loss is a fifth below that of the quadratic-inverse formula, over 40 pairs of a spectrum and a shape.
constexpr double kSmoothing = 4;
constexpr int kSharpeningSteps = 10;
constexpr double kSharpeningRate = 2.0 / 3;
// Rows over columns, or columns over rows, from which the least eigenvalue can speak for itself.
constexpr double kSafeSurplus = 50;
constexpr double kRelationChance = 1e-4;
// Of the largest eigenvalue: any smaller counts as 0.
constexpr double kNullEigenvalue = 1e-10;
constexpr double kLongestMove = 0.2;  // in the logarithm of z

// t(z). With unequal weights the identity has many roots, and the right one is that which is about
// -trace / z far away. So it is followed from there in short moves, by Newton's method on u = 1 / t.
class ResolventTrace {
 public:
  ResolventTrace(const Vector& positive, const SampleSize& size)
      : positive_(positive), size_(size), z_(0, 100 * positive.sum()), u_(1.0 / known_side(z_)) {}

  Complex at(Complex z) {
    const Complex path = std::log(z / z_);
    const double moves = size_.counts.size() == 1 ? 1 : std::ceil(std::abs(path) / kLongestMove);
    for (int move = 1; move < moves; ++move) settle(z_ * std::exp(path * (move / moves)));
    settle(z_ = z);
    return 1.0 / u_;
  }

 private:
  [[nodiscard]] Complex known_side(Complex z) const {
    Complex sum = 0;
    for (const double mu : positive_) sum += mu / (mu - z);
    return sum;
  }

  // With equal weights, the first step is exact.
  void settle(Complex z) {
    const Complex known = known_side(z);
    for (int step = 0; step < 30; ++step) {
      Complex sum = 0;
      Complex slope = 0;
      for (Index b = 0; b < size_.counts.size(); ++b) {
        const Complex inverse = 1.0 / (u_ + size_.shares(b));
        sum += size_.counts(b) * size_.shares(b) * inverse;
        slope += size_.counts(b) * size_.shares(b) * inverse * inverse;
      }
      const Complex last = u_;
      u_ -= (1.0 - sum / known) * sum / slope;
      if (!(u_.imag() < 0)) u_.imag(last.imag() / 4);  // the root is in the lower half-plane
      if (std::abs(u_ - last) <= 1e-12 * std::abs(u_) && step > 0) return;
    }
  }

  const Vector& positive_;
  const SampleSize& size_;
  Complex z_;
  Complex u_;
};

// The nearest decreasing sequence: neighbours that are out of order share their mean.
Vector made_decreasing(const Vector& values) {
  std::vector<std::pair<double, Index>> runs;
  for (const double value : values) {
    std::pair<double, Index> run{value, 1};
    for (; !runs.empty() && runs.back().first < run.first; runs.pop_back()) {
      const auto [mean, length] = runs.back();
      run.second += length;
      run.first += (mean - run.first) * static_cast<double>(length) / static_cast<double>(run.second);
    }
    runs.push_back(run);
  }
  Vector sorted(values.size());
  Index at = 0;
  for (const auto& [mean, length] : runs) sorted.segment(std::exchange(at, at + length), length).fill(mean);
  return sorted;
}

}  // namespace

Vector shrunk_eigenvalues(const Vector& values, const SampleSize& size) {
  if (values.size() < 2 || !(values(0) > 0)) return values.cwiseMax(0);
  const Vector relative = values.cwiseMax(0) / values(0);
  const auto most = static_cast<Index>(std::min(size.counts.sum() + 1e-9, 1e9));
  const Index rank = std::min((relative.array() > kNullEigenvalue).count(), most);
  const Index nulls = values.size() - rank;
  const Vector positive = relative.head(rank);

  // Row i holds Im 1 / (mu_j - z_i). The last row and column are for all the zeros together.
  Vector heights(rank + 1);
  heights << positive * (kSmoothing / std::sqrt(size.effective())), 10 * kNullEigenvalue;
  Vector places(rank + 1);
  places << positive, 0;
  // With about as many rows as columns, the least eigenvalues are near 0 by chance, and say nothing singly.
  const double surplus = std::abs(size.counts.sum() - static_cast<double>(values.size()));
  const Index pooled = std::min(static_cast<Index>(std::max(kSafeSurplus - surplus, 0.0) / 2.5), rank / 4);
  if (pooled > 0) {
    // But with fewer columns, chance seldom takes one this far below the others: it is a relation between
    // them.
    const double pool = positive(rank - pooled);
    const bool is_tall = size.counts.sum() > static_cast<double>(values.size());
    const double least = is_tall ? pool / 30 * std::pow(kRelationChance, 2 / (surplus + 1)) : 0;
    heights = (places.array() < least).select(heights, heights.cwiseMax(pool));
  }
  Matrix closeness(rank + 1, rank + 1);
  Vector wanted(rank + 1);
  ResolventTrace trace(positive, size);
  for (Index i = 0; i <= rank; ++i) {
    closeness.col(i) = heights.array() / ((places.array() - places(i)).square() + heights.array().square());
    wanted(i) = trace.at({places(i), heights(i)}).imag();
  }
  closeness.col(rank) *= static_cast<double>(nulls);

  Vector shrunk = wanted.cwiseQuotient(closeness.rowwise().sum());
  shrunk = (shrunk.array() > 0 && shrunk.array().isFinite()).select(shrunk, places);
  for (int step = 0; step < kSharpeningSteps; ++step) {
    const Eigen::ArrayXd ratios = wanted.cwiseQuotient(linalg::times(closeness, shrunk)).head(rank);
    shrunk.head(rank).array() *= (ratios > 0 && ratios.isFinite()).select(ratios.pow(kSharpeningRate), 1.0);
  }
  Vector all(values.size());
  all << shrunk.head(rank), relative.tail(nulls).cwiseMax(shrunk(rank));
  return made_decreasing(all) * (relative.sum() / all.sum()) * values(0);
}

double spread_removed(const Vector& values, const Vector& shrunk) {
  if (values.size() == 0) return 0;
  const auto deviation = [&](const Vector& of) { return (of.array() - values.mean()).matrix().stableNorm(); };
  if (!(deviation(values) > 1e-9 * values.mean())) return 0;
  return std::clamp(1 - deviation(shrunk) / deviation(values), 0.0, 1.0);
}

double shrink_nonlinearly(Matrix& matrix, const SampleSize& size) {
  const Spectrum pairs = linalg::symmetric_eigen(matrix);
  const Vector shrunk = shrunk_eigenvalues(pairs.values, size);
  matrix = linalg::compose({shrunk, pairs.vectors});
  return spread_removed(pairs.values, shrunk);
}

}  // namespace detail

Vector nonlinear_shrinkage(const Values& eigenvalues, double n) {
  const detail::Context context({});
  detail::check_at_least_one("n", n);
  detail::check_finite_columns(eigenvalues, "eigenvalues");
  const Vector values = eigenvalues;
  if (!std::ranges::is_sorted(values, std::greater())) throw DataError("the eigenvalues must be decreasing");
  if (values.size() > 0 && values.minCoeff() < -detail::kNullEigenvalue * values(0)) {
    throw DataError(fmt::format("an eigenvalue is {}; a covariance has no negative ones", values.minCoeff()));
  }
  return detail::shrunk_eigenvalues(values, {Vector::Constant(1, n), Vector::Constant(1, 1 / n)});
}

}  // namespace gramian
