// Spectral embedding and clustering, from the leading eigenfunctions of the normalised integral operator
// D^-1/2 K D^-1/2, where K is a local kernel with each row's own bandwidth and D holds its row sums.
//
// Wild cells are repaired and junk rows left out first. K is sparse, and is formed on at most `graph_rows`
// rows. Every row, fitted or new, is placed by its neighbours among those, so the time is linear in the rows.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "gramian/method.hpp"
#include "gramian/projection.hpp"

namespace gramian {

struct EmbeddingOptions {
  Index n_components = 2;
  /// Each coordinate is multiplied by its eigenvalue to this power, which gives a diffusion map.
  double diffusion_time = 0;

  // The graph.
  /// Default: pooled.
  std::optional<Scale> scale{};
  std::optional<Missing> missing{};
  /// Unset: 15; fewer on under 120 rows or for small clusters, and up to 22 on 10,000.
  std::optional<Index> n_neighbors{};
  /// Unset: 10,000, or fewer if the rows are very wide.
  std::optional<Index> graph_rows{};

  // Robustness.
  /// automatic; or empirical, under which no cell is wild and no row is junk.
  Method method = Method::automatic;
  /// About the largest share of the rows that may be junk, up to 0.25; unset, a half. At 0, every row and
  /// cell is real.
  std::optional<double> contamination{};

  // The rows' weights, and the run.
  /// A row of weight 2 counts as two rows.
  std::optional<Vector> sample_weight{};
  /// A row's weight halves for each so many rows that come after it.
  std::optional<double> halflife{};
  std::uint64_t random_state = 0;
  Resources resources{};
};

struct ClusteringOptions {
  /// Unset: found from the data. It may then be 1.
  std::optional<Index> n_clusters{};
  /// The steps of a random walk on the graph, after which rows are compared. If the number of clusters is
  /// unset, it is that of the eigenfunctions that keep half their size so long. Unset: it follows from that
  /// number.
  std::optional<double> diffusion_time{};

  // The rest are as in EmbeddingOptions.
  std::optional<Scale> scale{};
  std::optional<Missing> missing{};
  std::optional<Index> n_neighbors{};
  std::optional<Index> graph_rows{};
  Method method = Method::automatic;
  std::optional<double> contamination{};
  std::optional<Vector> sample_weight{};
  std::optional<double> halflife{};
  std::uint64_t random_state = 0;
  Resources resources{};
};

/// Immutable, cheap to copy and safe to share between threads.
class SpectralEmbedding {
 public:
  struct State;
  explicit SpectralEmbedding(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// m x n_components. Before the diffusion time, each coordinate has mean 0 and variance 1 on the graph, and
  /// its value of largest magnitude is positive.
  [[nodiscard]] Matrix transform(const AnyRows& x, const Resources& resources = {}) const;
  /// The same for the training rows that this process holds.
  [[nodiscard]] const Matrix& embedding() const;
  /// Of the operator, decreasing, without the 1 of the constant function.
  [[nodiscard]] const Vector& eigenvalues() const;
  /// How much each cell counts, from 0 to 1.
  [[nodiscard]] RowMatrix cell_weights(const AnyRows& x, const Resources& resources = {}) const;

  [[nodiscard]] Index n_columns() const;
  [[nodiscard]] Index n_components() const { return eigenvalues().size(); }
  [[nodiscard]] const Vector& column_scale() const;
  [[nodiscard]] const Report& report() const;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// Immutable, cheap to copy and safe to share between threads.
class SpectralClustering {
 public:
  static constexpr Index kJunk = -1;

  struct State;
  explicit SpectralClustering(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// Each row's cluster, counted from 0 for the largest; or kJunk for a row far from all.
  [[nodiscard]] std::vector<Index> predict(const AnyRows& x, const Resources& resources = {}) const;
  /// The same for the training rows that this process holds.
  [[nodiscard]] std::vector<Index> labels() const;
  [[nodiscard]] Index n_clusters() const;
  /// The operator's leading ones, decreasing from 1. Clear clusters leave a gap after as many as they are.
  [[nodiscard]] const Vector& eigenvalues() const;
  /// How much each cell counts, from 0 to 1.
  [[nodiscard]] RowMatrix cell_weights(const AnyRows& x, const Resources& resources = {}) const;

  [[nodiscard]] Index n_columns() const;
  [[nodiscard]] const Vector& column_scale() const;
  [[nodiscard]] const Report& report() const;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

[[nodiscard]] SpectralEmbedding fit_spectral_embedding(const AnyRows& x,
                                                       const EmbeddingOptions& options = {});
[[nodiscard]] SpectralClustering fit_spectral_clustering(const AnyRows& x,
                                                         const ClusteringOptions& options = {});

}  // namespace gramian
