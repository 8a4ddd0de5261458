// What a header may be beside one line of words: the values of an axis, units, or several levels.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/table/preview.hpp"

namespace gramian::cli {

enum class Naming { no, doubtful, clear };

// Whether the first record names the columns, though it is not all words. Clearly so above an index, or if
// an option or the model has its names; and perhaps if its numbers have a form that no row has.
[[nodiscard]] Naming naming_of(std::span<const Preview::Record> records,
                               const std::vector<std::size_t>& numeric_columns, const TableFormat& format);

// Whether their first cells are 0, 1, 2 or 1, 2, 3 and so on.
[[nodiscard]] bool count_rows(std::span<const Preview::Record> rows);

// Whether most of the cells are such as kg, m/s or [mV].
[[nodiscard]] bool are_units(const std::vector<std::string>& cells);
[[nodiscard]] bool has_repeats(const std::vector<std::string>& cells);

// The first line's names. If those repeat, each is joined to what stands below it: Close_AAPL.
[[nodiscard]] std::vector<std::string> names_from(std::span<const Preview::Record> header);

}  // namespace gramian::cli
