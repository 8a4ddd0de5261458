// Parquet and Arrow files. pyarrow reads them, in the program gramian-arrow, which sends CSV: the names, each
// column's type, its time zone, and then the rows. Each record ends with one more field, so that none is
// empty.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <filesystem>

#include "cli/table/records.hpp"
#include "cli/table/table.hpp"
#include "gramian/error.hpp"

namespace gramian::cli {
namespace {

constexpr std::array<std::string_view, 5> kReadTypes{"plain", "single", "text", "category", "index"};
constexpr const char* kArrowProgram = "gramian-arrow";

Input as_text(const std::string& path, const TableFormat& format) {
  std::vector<std::string> zones;
  for (const auto& [name, zone] : format.model_zones) zones.insert(zones.end(), {name, zone});
  // In a wheel, the command that was called is a script, and the executable lies elsewhere.
  const std::filesystem::path called = program_invocation_name;
  const auto beside =
      std::filesystem::weakly_canonical(called.has_parent_path() ? called : "/proc/self/exe").parent_path() /
      kArrowProgram;
  return Input::of_program(std::filesystem::exists(beside) ? beside.native() : kArrowProgram, path, zones);
}

class ArrowTable final : public Table {
 public:
  ArrowTable(const std::string& path, const TableFormat& format)
      : lines_(as_text(path, format)),
        records_(lines_, ','),
        gap_codes_(format.gap_codes),
        numbers_(style_of(format)) {
    heading_ = {.source = path, .names = next_fields(), .has_header = true, .has_nulls = true};
    types_ = next_fields();
    const std::vector<std::string> zones = next_fields();
    const std::int64_t header_lines = lines_.number();
    heading_.first_cells.resize(types_.size());
    for (Index j = 0; j < heading_.width(); ++j) {
      if (types_[j] == "category") heading_.categories.insert(j);
      if (!zones[j].empty()) heading_.zones[j] = zones[j];
      if (types_[j] != "index") continue;
      heading_.left_out.insert(j);
      heading_.notes.push_back(
          fmt::format("{}: column {} is a frame's index, and is used only where an option names it", path,
                      shown(heading_.names[j])));
    }
    leave_out_row_names(heading_);
    if (!format.decimal && !format.thousands) doubtful_mark_ = format.trained_thousands;
    for (int row = 0; row < kSurveyedRows && records_.next(); ++row) {
      for (Index j = 0; j < heading_.width(); ++j) {
        if (!is_missing(cell_at(j))) ++heading_.first_cells[j][std::string(cell_at(j))];
      }
    }
    lines_.rewind(header_lines);
    lines_.forget();
  }

  bool next() override {
    ++row_;
    return records_.next();
  }

  [[nodiscard]] double number(Index column) const override {
    const std::string cell(trimmed(text(column)));
    if (types_[column] != "text") return number_in(column, cell, {});
    if (doubtful_mark_ && may_be_thousands(without_unit(cell), *doubtful_mark_)) {
      throw DataError(fmt::format("{}: {}", place(column), doubt_of_mark(cell, *doubtful_mark_)));
    }
    return number_in(column, cell, numbers_);
  }

  [[nodiscard]] std::string_view sign(Index column) const override { return unit_of(cell_at(column)); }

  [[nodiscard]] std::string text(Index column) const override {
    if (std::ranges::count(kReadTypes, types_[column]) == 0) {
      throw DataError(
          fmt::format("{}: column {} is of the type {}, which is not read; convert it, or pass it to "
                      "--ignore",
                      heading_.source, shown(heading_.names[column]), types_[column]));
    }
    return std::string(cell_at(column));
  }

  [[nodiscard]] std::int64_t line() const override { return row_; }

  [[nodiscard]] std::string place(Index column) const override {
    return fmt::format("{}, row {}, column {} ({})", heading_.source, row_, column + 1,
                       shown(heading_.names[column]));
  }

 private:
  std::vector<std::string> next_fields() {
    if (!records_.next()) throw DataError(fmt::format("{} has no columns", lines_.name()));
    return {records_.fields().begin(), records_.fields().end() - 1};
  }

  [[nodiscard]] std::string_view cell_at(Index column) const {
    const std::string_view cell = records_.fields().at(column);
    const bool is_rounded_code = !gap_codes_.numbers().empty() && types_[column] == "single" &&
                                 gap_codes_.has_as_single(parse_number(cell).value_or(std::nan("")));
    return is_rounded_code || gap_codes_.has(cell, {}) ? "" : cell;
  }

  Lines lines_;
  Records records_;
  GapCodes gap_codes_;
  NumberStyle numbers_;  // of those that are held as text
  std::optional<char> doubtful_mark_;
  std::vector<std::string> types_;
  std::int64_t row_ = 0;
};

}  // namespace

std::unique_ptr<Table> open_arrow(const Input& input, const TableFormat& format) {
  if (!input.is_regular_file()) {
    throw DataError(
        fmt::format("{} holds Parquet or Arrow data, which are read only from a file that gzip has "
                    "not packed; give its name",
                    input.name()));
  }
  return std::make_unique<ArrowTable>(input.name(), format);
}

}  // namespace gramian::cli
