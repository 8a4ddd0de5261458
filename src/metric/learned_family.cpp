// The Learned kernel. Theta holds the logarithms of its weights and of its variances, and then each warp's
// coefficients.
#include "core/quantile.hpp"
#include "kernel/bandwidth.hpp"
#include "kernel/learned.hpp"
#include "kernel/traits.hpp"
#include "metric/constants.hpp"
#include "metric/family.hpp"
#include "metric/ripples.hpp"

namespace gramian::detail {
namespace {

using ByTerm = Eigen::Array<double, kLearnedTerms, 1>;

// The ripples that get a term to themselves. Under dependence, those terms are the group's and the time's.
std::vector<Ripple> column_effects(const LearningRows& rows, const std::vector<Ripple>& ripples) {
  using namespace learning;
  std::vector<Ripple> effects = rows.is_dependent() ? std::vector<Ripple>() : ripples;
  std::erase_if(effects, [](const Ripple& each) { return each.stretches < kFewestStretches; });
  effects.resize(std::min(effects.size(), kEffectTerms.size()));
  return effects;
}

class LearnedFamily final : public KernelFamily {
 public:
  LearnedFamily(FeatureMap base, const LearningRows& rows, ColumnCoding coding, const RowMatrix& filled)
      : base_(std::move(base)),
        rows_(rows),
        coding_(std::move(coding)),
        numeric_(std::ssize(coding_.numeric)),
        values_(coding_.with_cycles(filled)(Eigen::indexing::all, coding_.numeric)),
        inputs_(coding_.inputs(to_dense(rows.x), filled)),
        time_(coding_.input_of(rows.plan.effects.time)),
        group_(coding_.input_of(rows.plan.effects.group)),
        ripples_(find_ripples(rows, inputs_.leftCols(numeric_))),
        effects_(column_effects(rows, ripples_)) {
    for (Index j = 0; j < numeric_; ++j) rises_.push_back(rises_of(j));
  }

  [[nodiscard]] Rows columns() const override { return inputs_.leftCols(numeric_); }
  [[nodiscard]] std::vector<Ripple> ripples(const LearningRows& /*rows*/) const override { return ripples_; }

  // A warped column has variance 1, and two rows differ in about half of their categories.
  [[nodiscard]] double median_weight() const override {
    return 1 / (2 * static_cast<double>(numeric_) + 0.5 * static_cast<double>(inputs_.cols() - numeric_));
  }

  // The rough terms and the linear one start weaker, so that the descent explains the broad shape first.
  // But rates are mostly products of one factor for each column, which is what the linear term fits.
  [[nodiscard]] Vector at_lengths(const Lengths& lengths) const override {
    Vector theta = Vector::Zero(first_warp() + numeric_ * Warp::kBends);
    auto weights = log_weights(theta);
    weights.setConstant(std::log(median_weight()) + lengths.common);
    weights.col(0).head(lengths.own.size()) += lengths.own;
    weights.col(1).array() += 1;                              // Matern's kernel then falls as fast near 0
    weights.col(kProductTerm).array() -= lengths.common / 2;  // inverse lengths, and not their squares
    weights.col(kRadialTerms)
        .setConstant((rows_.has_log_link() ? 0.5 : -1) - std::log(static_cast<double>(inputs_.cols())));
    theta.segment<kRadialTerms>(weights.size()) = Eigen::Vector4d(
        (rows_.is_dependent() ? learning::kDependentLogVariances : learning::kLogVariances).data());
    theta(weights.size()) += std::log(lengths.share);
    for (std::size_t k = 0; k < effects_.size(); ++k) {
      const Index term = learning::kEffectTerms.at(k);
      weights.col(term).setConstant(std::log(median_weight()) + learning::kIdleLogWeight);
      weights(effects_[k].column, term) = effects_[k].log_weight + 2;
      theta(weights.size() + term) = std::log(effects_[k].share) + 1;  // the others' sum is about e
    }
    if (group_) weights.row(*group_) = ByTerm(learning::kGroupLogWeights.data());
    if (time_) weights.row(*time_) = ByTerm(learning::kTimeLogWeights.data());
    return theta;
  }

  [[nodiscard]] Matrix matrix(const Vector& theta, const RowList& rows) const override {
    return lower_triangle(kernel_at(theta), warped(theta, rows, bases_of(rows)));
  }

  [[nodiscard]] Vector gradient(const Vector& theta, const RowList& rows, const Matrix& m) const override {
    const Learned kernel = kernel_at(theta);
    const RowMatrix bases = bases_of(rows);
    const LearnedGradient by = gradient_of(kernel, warped(theta, rows, bases), m);
    Vector gradient = Vector::Zero(theta.size());
    log_weights(gradient) = by.weights.cwiseProduct(kernel.weights);
    gradient.segment<kRadialTerms>(kernel.weights.size()) = by.variances.cwiseProduct(kernel.variances);
    for (Index i = 0; i < bases.rows(); ++i) {
      for (Index j = 0; j < numeric_; ++j) {
        warps(gradient).row(j) += by.inputs(i, j) * bases.row(i).segment<Warp::kBends>(j * Warp::kBends);
      }
    }
    return gradient;
  }

