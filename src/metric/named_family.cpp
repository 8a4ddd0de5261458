// Any other kernel, a user's own too, which need only give its values: derivatives are finite differences.
// Theta holds the logarithms of a weight for each column, and then of a factor on each open parameter.
#include <numeric>

#include "core/quantile.hpp"
#include "gramian/error.hpp"
#include "kernel/evaluate.hpp"
#include "kernel/traits.hpp"
#include "linalg/linalg.hpp"
#include "metric/constants.hpp"
#include "metric/family.hpp"

namespace gramian::detail {
namespace {

constexpr double kDifferenceStep = 1e-5;
constexpr Index kVarianceRows = 32;

// Noise would hide that a user's parameters have left their range.
void require_semidefinite(Matrix values) {
  values.diagonal().array() += 1e-10 * values.trace();
  if (!linalg::cholesky_in_place(values)) {
    throw NumericalError("the kernel is not positive semi-definite at its parameters");
  }
}

class NamedFamily final : public KernelFamily {
 public:
  NamedFamily(FeatureMap base, const LearningRows& rows)
      : base_(std::move(base)),
        rows_(rows),
        inputs_(base_.stored_inputs(rows.x)),
        lengths_(rows.plan.learns_lengths ? inputs_.cols() : 0) {
    static_cast<void>(map_parameters(base_.kernel, [&](std::string_view name, double value) {
      if (is_open(name)) is_gamma_.push_back(name == "gamma");
      return value;
    }));
    rates_ = steady_rates();
  }

  [[nodiscard]] Rows columns() const override {
    return lengths_ > 0 ? Rows(inputs_.doubles()) : Rows(no_columns_);
  }

  [[nodiscard]] double median_weight() const override {
    const Leaf leaf = leaves_of(base_.kernel).front();
    return std::pow(value_of(leaf.parameters, "gamma").value_or(1),
                    1 / leaf.definition.median_heuristic.power);
  }

  // Without lengths to move, gamma stands in for them.
  [[nodiscard]] Vector at_lengths(const Lengths& lengths) const override {
    const auto& [common, own, share] = lengths;
    Vector theta = Vector::Zero(lengths_ + std::ssize(is_gamma_));
    theta.head(lengths_).setConstant(common);
    theta.head(own.size()) += own;
    const double power = leaves_of(base_.kernel).front().definition.median_heuristic.power;
    for (Index j = 0; j < theta.size() && lengths_ == 0; ++j) theta(j) = is_gamma_[j] ? power * common : 0;
    return theta;
  }

  [[nodiscard]] Matrix matrix(const Vector& theta, const RowList& rows) const override {
    const AnyRows inputs = stretched(theta, take_stored(inputs_, rows));
    Matrix values(inputs.rows(), inputs.rows());
    evaluate_kernel(kernel_at(theta), inputs, inputs, values);
    return values / unit(theta);
  }

  [[nodiscard]] Vector gradient(const Vector& theta, const RowList& rows, const Matrix& m) const override {
    const Matrix values = matrix(theta, rows);
    if (!traits_of(base_.kernel).semidefinite && !is_gamma_.empty()) require_semidefinite(values);
    const auto slopes_along = [&](const Vector& direction) -> Matrix {
      return m.cwiseProduct(matrix(theta + kDifferenceStep * direction, rows) - values) / kDifferenceStep;
    };
    Vector gradient = Vector::Zero(theta.size());
    const Index shared = is_leaf(base_.kernel) && traits_of(base_.kernel).radial ? lengths_ : 0;
    if (shared > 0) {
      gradient.head(shared) =
          shared_out(slopes_along(at_lengths({1})), to_dense(stretched(theta, take_stored(inputs_, rows))));
    }
    for (Index j = shared; j < theta.size(); ++j) {
      gradient(j) = slopes_along(Vector::Unit(theta.size(), j)).sum();
    }
    return gradient;
  }

  [[nodiscard]] Vector prior_gradient(const Vector& theta, double done) const override {
    Vector gradient = 2 * theta / std::pow(learning::kParameterPrior, 2);
    if (lengths_ == 0) return gradient;
    const Vector offsets = theta.head(lengths_).array() - theta.head(lengths_).mean();
    gradient.head(lengths_) = 2 * offsets / weight_variance(rows_, offsets.cwiseAbs2().mean(), done);
    return gradient;
  }

