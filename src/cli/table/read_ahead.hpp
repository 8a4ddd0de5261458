// The lines that are already in memory, with their numbers parsed on all threads. It serves plain lines and
// plain numbers, which are nearly all of a large file, and leaves anything else to the careful reader.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cli/table/input.hpp"
#include "gramian/types.hpp"

namespace gramian::cli {

class ReadAhead {
 public:
  ReadAhead(Lines& lines, char delimiter, Index width)
      : lines_(lines), delimiter_(delimiter), width_(width) {}

  // Moves to the next line. False if that is not a plain one in memory.
  bool next();
  [[nodiscard]] std::string_view text() const { return texts_[row_]; }
  [[nodiscard]] std::int64_t line() const { return first_line_ + row_; }
  // Whether it has the table's number of fields, and a number among them.
  [[nodiscard]] bool is_regular() const { return is_regular_[row_] != 0; }
  // Of a regular line. Each is NaN unless its cell is a finite number and nothing else.
  [[nodiscard]] const double* numbers() const { return &numbers_[row_ * width_]; }

 private:
  Lines& lines_;
  char delimiter_;
  Index width_;
  std::vector<std::string_view> texts_;
  std::vector<double> numbers_;
  std::vector<char> is_regular_;
  std::int64_t first_line_ = 0;
  Index row_ = 0;
};

}  // namespace gramian::cli
