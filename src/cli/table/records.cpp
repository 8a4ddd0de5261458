#include "cli/table/records.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <new>

#include "gramian/error.hpp"
#include "table/cells.hpp"

namespace gramian::cli {
namespace {

// One record's way through libcsv.
class QuotedRecord {
 public:
  QuotedRecord(char delimiter, std::vector<std::string>& fields)
      : fields_(fields), joins_gaps_(delimiter == ' ') {
    csv_init(&parser_, CSV_STRICT | CSV_EMPTY_IS_NULL);
    csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
  }
  ~QuotedRecord() { csv_free(&parser_); }
  QuotedRecord(const QuotedRecord&) = delete;
  QuotedRecord& operator=(const QuotedRecord&) = delete;

  // False if a quote is out of place.
  bool feed(std::string_view text) {
    // libcsv grows its buffer by a fixed step, which would make a long field quadratic.
    csv_set_blk_size(&parser_, std::max<std::size_t>(256, csv_get_buffer_size(&parser_) + text.size()));
    while (true) {
      text.remove_prefix(parse(text));
      if (text.empty() || parser_.quoted != 0) return text.empty();
      // Within a field that is not quoted, a quote is text, as it is on a line without any quoted field.
      csv_set_opts(&parser_, CSV_EMPTY_IS_NULL);
      text.remove_prefix(parse(text.substr(0, 1)));
      csv_set_opts(&parser_, CSV_STRICT | CSV_EMPTY_IS_NULL);
    }
  }
  [[nodiscard]] bool is_complete() const { return is_complete_; }

 private:
  // How many bytes it took.
  std::size_t parse(std::string_view text) {
    const std::size_t used = csv_parse(&parser_, text.data(), text.size(), on_field, on_end, this);
    if (used < text.size() && csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
    return used;
  }
  static void on_field(void* text, std::size_t size, void* self) {
    auto& record = *static_cast<QuotedRecord*>(self);
    if ((text == nullptr && record.joins_gaps_) || record.fields_.size() > kMaxColumns) return;
    record.fields_.emplace_back(std::string_view(static_cast<const char*>(text), size));
  }
  static void on_end(int /*terminator*/, void* self) {
    static_cast<QuotedRecord*>(self)->is_complete_ = true;
  }

  csv_parser parser_{};
  std::vector<std::string>& fields_;
  bool joins_gaps_;
  bool is_complete_ = false;
};

}  // namespace

bool Records::next() {
  for (std::string_view line; lines_.next(line);) {
    line_ = lines_.number();
    has_quotes_ = !split_plain(line);
    if (has_quotes_) split_quoted(line);
    if (has_content() || is_empty_quotes()) return true;
  }
  return false;
}

bool Records::take(std::string_view line, std::int64_t number) {
  line_ = number;
  has_quotes_ = false;
  return split_plain(line) && has_content();
}

bool Records::has_content() const {
  return std::ranges::any_of(fields_, [](std::string_view field) { return !trimmed(field).empty(); });
}

bool Records::split_plain(std::string_view line) {
  fields_.clear();
  for (std::size_t begin = 0; begin <= line.size();) {
    std::size_t end = begin;
    while (end < line.size() && line[end] != delimiter_ && !(delimiter_ == ' ' && line[end] == '\t')) ++end;
    const std::string_view field = trimmed(line.substr(begin, end - begin));
    if (field.starts_with('"')) return false;
    if (delimiter_ != ' ' || !field.empty()) fields_.push_back(field);
    check_width(fields_.size());
    begin = end + 1;
  }
  return true;
}

void Records::split_quoted(std::string_view line) {
  unquoted_.clear();
  QuotedRecord record(delimiter_, unquoted_);
  for (std::size_t bytes = line.size();; bytes += line.size() + 1) {
    if (!record.feed(line) || !record.feed(lines_.ending())) {
      throw DataError(
          fmt::format("{}, line {}, column {}: a quote is out of place; a quoted field must end with its "
                      "quote, and a quote within it is written twice",
                      lines_.name(), line_, unquoted_.size() + 1));
    }
    check_width(unquoted_.size());
    if (record.is_complete()) break;
    if (bytes > kMaxLineBytes || !lines_.next(line)) {
      throw DataError(fmt::format("{}, line {}, column {}: the quote is never closed", lines_.name(), line_,
                                  unquoted_.size() + 1));
    }
  }
  fields_.assign(unquoted_.begin(), unquoted_.end());
}

void Records::check_width(std::size_t width) const {
  if (width > kMaxColumns) {
    throw DataError(
        fmt::format("{}, line {}: more than the limit of {} columns", lines_.name(), line_, kMaxColumns));
  }
}

std::string csv_text(std::string_view text) {
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0 &&
                          !(text.size() > 1 && text[1] >= '0' && text[1] <= '9' && parse_number(text));
  std::string field = (is_formula ? "'" : "") + std::string(text);
  // Where the list separator is a semicolon or a tab, a spreadsheet would split at those too.
  if (field.find_first_of(",;\t\"\r\n") == std::string::npos) return field;
  std::string escaped(2 * field.size() + 2, '\0');
  escaped.resize(csv_write(escaped.data(), escaped.size(), field.data(), field.size()));
  return escaped;
}

}  // namespace gramian::cli
