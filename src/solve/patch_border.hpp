// Whether patches come close to the exact solve, and with how wide a border.
#pragma once

#include <optional>

#include "solve/vecchia.hpp"

namespace gramian::detail {

// The fewest rows in a border, at which a few clusters' posterior variances are nearly what a far wider one
// gives. Nothing if that many would cost more than conjugate gradients do, or if rows far from the patches
// matter. `explained` is the variance that the fit explains of its target, over that which it leaves.
[[nodiscard]] std::optional<Index> sufficient_border(const VecchiaPattern& pattern, const Vector& noises,
                                                     double explained);

}  // namespace gramian::detail
