// The rows that this process holds, their weights, and their place in the whole sample.
//
// Algorithms are written once for one process and for many: what adds over rows goes through sum(),
// and what does not is taken from a subsample, which is the same however the rows are spread.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "gramian/resources.hpp"
#include "gramian/types.hpp"

namespace gramian::detail {

using RowList = std::vector<Index>;

// The independent uses of one random_state.
enum class Stream : std::uint64_t {
  pilot,
  bandwidth,
  pool,
  validation,
  pivots,
  frequencies,
  folds,
  blocks,
  anchors,
  metric,
  span,
  gaps,
  regions
};

class Sample {
 public:
  // Throws DataError if the weights do not suit the rows, or if there are no rows.
  explicit Sample(Index rows, const std::optional<Vector>& weights = {}, std::uint64_t seed = 0,
                  std::shared_ptr<const Cluster> cluster = {});

  [[nodiscard]] Sample reweighted(const Vector& weights) const;
  // Some of this process's rows.
  [[nodiscard]] Sample subset(const RowList& rows) const;
  // The listed rows of every process, as a sample that each holds whole.
  [[nodiscard]] Sample gathered(const RowList& rows) const;
  // The same rows, with each one's group and time as far as they are given. Throws DataError unless they
  // suit.
  [[nodiscard]] Sample dependent(const std::optional<Vector>& groups, const std::optional<Vector>& times) &&;
  // The same rows, whose weights halve for each `halflife` rows that come after them in the whole sample,
  // or in time.
  [[nodiscard]] Sample aged(std::optional<double> halflife) &&;

  // The same rows, less those whose weights add up to nothing, so that a subsample is not spent on those that
  // a half-life has forgotten.
  [[nodiscard]] Sample without_light_rows() const;

  [[nodiscard]] Index rows() const { return weights_.size(); }
  [[nodiscard]] const Vector& weights() const { return weights_; }
  // Null unless they were given.
  [[nodiscard]] const Vector* groups() const { return groups_.get(); }
  [[nodiscard]] const Vector* times() const { return times_.get(); }
  [[nodiscard]] bool is_dependent() const { return groups_ || times_; }
  [[nodiscard]] std::uint64_t seed() const { return seed_; }
  [[nodiscard]] const Cluster* cluster() const { return cluster_.get(); }

  // These describe the whole sample. A row is live if its weight is positive.
  [[nodiscard]] Index total_rows() const { return total_rows_; }
  [[nodiscard]] Index live_rows() const { return live_rows_; }
  [[nodiscard]] Index first_row() const { return first_row_; }
  [[nodiscard]] Index first_live_row() const { return first_live_row_; }
  [[nodiscard]] double total_weight() const { return total_weight_; }
  // The number of observations behind a confidence statement: the total weight, or the number of live
  // rows if that is more, so that weights normalised to sum to 1 do not pass for a single row.
  [[nodiscard]] double count() const;

  // For each of this process's rows, the live rows of the whole sample that have a smaller value.
  [[nodiscard]] Vector ranks(const Values& values) const;

  // These combine what each process passes.
  void sum(Matrix& values) const;
  [[nodiscard]] double sum(double value) const;
  [[nodiscard]] double least(double value) const;
  // The largest absolute value that any process holds, or 0.
  [[nodiscard]] double largest_size(const Values& values) const;
  // The sum of `count` over the processes before this one.
  [[nodiscard]] Index count_before(Index count) const;
  [[nodiscard]] bool everywhere(bool holds) const { return least(holds ? 1 : 0) > 0; }
  // The memory budget that every process has, by which all must choose their route.
  [[nodiscard]] double shared_memory() const;
  // The weighted mean over the whole sample of one value for each row.
  [[nodiscard]] double mean(const Values& values) const;

  // This process's part of `size` live rows drawn from the whole sample, or of all of them.
  [[nodiscard]] RowList draw(Index size, Stream stream) const;
  [[nodiscard]] RowList live() const { return draw(live_rows_, Stream::pool); }
  // The subsample on which medians are taken and choices are made.
  [[nodiscard]] const RowList& pilot() const { return pilot_; }

  // The pilot's part of one value for each row.
  [[nodiscard]] Vector on_pilot(const Values& values) const { return gather(values, pilot_); }

  // Every process's rows, stacked in order.
  [[nodiscard]] RowMatrix stack(RowMatrix local) const;
  [[nodiscard]] Matrix gather(const Columns& values, const RowList& rows) const;

 private:
  Vector weights_;
  std::shared_ptr<const Vector> groups_;
  std::shared_ptr<const Vector> times_;
  std::uint64_t seed_;
  std::shared_ptr<const Cluster> cluster_;
  Index total_rows_ = 0;
  Index live_rows_ = 0;
  Index first_row_ = 0;
  Index first_live_row_ = 0;
  double total_weight_ = 0;
  RowList pilot_;
};

[[nodiscard]] RowList rows_with_weight(const Vector& weights);
[[nodiscard]] Vector end_to_end(const Vector& first, const Vector& second);

// A copy of the listed rows.
[[nodiscard]] Matrix take(const Columns& values, const RowList& rows);

}  // namespace gramian::detail
