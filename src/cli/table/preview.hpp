// The first records of a text table, split at the delimiter that suits them best.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/table/input.hpp"
#include "cli/table/table.hpp"

namespace gramian::cli {

struct Preview {
  struct Record {
    std::int64_t line;
    std::vector<std::string> fields;
    bool has_quotes;

    // Without the empty fields at the end.
    [[nodiscard]] std::size_t filled_size() const;
  };

  char delimiter = ',';
  std::vector<Record> records;
  std::size_t usual_size = 0;  // the most common number of fields
  std::int64_t next_line = 0;  // the first line after the records
  bool is_whole = false;       // no row of the table comes after them
  std::string fault;           // why the next record could not be split, if it could not
};

[[nodiscard]] Preview preview_of(Lines& lines, const TableFormat& format);

}  // namespace gramian::cli
