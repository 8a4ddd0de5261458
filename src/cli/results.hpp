// What a model gives for each row, as named columns.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/session.hpp"
#include "gramian/model_file.hpp"

namespace gramian::cli {

struct RowBlock {
  AnyRows x;
  Vector exposure{};  // where results are totals over it
  Dependence known{};
};

struct RowResults {
  using Compute = std::function<Matrix(const RowBlock&)>;

  std::vector<std::string> names;
  std::vector<Compute> parts;        // each gives some of the columns
  std::vector<std::string> classes;  // if the first column holds a position among them

  void add(const std::vector<std::string>& columns, Compute compute);
  // Also for no rows.
  [[nodiscard]] Matrix operator()(const RowBlock& rows) const;
  // How many rows to take at a time: some megabytes in and out.
  [[nodiscard]] Index block_rows(Index n_columns) const;
};

// Predictions, scores, coordinates or Mahalanobis distances, by the kind of model.
[[nodiscard]] RowResults results_of(const StoredModel& stored, Session& session);

// A whole table, which every process knows. Each line begins with its prefix, if there are any.
void write_table(Session& session, const std::string& path, const std::vector<std::string>& header,
                 const Matrix& values, std::vector<std::string> prefixes = {});
// The start of a line whose first cell is each of these names.
[[nodiscard]] std::vector<std::string> as_prefixes(std::vector<std::string> names);
[[nodiscard]] std::vector<std::string> prefixed(const std::string& prefix, std::vector<std::string> names);
// prefix1, prefix2 and so on.
[[nodiscard]] std::vector<std::string> numbered_names(std::string_view prefix, Index count);
// The schema's feature names; x1, x2 and so on where the table had no header.
[[nodiscard]] std::vector<std::string> feature_headers(const Schema& schema, Index n_columns);
// A name for each of a regression's outputs, or for each class's probability.
[[nodiscard]] std::vector<std::string> output_headers(const StoredModel& stored);
[[nodiscard]] std::vector<std::string> joined(std::vector<std::string> first,
                                              const std::vector<std::string>& second);

}  // namespace gramian::cli
