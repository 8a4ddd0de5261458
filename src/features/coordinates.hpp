// The n x k coordinates Z of a sample, as blocks of rows: stored if they fit, recomputed if not.
// Everything after the projection sees the data through this class. Sums run over the whole sample,
// in a fixed order; results with one row for each row cover the rows that this process holds.
#pragma once

#include <functional>
#include <memory>

#include "core/context.hpp"
#include "core/sample.hpp"
#include "features/feature_map.hpp"

namespace gramian::detail {

class Coordinates {
 public:
  // The rows and the sample must outlive the object. `stored` holds Z if it is known already.
  Coordinates(AnyRows x, const Sample& sample, FeatureMap map, Matrix stored = {});
  // Coordinates given outright, as under the linear kernel.
  Coordinates(Matrix stored, const Sample& sample);

  [[nodiscard]] Index rank() const { return map_->rank(); }
  [[nodiscard]] const Sample& sample() const { return *sample_; }
  [[nodiscard]] const FeatureMap& map() const { return *map_; }
  [[nodiscard]] const std::shared_ptr<const FeatureMap>& shared_map() const { return map_; }
  [[nodiscard]] bool is_stored() const { return stored_ != nullptr; }

  // Stores Z if the memory allows, ahead of many passes.
  void keep();
  // (Z - 1 centre') basis. Its map() leaves the centre out.
  [[nodiscard]] Coordinates rebased(const Vector& centre, const Columns& basis) const;
  // These coordinates after a change to each block, such as a rescaling. Its map() knows nothing of that.
  using Edit = std::function<void(Range, Eigen::Ref<Matrix>)>;
  [[nodiscard]] Coordinates edited(Edit edit) const;
  // These coordinates, then those. It has no map().
  [[nodiscard]] Coordinates beside(const Coordinates& other) const;

  // Some rows of Z: a view of the store, or of `scratch` after computing them there.
  [[nodiscard]] Columns block(Range range, Matrix& scratch) const;
  // Visits every block, in parallel.
  void for_each_block(const std::function<void(Range, const Columns&)>& visit) const;
  // The sum over all blocks of what `add` adds to a zero matrix of this shape.
  [[nodiscard]] Matrix sum_blocks(Index rows, Index columns,
                                  const std::function<void(Range, const Columns&, Matrix&)>& add) const;
  // The listed rows of this process; those of every process, stacked.
  [[nodiscard]] Matrix own_rows(const RowList& rows) const;
  [[nodiscard]] Matrix gather(const RowList& rows) const;

  // Z b and Z' r. Even without a store they cost only about n k operations for each column.
  [[nodiscard]] Matrix times(const Columns& b) const;
  [[nodiscard]] Matrix transpose_times(const Columns& r) const;
  [[nodiscard]] Vector mean(const Vector& weights) const;
  // The sum of w v v' for v = (z, the row of `extra`), less `centre` if that is not empty. Costs n k^2.
  [[nodiscard]] Matrix gram(const Vector& weights, const Columns& extra, const Vector& centre = {}) const;
  // The upper triangular R with R'R the same sum, without forming any square.
  [[nodiscard]] Matrix triangle(const Vector& weights, const Columns& extra, const Vector& centre) const;

 private:
  using Accumulate = std::function<void(Range, Matrix& scratch, Matrix& total)>;

  [[nodiscard]] AnyRows inputs(Range range) const { return x_.middleRows(range.begin, range.size); }
  [[nodiscard]] auto store() const { return stored_->leftCols(rank()); }
  void copy_block(Range range, Eigen::Ref<Matrix> out) const;
  // Whether thin products skip the triangular solve and work on the raw features.
  [[nodiscard]] bool works_on_raw() const;
  [[nodiscard]] Columns working_block(bool raw, Range range, Matrix& scratch) const;
  [[nodiscard]] Matrix accumulate(Index rows, Index columns, const Accumulate& add) const;
  // The lower triangle of gram(): for a store with unit weights, and for anything. The second leaves the
  // triangular solve for the last `unsolved` coordinates to its caller.
  [[nodiscard]] Matrix gram_by_tiles(const Columns& extra) const;
  [[nodiscard]] Matrix gram_by_rows(Index unsolved, const Vector& weights, const Columns& extra,
                                    const Vector& centre) const;

  AnyRows x_;  // without columns, if the map cannot give the blocks
  const Sample* sample_;
  std::shared_ptr<const FeatureMap> map_;
  std::shared_ptr<const Matrix> stored_;
  Vector shift_;  // subtracted from the map's outputs, if not empty
  Edit edited_;   // if set, it computes the blocks in place of the map
};

}  // namespace gramian::detail
