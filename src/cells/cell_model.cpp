#include "cells/cell_model.hpp"

#include <algorithm>
#include <cmath>

#include "core/context.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// What one column can add to a squared distance from a centre, so that a wild cell does not choose it.
constexpr double kLargestSquare = 4;
// A row is expected to be of the usual size as firmly as if so many of its cells had shown it.
constexpr double kUsualSizeCells = 24;
constexpr int kSizeRounds = 3;
constexpr double kCommon = 2;          // stands for the weight of a common value, until its row is judged
constexpr double kSettledMove = 0.01;  // in standard deviations
constexpr double kOrdinary = 0.3;      // of the limit's square

// The offsets of one row, in the columns of one law, on their way to their repaired values.
class RowRepair {
 public:
  using Cells = Eigen::Map<Eigen::ArrayXd>;

  RowRepair(const Matrix& precision, const Values& deviation, double limit)
      : precision_(precision),
        per_precision_(precision.diagonal().cwiseInverse()),
        per_deviation_(deviation.cwiseInverse()),
        limit_(limit) {}

  // `current` starts clipped and filled, and `pulls` is the precision times that. The cell that has farthest
  // to move goes first, so that its neighbours are not blamed for it.
  void run(const Cells& given, Cells current, Cells pulls, Cells weights, Cells residuals) {
    is_there_ = (!given.isNaN()).cast<double>();
    known_ = given.isNaN().select(0.0, given);
    doubts_ = (weights == kCommon).select(0.0, is_there_ * per_deviation_);
    // Without branches, since it is the stage's inner loop.
    const auto weigh = [&](double size) {
      misses_ = known_ - current + pulls * per_precision_;
      residuals = misses_ * doubts_ * (1 / size);
      weights =
          is_there_ /
          (1 + ((residuals.square() * (1 / (limit_ * limit_)) - kOrdinary).max(0.0) * (1 / (1 - kOrdinary)))
                   .square());
      moves_ = weights * misses_ - pulls * per_precision_;
    };
    const auto settle = [&](double size) {
      weigh(size);
      for (Index step = 0; step < 4 * given.size() + 20; ++step) {
        reaches_ = (moves_ * per_deviation_).abs();
        const double farthest = reaches_.maxCoeff();
        if (!(farthest >= kSettledMove)) break;
        const Index j =
            std::find(reaches_.data(), reaches_.data() + reaches_.size(), farthest) - reaches_.data();
        current(j) += moves_(j);
        pulls += moves_(j) * precision_.col(j).array();
        weigh(size);
      }
    };
    settle(1);
    // A wild cell makes its neighbours' residuals large too, so the row's size is measured after a repair.
    // But repairs of cells that are only noisy make it seem smaller, so it is measured again.
    double size = 1;
    for (int round = 0; round < kSizeRounds && (weights < 1).any(); ++round) {
      const double next = size_of_row(size * residuals);
      if (next == size) break;
      settle(size = next);
    }
    current += moves_;
  }

 private:
  // The median of a squared Gaussian is 0.455.
  double size_of_row(const Eigen::ArrayXd& residuals) {
    squares_.clear();
    for (Index j = 0; j < residuals.size(); ++j) {
      if (doubts_(j) > 0) squares_.push_back(residuals(j) * residuals(j));
    }
    if (squares_.empty()) return 1;
    const auto middle = squares_.begin() + (std::ssize(squares_) - 1) / 2;
    std::ranges::nth_element(squares_, middle);
    const auto count = static_cast<double>(squares_.size());
    return std::sqrt(std::max((kUsualSizeCells + count * *middle / 0.455) / (kUsualSizeCells + count), 1.0));
  }

  const Matrix& precision_;
  Eigen::ArrayXd per_precision_;
  Eigen::ArrayXd per_deviation_;
  double limit_;
  // Of the present row's cells.
  Eigen::ArrayXd is_there_;
  Eigen::ArrayXd known_;
  Eigen::ArrayXd doubts_;
  Eigen::ArrayXd misses_;  // from their fits
  Eigen::ArrayXd moves_;
  Eigen::ArrayXd reaches_;  // those in standard deviations
  std::vector<double> squares_;
};

// Turns `cells.values` from offsets as given into repaired ones, in the columns of one law.
void judge_columns(const GaussianLaw& law, Index first, const std::optional<CellTolerance>& tolerance,
                   std::vector<Random>& noise, JudgedCells& cells) {
  const Index width = law.mean.size();
  auto given = cells.values.middleCols(first, width);
  Matrix offsets = given;
  const std::vector<GapPattern> patterns = gap_patterns(offsets);
  for (Index j = 0; j < width && tolerance; ++j) {
    const double reach = tolerance->reach(first + j);
    for (double& each : offsets.col(j)) each = std::clamp(each, law.mean(j) - reach, law.mean(j) + reach);
  }
  if (!patterns.empty()) law.fill(offsets, patterns);
  if (tolerance) {
    Matrix current = (offsets.rowwise() - law.mean.transpose()).transpose();
    Matrix pulls = linalg::times(law.precision, current);
    given.rowwise() -= law.mean.transpose();
    RowRepair repair(law.precision, tolerance->deviation.segment(first, width), tolerance->limit);
    for (Index i = 0; i < offsets.rows(); ++i) {
      repair.run({&given(i, 0), width}, {&current(0, i), width}, {&pulls(0, i), width},
                 {&cells.weights(i, first), width}, {&cells.residuals(i, first), width});
    }
    offsets = (current.colwise() + law.mean).transpose();
  }
  if (!noise.empty()) law.add_noise(offsets, patterns, noise);
  given = offsets;
}