  [[nodiscard]] Vector rates() const override { return rates_; }

  [[nodiscard]] Matrix distances(const Vector& theta, Index count, const RowList& anchors) const override {
    Matrix squares(count, std::ssize(anchors));
    evaluate_formula({simd::Pairing::squared_distance}, stretched(theta, inputs_.middleRows(0, count)),
                     stretched(theta, take_stored(inputs_, anchors)), squares);
    return squares;
  }

  [[nodiscard]] FeatureMap map(const Vector& theta) const override {
    FeatureMap map = base_;
    map.kernel = kernel_at(theta);
    if (lengths_ > 0) map.scale.array() /= (theta.head(lengths_).array() / 2).exp();
    return map;
  }

  [[nodiscard]] double variance(const Vector& /*theta*/) const override { return 1; }

 private:
  [[nodiscard]] bool is_open(std::string_view parameter) const {
    return rows_.plan.learns_parameters || (rows_.plan.learns_gamma && parameter == "gamma");
  }

  [[nodiscard]] Vector steady_rates() const {
    RowList some(std::min(inputs_.rows(), kVarianceRows));
    std::iota(some.begin(), some.end(), 0);
    const Vector start = Vector::Zero(lengths_ + std::ssize(is_gamma_));
    Vector rates = Vector::Constant(start.size(), learning::kRate);
    for (Index j = lengths_; j < rates.size(); ++j) {
      const Matrix change =
          matrix(kDifferenceStep * Vector::Unit(start.size(), j), some) - matrix(start, some);
      rates(j) /= std::max(
          change.norm() / kDifferenceStep / static_cast<double>(some.size()) / learning::kUsualSlope, 1.0);
    }
    return rates;
  }

  [[nodiscard]] Kernel kernel_at(const Vector& theta) const {
    Index next = lengths_;
    return map_parameters(base_.kernel, [&](std::string_view name, double value) {
      return is_open(name) ? value * std::exp(theta(next++)) : value;
    });
  }

  [[nodiscard]] AnyRows stretched(const Vector& theta, const AnyRows& inputs) const {
    if (lengths_ == 0) return inputs;
    return RowMatrix(inputs.doubles() * (theta.head(lengths_) / 2).array().exp().matrix().asDiagonal());
  }

  // The typical k(x, x).
  [[nodiscard]] double unit(const Vector& theta) const {
    const Index count = std::min(inputs_.rows(), kVarianceRows);
    const Vector diagonal = kernel_diagonal(kernel_at(theta), stretched(theta, inputs_.middleRows(0, count)));
    return std::max(positive_median(diagonal, Vector::Ones(count)), 1e-100);
  }

  // Under a radial kernel, each column takes its share of the distance from the slopes in a common stretch.
  [[nodiscard]] Vector shared_out(Matrix slopes, const RowMatrix& inputs) const {
    const simd::Pairing pairing = leaf_of(base_.kernel).definition.median_heuristic.distance;
    Matrix distances(slopes.rows(), slopes.cols());
    evaluate_formula({pairing}, inputs, inputs, distances);
    slopes.array() *= 2 / (distances.array() + 1e-200);
    const Matrix columns = inputs;
    Vector sums = Vector::Zero(columns.cols());
    for (Index j = 0; j < columns.cols(); ++j) {
      for (Index i = 1; i < columns.rows(); ++i) {
        const auto offsets = columns.col(j).head(i).array() - columns(i, j);
        const auto above = slopes.col(i).head(i).array();
        sums(j) += pairing == simd::Pairing::l1_distance ? (above * offsets.abs()).sum()
                                                         : (above * offsets.square()).sum();
      }
    }
    return sums;
  }

  FeatureMap base_;
  const LearningRows& rows_;
  AnyRows inputs_;
  Index lengths_;
  std::vector<bool> is_gamma_;  // for each open parameter
  Vector rates_;
  RowMatrix no_columns_;
};

}  // namespace

std::unique_ptr<KernelFamily> named_family(const FeatureMap& base, const LearningRows& rows) {
  return std::make_unique<NamedFamily>(base, rows);
}

}  // namespace gramian::detail
