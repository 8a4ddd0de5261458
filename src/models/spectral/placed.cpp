#include "models/spectral/placed.hpp"

#include <span>

#include "core/allocate.hpp"
#include "core/context.hpp"

namespace gramian {
namespace detail {

Matrix coordinates_of(const SpectralEmbedding::State& state, const AnyRows& x) {
  const Matrix& functions = state.functions;
  require_memory(matrix_bytes(x.rows(), functions.cols()),
                 fmt::format("a result of {} x {}", x.rows(), functions.cols()), "pass fewer rows at a time");
  Matrix coordinates = Matrix::Zero(x.rows(), functions.cols());
  place_rows(state.map, state.nodes, x, [&](Index i, const Placement& place) {
    for (Index j = 0; j < place.shares.size(); ++j) {
      coordinates.row(i) += place.shares(j) * functions.row(place.matches[j].row);
    }
  });
  return coordinates;
}

Vector labels_of(const SpectralClustering::State& state, const AnyRows& x) {
  const auto count = static_cast<Index>(state.node_labels.maxCoeff()) + 1;
  const auto label_of = [&](const NeighbourIndex::Match& match) {
    return static_cast<Index>(state.node_labels(match.row));
  };
  std::vector<std::size_t> sizes(count);
  for (const double label : state.node_labels) ++sizes[static_cast<std::size_t>(label)];
  Vector labels(x.rows());
  place_rows(state.map, state.nodes, x, [&](Index i, const Placement& place) {
    Vector votes = Vector::Zero(count);
    // A cluster that is smaller than a neighbourhood is not outvoted.
    const auto voters = std::span(place.matches)
                            .first(std::min(place.matches.size(), sizes[label_of(place.matches.front())]));
    const double reach = 1.5 * voters.back().squared_distance + 1e-300;
    for (const auto& match : voters) {
      votes(label_of(match)) += (1 - match.squared_distance / reach) * state.nodes.weights(match.row);
    }
    Index label = SpectralClustering::kJunk;
    if (!place.is_junk) votes.maxCoeff(&label);
    labels(i) = static_cast<double>(label);
  });
  return labels;
}

}  // namespace detail

Matrix SpectralEmbedding::transform(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  state_->map.check_rows(x);
  return detail::coordinates_of(*state_, x);
}

RowMatrix SpectralEmbedding::cell_weights(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  return state_->map.cell_weights(x);
}

const Matrix& SpectralEmbedding::embedding() const { return state_->outputs; }
const Vector& SpectralEmbedding::eigenvalues() const { return state_->eigenvalues; }
Index SpectralEmbedding::n_columns() const { return state_->map.n_columns(); }
const Vector& SpectralEmbedding::column_scale() const { return state_->map.scale; }
const Report& SpectralEmbedding::report() const { return state_->report; }

std::vector<Index> SpectralClustering::predict(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  state_->map.check_rows(x);
  const Vector found = detail::labels_of(*state_, x);
  return {found.begin(), found.end()};
}

RowMatrix SpectralClustering::cell_weights(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  return state_->map.cell_weights(x);
}

std::vector<Index> SpectralClustering::labels() const {
  return {state_->outputs.begin(), state_->outputs.end()};
}
Index SpectralClustering::n_clusters() const {
  return static_cast<Index>(state_->node_labels.maxCoeff()) + 1;
}
const Vector& SpectralClustering::eigenvalues() const { return state_->eigenvalues; }
Index SpectralClustering::n_columns() const { return state_->map.n_columns(); }
const Vector& SpectralClustering::column_scale() const { return state_->map.scale; }
const Report& SpectralClustering::report() const { return state_->report; }

}  // namespace gramian
