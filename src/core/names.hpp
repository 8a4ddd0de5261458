// The words for the values of options, in the order of their enumerators.
#pragma once

#include <string_view>
#include <vector>

#include "gramian/regression.hpp"

namespace gramian::detail {

using Names = std::vector<std::string_view>;

inline Names names_of(Scale /*any*/) { return {"none", "standard", "robust", "learned", "pooled"}; }
inline Names names_of(Missing /*any*/) { return {"error", "impute"}; }
inline Names names_of(ProjectionKind /*any*/) { return {"auto", "exact", "nystrom", "fourier", "basis"}; }
inline Names names_of(Sampler /*any*/) { return {"pivoted", "uniform"}; }
inline Names names_of(Basis /*any*/) { return {"fourier", "legendre"}; }
inline Names names_of(Method /*any*/) { return {"auto", "empirical", "catoni", "spherical", "reweighted"}; }
inline Names names_of(Cycle /*any*/) { return {"day", "week", "year"}; }
inline Names names_of(FoldOrder /*any*/) { return {"random", "consecutive"}; }

inline Names names_of(Loss /*any*/) { return {"squared", "poisson", "gamma", "tweedie", "quantile"}; }

template <class Enum>
[[nodiscard]] std::string_view name_of(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

}  // namespace gramian::detail
