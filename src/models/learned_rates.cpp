// The default under a log link: log mu = an additive model + a kernel's interactions, each term with the
// penalty that the evidence gives it.
//
// Claims carry too little signal for a metric to be learned from blocks of a few hundred rows. So the
// additive model is fitted first, on all rows, and the sizes of its effects are the kernel's weights. Only a
// target that fills that kernel's projection goes on to a learned metric and a larger one.
#include <cmath>

#include "features/additive.hpp"
#include "kernel/blend.hpp"
#include "kernel/traits.hpp"
#include "metric/learn.hpp"
#include "models/loss_fit.hpp"

namespace gramian::detail {
namespace {

constexpr Index kEffectRows = 2000;
// Of the mean effect's size, added to each: a column may matter only together with another.
constexpr double kLeastEffect = 0.1;
constexpr double kTotalWeight = 2;  // of the columns, in the kernel's squared distance
// A kernel that uses this share of its rank as degrees of freedom could use more.
constexpr double kFullShare = 0.5;
// A prediction stays within this factor of the fitted ones.
constexpr double kLargestExtrapolation = 3;
constexpr double kLargestWorkingResidual = 3;

struct RateFit {
  Vector copies;
  Evidenced evidenced;
  Iterate at;
};

std::vector<Term> terms_of(const ColumnCoding& coding) {
  std::vector<Term> terms;
  for (const AdditiveTerm& term : additive_terms(coding)) {
    terms.push_back({term.size, static_cast<Index>(term.kind)});
  }
  return terms;
}

// Each input's share of the standard deviations of the additive effects.
Vector effect_shares(const Coordinates& additive, const std::vector<RateFit>& fits) {
  const ColumnCoding& coding = *additive.map().coding;
  const Matrix z = additive.gather(additive.sample().draw(kEffectRows, Stream::metric));
  Vector sizes = Vector::Zero(coding.size());
  for (const RateFit& fit : fits) {
    Matrix effects = Matrix::Zero(z.rows(), coding.size());
    for (Index first = 0; const AdditiveTerm& term : additive_terms(coding)) {
      effects.col(term.input) +=
          z.middleCols(first, term.size).lazyProduct(fit.at.beta().segment(first, term.size));
      first += term.size;
    }
    sizes += (effects.rowwise() - effects.colwise().mean()).colwise().norm().transpose();
  }
  if (sizes.size() == 0) return sizes;
  sizes.array() += kLeastEffect * sizes.mean() + 1e-300;
  return sizes / sizes.sum();
}

// Matern's kernel for nu = 3/2. A number with two values counts as a category would.
FeatureMap interaction_kernel(const Coordinates& additive, const std::vector<RateFit>& fits) {
  FeatureMap base = additive.map().base();
  const ColumnCoding& coding = *base.coding;
  Blend blend{std::ssize(coding.numeric), RowMatrix::Zero(coding.size(), kBlendTerms),
              Vector::Unit(kRadialTerms, 1)};
  blend.weights.col(1) = kTotalWeight * effect_shares(additive, fits);
  for (const AdditiveTerm& term : additive_terms(coding)) {
    if (term.kind != AdditiveTerm::Kind::levels || term.input >= blend.numeric) continue;
    const Warp& warp = coding.warps[term.input];
    blend.weights(term.input, 1) /= std::pow(warp.z(warp.high) - warp.z(warp.low), 2) / 2;
  }
  base.kernel = as_kernel(blend);
  return base;
}

// Newton's step is least squares on eta + (y - mu) / mu with the weights mu^(2 - power), so the metric is
// learned from that.
std::optional<FeatureMap> kernel_for_working_targets(const Inputs& inputs, const std::vector<Output>& outputs,
                                                     const std::vector<RateFit>& fits,
                                                     const RegressionOptions& options,
                                                     Diagnostics& diagnostics) {
  Matrix working(inputs.x.rows(), std::ssize(fits));
  Vector weights = Vector::Zero(inputs.x.rows());
  for (Index t = 0; t < working.cols(); ++t) {
    const Vector& predictor = fits[t].at.predictor;
    const Eigen::ArrayXd means = means_of(predictor);
    working.col(t) =
        predictor.array() + (outputs[t].problem.y.array() / means - 1).min(kLargestWorkingResidual);
    weights += means.pow(2 - response_of(options).power).matrix();
  }
  Inputs weighted = inputs;
  weighted.sample = inputs.sample.reweighted(weights.cwiseProduct(inputs.sample.weights()));
  auto metric = learn_metric(weighted, working, plan_metric(options).value(), diagnostics);
  return metric ? std::optional(std::move(metric->base)) : std::nullopt;
}

struct JointCoordinates {
  Coordinates z;  // the additive model's, then the kernel's
  FeatureMap kernel_map;
};

JointCoordinates with_kernel(const Inputs& inputs, const Coordinates& additive, const FeatureMap& base,
                             bool is_large, Diagnostics& diagnostics) {
  Inputs coded = inputs;
  coded.base = base;
  coded.traits = traits_of(base.kernel);
  FeatureMap map = project(coded, plan_interactions(facts_of(coded), is_large), diagnostics).z.map();
  Coordinates z = additive.beside(Coordinates(inputs.x, inputs.sample, map));
  z.keep();
  return {std::move(z), std::move(map)};
}

std::vector<RateFit> additive_fits(const Inputs& inputs, const std::vector<Output>& outputs,
                                   const ColumnCoding& coding) {
  std::vector<RateFit> fits;
  for (const Output& output : outputs) {
    Iterate at(output.problem);
    Vector copies = copy_counts(inputs.x, output.problem.y, inputs.sample);
    Evidenced evidenced = maximise_evidence(output.problem, copies, terms_of(coding), at);
    fits.push_back({std::move(copies), std::move(evidenced), std::move(at)});
  }
  return fits;
}

// From the additive fits.
std::vector<RateFit> joint_fits(const std::vector<Output>& outputs, std::vector<RateFit> fits) {
  for (std::size_t t = 0; t < fits.size(); ++t) {
    const LossProblem& problem = outputs[t].problem;
    Iterate& at = fits[t].at;
    const Index added = problem.z.rank() - at.beta().size();
    Vector padded(problem.z.rank() + 1);
    padded << at.beta(), Vector::Zero(added), at.intercept();
    at.coefficients = std::move(padded);
    std::vector<Term> terms = fits[t].evidenced.terms;
    terms.push_back({added, -1});
    fits[t].evidenced = maximise_evidence(problem, fits[t].copies, std::move(terms), at);
  }
  return fits;
}

bool fills_kernel(const RateFit& fit) {
  const Term& kernel = fit.evidenced.terms.back();
  return kernel.freedom > kFullShare * static_cast<double>(kernel.size) && kernel.size > 1;
}

InnerModel as_inner_model(const FeatureMap& map, const Matrix& coefficients) {
  const Index t = coefficients.cols();
  Regressor::State state{map.then(coefficients),
                         Vector::Zero(t),
                         Vector::Zero(t),
                         std::vector<RegularizationPath>(t),
                         Matrix(0, t),
                         {},
                         std::vector<SolutionPath>(t)};
  return {model_from<Regressor>(std::move(state)), Matrix::Identity(t, t)};
}

}  // namespace

RegressionFit fit_learned_rates(const Inputs& inputs, const Columns& y, const RegressionOptions& options,
                                Diagnostics& diagnostics) {
  Context::begin_stage("fitting the additive model");
  const Coordinates additive = additive_coordinates(inputs, options.categorical);
  const std::vector<RateFit> alone =
      additive_fits(inputs, outputs_of(additive, y, options), *additive.map().coding);

  FeatureMap kernel = interaction_kernel(additive, alone);
  diagnostics.kernel = {"learned", {kTotalWeight}, {}};
  JointCoordinates joint = with_kernel(inputs, additive, kernel, false, diagnostics);
  Context::begin_stage("fitting interactions");
  const std::vector<Output> outputs = outputs_of(joint.z, y, options);
  std::vector<RateFit> fits = joint_fits(outputs, alone);
  if (std::ranges::any_of(fits, fills_kernel)) {
    kernel = kernel_for_working_targets(inputs, outputs, fits, options, diagnostics).value_or(kernel);
    joint = with_kernel(inputs, additive, kernel, true, diagnostics);
    Context::begin_stage("fitting interactions");
    fits = joint_fits(outputs, alone);
  }

  LossFit all(inputs, y, options, diagnostics);
  for (std::size_t t = 0; t < fits.size(); ++t) all.add_evidenced(outputs[t], fits[t].evidenced, fits[t].at);
  const Matrix coefficients = all.coefficients();
  const Matrix range = all.fitted_range();
  RegressionFit fit = std::move(all).finish();
  fit.state.map = additive.map().then(coefficients.topRows(additive.rank()));
  fit.state.inner = as_inner_model(joint.kernel_map, coefficients.bottomRows(joint.kernel_map.rank()));
  fit.state.bounds = Eigen::Vector2d(1 / kLargestExtrapolation, kLargestExtrapolation).asDiagonal() * range;
  return fit;
}

}  // namespace gramian::detail
