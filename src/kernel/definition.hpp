// What a kernel declares. Each has one file in kinds/, and nothing else in the library knows its name.
#pragma once

#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "core/parameter.hpp"
#include "core/random.hpp"
#include "core/registry.hpp"
#include "gramian/kernel.hpp"
#include "kernels/tiles.hpp"

namespace gramian::detail {

// Each is declared, and none follows from another.
struct KernelTraits {
  // All rows have the same energy k(x, x), so none can be large, and the features have light tails.
  bool bounded = false;
  // It falls to 0 between distant rows. So far rows cannot move a fit, and nothing holds a fit far from its
  // rows.
  bool local = false;
  // A function of a distance between rows, so columns need a common scale, and gamma is a bandwidth.
  bool radial = false;
  // Positive semi-definite by construction. Otherwise that is checked on the data.
  bool semidefinite = true;
  // Its tile reads sparse rows at the cost of their stored values. Otherwise it gets dense ones only.
  bool takes_sparse = false;
  // It gives each column of a table its own warp and length. So it needs no scales, rows can be divided by
  // their places, and its model can be explained by column and held near the range of its targets.
  bool tabular = false;
};

// An unset gamma is (the median of this distance between rows)^-power.
struct MedianHeuristic {
  simd::Pairing distance = simd::Pairing::squared_distance;
  double power = 1;
};

struct Interval {
  double low;
  double high;
};

struct KernelDefinition {
  std::string_view name;
  std::vector<Parameter> parameters{};
  KernelTraits traits{};
  // It gives one of these two. A radial kernel's formula also gives it tiles in single precision.
  simd::TileFormula (*formula)(const Parameters& parameters) = nullptr;
  // out(i, j) = k(a_i, b_j), on the calling thread. Both are sparse, or both are dense doubles.
  void (*tile)(const Parameters& parameters, const AnyRows& a, const AnyRows& b,
               Eigen::Ref<Matrix> out) = nullptr;
  MedianHeuristic median_heuristic{};
  // One draw from its spectral measure, if it is a function of x - x'. Fourier features need it.
  Vector (*draw_frequency)(const Parameters& parameters, Index columns, Random& random) = nullptr;
  // An upper bound on the dimension of its feature space, if that is finite.
  double (*dimension)(const Parameters& parameters, Index columns) = nullptr;
  // Where each input must lie.
  std::optional<Interval> domain{};

  // False for a user's function and for the learned kernel, whose Kernel holds what gives their values.
  [[nodiscard]] bool is_registered() const { return formula != nullptr || tile != nullptr; }
};

[[nodiscard]] Registry<KernelDefinition>& kernel_registry();

// The inverse bandwidth, which is chosen from the data unless it is given.
[[nodiscard]] Parameter gamma_parameter();

// out(i, j) = formula(a_i, b_j), with the processor's widest instructions.
void evaluate_formula(const simd::TileFormula& formula, const AnyRows& a, const AnyRows& b,
                      Eigen::Ref<Matrix> out);

// A kernel that is neither a sum nor a product.
struct Leaf {
  const KernelDefinition& definition;
  Parameters parameters;
};
[[nodiscard]] Leaf leaf_of(const Kernel& kernel);

}  // namespace gramian::detail
