// Random Fourier features: cosines and sines at frequencies drawn from the kernel's spectral measure.
#include <fmt/format.h>

#include <numbers>

#include "core/allocate.hpp"
#include "core/random.hpp"
#include "features/pool.hpp"
#include "features/project.hpp"
#include "kernel/evaluate.hpp"
#include "linalg/linalg.hpp"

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
  const Leaf leaf = leaf_of(kernel);
  return leaf.definition.draw_frequency(leaf.parameters, columns, random);
}

// A cosine and a sine share each frequency. Their common phase is random, so that an odd rank is unbiased
// too.
FeatureMap with_frequencies(const Inputs& inputs, Index rank) {
  FeatureMap map = inputs.base;
  map.raw = FeatureMap::Raw::fourier;
  map.frequencies.resize(rank, map.input_size());
  map.phases.resize(rank);
  map.amplitude = std::sqrt(2 * mass_of(map.kernel) / static_cast<double>(rank));
  Random random(inputs.sample.seed(), static_cast<std::uint64_t>(Stream::frequencies));
  for (Index j = 0; j < rank; j += 2) {
    map.frequencies.row(j) = draw_frequency(map.kernel, map.input_size(), random) / (2 * std::numbers::pi);
    map.phases(j) = random.uniform();
    if (j + 1 == rank) break;
    map.frequencies.row(j + 1) = map.frequencies.row(j);
    map.phases(j + 1) = map.phases(j) - 0.25;
  }
  return map;
}

}  // namespace

Coordinates fit_fourier(const Inputs& inputs, const ProjectionPlan& plan, Diagnostics& diagnostics) {
  const RowList drawn = inputs.sample.draw(100, Stream::validation);
  const RowMatrix rows = gather_dense(inputs.sample, inputs.x, drawn);
  const Matrix exact = Pool(inputs, drawn).matrix();
  const auto pairs = static_cast<double>(std::max<Index>(rows.rows() * (rows.rows() - 1), 1));

  for (Index rank = plan.is_fixed ? plan.largest_rank : std::min<Index>(64, plan.largest_rank);;
       rank = std::min(rank / 4 * 6, plan.largest_rank)) {
    require_memory(matrix_bytes(rank, inputs.x.cols() + rows.rows()), fmt::format("rank = {}", rank),
                   "lower rank");
    FeatureMap map = with_frequencies(inputs, rank);
    const Matrix z = map.apply(rows);
    const Matrix errors = (linalg::times_transpose(z, z) - exact) / exact(0, 0);
    const double mean_square = errors.squaredNorm() / pairs;
    const bool met = plan.is_fixed || mean_square <= plan.asked.tol;
    if (!met && rank < plan.largest_rank) continue;
    if (!met) {
      diagnostics.warn(
          Warning::Kind::convergence,
          "{} Fourier features have a mean squared error of {:.3g}, above tol = {}; give a larger "
          "rank, or use projection = nystrom",
          rank, mean_square, plan.asked.tol);
    }
    diagnostics.projection = {
        .name = "fourier", .rank = rank, .kernel_error = errors.cwiseAbs().sum() / pairs};
    return {inputs.x, inputs.sample, std::move(map)};
  }
}

}  // namespace gramian::detail
