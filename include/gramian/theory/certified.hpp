// Confidence intervals for the energy in any direction, from a sample of vectors or of matrices.
//
// With probability 1 - 2 epsilon they hold in all directions at once, so directions may be chosen from
// the data. That is a guarantee only if the rows are independent and the moment bounds are given and
// true; bounds that are left unset are estimated from the sample, and the report says so.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "gramian/report.hpp"
#include "gramian/resources.hpp"
#include "gramian/theory/certificate.hpp"
#include "gramian/types.hpp"

namespace gramian::theory {

struct CertifyOptions {
  /// Upper bounds, as in MomentBounds. Either of s4 and trace is enough. For a covariance they are those of
  /// X - E X.
  std::optional<double> kurtosis{};
  std::optional<double> s4{};
  std::optional<double> trace{};
  /// Matrices only. Unset: what s4 and trace imply.
  std::optional<double> frobenius_s4{};
  /// Covariance only: an upper bound on its largest eigenvalue, which tightens the rest (lemma 6.2).
  std::optional<double> largest_eigenvalue{};
  double epsilon = 0.1;
  std::optional<double> threshold{};
  /// Covariance only: the seed of the shuffle that forms the blocks.
  std::uint64_t random_state = 0;
  Resources resources{};
};

/// One entry for each direction.
struct Intervals {
  Vector estimate;
  Vector lower;
  Vector upper;  ///< infinite where there are too few rows
};

/// Holds a copy of the sample. Immutable, cheap to copy and safe to share between threads.
class CertifiedEnergy {
 public:
  struct State;
  explicit CertifiedEnergy(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// Each row is a direction, which is not normalised. One costs about log(n) root searches.
  [[nodiscard]] Intervals intervals(const Rows& directions, const Resources& resources = {}) const;
  [[nodiscard]] Index n_columns() const;
  /// For a covariance it is that of the blocks; for indefinite matrices, that of each part.
  [[nodiscard]] const Certificate& certificate() const;
  /// "moments" is "given" or "estimated", and "rows_needed" is about how many make the intervals finite.
  [[nodiscard]] const Report& report() const;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// N(theta) = E <theta, X>^2 (section 2). For a kernel's span (section 3) pass the coordinates from
/// KernelFeatures::transform, with bounds on the moments of phi(x): s4^4 = E k(x, x)^2.
[[nodiscard]] CertifiedEnergy certify_gram(const Rows& x, const CertifyOptions& options = {});

/// N(theta) = Var <theta, X>, from the sample covariances of random blocks of rows (section 6.2).
[[nodiscard]] CertifiedEnergy certify_covariance(const Rows& x, const CertifyOptions& options = {},
                                                 Index block_size = 2);

/// N(theta) = E theta' A theta for symmetric matrices (section 6.1). Unless their law is `semidefinite`,
/// their positive and negative parts are certified apart at epsilon / 2, and the bounds must fit both.
[[nodiscard]] CertifiedEnergy certify_mean(const std::vector<Matrix>& matrices,
                                           const CertifyOptions& options = {}, bool semidefinite = true);

/// The sample's own moments. The kurtosis is the largest that a local search finds, and at least 1.5.
[[nodiscard]] MomentBounds estimate_moments(const Rows& x, const Resources& resources = {});

}  // namespace gramian::theory
