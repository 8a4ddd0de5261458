// A sample of fixed size from a stream of weighted rows, by priority sampling (Duffield, Lund and Thorup). A
// row's priority is its weight over a uniform draw, and the highest stay. With t the highest that has left,
// max(weight, t) is then an unbiased weight for each.
#pragma once

#include "data/rows.hpp"

namespace gramian::detail {

// The same on every process.
struct Reservoir {
  Index capacity = 0;
  AnyRows x{};
  RowMatrix beside{};  // further numbers that each row carries
  Vector weights{};
  Vector priorities{};
  double threshold = 0;

  // The sample's seed must be new for each batch.
  void add(const Sample& sample, const AnyRows& rows, const Columns& numbers);
  // Whether it holds every row so far.
  [[nodiscard]] bool is_complete() const { return threshold == 0; }
  void decay(double factor);
  // The weight of the stream's rows that each stands for.
  [[nodiscard]] Vector represented() const { return weights.cwiseMax(threshold).cwiseMax(1e-300); }
  // The rows' shares of the stream's weight.
  [[nodiscard]] Vector shares() const { return represented() / represented().sum(); }
};

}  // namespace gramian::detail
