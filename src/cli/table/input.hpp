// The bytes of a file or of standard input, and the lines of text in them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gramian::cli {

inline constexpr std::size_t kMaxLineBytes = std::size_t{16} << 20;

class Input {
 public:
  // "-" is standard input. What gzip has compressed is unpacked.
  [[nodiscard]] static Input open(const std::string& path);
  // What a program writes when it is given the path and more arguments. If it fails, so does the reading.
  [[nodiscard]] static Input of_program(std::string program, std::string path, std::vector<std::string> more);
  [[nodiscard]] static Input of_bytes(std::string name, std::string bytes);

  [[nodiscard]] const std::string& name() const { return name_; }
  // Whether the bytes are those of a file that can be mapped.
  [[nodiscard]] bool is_regular_file() const { return is_regular_file_; }
  // The bytes that have been read and not consumed. A zero byte follows them.
  [[nodiscard]] std::string_view pending() const { return std::string_view(buffer_).substr(consumed_); }
  void consume(std::size_t count) { consumed_ += count; }
  // Adds to the pending bytes, which may move. False at the end.
  bool read_more();
  [[nodiscard]] bool starts_with(std::string_view prefix);
  // The rest of this input, converted from `encoding` to UTF-8.
  [[nodiscard]] Input decoded(const std::string& encoding) &&;

 private:
  [[nodiscard]] Input inflated() &&;

  std::string name_;
  bool is_regular_file_ = false;
  std::function<bool(std::string&)> append_;  // empty after the end
  std::string buffer_;
  std::size_t consumed_ = 0;
};

// Splits at LF, CRLF or CR.
class Lines {
 public:
  // Any lines after the `last` are not there.
  explicit Lines(Input input, std::optional<std::int64_t> last = {});

  // The line is valid until the next call.
  bool next(std::string_view& line);
  // The next lines, as far as they are whole in memory, end in LF or CRLF, and have no quote. Valid as long.
  void take_plain(std::vector<std::string_view>& lines, std::size_t most);
  [[nodiscard]] std::int64_t number() const { return number_; }
  // How the line that next() gave ended.
  [[nodiscard]] std::string_view ending() const { return ending_; }
  [[nodiscard]] const std::string& name() const { return input_.name(); }

  // Until `forget` is called, all lines are kept, and `rewind` returns to the start, and then skips some.
  void rewind(std::int64_t skip);
  void forget() { keeps_lines_ = false; }
  [[nodiscard]] std::size_t kept_bytes() const { return position_; }

 private:
  Input input_;
  std::int64_t last_;
  std::string_view ending_;
  bool keeps_lines_ = true;
  std::size_t position_ = 0;  // within the pending bytes
  std::int64_t number_ = 0;
};

}  // namespace gramian::cli