  // The weights of a term move together from their start. Those of the group and the time, and the warps,
  // stay near it.
  [[nodiscard]] Vector prior_gradient(const Vector& theta, double done) const override {
    using namespace learning;
    const Vector moved = theta - at_lengths({});
    Vector gradient = Vector::Zero(theta.size());
    RowList usual;
    for (Index j = 0; j < inputs_.cols(); ++j) {
      if (j != time_ && j != group_) usual.push_back(j);
    }
    log_weights(gradient) = 2 * log_weights(moved) / (kEffectPrior * kEffectPrior);
    if (!usual.empty()) {
      RowMatrix offsets = log_weights(moved)(usual, Eigen::indexing::all);
      offsets.rowwise() -= offsets.colwise().mean().eval();
      log_weights(gradient)(usual, Eigen::indexing::all) =
          2 * offsets / weight_variance(rows_, offsets.cwiseAbs2().mean(), done);
    }
    const LearnedPrior& prior = rows_.is_dependent()     ? kDependentWarpPrior
                                : rows_.plan.has_classes ? kClassWarpPrior
                                                         : kWarpPrior;
    if (numeric_ > 0) warps(gradient) = 2 * warps(theta) / prior.variance(warps(theta).cwiseAbs2().mean());
    for (Index j = 0; j < numeric_; ++j) warps(gradient).row(j) += pull_against_fall(j, warps(theta).row(j));
    return gradient;
  }

  // The terms' variances stay in their starting proportions, and their lengths long. A term's size is the
  // logarithm of its mean weight.
  [[nodiscard]] Vector form_gradient(const Vector& theta) const override {
    using namespace learning;
    const Vector offsets = theta - at_lengths({kUsualLogWeight});
    const Eigen::ArrayXXd factors = log_weights(offsets).array().exp();
    const ByTerm sizes = factors.colwise().mean().log();
    const auto pull = [](const ByTerm& values, double spread) -> ByTerm {
      return 2 * values / (spread * spread + values.square() / kFormFreedom);
    };
    ByTerm variances;
    variances << offsets.segment<kRadialTerms>(factors.size()), sizes(kRadialTerms);
    ByTerm by_variance = pull(variances - variances.mean(), kVariancePrior);
    by_variance -= by_variance.mean();
    ByTerm by_size = pull(sizes, kLengthPrior);
    by_size(kRadialTerms) = by_variance(kRadialTerms);

    Vector gradient = Vector::Zero(theta.size());
    log_weights(gradient) = factors.rowwise() * (by_size.transpose() / factors.colwise().sum());
    gradient.segment<kRadialTerms>(factors.size()) = by_variance.head<kRadialTerms>();
    return gradient;
  }

  [[nodiscard]] Vector rates() const override {
    Vector rates = Vector::Constant(first_warp() + numeric_ * Warp::kBends, learning::kRate);
    warps(rates).setConstant(learning::kWarpRate);
    return rates;
  }

  // Squared, in feature space. But an effect takes an anchor, whose neighbours are those in its column alone.
  [[nodiscard]] Matrix distances(const Vector& theta, Index count, const RowList& anchors) const override {
    const Learned kernel = kernel_at(theta);
    const RowMatrix centres = take_rows(inputs_, anchors);
    Matrix values(count, centres.rows());
    evaluate_learned(kernel, inputs_.topRows(count), centres, values);
    Matrix found = ((-2 * values).colwise() + diagonal_of(kernel, inputs_.topRows(count))).rowwise() +
                   diagonal_of(kernel, centres).transpose();
    for (Index a = found.cols(); const Ripple& each : effects_) {
      --a;
      found.col(a) = (inputs_.col(each.column).head(count).array() - centres(a, each.column)).abs();
    }
    return found;
  }

  // Classes are often cut along one column, which even a small term of short length helps to follow.
  [[nodiscard]] std::unique_ptr<KernelFamily> without_idle_effects(const Vector& theta) const override {
    if (rows_.plan.has_classes) return nullptr;
    const Vector moved = theta - at_lengths({});
    auto fewer = std::make_unique<LearnedFamily>(*this);
    fewer->effects_.clear();
    for (std::size_t k = 0; k < effects_.size(); ++k) {
      const double rise = moved(first_warp() - kRadialTerms + learning::kEffectTerms.at(k));
      if (rise > learning::kIdleFall) fewer->effects_.push_back(effects_[k]);
    }
    return fewer->effects_.size() < effects_.size() ? std::move(fewer) : nullptr;
  }

