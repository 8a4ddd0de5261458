#include <fmt/format.h>

#include <cmath>

#include "cli/table/footer.hpp"
#include "cli/table/layout.hpp"
#include "cli/table/read_ahead.hpp"
#include "cli/table/records.hpp"
#include "gramian/error.hpp"
#include "io/metadata.hpp"
#include "table/cells.hpp"

namespace gramian::cli {
namespace {

class TextTable final : public Table {
 public:
  TextTable(Lines lines, const TableFormat& format)
      : lines_(std::move(lines)),
        layout_(find_layout(lines_, format)),
        gap_codes_(format.gap_codes),
        records_(lines_, layout_.delimiter),
        next_line_(lines_.number() + 1) {
    heading_ = std::move(layout_.heading);
    if (layout_.delimiter != ' ' && layout_.numbers.decimal == '.') {
      ahead_.emplace(lines_, layout_.delimiter, heading_.width(), gap_codes_.numbers());
    }
  }

  bool next() override {
    if (remainder_ || !next_record()) return false;
    const bool follows_gap = line() > next_line_;
    next_line_ = (is_ahead_ ? line() : lines_.number()) + 1;
    ++rows_;
    if (regular_ != nullptr) return true;
    if (rows_ > 1 && ends_table(records_.fields(), layout_.shape, follows_gap)) {
      pass_over_rest(follows_gap);
      return false;
    }
    if (!layout_.shape.fits(records_.fields())) refuse_width();
    return true;
  }

  [[nodiscard]] Eigen::Map<const RowMatrix> take_known_rows(Index most) override {
    if (!ahead_ || remainder_) return {nullptr, 0, 0};
    const auto rows = ahead_->take_complete(most);
    rows_ += rows.rows();
    if (rows.rows() > 0) next_line_ = (regular_ = &*ahead_)->line() + 1;
    return rows;
  }

  [[nodiscard]] double number(Index column) const override {
    if (regular_ != nullptr && !std::isnan(regular_->numbers()[column])) return regular_->numbers()[column];
    return number_in(column, trimmed(cell_at(column)), layout_.numbers);
  }

  [[nodiscard]] std::string_view sign(Index column) const override {
    return regular_ != nullptr && !std::isnan(regular_->numbers()[column]) ? "" : unit_of(cell_at(column));
  }

  [[nodiscard]] std::string text(Index column) const override {
    const std::string_view cell = cell_at(column);
    if (!is_ascii(cell) && !detail::is_utf8(cell)) {
      throw DataError(
          fmt::format("{}: {} is not UTF-8; name the file's encoding, as in --encoding windows-1252",
                      place(column), shown(cell)));
    }
    return std::string(cell);
  }

  [[nodiscard]] std::int64_t line() const override {
    return regular_ != nullptr ? regular_->line() : records_.line();
  }

  [[nodiscard]] std::string place(Index column) const override {
    return fmt::format("{}, line {}, column {}{}", heading_.source, line(), column + 1,
                       heading_.has_header ? fmt::format(" ({})", shown(heading_.names[column])) : "");
  }

 private:
  bool next_record() {
    regular_ = nullptr;
    while ((is_ahead_ = ahead_ && ahead_->next())) {
      if (ahead_->is_regular()) regular_ = &*ahead_;
      if (regular_ != nullptr || records_.take(ahead_->text(), ahead_->line())) return true;
    }
    while (records_.next()) {
      if (!records_.is_empty_quotes() || heading_.width() == 1) return true;
    }
    return false;
  }

  // The record looks like the end of the table. It is, unless rows follow without a header of their own.
  void pass_over_rest(bool follows_gap) {
    const std::int64_t first = line();
    const std::string start(records_.fields()[0]);
    Footer footer{follows_gap};
    do {
      if (footer.add(fields(), layout_.shape)) continue;
      throw DataError(
          fmt::format("{}, line {}: text, starting {}, stands between rows of the table; remove it, or pass "
                      "--lines {}-{} for the rows above it",
                      heading_.source, first, shown(start), layout_.first_line, first - 1));
    } while (next_record());
    remainder_ = {
        fmt::format("{}: the table ends before line {}; the {} line(s) of {} from there on, starting {}, "
                    "were not read{}",
                    heading_.source, first, footer.size, footer.has_numbers ? "another table" : "text",
                    shown(start), footer.has_numbers ? ". --lines chooses a range" : ""),
        footer.has_numbers};
  }

  [[noreturn]] void refuse_width() const {
    const std::string advice =
        rows_ > 1 ? fmt::format("ends above it, pass --lines {}-{}", layout_.first_line, line() - 1)
                  : fmt::format("starts below it, pass --skip {}", line());
    throw DataError(
        fmt::format("{}, line {}: {} field(s), starting {}, where the table has {} columns; if the table {}",
                    heading_.source, line(), fields().size(), shown(fields()[0]), heading_.width(), advice));
  }

  // A line that was read ahead is split only if its text is needed.
  [[nodiscard]] const std::vector<std::string_view>& fields() const {
    if (regular_ != nullptr && records_.line() != regular_->line()) {
      records_.take(regular_->text(), regular_->line());
    }
    return records_.fields();
  }

  [[nodiscard]] std::string_view cell_at(Index column) const {
    if (column >= std::ssize(fields()) || gap_codes_.has(trimmed(fields()[column]), layout_.numbers)) {
      return "";
    }
    return fields()[column];
  }

  Lines lines_;
  Layout layout_;
  GapCodes gap_codes_;
  mutable Records records_;
  std::optional<ReadAhead> ahead_;
  bool is_ahead_ = false;               // the present row is one of its lines
  const ReadAhead* regular_ = nullptr;  // and it holds the row's numbers
  std::int64_t next_line_;              // where a row would follow without a gap
  std::int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Table> open_text_table(Lines lines, const TableFormat& format) {
  return std::make_unique<TextTable>(std::move(lines), format);
}

}  // namespace gramian::cli