// Calls visit(a block of rows, what the model makes of them), on all threads.
void for_judged_blocks(const CellModel& model, RowMatrix& x, const CellModel::Noise& noise, bool only_missing,
                       const std::function<void(Eigen::Ref<RowMatrix>, const JudgedCells&)>& visit) {
  parallel_ranges(x.rows(), std::clamp<Index>((Index{1} << 17) / x.cols(), 16, 512), [&](Range r) {
    auto block = x.middleRows(r.begin, r.size);
    if (only_missing && !block.hasNaN()) return;
    const auto of_block = [&](Index row) { return noise(r.begin + row); };
    visit(block, model.judge(model.warps.forward(block), noise ? of_block : CellModel::Noise()));
  });
}

// A new value lies within its column's range, or between that and the old one.
RowMatrix with_cells_replaced(const CellModel& model, RowMatrix x, const CellModel::Noise& noise,
                              bool only_missing) {
  const ColumnWarps& warps = model.warps;
  for_judged_blocks(model, x, noise, only_missing,
                    [&](Eigen::Ref<RowMatrix> block, const JudgedCells& cells) {
                      for (Index i = 0; i < block.rows(); ++i) {
                        for (Index j = 0; j < block.cols(); ++j) {
                          double& cell = block(i, j);
                          if (cells.weights(i, j) == 1 || (only_missing && !std::isnan(cell))) continue;
                          cell = std::clamp(warps.backward(j, cells.values(i, j)),
                                            std::fmin(warps.low(j), cell), std::fmax(warps.high(j), cell));
                        }
                      }
                    });
  return x;
}

}  // namespace

RowMatrix LocalMeans::of(const RowMatrix& warped) const {
  if (centres.rows() == 0) return RowMatrix::Zero(warped.rows(), warped.cols());
  return linalg::transpose_times(centres, shares_of(warped)).transpose();
}

Matrix LocalMeans::shares_of(const RowMatrix& warped) const {
  const Matrix scaled = centres * unit.cwiseInverse().asDiagonal();
  Matrix shares = Matrix::Zero(centres.rows(), warped.rows());
  for (Index i = 0; i < warped.rows(); ++i) {
    auto own = shares.col(i).array();
    for (Index j = 0; j < warped.cols(); ++j) {
      const double cell = warped(i, j) / unit(j);
      if (!std::isnan(cell)) own += (scaled.col(j).array() - cell).square().min(kLargestSquare);
    }
    own = ((own.minCoeff() - own) / temperature).max(-50).exp();
    own /= own.sum();
  }
  return shares;
}

JudgedCells CellModel::judge(const RowMatrix& warped, const Noise& noise) const {
  const RowMatrix local = means.of(warped);
  JudgedCells cells{warped - local, (!warped.array().isNaN()).cast<double>(),
                    RowMatrix::Zero(warped.rows(), warped.cols())};
  for (Index j = 0; j < warped.cols() && tolerance; ++j) {
    cells.weights.col(j) =
        (warped.col(j).array() == tolerance->common(j)).select(kCommon, cells.weights.col(j));
  }
  std::vector<Random> generators;
  for (Index i = 0; i < warped.rows() && noise; ++i) generators.push_back(noise(i));
  for (Index first = 0; const GaussianLaw& law : laws) {
    judge_columns(law, first, tolerance, generators, cells);
    first += law.mean.size();
  }
  cells.values += local;
  return cells;
}

RowMatrix CellModel::repaired(RowMatrix x) const {
  return with_cells_replaced(*this, std::move(x), {}, !tolerance);
}

RowMatrix CellModel::weights(RowMatrix x) const {
  for_judged_blocks(*this, x, {}, false,
                    [](Eigen::Ref<RowMatrix> block, const JudgedCells& cells) { block = cells.weights; });
  return x;
}

RowMatrix CellModel::filled(RowMatrix x) const { return with_cells_replaced(*this, std::move(x), {}, true); }

RowMatrix CellModel::with_gaps_drawn(RowMatrix x, const Sample& sample) const {
  const std::uint64_t seed = keyed_bits(sample.seed(), static_cast<std::uint64_t>(Stream::gaps));
  const auto noise = [&](Index row) {
    return Random(seed, static_cast<std::uint64_t>(sample.first_row() + row));
  };
  return with_cells_replaced(*this, std::move(x), noise, true);
}

}  // namespace gramian::detail
