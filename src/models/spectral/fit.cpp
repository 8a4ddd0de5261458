// fit_spectral_embedding and fit_spectral_clustering: repair and scale the rows, choose the graph's nodes,
// find its eigenfunctions, and place every row.
#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/names.hpp"
#include "features/inputs.hpp"
#include "graph/partition.hpp"
#include "models/spectral/placed.hpp"
#include "options/validate.hpp"
#include "plan/graph_plan.hpp"

namespace gramian {
namespace detail {
namespace {

constexpr double kEmbeddingTol = 1e-6;
// Nystrom's formula divides by the eigenvalue. A smaller one belongs to a function that changes from each
// node to the next, which no neighbours can place.
constexpr double kLeastPlacedEigenvalue = 0.25;

template <class Options>
Inputs graph_inputs(const AnyRows& x, const Options& options, Diagnostics& diagnostics) {
  validate(options);
  refuse_wide_sparse(x, "a graph of neighbours", "take the scores of a kernel PCA first");
  Inputs inputs = prepare_inputs(x, column_part(options, options.scale.value_or(Scale::pooled)), diagnostics,
                                 {.repairs_cells = repairs_cells(options.method, options.contamination)});
  diagnostics.kernel.reset();
  diagnostics.stages = {.method = std::string(name_of(options.method)),
                        .contamination = options.contamination};
  diagnostics.graph.diffusion_time = options.diffusion_time;
  return inputs;
}

void describe_graph(const Diffusion& walk, GraphSummary& summary) {
  summary.nodes = walk.graph.size();
  summary.neighbours = walk.nodes.neighbours;
  summary.components = walk.masses.size();
}

void require_nodes(const Inputs& inputs, const GraphNodes& nodes, std::string_view option, Index value,
                   Index needed) {
  check_option(
      needed <= nodes.points.rows(), option, value,
      fmt::format(
          "it needs at least {} different rows that are not junk, but the graph has {}, of n_samples = {}",
          needed, nodes.points.rows(), inputs.sample.total_rows()));
}

// Without the constant one: signed, at the diffusion time, and over its eigenvalue, for Nystrom's formula.
Matrix placed_functions(const Spectrum& pairs, double time) {
  Matrix functions = pairs.vectors.rightCols(pairs.values.size() - 1);
  for (Index j = 0; j < functions.cols(); ++j) {
    const double value = std::max(pairs.values(j + 1), 0.0);
    const double sign = functions.col(j).maxCoeff() >= -functions.col(j).minCoeff() ? 1 : -1;
    functions.col(j) *= sign * std::pow(value, time) / std::max(value, kLeastPlacedEigenvalue);
  }
  return functions;
}

}  // namespace
}  // namespace detail

SpectralEmbedding fit_spectral_embedding(const AnyRows& x, const EmbeddingOptions& options) {
  using namespace detail;
  const Context context(options.resources);
  Diagnostics diagnostics;
  const Inputs inputs = graph_inputs(x, options, diagnostics);
  const GraphNodes nodes = choose_nodes(inputs.base, x, inputs.sample, plan_graph(options, x.cols()));
  const Index count = options.n_components;
  require_nodes(inputs, nodes, "n_components", count, count + 1);
  const Diffusion walk(nodes);
  describe_graph(walk, diagnostics.graph);
  if (walk.masses.size() > 1) {
    diagnostics.notes.push_back(
        fmt::format("the graph has {} parts with no link between them, so up to {} coordinate(s) only tell "
                    "them apart; a larger "
                    "n_neighbors may join them",
                    walk.masses.size(), walk.masses.size() - 1));
  }
  const Spectrum pairs = walk.eigenfunctions(count + 1, kEmbeddingTol, diagnostics);

  SpectralEmbedding::State state{inputs.base, nodes, placed_functions(pairs, options.diffusion_time),
                                 pairs.values.tail(count)};
  Context::begin_stage("placing rows");
  state.outputs = coordinates_of(state, x);
  diagnostics.graph.n_components = count;
  state.report = render(diagnostics);
  return model_from<SpectralEmbedding>(std::move(state));
}

SpectralClustering fit_spectral_clustering(const AnyRows& x, const ClusteringOptions& options) {
  using namespace detail;
  const Context context(options.resources);
  Diagnostics diagnostics;
  const Inputs inputs = graph_inputs(x, options, diagnostics);
  const GraphNodes nodes = choose_nodes(inputs.base, x, inputs.sample,
                                        plan_graph(options, x.cols(), options.n_clusters.value_or(1)));
  if (const auto count = options.n_clusters) require_nodes(inputs, nodes, "n_clusters", *count, *count);
  const Diffusion walk(nodes);
  describe_graph(walk, diagnostics.graph);
  const GraphPartition parts =
      partition_graph(walk, {options.n_clusters, options.diffusion_time, options.random_state}, diagnostics);

  SpectralClustering::State state{inputs.base, nodes, Vector(nodes.weights.size()), parts.eigenvalues};
  std::ranges::copy(parts.labels, state.node_labels.begin());
  Context::begin_stage("placing rows");
  state.outputs = labels_of(state, x);
  diagnostics.graph.n_clusters = std::ranges::max(parts.labels) + 1;
  diagnostics.graph.junk_rows =
      static_cast<Index>(inputs.sample.sum(static_cast<double>((state.outputs.array() < 0).count())));
  state.report = render(diagnostics);
  return model_from<SpectralClustering>(std::move(state));
}

}  // namespace gramian
