// Randomly pivoted Cholesky, K ~ F F' over a pool of rows, a block of pivots at a time.
//
// Candidates are drawn by the share of their own energy k(x, x) that is still unexplained, so that huge
// rows attract no more pivots than others. Rejection within the block gives them the law that one
// pivot at a time would have, while the work on the whole pool runs at the speed of a matrix product.
//
// Where the spectrum is flat, the candidates need not be kept up to date at all. A stale share bounds the
// true one, so drawing by it and rejecting by their ratio keeps the law, and only rows that are drawn cost
// work.
#pragma once

#include "core/random.hpp"
#include "features/pool.hpp"

namespace gramian::detail {

class PivotedCholesky {
 public:
  struct Plan {
    Index candidates;    // the pool's first members may be pivots; any others are validation rows
    Index largest_rank;  // memory is touched only as the rank grows
    Sampler sampler = Sampler::pivoted;
    double contamination = 0;  // this share of rows, the worst explained, does not count
    bool may_be_lazy = false;  // there are validation rows, and only lost() and map() will be asked for
  };

  PivotedCholesky(const Pool& pool, const Plan& plan, std::uint64_t seed);

  // Adds a block of pivots, but no more than bring lost() down to `tol`. False if none can be added.
  bool grow(double tol);

  [[nodiscard]] Index rank() const { return std::ssize(pivots_); }
  [[nodiscard]] const RowList& pivots() const { return pivots_; }
  // The mean share of a row's energy that is unexplained: among the validation rows, and among the
  // candidates.
  [[nodiscard]] double lost() const { return counted_mean(unexplained_, validation_rows()); }
  [[nodiscard]] double lost_by_candidates() const {
    return counted_mean(unexplained_, {0, plan_.candidates});
  }

  // The map to the coordinates, and those of the pool; taking them ends the object's use.
  [[nodiscard]] FeatureMap map() const;
  [[nodiscard]] Matrix take_coordinates();

 private:
  struct Block {
    RowList pivots;
    Matrix known;     // their rows of the factor so far
    Matrix cholesky;  // of their residual kernel matrix
  };

  [[nodiscard]] Range validation_rows() const;
  [[nodiscard]] Vector counted_weights(Range members) const;
  [[nodiscard]] double counted_mean(const Vector& shares, Range members) const;
  [[nodiscard]] Index block_size(double tol) const;
  [[nodiscard]] RowList propose(Index count);
  [[nodiscard]] Matrix factor_rows(const RowList& members) const;
  [[nodiscard]] Block accept(const RowList& proposed, Index most);
  void for_updated_rows(const std::function<void(Range)>& visit) const;
  void add_columns(const Block& block);
  [[nodiscard]] Vector explained_by(Index columns) const;
  [[nodiscard]] Index useful_columns(Index added, double tol) const;

  const Pool& pool_;
  Plan plan_;
  Random random_;
  Matrix factor_;
  RowList pivots_;
  Vector per_energy_;  // 1 / k(x, x), or 0
  Vector unexplained_;
  double floor_;          // a smaller share is rounding noise
  double decay_ = 0;      // by how much each pivot of the last block lowered log(lost())
  RowList remaining_;     // for the uniform sampler
  bool is_lazy_ = false;  // the factor is kept for validation rows and pivots alone
};

}  // namespace gramian::detail
