#include "loss/calibration.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/context.hpp"
#include "core/quantile.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

constexpr Index kCurveSize = Calibration::kCurveSize;
// Scores crowd near 0, and there a small difference says most.
constexpr std::array<double, kCurveSize - 1> kSigmoidPlaces{0, 0.1, 0.3, 0.6, 0.9};
constexpr std::array<double, kCurveSize - 1> kSigmoidWidths{0.05, 0.1, 0.2, 0.2, 0.1};
constexpr Index kMostMixedClasses = 10;

// Gaussian priors keep separable classes finite. The line's is about the slope at which a probability near a
// half is its score.
constexpr double kUsualSlope = 2;
constexpr double kSlopePrecision = 0.02;
constexpr double kOtherPrecision = 0.5;

// After Platt, so many observations are spread over all rows, and over the classes by their shares. So no fit
// is surer than its rows can show.
constexpr double kSmoothingRows = 2;

constexpr int kMostCalibrationSteps = 200;
constexpr double kCalibrationTolerance = 1e-10;  // of the objective
constexpr double kClearestShare = 0.5;           // of the rows

using Curve = Eigen::Matrix<double, kCurveSize, 1>;

Curve curve_basis(double score) {
  Curve basis;
  basis(0) = score;
  for (std::size_t k = 0; k < kSigmoidPlaces.size(); ++k) {
    const double v = (score - kSigmoidPlaces.at(k)) / kSigmoidWidths.at(k);
    basis(static_cast<Index>(k) + 1) = v / (2 * std::sqrt(1 + v * v));
  }
  return basis;
}

Index parameter_count(Index classes) {
  return kCurveSize + classes + (classes <= kMostMixedClasses ? classes * classes : 0);
}

Calibration unpacked(const Vector& all, Index classes) {
  const Index mixed = classes <= kMostMixedClasses ? classes : 0;
  return {all.head<kCurveSize>(), all.segment(kCurveSize, classes),
          all.tail(mixed * mixed).reshaped(mixed, mixed)};
}

// classes x parameters: the derivatives of one row's logits.
Matrix logit_design(const Vector& scores) {
  const Index classes = scores.size();
  Matrix design = Matrix::Zero(classes, parameter_count(classes));
  for (Index c = 0; c < classes; ++c) {
    design.row(c).head<kCurveSize>() = curve_basis(scores(c));
    design(c, kCurveSize + c) = 1;
    for (Index d = 0; d < classes && classes <= kMostMixedClasses; ++d) {
      design(c, kCurveSize + classes + d * classes + c) = scores(d);
    }
  }
  return design;
}

Vector shares_of_classes(const CalibrationRows& rows) {
  Matrix counts = Matrix::Zero(rows.scores.cols(), 1);
  for (Index i = 0; i < rows.counts.size(); ++i) counts(rows.labels[i]) += rows.counts(i);
  rows.sample.sum(counts);
  return (counts.array() + 1e-3) / (counts.array() + 1e-3).sum();
}

// Gaussian. Its mean gives each class its share of the rows where the scores are those shares, and a slope by
// which a probability follows its score there.
struct Prior {
  explicit Prior(const Vector& shares) {
    const Index classes = shares.size();
    const double unit = std::max(0.5 / (1 - shares.squaredNorm()), 1.0);
    const Matrix design = logit_design(shares);
    mean = kUsualSlope * Vector::Unit(design.cols(), 0);
    mean.segment(kCurveSize, classes) = shares.array().log() - mean(0) * shares.array();
    Vector precisions = Vector::Constant(design.cols(), kOtherPrecision);
    precisions(0) = kSlopePrecision / (unit * unit);
    precisions.segment(kCurveSize, classes).setZero();
    precision = kOtherPrecision * linalg::transpose_times(design, design);
    precision.diagonal() += precisions;
  }
  [[nodiscard]] Vector pull(const Vector& at) const { return linalg::times(precision, at - mean); }

  Vector mean;
  Matrix precision;
};

// The calibration at some parameters.
class Likelihood {
 public:
  Likelihood(const CalibrationRows& rows, double wrong_share, const Vector& parameters)
      : rows_(rows),
        swap_(wrong_share / static_cast<double>(rows.scores.cols() - 1)),
        keep_(1 - wrong_share),
        shares_(shares_of_classes(rows)),
        smoothing_(kSmoothingRows / (rows.sample.sum(rows.counts.sum()) + 2 * kSmoothingRows)),
        logarithms_(unpacked(parameters, rows.scores.cols()).log_probabilities(rows.scores)),
        probabilities_(logarithms_.array().exp()) {}

  [[nodiscard]] double total() const {
    return -sum([&](Index i) { return std::log(chance_of_label(i)); });
  }
  [[nodiscard]] double smoothed_total() const {
    return (1 - smoothing_) * total() -
           smoothing_ * sum([&](Index i) { return logarithms_.row(i).dot(shares_); });
  }
  [[nodiscard]] double errors() const {
    return sum([&](Index i) { return own(i) < probabilities_.row(i).maxCoeff() ? 1 : 0; });
  }
  [[nodiscard]] double trust(Index i) const { return keep_ * own(i) / chance_of_label(i); }

  // The Hessian as if the true classes were known, which bounds the real one; and beside it, the gradient.
  [[nodiscard]] Matrix derivatives() const {
    const Index size = parameter_count(probabilities_.cols());
    Matrix sums = Matrix::Zero(size, size + 1);
    const Partition parts(probabilities_.rows(), 4096 / probabilities_.cols() + 1);
    parallel_ordered(parts.count(),
                     [&](Index p) { return [&sums, part = derivatives_on(parts[p])] { sums += part; }; });
    rows_.sample.sum(sums);
    return sums;
  }

