// The training rows of this process, under a schema that all processes agree on.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/session.hpp"
#include "gramian/model_file.hpp"

namespace gramian::cli {

struct TrainingRows {
  Schema schema;
  Matrix targets;
  std::optional<Vector> weights;
  std::optional<Vector> exposure;
  Dependence dependence;
  std::optional<Index> time_column;  // of the schema
  Labels classes;                    // in place of the targets
  RowLabels labels;
  std::vector<std::string> label_names;

  // The features: read in place from one mapped .npy file where they can be, else copied.
  std::unique_ptr<Table> mapped_table;
  AnyRows x;
};

[[nodiscard]] TrainingRows read_training_rows(Session& session, bool takes_codes,
                                              const detail::Response& response);

// Replaces a "landmarks" or "grid" setting that names a file by that file's numbers.
void read_setting_files(Settings& settings, Session& session, const Schema& schema);

}  // namespace gramian::cli
