// The nearest rows to each row of a table, with every column in its own spread: where rows that were made
// from others show.
#pragma once

#include "data/rows.hpp"
#include "operator/neighbour_index.hpp"

namespace gramian::detail {

class Neighbourhoods {
 public:
  using Matches = NeighbourIndex::Matches;
  static constexpr Index kNeighbours = 32;  // each row has one more
  static constexpr Index kProbes = 256;     // the rows on which it is decided whether to look further
  static constexpr Index kFewestRows = 128;

  // Whether the search is worth its cost.
  [[nodiscard]] static bool suit(const AnyRows& x, const Sample& sample);
  // For at least kFewestRows rows.
  explicit Neighbourhoods(const Rows& x);

  [[nodiscard]] std::vector<Matches> of(const RowList& rows) const;
  [[nodiscard]] double share_of_probes(const std::function<bool(Index probe)>& holds) const;

  RowList probes;
  Matrix points;
  RowList continuous;  // the columns with many values

 private:
  NeighbourIndex index_;
};

// About their medians among the listed rows. A gap counts as 0.
[[nodiscard]] Matrix in_own_spreads(const Rows& x, const RowList& rows);

}  // namespace gramian::detail