 private:
  [[nodiscard]] double own(Index i) const { return probabilities_(i, rows_.labels[i]); }
  [[nodiscard]] double chance_of_label(Index i) const {
    return keep_ * own(i) + swap_ * (1 - own(i)) + 1e-300;
  }

  template <class OfRow>
  [[nodiscard]] double sum(const OfRow& of_row) const {
    return rows_.sample.sum(rows_.counts.dot(Vector::NullaryExpr(rows_.counts.size(), of_row)));
  }

  [[nodiscard]] Matrix derivatives_on(Range range) const {
    const Index classes = probabilities_.cols();
    const Index size = parameter_count(classes);
    Matrix sums = Matrix::Zero(size, size + 1);
    Matrix roots(range.size * classes, size);
    for (Index i = range.begin; i < range.begin + range.size; ++i) {
      const Vector chances = probabilities_.row(i);
      Vector truth = chances * (swap_ / chance_of_label(i));
      truth(rows_.labels[i]) = swap_ > 0 ? trust(i) : 1;
      truth = (1 - smoothing_) * truth + smoothing_ * shares_;
      Matrix design = logit_design(rows_.scores.row(i));
      design.rowwise() -= chances.transpose().lazyProduct(design).eval();
      sums.col(size) -= rows_.counts(i) * design.transpose().lazyProduct(truth);
      roots.middleRows((i - range.begin) * classes, classes) =
          (rows_.counts(i) * chances).cwiseSqrt().asDiagonal() * design;
    }
    if (range.size > 0) linalg::gram_lower_into(sums.leftCols(size), roots, 0);
    return sums;
  }

  const CalibrationRows& rows_;
  double swap_;  // the chance of becoming one given other class
  double keep_;
  Vector shares_;
  double smoothing_;
  Matrix logarithms_;
  Matrix probabilities_;
};

}  // namespace

Matrix Calibration::log_probabilities(const Matrix& scores) const {
  Matrix logits = scores.unaryExpr([&](double score) { return curve_basis(score).dot(curve); });
  if (mixing.size() > 0) logits += scores.lazyProduct(mixing.transpose());
  for (auto row : logits.rowwise()) {
    row += biases.transpose();
    row.array() -= row.maxCoeff();
    row.array() -= std::log(row.array().exp().sum());
  }
  return logits;
}

double share_of_wrong_labels(const CalibrationRows& rows) {
  const Index n = rows.scores.rows();
  Vector highest(n);
  Vector is_wrong(n);
  for (Index i = 0; i < n; ++i) {
    highest(i) = rows.scores.row(i).maxCoeff();
    is_wrong(i) = rows.scores(i, rows.labels[i]) < highest(i) ? 1 : 0;
  }
  const Sample& sample = rows.sample;
  const double clear = quantile(sample.on_pilot(highest), sample.on_pilot(rows.counts), 1 - kClearestShare);
  const Vector counts = (highest.array() >= clear).select(rows.counts, 0.0);
  return sample.sum(counts.dot(is_wrong)) / (sample.sum(counts.sum()) + 1e-300);
}

double mean_entropy(const Calibration& calibration, const CalibrationRows& rows) {
  const Eigen::ArrayXXd logarithms = calibration.log_probabilities(rows.scores);
  const Vector entropies = -(logarithms.exp() * logarithms).rowwise().sum();
  return rows.sample.sum(rows.counts.dot(entropies)) / (rows.sample.sum(rows.counts.sum()) + 1e-300);
}

Calibration tempered(const Calibration& calibration, const CalibrationRows& rows, double entropy) {
  const auto scaled = [&](double by) {
    return Calibration{by * calibration.curve, by * calibration.biases, by * calibration.mixing};
  };
  double factor = 0;
  for (int halvings = 1; halvings <= 10; ++halvings) {
    const double larger = factor + std::exp2(-halvings);
    if (mean_entropy(scaled(larger), rows) >= entropy) factor = larger;
  }
  return scaled(factor);
}

Calibrated calibrate(const CalibrationRows& rows, double wrong_share) {
  Context::begin_stage("calibrating");
  const Index size = parameter_count(rows.scores.cols());
  const Vector shares = shares_of_classes(rows);
  const Prior prior(shares);
  const auto objective = [&](const Vector& at) {
    return Likelihood(rows, wrong_share, at).smoothed_total() + prior.pull(at).dot(at - prior.mean) / 2;
  };

  Vector at = prior.mean;
  double value = objective(at);
  bool has_converged = false;
  for (int taken = 0; taken < kMostCalibrationSteps && !has_converged; ++taken) {
    Matrix system = Likelihood(rows, wrong_share, at).derivatives();
    system.leftCols(size) += prior.precision;
    system.col(size) += prior.pull(at);
    if (!linalg::cholesky_in_place(system.leftCols(size))) break;
    linalg::solve_cholesky(system.leftCols(size), system.rightCols(1));
    Vector step = -system.col(size);
    double next = objective(at + step);
    for (int halvings = 0; halvings < 50 && !(next <= (1 + 1e-13) * value); ++halvings) {
      next = objective(at + (step /= 2));
    }
    // The bound on the Hessian makes the steps short, so there a looser goal must do.
    has_converged = value - next <= (wrong_share > 0 ? 1e4 : 1) * kCalibrationTolerance * value;
    at += step;
    value = next;
  }

  const Likelihood fit(rows, wrong_share, at);
  const double count = rows.sample.sum(rows.counts.sum()) + 1e-300;
  return {unpacked(at, rows.scores.cols()),
          Vector::NullaryExpr(rows.counts.size(), [&](Index i) { return fit.trust(i); }),
          fit.total() / count,
          fit.errors() / count,
          -shares.dot(shares.array().log().matrix()),
          has_converged};
}

}  // namespace gramian::detail
