// Lines of text as records of fields. Quoted fields, which may span lines, are read by libcsv.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/table/table.hpp"

namespace gramian::cli {

inline constexpr std::size_t kMaxColumns = 100'000;

class Records {
 public:
  // A space as the delimiter stands for any run of spaces and tabs.
  Records(Lines& lines, char delimiter) : lines_(lines), delimiter_(delimiter) {}

  // Moves to the next record with anything in it, or that is "" alone. False at the end.
  bool next();
  // Moves to a line without quotes, which the caller has taken. False if there is nothing in it.
  bool take(std::string_view line, std::int64_t number);
  // Trimmed unless they were quoted, and valid until the next call.
  [[nodiscard]] const std::vector<std::string_view>& fields() const { return fields_; }
  // Where the record starts.
  [[nodiscard]] std::int64_t line() const { return line_; }
  [[nodiscard]] bool has_quotes() const { return has_quotes_; }
  // How a table of one column writes a missing cell.
  [[nodiscard]] bool is_empty_quotes() const {
    return has_quotes_ && fields_.size() == 1 && fields_[0].empty();
  }

 private:
  // False if a field starts with a quote.
  bool split_plain(std::string_view line);
  void split_quoted(std::string_view line);
  [[nodiscard]] bool has_content() const;
  void check_width(std::size_t width) const;

  Lines& lines_;
  char delimiter_;
  std::vector<std::string_view> fields_;
  std::vector<std::string> unquoted_;
  std::int64_t line_ = 0;
  bool has_quotes_ = false;
};

// A CSV field that a spreadsheet will not run as a formula.
[[nodiscard]] std::string csv_text(std::string_view text);

}  // namespace gramian::cli
