#include "gramian/theory/robust_mean.hpp"

#include "core/checks.hpp"
#include "core/context.hpp"
#include "gramian/energy.hpp"
#include "linalg/linalg.hpp"
#include "theory/matrix_sample.hpp"

namespace gramian::theory {
namespace {

void check_mean_options(const MeanOptions& options) {
  detail::check_option(options.epsilon > 0 && options.epsilon < 0.5, "epsilon", options.epsilon,
                       "must be between 0 and 0.5");
  detail::check_count("updates", options.updates);
  detail::check_option(!options.resources.cluster, "cluster", "set", "this estimate runs in one process");
}

// C(W) of section 4, with theta' A_i theta in place of a squared projection.
Matrix polarize_matrices(const detail::MatrixSample& sample, double epsilon) {
  if (sample.rank == 1) return polarize(sample.factors, epsilon);
  const Matrix& w = sample.factors;
  Matrix result(w.cols(), w.cols());
  detail::parallel_for(w.cols(), [&](Index i) {
    result(i, i) = tuned_energy(sample.squares(w.col(i)), epsilon);
    for (Index j = 0; j < i; ++j) {
      const double plus = tuned_energy(sample.squares(w.col(i) + w.col(j)), epsilon);
      const double minus = tuned_energy(sample.squares(w.col(i) - w.col(j)), epsilon);
      result(i, j) = result(j, i) = (plus - minus) / 4;
    }
  });
  return result;
}

Matrix robust_semidefinite_mean(const detail::MatrixSample& sample, const MeanOptions& options) {
  Spectrum spectrum = linalg::symmetric_eigen(sample.mean());
  for (int update = 0; update < options.updates; ++update) {
    const detail::MatrixSample rotated{linalg::times(sample.factors, spectrum.vectors), sample.rank};
    const Spectrum turn = linalg::symmetric_eigen(polarize_matrices(rotated, options.epsilon));
    spectrum = {turn.values, linalg::times(spectrum.vectors, turn.vectors)};
  }
  spectrum.values = spectrum.values.cwiseMax(0);
  return linalg::compose(spectrum);
}

}  // namespace

Matrix robust_mean(const std::vector<Matrix>& matrices, const MeanOptions& options) {
  check_mean_options(options);
  const detail::Context context(options.resources);
  const std::vector<detail::MatrixSample> parts = detail::sample_of_parts(matrices, false);
  return robust_semidefinite_mean(parts[0], options) - robust_semidefinite_mean(parts[1], options);
}

Matrix block_covariance(const Rows& x, const MeanOptions& options, Index block_size) {
  check_mean_options(options);
  const detail::Context context(options.resources);
  return robust_semidefinite_mean(detail::sample_of_blocks(x, block_size, options.random_state), options);
}

}  // namespace gramian::theory
