#include "cli/output.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>

#include "cli/table/cells.hpp"

namespace gramian::cli {
namespace {

constexpr std::size_t kFlushBytes = std::size_t{1} << 18;

// A signal handler may not allocate or lock, so it finds the names here. A command has four outputs at most.
std::array<std::atomic<const char*>, 8> temporary_files;

void replace_temporary_file(const char* from, const char* to) {
  for (auto& slot : temporary_files) {
    const char* expected = from;
    if (slot.compare_exchange_strong(expected, to)) return;
  }
}

void remove_temporary_files_and_die(int signal) {
  for (const auto& slot : temporary_files) {
    if (const char* path = slot.load()) ::unlink(path);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void guard_outputs_against_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // What nohup has switched off stays off.
    if (std::signal(signal, remove_temporary_files_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

Output::Output(const std::string& path) {
  if (path == "-") return;
  temporary_ = file_.emplace(path).temporary().native();
  replace_temporary_file(nullptr, temporary_.c_str());
}

Output::~Output() {
  file_.reset();
  replace_temporary_file(temporary_.c_str(), nullptr);
}

void Output::write(std::string_view bytes) {
  if (file_) return file_->write(bytes);
  detail::write_all(STDOUT_FILENO, bytes, "standard output");
}

void Output::finish() {
  if (file_) file_->finish();
}

void Output::commit() {
  if (file_) file_->commit();
}

void Outputs::commit() {
  for (Output& output : outputs_) output.finish();
  for (Output& output : outputs_) output.commit();
}

CsvWriter::CsvWriter(const Job& job, Outputs& outputs, const std::string& path,
                     const std::vector<std::string>& header)
    : job_(job) {
  if (!job.is_leader()) return;
  output_ = &outputs.open(path);
  for (std::size_t j = 0; j < header.size(); ++j) text_ += (j > 0 ? "," : "") + csv_text(header[j]);
  text_ += '\n';
}

void CsvWriter::write(const Matrix& values) {
  for (Index row = 0; row < values.rows(); ++row) add_line(values, row);
}

std::size_t CsvWriter::write(const Matrix& values, const RowLabels& labels, std::size_t next) {
  for (Index row = 0; next < labels.kept.size() && (row < values.rows() || !labels.kept[next]); ++next) {
    if (!labels.prefixes.empty()) text_ += labels.prefixes[next];
    if (labels.kept[next]) {
      add_line(values, row++);
      continue;
    }
    for (Index j = 0; j < values.cols(); ++j) text_ += j + 1 < values.cols() ? "NA," : "NA\n";
    if (text_.size() >= kFlushBytes) flush();
  }
  return next;
}

void CsvWriter::add_line(const Matrix& values, Index row) {
  std::array<char, 32> digits{};
  if (!first_names_.empty()) text_ += csv_text(first_names_[static_cast<std::size_t>(values(row, 0))]);
  for (Index j = first_names_.empty() ? 0 : 1; j < values.cols(); ++j) {
    if (j > 0) text_ += ',';
    text_.append(digits.data(),
                 std::to_chars(digits.data(), digits.data() + digits.size(), values(row, j)).ptr);
  }
  text_ += '\n';
  if (text_.size() >= kFlushBytes) flush();
}

void CsvWriter::flush() {
  if (output_ != nullptr) {
    output_->write(text_);
  } else if (!text_.empty()) {
    job_.send_to_leader(text_);
  }
  text_.clear();
}

// An empty message ends a rank's rows.
void CsvWriter::close() {
  flush();
  if (output_ == nullptr) return job_.send_to_leader({});
  for (int rank = 1; rank < job_.size(); ++rank) {
    while (!(text_ = job_.receive_from(rank)).empty()) output_->write(text_);
  }
}

}  // namespace gramian::cli
