// Spectral filters: functions zeta(t) that stand in for 1 / t on the spectrum of the Gram operator.
//
// `regularization` is the lambda of Blanchard's slides, on the scale of the eigenvalues mu of
// (1/n) sum phi phi'. scikit-learn's alpha is n times it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "gramian/parameters.hpp"
#include "gramian/types.hpp"

namespace gramian {

/// 1 / (t + lambda)
struct Tikhonov {};

/// (1 - (lambda / (t + lambda))^order) / t
struct IteratedTikhonov {
  int order = 2;
};

/// 1 / t where t >= lambda, else 0
struct Cutoff {};

/// Gradient descent: eta sum_{i < steps} (1 - eta t)^i, with lambda = 1 / (eta steps).
struct Landweber {
  /// eta, at most 1 / (the largest eigenvalue), which is the default.
  std::optional<double> step_size{};
};

/// Brakhage's accelerated descent with qualification nu = `order`, and lambda = 1 / (eta steps^2).
struct NuMethod {
  double order = 1;
  std::optional<double> step_size{};
};

/// Conjugate gradients on the normal equations. It depends on y, so it is for regression alone.
struct ConjugateGradient {};

/// A user's own filter: zeta at each eigenvalue. It is called on the calling thread, and may throw.
struct CustomFilter {
  std::function<Vector(const Vector& eigenvalues, double regularization)> values{};
  /// Set by `named_filter` in place of the function, for a filter of the library that has no type of its own.
  std::string name{};
  Parameters parameters{};
};

using Filter =
    std::variant<Tikhonov, IteratedTikhonov, Cutoff, Landweber, NuMethod, ConjugateGradient, CustomFilter>;

/// Choose lambda by Lepski's balancing principle, with the estimated effective dimension.
struct Lepski {};

/// lambda: chosen from the data (the default), a number, a list to choose from, or Lepski's rule.
using Regularization = std::variant<std::monostate, double, std::vector<double>, Lepski>;

/// "tikhonov", "iterated-tikhonov", "cutoff", "landweber", "nu-method", "cg" or "custom".
[[nodiscard]] std::string filter_name(const Filter& filter);

/// One of `filter_names()`, such as named_filter("nu-method", {{"order", 2}}).
[[nodiscard]] Filter named_filter(std::string_view name, const Parameters& parameters = {});
[[nodiscard]] std::vector<std::string> filter_names();

/// zeta(t) at each eigenvalue t. One that is negative by under 1e-6 of the largest counts as 0. Where
/// lambda = 0 and t = 0 the value is 0, as in a pseudo-inverse.
///
/// An iterative filter takes the number of steps nearest to lambda. Its default step is 1 over the largest of
/// these eigenvalues, as in a fit. So a fit's spectrum gives that fit's filter; at other points, which say
/// nothing of the fit's largest eigenvalue, give the "step_size" of its report.
[[nodiscard]] Vector filter_values(const Filter& filter, const Values& eigenvalues, double regularization);

/// The same, with a column for each lambda.
[[nodiscard]] Matrix filter_path(const Filter& filter, const Values& eigenvalues,
                                 const Values& regularizations);

/// The same for Landweber or the nu-method after a given number of steps.
[[nodiscard]] Vector filter_values_after(const Filter& filter, const Values& eigenvalues, std::int64_t steps);

}  // namespace gramian
