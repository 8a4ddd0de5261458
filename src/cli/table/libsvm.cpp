#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/table/table.hpp"
#include "core/parse.hpp"
#include "gramian/error.hpp"
#include "io/metadata.hpp"
#include "table/cells.hpp"

namespace gramian::cli {
namespace {

// A model holds a few numbers for each column.
constexpr Index kLargestIndex = 50'000'000;
constexpr int kSniffedLines = 50;

std::string_view take_word(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line.remove_prefix(word.size());
  return word;
}

std::string_view without_comment(std::string_view line) { return trimmed(line.substr(0, line.find('#'))); }

std::optional<SparseCell> parse_pair(std::string_view word) {
  const std::size_t colon = word.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto index = detail::parse_exactly<Index>(word.substr(0, colon));
  const auto value = parse_number(word.substr(colon + 1));
  return index && value && *index >= 0 ? std::optional(SparseCell{*index, *value}) : std::nullopt;
}

// Nothing for a line of one word. A table may have words such as 12:30 too, but after a date, or beside other
// columns.
std::optional<bool> shows_pairs(std::string_view line, bool is_expected) {
  const std::string_view label = take_word(line);
  std::string_view word = take_word(line);
  if (word.empty()) {
    return label.find_first_of(",;|") == std::string_view::npos ? std::nullopt : std::optional(false);
  }
  if (looks_like_time(label) && !parse_pair(label)) return false;
  if (!is_expected && !parse_pair(word) && !word.starts_with("qid:")) return false;
  for (; !word.empty(); word = take_word(line)) {
    if (word.find(':') == std::string_view::npos) return false;
  }
  return true;
}

class LibsvmTable final : public Table {
 public:
  LibsvmTable(Lines lines, const TableFormat& format)
      : lines_(std::move(lines)), gap_codes_(format.gap_codes) {
    heading_ = {.source = lines_.name(), .names = {"label"}, .has_header = true, .is_sparse = true};
    heading_.notes.push_back(
        fmt::format("{} was read as a LIBSVM file; --delimiter makes it a table", heading_.source));
    lines_.rewind(format.skip);
    lines_.forget();
  }

  bool next() override {
    std::string_view rest;
    do {
      if (!lines_.next(rest)) return false;
    } while ((rest = without_comment(rest)).empty());
    const bool has_label = !parse_pair(rest.substr(0, rest.find_first_of(" \t")));
    label_ = has_label ? take_word(rest) : "";
    cells_.clear();
    for (std::string_view word; !(word = take_word(rest)).empty();) {
      if (!word.starts_with("qid:")) cells_.push_back(checked_pair(word));
    }
    std::ranges::sort(cells_, {}, &SparseCell::index);
    const auto twice = std::ranges::adjacent_find(cells_, {}, &SparseCell::index);
    if (twice != cells_.end()) refuse(fmt::format("the index {} occurs twice", twice->index));
    return true;
  }

  [[nodiscard]] std::span<const SparseCell> sparse_cells() const override { return cells_; }

  [[nodiscard]] double number(Index column) const override {
    const std::string label = text(column);
    if (is_missing(label)) return std::nan("");
    const auto value = parse_number(label);
    if (!value || std::isinf(*value)) {
      refuse(fmt::format("the label {} is not one finite number", shown(label)));
    }
    return *value;
  }

  [[nodiscard]] std::string text(Index /*column*/) const override {
    if (!detail::is_utf8(label_)) refuse("the label is not UTF-8");
    if (gap_codes_.has(label_, {})) return "";
    return std::string(label_.substr(label_.starts_with('+') && parse_number(label_) ? 1 : 0));  // +1 is 1
  }

  [[nodiscard]] std::int64_t line() const override { return lines_.number(); }
  [[nodiscard]] std::string place(Index /*column*/) const override {
    return fmt::format("{}, line {}, label", heading_.source, line());
  }

 private:
  [[noreturn]] void refuse(const std::string& fault) const {
    throw DataError(fmt::format("{}, line {}: {}", heading_.source, line(), fault));
  }

  [[nodiscard]] SparseCell checked_pair(std::string_view word) const {
    const auto cell = parse_pair(word);
    if (!cell) refuse(fmt::format("{} is not INDEX:VALUE, as in a LIBSVM file", shown(word)));
    if (cell->index > kLargestIndex) {
      refuse(fmt::format("the index {} is above the limit of {}", cell->index, kLargestIndex));
    }
    if (!std::isfinite(cell->value) || gap_codes_.has(cell->value)) {
      refuse(fmt::format("{} is missing or not finite, which sparse rows do not allow", shown(word)));
    }
    return *cell;
  }

  Lines lines_;
  GapCodes gap_codes_;
  std::string_view label_;
  std::vector<SparseCell> cells_;
};

}  // namespace

bool is_libsvm(Lines& lines, const TableFormat& format) {
  if (format.delimiter || format.header) return false;
  lines.rewind(format.skip);
  std::optional<bool> has_pairs;
  std::string_view line;
  for (int count = 0; count < kSniffedLines && !has_pairs && lines.next(line); ++count) {
    has_pairs = shows_pairs(without_comment(line), format.expects_libsvm);
  }
  return has_pairs.value_or(format.expects_libsvm);
}

std::unique_ptr<Table> open_libsvm(Lines lines, const TableFormat& format) {
  return std::make_unique<LibsvmTable>(std::move(lines), format);
}

}  // namespace gramian::cli
