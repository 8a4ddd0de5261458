// Random numbers that are the same with every compiler and standard library.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "gramian/types.hpp"

namespace gramian::detail {

// A well-mixed function of a seed and a key, such as a global row number (SplitMix64's finaliser).
[[nodiscard]] constexpr std::uint64_t keyed_bits(std::uint64_t seed, std::uint64_t key) {
  std::uint64_t z = seed * 0xD1342543DE82EF95ULL + (key + 1) * 0x9E3779B97F4A7C15ULL;
  z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27U)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31U);
}

class Random {
 public:
  // Different streams of one seed are independent.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : seed_(keyed_bits(seed, stream)) {}

  // Strictly between 0 and 1.
  double uniform() { return (static_cast<double>(bits() >> 12U) + 0.5) * 0x1p-52; }
  Index below(Index count) { return static_cast<Index>(bits() % static_cast<std::uint64_t>(count)); }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }
  std::vector<Index> permutation(Index count) {
    std::vector<Index> order(static_cast<std::size_t>(count));
    std::iota(order.begin(), order.end(), 0);
    for (Index i = count - 1; i > 0; --i) std::swap(order[i], order[below(i + 1)]);
    return order;
  }

 private:
  std::uint64_t bits() { return keyed_bits(seed_, counter_++); }

  std::uint64_t seed_;
  std::uint64_t counter_ = 0;
};

}  // namespace gramian::detail
