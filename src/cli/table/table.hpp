// A CSV, TSV, Parquet, Arrow, LIBSVM or .npy file, read a row at a time.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cli/table/input.hpp"
#include "gramian/any_rows.hpp"
#include "table/cell_reader.hpp"
#include "table/cells.hpp"
#include "table/names.hpp"
#include "table/survey.hpp"

namespace gramian::cli {

using namespace tabular;

// What is left unset is worked out from the first lines.
struct TableFormat {
  std::optional<std::string> encoding{};
  std::optional<char> delimiter{};
  std::optional<char> decimal{};
  std::optional<char> thousands{};
  std::optional<bool> header{};
  std::int64_t skip = 0;  // lines
  std::optional<std::int64_t> last_line{};
  std::optional<std::int64_t> header_lines{};
  std::vector<std::string> gap_codes{};
  // A line of numbers is the header all the same if it has a word that an option names, or half of a model's
  // names.
  std::vector<std::string> named_columns{};
  std::vector<std::string> model_columns{};
  bool was_headerless = false;  // a model's training table, so whole numbers are no sign of a header
  std::map<std::string, std::string> model_zones{};  // by the names of its columns of dates
  std::optional<char> trained_thousands{};           // of a model's training files
  bool expects_libsvm = false;  // so labels alone are rows of zeros, and a faulty pair is still a pair
};

// As far as the user has said. A thousands separator that is a point or a comma leaves the other as the mark.
[[nodiscard]] NumberStyle style_of(const TableFormat& format);

struct Heading {
  std::string source;
  // A column with no name is named by its number, counted from 1.
  std::vector<std::string> names;
  bool has_header = false;
  // Columns that are used only where an option names them: row names, and last ones without a cell.
  std::set<Index> left_out{};
  // A LIBSVM file. Its one column is the label, and its features are each row's sparse_cells().
  bool is_sparse = false;
  // For each column, what its first rows hold beside gaps. None if the format holds only numbers.
  std::vector<TextCounts> first_cells{};
  bool has_nulls = false;                // of its own, so that "NA" is a level
  std::set<Index> categories{};          // that the file declares
  std::map<Index, std::string> zones{};  // that it declares for dates
  // What was assumed, for the summary.
  std::vector<std::string> notes{};

  [[nodiscard]] Index width() const { return std::ssize(names); }
};

// Leaves out the columns of a saved index.
void leave_out_row_names(Heading& heading);
// The message for a cell such as 1,234, after its place.
[[nodiscard]] std::string doubt_of_mark(std::string_view cell, char mark);

struct SparseCell {
  Index index;  // as the file has it
  double value;
};

// Lines after the table that were not read.
struct Remainder {
  std::string message;
  bool has_numbers;
};

class Table {
 public:
  virtual ~Table() = default;

  [[nodiscard]] const Heading& heading() const { return heading_; }
  // Moves to the next row. False at the end.
  virtual bool next() = 0;
  // NaN if the cell is missing. Throws DataError if it is infinite or not a number.
  [[nodiscard]] virtual double number(Index column) const = 0;
  // The currency or per cent sign that went with that number, if any.
  [[nodiscard]] virtual std::string_view sign(Index /*column*/) const { return {}; }
  // Moves past the next rows, at most so many, as far as all their numbers were read in advance; and returns
  // those, until the next move.
  [[nodiscard]] virtual Eigen::Map<const RowMatrix> take_known_rows(Index /*most*/) {
    return {nullptr, 0, 0};
  }
  // In order of their indices.
  [[nodiscard]] virtual std::span<const SparseCell> sparse_cells() const { return {}; }
  [[nodiscard]] bool is_gap_among_levels(std::string_view cell) const {
    return heading_.has_nulls ? cell.empty() : is_missing_level(cell);
  }
  // Empty for a gap code.
  [[nodiscard]] virtual std::string text(Index column) const = 0;
  // The line of a text file, or the row of an array, counted from 1.
  [[nodiscard]] virtual std::int64_t line() const = 0;
  // Such as: data.csv, line 7, column 2 ("age")
  [[nodiscard]] virtual std::string place(Index column) const = 0;
  // Some neighbouring columns of all rows, if they lie in memory as finite doubles or floats, row by row.
  [[nodiscard]] virtual std::optional<AnyRows> in_place(Index /*first*/, Index /*count*/) const {
    return std::nullopt;
  }

  // After the last row.
  [[nodiscard]] const std::optional<Remainder>& remainder() const { return remainder_; }

 protected:
  // As number() reads a cell of text.
  [[nodiscard]] double number_in(Index column, std::string_view cell, const NumberStyle& style) const;

  Heading heading_;
  std::optional<Remainder> remainder_;
};

// The first bytes tell the formats apart.
[[nodiscard]] std::unique_ptr<Table> open_table(Input input, const TableFormat& format);

// Delimited text.
[[nodiscard]] std::unique_ptr<Table> open_text_table(Lines lines, const TableFormat& format);

// NumPy's arrays of one or two dimensions: either order, either byte order, floats or integers. A regular
// file is mapped, not read.
inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
[[nodiscard]] std::unique_ptr<Table> open_npy(Input input, const TableFormat& format);

// Parquet, and Arrow's files and streams.
[[nodiscard]] std::unique_ptr<Table> open_arrow(const Input& input, const TableFormat& format);

// LIBSVM's sparse text: on each line a label, then pairs such as 7:0.25. The first lines show whether it is.
[[nodiscard]] bool is_libsvm(Lines& lines, const TableFormat& format);
[[nodiscard]] std::unique_ptr<Table> open_libsvm(Lines lines, const TableFormat& format);

}  // namespace gramian::cli
