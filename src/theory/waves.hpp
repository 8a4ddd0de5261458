// The sines and cosines of which the synthetic problems are made.
#pragma once

#include <algorithm>
#include <numbers>

#include "core/context.hpp"

namespace gramian::detail {

enum class Wave { sine, cosine };

// Calls visit(rows, j, wave(pi j x)) for j = 1 ... count on each block of x, by Chebyshev's recursion.
template <class Visit>
void for_waves(const Values& x, Wave wave, Index count, const Visit& visit) {
  constexpr Index kBlock = 256;
  for (Index begin = 0; begin < x.size(); begin += kBlock) {
    const Range rows{begin, std::min(kBlock, x.size() - begin)};
    const Vector angle = std::numbers::pi * x.segment(begin, rows.size);
    const Vector turn = 2 * angle.array().cos();
    Vector previous = Vector::Constant(rows.size, wave == Wave::sine ? 0 : 1);
    Vector current = wave == Wave::sine ? Vector(angle.array().sin()) : Vector(turn / 2);
    for (Index j = 1; j <= count; ++j) {
      visit(rows, j, current);
      previous = turn.cwiseProduct(current) - previous;
      current.swap(previous);
    }
  }
}

}  // namespace gramian::detail
