#include "features/project.hpp"

#include <fmt/format.h>

#include "core/allocate.hpp"
#include "features/subsample.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

Coordinates onto_columns(const Inputs& inputs, const Projection& asked, Diagnostics& diagnostics) {
  if (!inputs.basis && (asked.rank || asked.landmarks || asked.landmark_rows)) {
    diagnostics.notes.emplace_back(
        "the linear kernel works on the columns themselves, so rank and landmarks do not truncate it");
  }
  const Index rank = inputs.base.rank();
  diagnostics.projection = {"exact", rank, 0.0};
  if (inputs.basis) diagnostics.projection = {"basis", rank, inputs.basis->lost_energy};
  if (asked.subspace || asked.function) diagnostics.projection = {"custom", rank};
  return {inputs.x, inputs.sample, inputs.base};
}

}  // namespace

void describe_exact_projection(const Sample& sample, bool was_tried, Diagnostics& diagnostics) {
  if (const auto& tried = diagnostics.projection; was_tried && tried) {
    diagnostics.notes.push_back(
        fmt::format("the kernel matrix has no low rank for the accuracy needed (rank {} loses {:.3g} of its "
                    "trace), so the fit is in the span of all the rows",
                    tried->rank, tried->lost_energy.value_or(0)));
  }
  diagnostics.projection = {"exact", sample.live_rows(), 0.0};
}

Projected project(const Inputs& inputs, const ProjectionPlan& plan, Diagnostics& diagnostics) {
  if (plan.span == Span::columns) return {onto_columns(inputs, plan.asked, diagnostics)};
  if (plan.span == Span::fourier) return {fit_fourier(inputs, plan, diagnostics)};
  return fit_nystrom(inputs, plan, diagnostics);
}

// The principal axes, each signed so that the coordinate of largest magnitude is positive.
Coordinates shown_coordinates(const Inputs& inputs, const ProjectionPlan& plan, Diagnostics& diagnostics) {
  Coordinates z = project(inputs, plan, diagnostics).z;
  if (plan.span != Span::whole_sample || inputs.basis || z.rank() > kAlwaysExact) return z;
  const Vector& weights = inputs.sample.weights();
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
