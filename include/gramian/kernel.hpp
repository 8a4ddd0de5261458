// Kernels k(x, x') = <phi(x), phi(x')>, evaluated a tile at a time.
//
// Names and formulas follow scikit-learn. An unset `gamma` is chosen from the median of the non-zero
// distances between rows. Distances come from differences, never from |x|^2 + |x'|^2 - 2 x.x', so
// equal rows give exactly k(x, x) and large offsets cost no accuracy.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "gramian/any_rows.hpp"
#include "gramian/parameters.hpp"
#include "gramian/resources.hpp"
#include "gramian/types.hpp"

namespace gramian {

class Kernel;

/// exp(-gamma |x - x'|^2)
struct Rbf {
  std::optional<double> gamma{};
};

/// x.x'
struct Linear {};

/// (gamma x.x' + coef0)^degree
struct Polynomial {
  int degree = 3;
  std::optional<double> gamma{};
  double coef0 = 1;
};

/// exp(-gamma |x - x'|_1)
struct Laplacian {
  std::optional<double> gamma{};
};

/// The Matern kernel with length scale 1 / gamma and smoothness `nu`: 0.5, 1.5 or 2.5.
struct Matern {
  double nu = 1.5;
  std::optional<double> gamma{};
};

/// x.x' / (|x| |x'|), and 0 for a row of zeros.
struct Cosine {};

/// min(x, x') - x x' on [0, 1]; with several columns, the product over them.
struct Sobolev {};

/// The rows are kernel values already: n x n to fit, m x n against the training rows to predict.
struct Precomputed {};

/// A user's own kernel. Both functions are called from several threads at once, and may throw. Like a
/// precomputed one, it gets the rules of a bounded kernel if k(x, x) is the same for all rows.
struct CustomKernel {
  /// The a.rows() x b.rows() matrix of k(a_i, b_j).
  std::function<Matrix(const Rows& a, const Rows& b)> tile{};
  /// k(x_i, x_i) for each row. Optional: without it the diagonal is read from small tiles.
  std::function<Vector(const Rows& x)> diagonal{};
  /// In place of `tile`, for a kernel with positive `parameters` that `learn_kernel` can learn.
  std::function<Matrix(const Rows& a, const Rows& b, const Parameters& parameters)> parametric{};
  Parameters parameters{};
  /// Set by `named_kernel` in place of the functions, for a kernel of the library that has no type of its
  /// own.
  std::string name{};
};

/// Regression's default: the RBF kernel, Matern's for nu = 3/2 and 1/2, a product of Laplace kernels, and the
/// linear one, each with its own weight for each input.
///
///     k(u, u') = v_0 exp(-r_0^2) + v_1 (1 + r_1) exp(-r_1) + v_2 exp(-r_2) + v_3 exp(-r_3)
///                + sum_j w_j4 u_j u'_j
///     r_t^2 = sum_j w_jt (u_j - u'_j)^2 for t < 3,    r_3 = sum_j w_j3 |u_j - u'_j|
///
/// Without weights it is still to be learned from a target, along with a warp that turns each column into an
/// input. Between a category's codes, the difference is 1 if they differ, and the product 1 if not.
struct Learned {
  Index numeric = 0;    ///< the first inputs; the others hold codes
  RowMatrix weights{};  ///< w: inputs x 5
  Vector variances{};   ///< v
};

/// One of the kernels that a FittedKernel adds up or multiplies.
struct KernelTerm {
  std::string name;
  double weight;  ///< under the learned kernel, its share of the variance
  Parameters parameters;
  /// For each column, in its own units and about its median: the change that takes the term's distance, or
  /// the factor of its product, from 0 to 1. Two levels of a category are 1 apart. Infinite if it is not
  /// used.
  Vector length_scales;
};

/// A model's kernel on the columns as they come, with the scales or warps that the fit gave them. Any other
/// fit takes it as its kernel, and leaves it as it is. Immutable and cheap to copy.
class FittedKernel {
 public:
  struct State;
  explicit FittedKernel(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// The a.rows() x b.rows() matrix of k(a_i, b_j).
  [[nodiscard]] RowMatrix operator()(const AnyRows& a, const AnyRows& b,
                                     const Resources& resources = {}) const;
  [[nodiscard]] std::vector<KernelTerm> terms() const;
  /// What some values of one column become before the kernel sees them.
  [[nodiscard]] Vector warp(Index column, const Values& values) const;
  /// The kernel on those.
  [[nodiscard]] const Kernel& on_inputs() const;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// The sum of weights[i] * terms[i]. Built by `+`, and by `*` with a number.
struct KernelSum {
  std::vector<Kernel> terms;
  std::vector<double> weights;
};

/// The product of the factors. Built by `*`.
struct KernelProduct {
  std::vector<Kernel> factors;
};

/// Any of the kernels above, by value.
class Kernel {
 public:
  using Form = std::variant<Rbf, Linear, Polynomial, Laplacian, Matern, Cosine, Sobolev, Precomputed,
                            CustomKernel, KernelSum, KernelProduct, Learned, FittedKernel>;

  Kernel() = default;
  template <class T>
  requires(!std::same_as<T, Kernel> && std::constructible_from<Form, T>) Kernel(T form)
      : form_(std::move(form)) {}

  [[nodiscard]] const Form& form() const { return form_; }
  template <class T>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<T>(form_);
  }
  /// "rbf", "poly", "custom", "rbf + linear" and so on.
  [[nodiscard]] std::string name() const;

 private:
  Form form_;
};

/// One of `kernel_names()`, such as named_kernel("poly", {{"degree", 2}}).
[[nodiscard]] Kernel named_kernel(std::string_view name, const Parameters& parameters = {});
[[nodiscard]] std::vector<std::string> kernel_names();

/// In a sum or a product, a FittedKernel becomes a CustomKernel.
[[nodiscard]] Kernel operator+(Kernel a, Kernel b);
[[nodiscard]] Kernel operator*(Kernel a, Kernel b);
[[nodiscard]] Kernel operator*(double weight, Kernel kernel);

/// The a.rows() x b.rows() matrix of k(a_i, b_j). An unset gamma is chosen from `b`.
[[nodiscard]] RowMatrix kernel_matrix(const Kernel& kernel, const AnyRows& a, const AnyRows& b,
                                      const Resources& resources = {});

}  // namespace gramian
