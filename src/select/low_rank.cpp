#include "select/low_rank.hpp"

#include "features/pivoted_cholesky.hpp"
#include "select/regions.hpp"

namespace gramian::detail {
namespace {

constexpr Index kRankCandidates = 6000;
constexpr Index kRankValidationRows = 1000;
// Of the noise's variance. Local solves are the dearer to predict with, and give no spectrum.
constexpr double kLeastLocalGain = 0.01;

double local_variance(const Inputs& inputs, const SpanPlan& plan) {
  const Inputs part = inputs.gathered(rows_of_some_boxes(inputs));
  const Vector shares = part.sample.weights() / part.sample.total_weight();
  WholeSpan span(part, plan, true);
  const Vector units =
      span.smoother(part.sample.weights())->unit_leverages(part.learned.value().regularization);
  const Eigen::ArrayXd leverages = shares.cwiseProduct(units).cwiseMin(1 - 1e-9);
  // A row's variance over its own noise, which is the mean one over its relative weight.
  return (leverages / (1 - leverages)).mean();
}

}  // namespace

bool low_rank_suffices(const Inputs& inputs, const LowRankPlan& plan) {
  Context::begin_stage("choosing the route");
  const Context::Hush hush;
  const Sample& sample = inputs.sample;
  const auto n = static_cast<double>(sample.live_rows());
  Pool pool(inputs, sample.draw(kRankCandidates, Stream::pool));
  const Index candidates = pool.size();
  if (candidates < sample.live_rows()) {
    pool.append(Pool(inputs, sample.draw(kRankValidationRows, Stream::validation)));
  }
  const double regularization = inputs.learned.value().regularization / pool.diagonal().mean();

  PivotedCholesky cholesky(pool, {candidates, std::min(plan.rank, candidates)}, sample.seed());
  std::optional<double> local;
  double freedom = 0;
  double lost = 1;
  for (Index rank = 0; cholesky.grow(0); rank = cholesky.rank()) {
    const auto added = static_cast<double>(cholesky.rank() - rank);
    if (added == 0) continue;
    const double eigenvalue = (std::exchange(lost, cholesky.lost()) - cholesky.lost()) / added;
    freedom += added * eigenvalue / (eigenvalue + regularization);
    const double truncation = lost / (n * regularization);
    if (truncation <= kLeastLocalGain) return true;
    // The lost energy seldom falls faster than the square of the rank, and a leverage is seldom above a half.
    const double at_best =
        truncation * std::pow(static_cast<double>(cholesky.rank()) / static_cast<double>(plan.rank), 2);
    if (at_best > local.value_or(1) + kLeastLocalGain) return false;
    if (!local && truncation < 1) local = local_variance(inputs, plan.of_boxes);
    if (local && truncation + freedom / n <= *local + kLeastLocalGain) return true;
  }
  return cholesky.rank() < plan.rank;
}

}  // namespace gramian::detail
