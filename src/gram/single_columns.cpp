#include "gram/single_columns.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/allocate.hpp"
#include "gram/root_search.hpp"

namespace gramian::detail {
namespace {

constexpr Index kFewestSingleRows = 5000;
constexpr Index kFewestSingleColumns = 100;   // with fewer, there is too little time to save
constexpr std::size_t kSingleStretch = 4096;  // rows that are summed in single precision
// Of the mean. So wide a bulk holds every small square, and there the sign of t hardly matters.
constexpr double kLeastWidth = 4;
// The product of two columns is a difference of energies, which loses digits if one is much the smaller.
constexpr double kLargestRatio = 1e3;
// Of the mean energy: so that fifth powers stay normal numbers.
constexpr double kLeastEnergy = 1e-4;
constexpr double kLargestLimit = 1e6;

// From sums of powers of q to those of u = (q - centre) / width.
void centre_sums(const simd::SinglePass& pass, double count, double first, double centre, double width,
                 simd::SquareSummary& summary) {
  const double* q = pass.sums;
  const double gain = 1 / width;
  const PowerSums u = affine_sums({count, first, q[0], q[1], q[2], q[3]}, gain, -centre * gain);
  std::copy(u.begin() + 1, u.end(), summary.sums);
  summary.sums[5] = u[4] - 2 * pass.below * (gain * gain) * (gain * gain);
}

// Marks come at random, so a branch on each would be mispredicted. Each round takes one from every word that
// has any left. It uses the marks up.
void collect_tail(std::vector<std::uint64_t>& marks, const float* a, const float* b, double sign, double unit,
                  std::vector<double>& tail) {
  thread_local std::vector<std::uint32_t> places;
  places.resize(marks.size());
  std::uint32_t* const open = places.data();
  std::size_t left = 0;
  for (std::uint32_t word = 0; word < marks.size(); ++word) {
    open[left] = word;
    left += marks[word] != 0 ? 1 : 0;
  }
  tail.reserve(3 * left);
  while (left > 0) {
    const std::size_t count = std::exchange(left, 0);
    tail.resize(tail.size() + count);
    double* const squares = &tail[tail.size() - count];
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t word = open[k];
      const std::size_t row = 64 * word + std::countr_zero(marks[word]);
      const double projection = a[row] + sign * b[row];
      squares[k] = unit * (projection * projection);
      open[left] = static_cast<std::uint32_t>(word);
      left += (marks[word] &= marks[word] - 1) != 0 ? 1 : 0;
    }
  }
}

}  // namespace

std::unique_ptr<const SingleColumns> SingleColumns::of(const Coordinates& w, const Matrix& empirical) {
  const Index rows = w.sample().rows();
  const bool serves = std::endian::native == std::endian::little && rows >= kFewestSingleRows &&
                      w.rank() >= kFewestSingleColumns && empirical.trace() > 1e-250 &&
                      matrix_bytes(rows, w.rank()) <= Context::memory() / 4;
  return serves ? std::make_unique<const SingleColumns>(w, empirical) : nullptr;
}

SingleColumns::SingleColumns(const Coordinates& w, const Matrix& empirical)
    : w_(w),
      energies_(empirical.diagonal() / empirical.diagonal().mean()),
      unit_(empirical.diagonal().mean()),
      rows_((w.sample().rows() + Index{simd::kPairRows} - 1) / Index{simd::kPairRows} *
            Index{simd::kPairRows}),
      floats_(allocate<Floats>(rows_ * w.rank() + 16, 1)),
      offset_(static_cast<Index>(-reinterpret_cast<std::uintptr_t>(floats_.data()) % 64 / sizeof(float))) {
  Matrix unused;
  const Columns doubles = w.block({0, w.sample().rows()}, unused);
  parallel_for(w.rank(), [&](Index j) {
    auto floats = floats_.col(0).segment(offset_ + j * rows_, rows_);
    floats.head(doubles.rows()) = (doubles.col(j) * (1 / std::sqrt(unit_))).cast<float>();
    floats.tail(rows_ - doubles.rows()).setZero();
  });
}

bool SingleColumns::summarize(Index i, Index j, const Request& sum, const Request& difference) const {
  const auto [least, most] = std::minmax(energies_(i), energies_(j));
  if (least < kLeastEnergy || most > kLargestRatio * least) return false;
  const std::array requests{sum, difference};
  thread_local std::array<simd::SinglePass, 2> passes;
  for (std::size_t side = 0; side < 2; ++side) {
    const simd::Window& window = requests[side].window;
    const double limit = (window.centre + window.width) / unit_;
    if (window.width < kLeastWidth * window.centre || window.centre < least * unit_ ||
        limit > kLargestLimit) {
      return false;
    }
    passes[side] = {.centre = static_cast<float>(window.centre / unit_),
                    .limit = static_cast<float>(limit),
                    .is_tail = std::move(passes[side].is_tail)};
    passes[side].is_tail.resize(rows_ / 64);
  }
  for (std::size_t begin = 0; begin < static_cast<std::size_t>(rows_); begin += kSingleStretch) {
    simd::summarize_pair(column(i), column(j), begin, std::min<std::size_t>(begin + kSingleStretch, rows_),
                         passes[0], passes[1]);
  }

  const auto rows = static_cast<double>(w_.sample().rows());
  for (std::size_t side = 0; side < 2; ++side) {
    const auto& [window, summary] = requests[side];
    collect_tail(passes[side].is_tail, column(i), column(j), side == 0 ? 1 : -1, unit_, summary.tail);
    const double total = rows * window.centre;
    const double bulk = total - std::reduce(summary.tail.begin(), summary.tail.end());
    if (bulk < total / 2) {  // a few rows hold most of the mean, and their rounding would swamp the rest
      sum.summary = difference.summary = {};
      return false;
    }
    centre_sums(passes[side], rows - static_cast<double>(summary.tail.size()), bulk / unit_,
                window.centre / unit_, window.width / unit_, summary);
  }
  return true;
}

}  // namespace gramian::detail
