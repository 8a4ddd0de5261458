// A sample of positive semi-definite matrices A_i = F_i' F_i, kept as their factors. A vector is the case
// where F_i has one row, so vectors, blocks of rows and random matrices share every estimator.
#pragma once

#include <cstdint>
#include <vector>

#include "gramian/theory/certified.hpp"

namespace gramian::detail {

struct MatrixSample {
  Matrix factors;  // row r of F_i is row r count() + i
  Index rank = 1;  // the rows of each F_i

  [[nodiscard]] Index count() const { return factors.rows() / rank; }
  // theta' A_i theta for each i, from the projections `factors` theta.
  [[nodiscard]] Vector squares(const Values& projections) const;
  [[nodiscard]] Matrix mean() const;
};

// Each of these checks what the user gave.
[[nodiscard]] MatrixSample sample_of_rows(const Rows& x);
// The sample covariances of random blocks of rows.
[[nodiscard]] MatrixSample sample_of_blocks(const Rows& x, Index block_size, std::uint64_t seed);
// The positive parts and then the negative parts, which are left out, or refused, if `semidefinite`.
[[nodiscard]] std::vector<MatrixSample> sample_of_parts(const std::vector<Matrix>& matrices,
                                                        bool semidefinite);

// All but the kurtosis; zeros for a sample of zeros.
[[nodiscard]] theory::MomentBounds sample_norms(const MatrixSample& sample);
[[nodiscard]] double sample_kurtosis(const MatrixSample& sample);

}  // namespace gramian::detail

namespace gramian::theory {

struct CertifiedEnergy::State {
  std::vector<detail::MatrixSample> parts;  // the energy is that of the first, less that of a second
  Certificate certificate;
  Report report;
};

}  // namespace gramian::theory
