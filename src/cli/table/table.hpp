// A CSV, TSV or .npy file, read a row at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/table/input.hpp"
#include "gramian/types.hpp"

namespace gramian::cli {

// What is left unset is worked out from the first lines.
struct TableFormat {
  std::optional<std::string> encoding{};
  std::optional<char> delimiter{};
  std::optional<char> decimal{};
  std::optional<char> thousands{};
  std::optional<bool> header{};
  std::int64_t skip = 0;  // lines
};

struct Heading {
  std::string source;
  // A column with no name is named by its number, counted from 1.
  std::vector<std::string> names;
  bool has_header = false;
  // The first column holds the row names of R or the index of pandas.
  bool has_index = false;
  // For each column whose first rows are mostly text, an example; else nothing.
  std::vector<std::string> text_examples{};
  // What was assumed, for the summary.
  std::vector<std::string> notes{};

  [[nodiscard]] Index width() const { return std::ssize(names); }
};

using RowsInPlace = Eigen::Map<const RowMatrix, 0, Eigen::OuterStride<>>;

class Table {
 public:
  virtual ~Table() = default;

  [[nodiscard]] const Heading& heading() const { return heading_; }
  // Moves to the next row. False at the end.
  virtual bool next() = 0;
  // NaN if the cell is missing. Throws DataError if it is infinite or not a number.
  [[nodiscard]] virtual double number(Index column) const = 0;
  // If the row's cells were read in advance: each one's number, or NaN for number() to decide. Else null.
  [[nodiscard]] virtual const double* known_numbers() const { return nullptr; }
  [[nodiscard]] virtual std::string text(Index column) const = 0;
  // The line of a text file, or the row of an array, counted from 1.
  [[nodiscard]] virtual std::int64_t line() const = 0;
  // Such as: data.csv, line 7, column 2 ("age")
  [[nodiscard]] virtual std::string place(Index column) const = 0;
  // Some neighbouring columns of all rows, if they lie in memory as finite doubles, row by row.
  [[nodiscard]] virtual std::optional<RowsInPlace> in_place(Index /*first*/, Index /*count*/) const {
    return std::nullopt;
  }

 protected:
  Heading heading_;
};

// The first bytes tell .npy from text.
[[nodiscard]] std::unique_ptr<Table> open_table(Input input, const TableFormat& format);

}  // namespace gramian::cli
