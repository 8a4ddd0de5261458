// An approximate inverse of C = K + D, for a diagonal D of noise variances:
//
//     C ~ F F' + (G' G)^-1
//
// F is a few hundred Nystrom coordinates, and holds what is smooth. The rest is local, so each cluster is
// taken to depend on its nearest earlier rows alone (Vecchia's approximation), which makes G sparse and
// triangular. It is close enough to give a likelihood and leave-one-out residuals, and to precondition C.
// With one cluster of all the rows, it is the exact inverse, by Cholesky's factorisation.
#pragma once

#include "features/pool.hpp"
#include "operator/neighbour_index.hpp"

namespace gramian::detail {

struct VecchiaPlan {
  Index rank;  // of F, at most; 0 with one cluster
  Index cluster_rows;
  Index neighbours;       // of each cluster, in the approximate fits
  Index most_neighbours;  // in the solve, where a closer preconditioner saves dear products
  double tol = 0;         // F stops growing once it loses no more than this share of a row's energy
};

// All that does not depend on D.
class VecchiaPattern {
 public:
  // The pool must outlive it.
  VecchiaPattern(const Pool& members, const VecchiaPlan& plan, std::uint64_t seed);

  [[nodiscard]] const Pool& pool() const { return pool_; }
  [[nodiscard]] const Matrix& factor() const { return factor_; }  // F'
  [[nodiscard]] const RowList& pivots() const { return pivots_; }
  // The clusters are its leaves.
  [[nodiscard]] const KdTree& tree() const { return index_.tree(); }
  [[nodiscard]] Index clusters() const { return index_.leaves(); }
  [[nodiscard]] const RowList& cluster(Index c) const { return index_.rows_of(c); }

  // The rest run on the calling thread. A cluster's nearest rows, the nearest first: among those of the
  // clusters before it in a random order, and among all the others.
  [[nodiscard]] RowList neighbours(Index c, Index count) const;
  [[nodiscard]] RowList border(Index c, Index count) const;

  struct LocalFactor {
    Matrix known;  // the members' columns of F'
    Matrix lower;  // the Cholesky factor of their block of K - F F' + D
  };
  [[nodiscard]] LocalFactor local_factor(const RowList& members, const Vector& noises) const;

 private:
  [[nodiscard]] Matrix find_smooth_part(const VecchiaPlan& plan, std::uint64_t seed);
  [[nodiscard]] RowList nearest(Index c, Index count, const NeighbourIndex::LeafFilter& admits) const;

  const Pool& pool_;
  Vector energies_;
  RowList pivots_;
  Matrix factor_;
  NeighbourIndex index_;
  RowList turns_;  // each cluster's place in the order
  Index usual_count_;
  std::vector<RowList> usual_neighbours_;
};

// With an intercept, the inverse P is that on the vectors that sum to 0.
class VecchiaInverse {
 public:
  // The pattern must outlive it. Each cluster depends on so many `neighbours`. A mere
  // preconditioner needs no diagonal, which is nearly half the work.
  VecchiaInverse(const VecchiaPattern& pattern, Index neighbours, const Vector& noises, bool intercept,
                 bool with_diagonal = true);

  [[nodiscard]] Matrix times(const Columns& v) const;
  [[nodiscard]] const Vector& diagonal() const { return diagonal_; }
  [[nodiscard]] const Vector& local_diagonal() const { return local_diagonal_; }  // of G' G
  // Of each column's generalised least squares; 0 without an intercept.
  [[nodiscard]] Vector intercept(const Columns& y) const;
  // Of C; with an intercept, times 1' C^-1 1.
  [[nodiscard]] double log_determinant() const { return log_determinant_; }

 private:
  // A cluster's rows of G.
  struct Strip {
    RowList members;  // the neighbours, then the cluster
    Matrix entries;   // with a column for each of those
  };

  [[nodiscard]] Matrix local_times(const Columns& v) const;  // G' G v

  const Matrix& factor_;
  std::vector<Strip> strips_;
  Matrix inner_;  // the Cholesky factor of I + F' G' G F
  Vector mean_;   // C^-1 1 over the root of its sum, or empty
  Vector local_diagonal_;
  Vector diagonal_;
  double log_determinant_ = 0;
};

}  // namespace gramian::detail