  // With variance 1, so that lambda means what it does under the other kernels.
  [[nodiscard]] FeatureMap map(const Vector& theta) const override {
    ColumnCoding coding = coding_;
    for (Index j = 0; j < numeric_; ++j) coding.warps[j].bends = warps(theta).row(j);
    Learned kernel = kernel_at(theta);
    kernel.variances /= variance(theta);
    kernel.weights.col(kRadialTerms) /= variance(theta);
    FeatureMap map = base_;
    map.kernel = std::move(kernel);
    map.coding = std::make_shared<const ColumnCoding>(std::move(coding));
    return map;
  }

  [[nodiscard]] double variance(const Vector& theta) const override {
    const Learned kernel = kernel_at(theta);
    return kernel.variances.sum() + kernel.weights.col(kRadialTerms).sum();
  }

 private:
  template <class Theta>
  using Table = Eigen::Map<std::conditional_t<std::is_const_v<Theta>, const RowMatrix, RowMatrix>>;

  // From each quantile of a column to the next: the rise of what each bend multiplies, and last, that of z.
  [[nodiscard]] Matrix rises_of(Index j) const {
    constexpr Index kCount = learning::kWarpQuantiles;
    const RowList order = ascending_order(Vector(values_.col(j)));
    Matrix levels(kCount + 1, Warp::kBends + 1);
    for (Index k = 0; k <= kCount; ++k) {
      const Index row = order[k * (values_.rows() - 1) / kCount];
      levels.row(k) << coding_.warps[j].basis(values_(row, j), inputs_(row, j)).transpose(), inputs_(row, j);
    }
    return levels.bottomRows(kCount) - levels.topRows(kCount);
  }

  [[nodiscard]] Vector pull_against_fall(Index j, const Vector& bends) const {
    const auto of_bends = rises_[j].leftCols(Warp::kBends);
    const Vector rises = of_bends.lazyProduct(bends) + rises_[j].col(Warp::kBends);
    const double excess = std::max(-rises.cwiseMin(0).sum() - learning::kHarmlessFall, 0.0);
    return -2 * static_cast<double>(rows_.size()) * excess *
           of_bends.transpose().lazyProduct((rises.array() < 0).cast<double>().matrix());
  }

  [[nodiscard]] Index first_warp() const { return inputs_.cols() * kLearnedTerms + kRadialTerms; }
  template <class Theta>
  [[nodiscard]] Table<Theta> log_weights(Theta& theta) const {
    return {theta.data(), inputs_.cols(), kLearnedTerms};
  }
  template <class Theta>
  [[nodiscard]] Table<Theta> warps(Theta& theta) const {
    return {theta.data() + first_warp(), numeric_, Warp::kBends};
  }

  [[nodiscard]] Learned kernel_at(const Vector& theta) const {
    return {numeric_, log_weights(theta).array().exp(),
            theta.segment(first_warp() - kRadialTerms, kRadialTerms).array().exp()};
  }

  // What each warp's coefficients multiply.
  [[nodiscard]] RowMatrix bases_of(const RowList& rows) const {
    RowMatrix bases(std::ssize(rows), numeric_ * Warp::kBends);
    for (Index i = 0; i < bases.rows(); ++i) {
      for (Index j = 0; j < numeric_; ++j) {
        bases.row(i).segment<Warp::kBends>(j * Warp::kBends) =
            coding_.warps[j].basis(values_(rows[i], j), inputs_(rows[i], j));
      }
    }
    return bases;
  }

  [[nodiscard]] RowMatrix warped(const Vector& theta, const RowList& rows, const RowMatrix& bases) const {
    RowMatrix inputs = take_rows(inputs_, rows);
    for (Index i = 0; i < inputs.rows(); ++i) {
      for (Index j = 0; j < numeric_; ++j) {
        inputs(i, j) += bases.row(i).segment<Warp::kBends>(j * Warp::kBends).dot(warps(theta).row(j));
      }
    }
    return inputs;
  }

  FeatureMap base_;
  const LearningRows& rows_;
  ColumnCoding coding_;  // with its warps at their start
  Index numeric_;
  RowMatrix values_;  // the numeric columns, with their gaps filled
  RowMatrix inputs_;
  std::optional<Index> time_;  // the inputs that carry the rows' dependence
  std::optional<Index> group_;
  std::vector<Ripple> ripples_;
  std::vector<Ripple> effects_;
  std::vector<Matrix> rises_;  // for each numeric column
};

}  // namespace

std::unique_ptr<KernelFamily> learned_family(const FeatureMap& base, const LearningRows& rows) {
  const RowMatrix filled = base.repaired(rows.x);
  ColumnCoding coding =
      ColumnCoding::of_table(to_dense(rows.x), filled, rows.plan.categorical, rows.plan.effects);
  return coding.size() > 0 ? std::make_unique<LearnedFamily>(base, rows, std::move(coding), filled) : nullptr;
}

double weight_variance(const LearningRows& rows, double mean_square, double done) {
  using namespace learning;
  if (rows.plan.has_classes || !rows.mates.empty()) return kClassWeightPrior.variance(mean_square);
  return done < kFreeShare ? std::pow(kWeightPrior.widest, 2) : kWeightPrior.variance(mean_square);
}

}  // namespace gramian::detail
