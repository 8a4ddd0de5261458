#include "cli/table/input.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <limits>
#include <utility>

#include "gramian/error.hpp"
#include "io/files.hpp"

namespace gramian::cli {
namespace {

constexpr std::size_t kChunkBytes = 1 << 20;
constexpr std::size_t kPipeBytes = 1 << 16;

class Descriptor {
 public:
  Descriptor(int number, std::string name) : number_(number), name_(std::move(name)) {}
  ~Descriptor() { ::close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  bool append(std::string& bytes, std::size_t most) const {
    const std::size_t before = bytes.size();
    bytes.resize(before + most);
    const auto count = TEMP_FAILURE_RETRY(::read(number_, bytes.data() + before, most));
    bytes.resize(before + static_cast<std::size_t>(std::max<long>(count, 0)));
    if (count < 0) detail::throw_file_error("read", name_);
    return count > 0;
  }

 private:
  int number_;
  std::string name_;
};

class Decoder {
 public:
  Decoder(Input source, const std::string& encoding)
      : source_(std::move(source)), encoding_(encoding), converter_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw OptionError(fmt::format("--encoding {}: no such encoding; `iconv --list` names them", encoding));
    }
  }
  ~Decoder() { iconv_close(converter_); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  bool append(std::string& text) {
    const bool has_more = source_.read_more();
    const std::string_view bytes = source_.pending();
    if (bytes.empty()) return false;
    std::string converted(4 * bytes.size() + 16, '\0');
    char* in = const_cast<char*>(bytes.data());  // iconv does not write to it
    char* out = converted.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = converted.size();
    const bool stopped = iconv(converter_, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1);
    const bool invalid = stopped && (errno == EILSEQ || (errno == EINVAL && !has_more));
    line_ += std::count(converted.data(), out, '\n');
    if (invalid) {
      throw DataError(
          fmt::format("{}, line {}: the text is not {}; check --encoding", source_.name(), line_, encoding_));
    }
    source_.consume(bytes.size() - in_left);
    text.append(converted.data(), out);
    return true;
  }

 private:
  Input source_;
  std::string encoding_;
  iconv_t converter_;
  std::int64_t line_ = 1;
};

}  // namespace

Input Input::open(const std::string& path) {
  Input input;
  input.name_ = path == "-" ? "standard input" : path;
  const int descriptor = path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat status {};
  if (descriptor < 0 || ::fstat(descriptor, &status) != 0) detail::throw_file_error("read", input.name_);
  input.is_regular_file_ = path != "-" && S_ISREG(status.st_mode);
  input.append_ = [file = std::make_shared<Descriptor>(descriptor, input.name_),
                   most = S_ISREG(status.st_mode) ? kChunkBytes : kPipeBytes](std::string& bytes) {
    return file->append(bytes, most);
  };
  if (input.starts_with("\x1F\x8B")) return std::move(input).inflated();
  return input;
}

Input Input::of_program(std::string program, std::string path, std::vector<std::string> more) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) detail::throw_file_error("read", path);
  const auto pipe = std::make_shared<Descriptor>(ends[0], path);
  const Descriptor its_end(ends[1], path);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  std::vector<char*> words{program.data(), path.data()};
  for (std::string& word : more) words.push_back(word.data());
  words.push_back(nullptr);
  pid_t child = 0;
  errno = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  if (errno != 0) {
    detail::throw_file_error("read", fmt::format("{} with {}, which needs Python", path, program));
  }
  posix_spawn_file_actions_destroy(&actions);

  Input input;
  input.name_ = path;
  input.append_ = [pipe, child, path](std::string& bytes) {
    if (pipe->append(bytes, kPipeBytes)) return true;
    int status = 0;
    if (TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) == child && status == 0) return false;
    throw DataError(fmt::format("cannot read {} to its end", path));
  };
  return input;
}

Input Input::of_bytes(std::string name, std::string bytes) {
  Input input;
  input.name_ = std::move(name);
  input.buffer_ = std::move(bytes);
  return input;
}

bool Input::read_more() {
  if (!append_) return false;
  buffer_.erase(0, consumed_);
  consumed_ = 0;
  if (!append_(buffer_)) append_ = nullptr;
  return append_ != nullptr;
}

bool Input::starts_with(std::string_view prefix) {
  while (pending().size() < prefix.size() && read_more()) {
  }
  return pending().starts_with(prefix);
}

Input Input::decoded(const std::string& encoding) && {
  Input text;
  text.name_ = name_;
  text.append_ = [decoder = std::make_shared<Decoder>(std::move(*this), encoding)](std::string& bytes) {
    return decoder->append(bytes);
  };
  return text;
}

Lines::Lines(Input input, std::optional<std::int64_t> last)
    : input_(std::move(input)), last_(last.value_or(std::numeric_limits<std::int64_t>::max())) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (input_.starts_with(byte_order_mark)) input_.consume(byte_order_mark.size());
}

bool Lines::next(std::string_view& line) {
  if (number_ >= last_) return false;
  if (!keeps_lines_) input_.consume(std::exchange(position_, 0));
  std::size_t length = 0;
  std::string_view rest;
  for (bool at_end = false;; at_end = !input_.read_more()) {
    rest = input_.pending().substr(position_);
    // One comparison passes over nearly every byte.
    while (length < rest.size() && (static_cast<unsigned char>(rest[length]) > '\r' ||
                                    (rest[length] != '\n' && rest[length] != '\r' && rest[length] != '\0'))) {
      ++length;
    }
    if (length > kMaxLineBytes) {
      throw DataError(
          fmt::format("{}, line {}: longer than the limit of {} bytes", name(), number_ + 1, kMaxLineBytes));
    }
    // A CR at the end of a chunk may be half of a CRLF.
    if (at_end || length + 1 < rest.size() || (length < rest.size() && rest[length] != '\r')) break;
  }
  if (rest.empty()) return false;
  ++number_;
  if (length < rest.size() && rest[length] == '\0') {
    throw DataError(fmt::format(
        "{}, line {}: a zero byte, so this is not UTF-8 text. For UTF-16 (Excel's \"Unicode text\") pass "
        "--encoding utf-16",
        name(), number_));
  }
  line = rest.substr(0, length);
  ending_ = rest.substr(length).starts_with("\r\n") ? "\r\n"
            : rest.substr(length).starts_with('\r') ? "\r"
                                                    : "\n";
  position_ += std::min(rest.size(), length + ending_.size());
  return true;
}

void Lines::take_plain(std::vector<std::string_view>& lines, std::size_t most) {
  lines.clear();
  std::string_view rest = input_.pending().substr(position_);
  const std::string_view first = rest.substr(0, rest.find_first_of("\r\n"));
  if (first.find('"') != std::string_view::npos ||
      rest.substr(first.size(), 2).find('\n') == std::string_view::npos) {
    return;  // without a search through all the rest
  }
  for (const char stop : {'"', '\0'}) rest = rest.substr(0, rest.find(stop));
  while (lines.size() < most && number_ < last_) {
    const std::size_t length = rest.find('\n');
    if (length > kMaxLineBytes) return;
    const std::string_view line = rest.substr(0, std::min(length, rest.substr(0, length).find('\r')));
    if (line.size() + 1 < length) return;
    lines.push_back(line);
    rest.remove_prefix(length + 1);
    position_ += length + 1;
    ++number_;
  }
}

void Lines::rewind(std::int64_t skip) {
  position_ = 0;
  number_ = 0;
  for (std::string_view line; number_ < skip && next(line);) {
  }
}

}  // namespace gramian::cli
