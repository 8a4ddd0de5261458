// The command line, parsed. The library's options stay text, for it to check.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/table/batch.hpp"
#include "cli/table/columns.hpp"
#include "cli/table/table.hpp"

namespace gramian::cli {

enum class Command { gram, pca, embed, cluster, outliers, fit, classify, predict, explain, bounds, info };

struct Arguments {
  Command command = Command::info;
  std::vector<std::string> data;
  std::optional<std::string> model;  // read by predict and info, written by the others
  std::string output = "-";
  std::optional<std::string> report;
  std::optional<std::string> row_weights;
  std::optional<std::string> effects;
  std::optional<std::string> loadings;
  std::optional<std::string> missing;
  std::optional<std::string> class_weight;
  std::optional<Index> first_index;
  bool quiet = false;
  bool overwrite = false;

  TableFormat format;
  ColumnChoice choice;
  RowPolicy policy;
  bool outlier_score = false;
  bool pre_images = false;
  bool cell_weights = false;
  std::optional<double> coverage;
  bool deviations = false;
  bool distances = false;
  bool contributions = false;

  std::map<std::string, std::string> settings;  // by the library's names
};

// Returns nothing after it has printed the help or the version. Throws OptionError.
[[nodiscard]] std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

// The option as it is typed: --n-components for n_components.
[[nodiscard]] std::string option_name(std::string setting);

}  // namespace gramian::cli
