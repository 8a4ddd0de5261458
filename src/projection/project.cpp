#include "projection/project.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/allocate.hpp"
#include "kernel/traits.hpp"
#include "linalg/linalg.hpp"
#include "projection/fourier.hpp"
#include "projection/nystrom.hpp"
#include "projection/subsample.hpp"

namespace gramian::detail {
namespace {

constexpr Index kSquareCopies = 6;  // k x k matrices alive at once

}  // namespace

Index affordable_rank(const Sample& sample) {
  return static_cast<Index>(std::sqrt(sample.shared_memory() / matrix_bytes(kSquareCopies, 2)));
}

bool suits_exact_route(const Problem& problem) {
  const Kernel& kernel = problem.base.kernel;
  return !kernel.is<Linear>() &&
         feature_dimension(kernel, problem.x.cols()) >= static_cast<double>(problem.sample.live_rows());
}

void warn_of_lost_energy(Problem& problem) {
  Report& report = problem.report;
  report.warn(Warning::Kind::convergence, fmt::format("at rank {} the projection loses {:.3g} of a row's "
                                                      "energy, above tol = {}; give a larger rank or tol, "
                                                      "a smaller gamma, or projection = exact",
                                                      report.number("rank"), report.number("lost_energy"),
                                                      problem.options.projection.tol));
}

Projected project(Problem& problem, Fallback fallback, Fineness fineness) {
  const Projection& projection = problem.options.projection;
  if (projection.kind == ProjectionKind::fourier) {
    const Index cap = std::clamp<Index>(affordable_rank(problem.sample), 8, kRankCap);
    return {{problem.x, problem.sample, fit_fourier(problem, cap)}};
  }
  if (!problem.base.kernel.is<Linear>()) return fit_nystrom(problem, fallback, fineness);

  const bool is_basis = projection.kind == ProjectionKind::basis;
  problem.report.set("projection", is_basis ? "basis" : "exact");
  problem.report.set("rank", std::int64_t{problem.base.rank()});
  problem.report.set("lost_energy", is_basis ? problem.report.number("basis_lost_energy") : 0.0);
  if (!is_basis && (projection.rank || projection.landmarks || projection.landmark_rows)) {
    problem.report.note(
        "the linear kernel works on the columns themselves, so rank and landmarks do not truncate it");
  }
  return {{problem.x, problem.sample, problem.base}};
}

// The principal axes, each signed so that the coordinate of largest magnitude is positive.
Coordinates shown_coordinates(Problem& problem) {
  Coordinates z = project(problem).z;
  if (problem.report.text("projection") != "exact" || problem.base.kernel.is<Linear>() ||
      z.rank() > kAlwaysExact) {
    return z;
  }
  const Vector& weights = problem.sample.weights();
  const Vector origin = Vector::Zero(z.rank());
  const Matrix axes = linalg::symmetric_eigen(z.gram(weights, Matrix())).vectors;
  return z.rebased(origin, axes * signs_of(z.rebased(origin, axes), weights).asDiagonal());
}

void require_square_memory(Index rank) {
  require_memory(matrix_bytes(rank, kSquareCopies * rank), fmt::format("working at rank {}", rank),
                 "use projection = nystrom with a lower rank, or fewer columns");
}

Coordinates within_span(Coordinates z) {
  const Sample& sample = z.sample();
  if (z.rank() <= sample.live_rows()) return z;
  require_memory(matrix_bytes(3 * sample.live_rows(), z.rank()),
                 fmt::format("the span of {} rows", sample.live_rows()), "lower rank, or use fewer columns");
  return z.rebased(Vector::Zero(z.rank()), linalg::qr_basis(z.gather(sample.live()).transpose()));
}

}  // namespace gramian::detail
