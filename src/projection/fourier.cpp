#include "projection/fourier.hpp"

#include <fmt/core.h>

#include <numbers>

#include "core/allocate.hpp"
#include "core/random.hpp"
#include "kernel/evaluate.hpp"
#include "kernel/traits.hpp"
#include "linalg/linalg.hpp"
#include "projection/pool.hpp"

namespace gramian::detail {
namespace {

// k(x, x), which for a shift-invariant kernel is the mass of its spectral measure.
double mass_of(const Kernel& kernel) { return kernel_diagonal(kernel, RowMatrix::Zero(1, 1))(0); }

// A sum of kernels mixes their measures, and a product adds their frequencies.
Vector draw_frequency(const Kernel& kernel, Index columns, Random& random) {
  Vector frequency = Vector::Zero(columns);
  if (const auto* sum = std::get_if<KernelSum>(&kernel.form())) {
    double left = random.uniform() * mass_of(kernel);
    std::size_t term = 0;
    while (term + 1 < sum->terms.size() && (left -= sum->weights[term] * mass_of(sum->terms[term])) > 0) {
      ++term;
    }
    return draw_frequency(sum->terms[term], columns, random);
  }
  if (const auto* product = std::get_if<KernelProduct>(&kernel.form())) {
    for (const Kernel& factor : product->factors) frequency += draw_frequency(factor, columns, random);
    return frequency;
  }
  const double gamma = gamma_of(kernel).value();
  for (Index j = 0; j < columns; ++j) {
    frequency(j) =
        kernel.is<Laplacian>() ? std::tan(std::numbers::pi * (random.uniform() - 0.5)) : random.normal();
  }
  // Student's law with 2 nu degrees of freedom.
  if (const auto* matern = std::get_if<Matern>(&kernel.form())) {
    double chi_square = 0;
    for (int j = 0; j < 2 * matern->nu; ++j) chi_square += std::pow(random.normal(), 2);
    frequency /= std::sqrt(chi_square / (2 * matern->nu));
  }
  return frequency * (kernel.is<Rbf>() ? std::sqrt(2 * gamma) : gamma);
}

// A cosine and a sine share each frequency. Their common phase is random, so that an odd rank is unbiased
// too.
FeatureMap with_frequencies(const Problem& problem, Index rank) {
  FeatureMap map = problem.base;
  map.raw = FeatureMap::Raw::fourier;
  map.frequencies.resize(rank, map.n_columns());
  map.phases.resize(rank);
  map.amplitude = std::sqrt(2 * mass_of(map.kernel) / static_cast<double>(rank));
  Random random(problem.sample.seed(), static_cast<std::uint64_t>(Stream::frequencies));
  for (Index j = 0; j < rank; j += 2) {
    map.frequencies.row(j) = draw_frequency(map.kernel, map.n_columns(), random) / (2 * std::numbers::pi);
    map.phases(j) = random.uniform();
    if (j + 1 == rank) break;
    map.frequencies.row(j + 1) = map.frequencies.row(j);
    map.phases(j + 1) = map.phases(j) - 0.25;
  }
  return map;
}

}  // namespace

FeatureMap fit_fourier(Problem& problem, Index largest_rank) {
  const Projection& projection = problem.options.projection;
  const RowList drawn = problem.sample.draw(100, Stream::judges);
  const RowMatrix rows = problem.sample.gather_rows(problem.x, drawn);
  const Matrix exact = Pool(problem, drawn).matrix();
  const auto pairs = static_cast<double>(std::max<Index>(rows.rows() * (rows.rows() - 1), 1));

  for (Index rank = projection.rank.value_or(std::min<Index>(64, largest_rank));;
       rank = std::min(rank / 4 * 6, largest_rank)) {
    require_memory(matrix_bytes(rank, problem.x.cols() + rows.rows()), fmt::format("rank = {}", rank),
                   "lower rank");
    FeatureMap map = with_frequencies(problem, rank);
    const Matrix z = map.apply(rows);
    const Matrix errors = (linalg::times_transpose(z, z) - exact) / exact(0, 0);
    const double mean_square = errors.squaredNorm() / pairs;
    const bool met = projection.rank || mean_square <= projection.tol;
    if (!met && rank < largest_rank) continue;
    problem.report.set("projection", "fourier");
    problem.report.set("rank", std::int64_t{rank});
    problem.report.set("kernel_error", errors.cwiseAbs().sum() / pairs);
    if (!met) {
      problem.report.warn(
          Warning::Kind::convergence,
          fmt::format("{} Fourier features have a mean squared error of {:.3g}, above tol = {}; "
                      "give a larger rank, or use projection = nystrom",
                      rank, mean_square, projection.tol));
    }
    return map;
  }
}

}  // namespace gramian::detail
