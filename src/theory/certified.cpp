#include "gramian/theory/certified.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "linalg/linalg.hpp"
#include "theory/matrix_sample.hpp"

namespace gramian::theory {
namespace {

using detail::check_option;
using detail::MatrixSample;

enum class SampleKind { vectors, blocks, matrices };

void check_certify_options(const CertifyOptions& options, SampleKind kind) {
  // A certificate checks these, and does so before the work.
  static_cast<void>(
      Certificate(1, {options.kurtosis.value_or(3), options.s4.value_or(1), options.trace}, options.epsilon));
  if (options.frobenius_s4) {
    check_option(kind == SampleKind::matrices, "frobenius_s4", *options.frobenius_s4, "is for matrices only");
  }
  if (options.largest_eigenvalue) {
    detail::check_positive("largest_eigenvalue", *options.largest_eigenvalue);
    check_option(kind == SampleKind::blocks, "largest_eigenvalue", *options.largest_eigenvalue,
                 "is for a covariance only");
  }
  check_option(!options.resources.cluster, "cluster", "set", "certified estimates run in one process");
}

bool has_size(const CertifyOptions& options) { return options.s4 || options.trace; }

double kurtosis_of(const std::vector<MatrixSample>& parts) {
  double kurtosis = 0;
  for (const MatrixSample& part : parts) kurtosis = std::max(kurtosis, detail::sample_kurtosis(part));
  return kurtosis;
}

MomentBounds norms_of(const std::vector<MatrixSample>& parts) {
  MomentBounds largest{.s4 = 0};
  for (const MatrixSample& part : parts) {
    const MomentBounds norms = detail::sample_norms(part);
    largest.s4 = std::max(largest.s4, norms.s4);
    largest.trace = std::max(largest.trace, norms.trace);
    largest.frobenius_s4 = std::max(largest.frobenius_s4, norms.frobenius_s4);
  }
  if (largest.s4 == 0) {
    throw DataError("the sample has no energy in any direction, so s4 cannot be estimated");
  }
  return largest;
}

// The given bounds, what they imply, and estimates of the rest. `rank` bounds that of each matrix.
MomentBounds moments_of(const std::vector<MatrixSample>& parts, const CertifyOptions& options, Index rank) {
  MomentBounds moments = has_size(options) ? MomentBounds{.trace = options.trace} : norms_of(parts);
  moments.kurtosis = options.kurtosis ? *options.kurtosis : kurtosis_of(parts);
  if (has_size(options)) {
    // E |A|^2 <= E Tr(A)^2 <= kappa Tr(G)^2, and Tr(A^2) <= |A| Tr(A) <= rank |A|^2.
    const double from_trace = std::sqrt(std::sqrt(moments.kurtosis) * options.trace.value_or(HUGE_VAL));
    moments.s4 = options.s4.value_or(from_trace);
    const double ratio =
        std::min(std::pow(static_cast<double>(rank), 0.25), std::sqrt(from_trace / moments.s4));
    moments.frobenius_s4 = moments.s4 * std::max(ratio, 1.0);
  }
  if (options.frobenius_s4) moments.frobenius_s4 = options.frobenius_s4;
  return moments;
}

// Lemmas 6.1 and 6.2: the moments of the covariance A of q rows, from those of one centred row. With
// E |A theta|^2 <= f N(theta), f takes the place of sqrt(kappa') s4^2, and E Tr(A^2) <= f Tr(Sigma). Where
// the largest eigenvalue is only known to be at most the trace, this is proposition 6.2.
MomentBounds block_moments(double kurtosis, double trace, double largest_eigenvalue, double q) {
  const double block_kurtosis = 1 + (kurtosis - 1 + 2 / (q - 1)) / q;
  const double f = (1 - (q - 2) / (q * (q - 1))) * std::min(largest_eigenvalue, trace) +
                   (kurtosis + 1 / (q - 1)) / q * trace;
  return {.kurtosis = block_kurtosis,
          .s4 = std::sqrt(f / std::sqrt(block_kurtosis)),
          .frobenius_s4 = std::sqrt(std::sqrt(f) * std::sqrt(trace))};
}

// `stated` are the moments in the user's terms, and each matrix takes `block_size` of the `n_rows`.
Report certified_report(const Certificate& certificate, const MomentBounds& stated,
                        const CertifyOptions& options, Index n_rows, Index block_size) {
  const auto source = [](bool given) { return std::string(given ? "given" : "estimated"); };
  const bool guaranteed = options.kurtosis && has_size(options);
  const double needed = certificate.rows_for_upper_bound() * static_cast<double>(block_size);
  Report report;
  report.set("n_samples", std::int64_t{n_rows});
  if (block_size > 1) report.set("block_size", std::int64_t{block_size});
  report.set("epsilon", options.epsilon);
  report.set("confidence", 1 - 2 * options.epsilon);
  report.set("moments", source(guaranteed));
  report.set("kurtosis", stated.kurtosis);
  report.set("kurtosis_source", source(options.kurtosis.has_value()));
  report.set("s4", stated.s4);
  report.set("s4_source", source(has_size(options)));
  report.set("threshold", certificate.threshold());
  if (std::isfinite(needed)) report.set("rows_needed", needed);
  report.note(guaranteed
                  ? "the moment bounds were given: if they are true and the rows independent, all the "
                    "intervals hold at once with the stated confidence"
                  : "moment bounds were estimated from the same sample, so the intervals are an estimate, "
                    "not a guarantee; give kurtosis and s4 to certify them");
  if (static_cast<double>(n_rows) < needed) {
    report.warn(Warning::Kind::data,
                fmt::format("too few rows for a finite upper bound: there are {}, and at kurtosis {:.3g} it "
                            "takes about {:.0f}",
                            n_rows, stated.kurtosis, needed));
  }
  return report;
}

CertifiedEnergy certify_parts(std::vector<MatrixSample> parts, const CertifyOptions& options, Index rank) {
  const MomentBounds moments = moments_of(parts, options, rank);
  const Index count = parts[0].count();
  const Certificate certificate(count, moments, options.epsilon / static_cast<double>(parts.size()),
                                options.threshold);
  return CertifiedEnergy(std::make_shared<const CertifiedEnergy::State>(CertifiedEnergy::State{
      std::move(parts), certificate, certified_report(certificate, moments, options, count, 1)}));
}

std::vector<MatrixSample> only_part(MatrixSample sample) {
  std::vector<MatrixSample> parts;
  parts.push_back(std::move(sample));
  return parts;
}

Interval unit_interval(const CertifiedEnergy::State& state, const Vector& direction) {
  const auto of_part = [&](const MatrixSample& part) {
    const Vector squares = part.squares(linalg::times(part.factors, direction));
    detail::check_result(squares, "a squared projection");
    return state.certificate.interval(squares);
  };
  const Interval plus = of_part(state.parts[0]);
  if (state.parts.size() == 1) return plus;
  const Interval minus = of_part(state.parts[1]);
  return {plus.estimate - minus.estimate, plus.lower - minus.upper, plus.upper - minus.lower};
}

}  // namespace

Intervals CertifiedEnergy::intervals(const Rows& directions, const Resources& resources) const {
  const detail::Context context(resources);
  if (directions.cols() != n_columns()) {
    throw DataError(
        fmt::format("directions has {} columns, but the sample has {}", directions.cols(), n_columns()));
  }
  detail::check_finite(directions, "directions");
  const Index count = directions.rows();
  Intervals result{Vector::Zero(count), Vector::Zero(count), Vector::Zero(count)};
  detail::Context::begin_stage("intervals");
  detail::parallel_ordered(count, [&](Index i) -> std::function<void()> {
    const Vector direction = directions.row(i);
    const double length = direction.stableNorm();
    if (length == 0) return [] {};
    return [&result, i, length, unit = unit_interval(*state_, direction / length)] {
      result.estimate(i) = unit.estimate * length * length;
      result.lower(i) = unit.lower * length * length;
      result.upper(i) = unit.upper * length * length;
    };
  });
  detail::check_result(result.estimate, "an energy");
  return result;
}

Index CertifiedEnergy::n_columns() const { return state_->parts[0].factors.cols(); }
const Certificate& CertifiedEnergy::certificate() const { return state_->certificate; }
const Report& CertifiedEnergy::report() const { return state_->report; }

CertifiedEnergy certify_gram(const Rows& x, const CertifyOptions& options) {
  check_certify_options(options, SampleKind::vectors);
  const detail::Context context(options.resources);
  return certify_parts(only_part(detail::sample_of_rows(x)), options, 1);
}

CertifiedEnergy certify_mean(const std::vector<Matrix>& matrices, const CertifyOptions& options,
                             bool semidefinite) {
  check_certify_options(options, SampleKind::matrices);
  const detail::Context context(options.resources);
  std::vector<MatrixSample> parts = detail::sample_of_parts(matrices, semidefinite);
  return certify_parts(std::move(parts), options, matrices[0].rows());
}

CertifiedEnergy certify_covariance(const Rows& x, const CertifyOptions& options, Index block_size) {
  check_certify_options(options, SampleKind::blocks);
  const detail::Context context(options.resources);
  MatrixSample blocks = detail::sample_of_blocks(x, block_size, options.random_state);

  std::vector<MatrixSample> centred;
  if (!options.kurtosis || !has_size(options)) {
    // Shifting by the first row leaves a constant column exactly zero.
    Matrix shifted = x.rowwise() - x.row(0);
    shifted.rowwise() -= shifted.colwise().mean().eval();
    centred = only_part({std::move(shifted), 1});
  }
  const MomentBounds of_rows = moments_of(centred, options, 1);
  const double trace = std::min(of_rows.trace.value_or(HUGE_VAL), of_rows.s4 * of_rows.s4);
  const double largest = options.largest_eigenvalue.value_or(
      has_size(options) ? trace : linalg::symmetric_eigen(centred[0].mean()).values(0));

  const Certificate certificate(
      blocks.count(), block_moments(of_rows.kurtosis, trace, largest, static_cast<double>(block_size)),
      options.epsilon, options.threshold);
  return CertifiedEnergy(std::make_shared<const CertifiedEnergy::State>(
      CertifiedEnergy::State{only_part(std::move(blocks)), certificate,
                             certified_report(certificate, of_rows, options, x.rows(), block_size)}));
}

MomentBounds estimate_moments(const Rows& x, const Resources& resources) {
  const detail::Context context(resources);
  return moments_of(only_part(detail::sample_of_rows(x)), {}, 1);
}

}  // namespace gramian::theory
