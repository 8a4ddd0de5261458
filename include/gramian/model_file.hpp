// Models as files: safetensors with float64 arrays, JSON metadata, a format version and a checksum.
// A file holds all that prediction needs and no code. docs/model-format.md gives the layout.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "gramian/cells.hpp"
#include "gramian/classifier.hpp"
#include "gramian/dependence.hpp"
#include "gramian/gram.hpp"
#include "gramian/outliers.hpp"
#include "gramian/pca.hpp"
#include "gramian/regression.hpp"
#include "gramian/spectral.hpp"

namespace gramian {

/// What a column's dates are read on. Cycles follow the local clock, so new dates are first brought to it.
struct Clock {
  std::string zone{};                  ///< such as "Europe/Paris", if it is known
  std::optional<double> utc_offset{};  ///< in seconds, of the first date; unset if the dates had no zone
};

/// How the columns of a table become the columns that a model sees. All text is UTF-8.
struct Schema {
  struct Column {
    std::string name;
    /// Empty for a column of numbers. Otherwise the column becomes one 0/1 column for each level, or a code.
    std::vector<std::string> levels{};
    /// If they are known, each level's share of the training rows: what its 0/1 column holds for a new level.
    std::vector<double> shares{};
    /// Set for a column of dates, whose cells are the seconds since 1970 that this clock shows.
    std::optional<Clock> clock{};
    /// Without codes, dates become the days since `origin`, and then the inputs of each of their cycles.
    double origin = 0;
    std::vector<Cycle> cycles{};
    std::string date_format{};  ///< strptime's, if its text was not in a form such as 2024-03-01
    std::string unit{};         ///< the currency or per cent sign that its numbers had as text, if any
    /// If some had a per cent sign: the size beyond which a number without one has likely lost it.
    std::optional<double> bare_limit{};
    /// If none had, and some were beyond 1: 2.1 may then mean 2.1%, so a new cell with that sign is in doubt.
    bool doubts_per_cents = false;
    /// Why the model does not use it, if so. Its cells are then 0, and it becomes no column.
    std::optional<std::string> left_out{};
    Index gaps = 0;  ///< among the training cells
  };

  /// In the model's order. Empty if the model was fitted to a bare matrix.
  std::vector<Column> columns{};
  /// A regressor's targets, or empty.
  std::vector<std::string> targets{};
  /// Set if the table had no header: how many columns it had. Names are then numbers, counted from 1.
  std::optional<Index> headerless_width{};

  /// The model takes each category as one column of codes, as a learned kernel does.
  bool has_codes = false;
  /// What stood for a missing cell in the training table, beside the usual words: "-99.99", say.
  std::vector<std::string> gap_codes{};
  /// The thousands separator that was given for it, which puts a new file's 1.234 in doubt.
  std::optional<char> thousands{};
  /// Set if the rows came from a LIBSVM file: the index of its first column, 0 or 1.
  std::optional<Index> first_index{};

  /// The names of the numbers and the levels: "age", "region=north", "region=south" and so on.
  [[nodiscard]] std::vector<std::string> feature_names() const;
  /// The names of the model's columns: those, or with codes, the table's that it uses.
  [[nodiscard]] std::vector<std::string> model_columns() const;
  /// The number of the model's columns.
  [[nodiscard]] Index width() const;
  /// The positions among the model's columns of those that hold codes.
  [[nodiscard]] std::vector<Index> categorical() const;
  /// Those of the dates that it takes as they are. Both are empty without codes.
  [[nodiscard]] std::vector<Index> dates() const;
  /// Whether all hold numbers and none is left out, so that the cells are the model's rows as they stand.
  [[nodiscard]] bool is_plain() const;
  /// The position among the model's columns of a column's first one.
  [[nodiscard]] Index position_of(Index column) const;
  /// Whether a level that the fit did not see gets the pooled prediction; if not, it is an error.
  [[nodiscard]] bool pools_new_levels() const;
  /// The model's rows from `cells`, which has one column for each of `columns`. A categorical cell
  /// holds the position of its level, counted from 0; the number of levels, for a new one; or NaN, for a gap.
  [[nodiscard]] RowMatrix expand(const Rows& cells) const;
  /// The other way, for a model with codes, as from its reference rows. Otherwise they stay as they are.
  [[nodiscard]] RowMatrix cells_of(const Rows& rows) const;
  /// For a model without codes: sets the shares, origins and cycles from the training cells, of every process
  /// if there is a cluster.
  void count_levels(const Rows& cells, const Cluster* cluster = nullptr);
};

struct StoredModel {
  std::variant<KernelPca, Regressor, KernelFeatures, GramEstimate, OutlierDetector, Classifier, CellRepair,
               SpectralEmbedding, SpectralClustering>
      model;
  Schema schema{};
  /// Text that a front end wants back, such as an estimator's arguments or the command's options in JSON.
  std::string settings{};
};

/// Writes a temporary file, flushes it to disk and renames it, so `path` holds the old model or the
/// whole new one whatever happens. Throws DataError if that fails or the schema does not fit the model; and
/// unless `overwrite` is set, if `path` holds something else than a model.
void save_model(const StoredModel& stored, const std::filesystem::path& path, bool overwrite = false);

/// Throws DataError, with the reason, for a file that is truncated, altered, inconsistent or of a
/// newer format. A CustomKernel is stored by name only: pass each one again, in the order in which
/// they appear in the kernel's sums and products, or get an OptionError. So with a FeatureFunction.
[[nodiscard]] StoredModel load_model(const std::filesystem::path& path,
                                     const std::vector<CustomKernel>& custom_kernels = {},
                                     const FeatureFunction& features = {});

/// The same, with the file's bytes in memory.
[[nodiscard]] std::string model_to_bytes(const StoredModel& stored);
[[nodiscard]] StoredModel model_from_bytes(std::string_view bytes,
                                           const std::vector<CustomKernel>& custom_kernels = {},
                                           const FeatureFunction& features = {});

}  // namespace gramian
