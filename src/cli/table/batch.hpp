// Rows of tables gathered into matrices, with what it takes to match results to the input again.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "cli/table/columns.hpp"
#include "cli/table/sparse_batch.hpp"
#include "cli/table/summary_rows.hpp"
#include "cli/table/table.hpp"
#include "models/regression/response.hpp"

namespace gramian::cli {

struct RowPolicy {
  bool drop_missing = false;
  bool keeps_gaps = false;  // in the features, for the model to impute
  bool line_numbers = false;
  bool has_classes = false;  // the target holds labels
  TableUse use{};
  detail::Response response{};  // which says what else a target may hold
};

// One entry for each input row, dropped or not.
struct RowLabels {
  std::vector<bool> kept;
  std::vector<std::string> prefixes;  // CSV fields, each with its comma; none if there is no id
};

// A time's dates are read as instants, since only their order counts.
[[nodiscard]] Schema::Column as_instants(Schema::Column time);

class Batch {
 public:
  // For a model's schema. New levels are pooled if it can, and else refused.
  Batch(const Schema& schema, const RowPolicy& policy);
  // For training.
  Batch(const FirstLook& look, const RowPolicy& policy);

  // Appends at most `limit` rows, and returns how many. `with_features` is false if the caller has them.
  Index read(Table& table, const Roles& roles, bool with_features = true,
             Index limit = std::numeric_limits<Index>::max());
  void clear();

  // At the end of the rows from `first_row` on.
  [[nodiscard]] SummaryRows summary_rows(Index first_row) const;
  void leave_out_last(Index rows);
  // These two leave the batch without features. The second gives the model's rows.
  [[nodiscard]] RowMatrix take_cells();
  [[nodiscard]] RowMatrix take_features(const Schema& schema);
  [[nodiscard]] const std::vector<FeatureReader>& readers() const { return readers_; }
  // Of the cells whose level was pooled: how many there were, and where the first was.
  [[nodiscard]] const std::pair<Index, std::string>& new_levels() const { return new_levels_; }
  [[nodiscard]] Matrix targets() const { return targets_.topRows(size_); }
  [[nodiscard]] Vector weights() const { return weights_.head(size_); }
  [[nodiscard]] Vector exposure() const { return exposure_.head(size_); }
  // As far as the table has those roles.
  [[nodiscard]] Dependence dependence(bool has_groups, bool has_time) const;
  // Of a time that is no feature, once a table has been read; and what that table's first rows held there.
  [[nodiscard]] const std::optional<FeatureReader>& time_reader() const { return time_; }
  [[nodiscard]] const TextCounts& first_times() const { return first_times_; }
  // Of the labels in targets().
  [[nodiscard]] const FeatureReader& classes() const { return classes_; }
  // The features of rows from a LIBSVM file.
  [[nodiscard]] SparseBatch& sparse() { return sparse_; }
  [[nodiscard]] RowLabels& labels() { return labels_; }
  [[nodiscard]] Index size() const { return size_; }

 private:
  // From the first table's first rows.
  void survey_other_roles(const Heading& heading, const Roles& roles);
  // Makes space for so many more rows.
  void grow(Index rows, bool with_features);
  // Whether any row of finite numbers is good as it is.
  [[nodiscard]] bool takes_numbers_alone(const Roles& roles) const;
  void append_known(const Eigen::Map<const RowMatrix>& rows, const Roles& roles);
  void update_readers();
  // The first column that is missing, if any.
  std::optional<Index> read_row(const Table& table, const Roles& roles, bool with_features);
  std::optional<Index> read_dependence(const Table& table, const Roles& roles);
  void check_targets(const Table& table, const Roles& roles) const;
  void meet_new_level(const Table& table, Index column);
  void label(const Table& table, const Roles& roles, bool kept);

  RowPolicy policy_;
  bool pools_new_levels_;
  std::pair<Index, std::string> new_levels_;
  std::vector<FeatureReader> readers_;
  FeatureReader classes_;
  std::vector<FeatureReader> target_readers_;
  std::optional<FeatureReader> exposure_reader_;
  std::optional<FeatureReader> weight_reader_;
  TextCounts first_times_;
  bool has_surveyed_ = false;
  bool has_passed_readers_ = false;  // some rows were appended without them
  bool is_training_ = true;
  std::optional<FeatureReader> time_;
  Index size_ = 0;
  RowMatrix cells_;
  RowMatrix targets_;
  Vector weights_;
  Vector exposure_;
  Vector groups_;
  Vector times_;
  SparseBatch sparse_;
  RowLabels labels_;
};

}  // namespace gramian::cli
