#include "cli/output.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>

#include "cli/table/records.hpp"

namespace gramian::cli {
namespace {

constexpr std::size_t kFlushBytes = std::size_t{1} << 18;

// A signal handler may not allocate or lock, so it finds the names in a list that only ever grows.
struct TemporaryName {
  std::string path;
  const TemporaryName* next;
};
std::atomic<const TemporaryName*> temporary_names;

void remove_temporary_files_and_die(int signal) {
  for (const TemporaryName* name = temporary_names; name != nullptr; name = name->next) {
    ::unlink(name->path.c_str());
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

detail::AtomicFile& Outputs::open(const std::string& path) {
  if (path == "-") return files_.emplace_back(::dup(STDOUT_FILENO), "standard output");
  detail::AtomicFile& file = files_.emplace_back(path);
  temporary_names = new TemporaryName{file.temporary().native(), temporary_names.load()};
  return file;
}

void Outputs::commit() {
  for (detail::AtomicFile& file : files_) file.finish();
  for (detail::AtomicFile& file : files_) file.commit();
}

CsvWriter::CsvWriter(const Job& job, Outputs& outputs, const std::string& path,
                     const std::vector<std::string>& header)
    : job_(job) {
  if (!job.is_leader()) return;
  output_ = &outputs.open(path);
  for (std::size_t j = 0; j < header.size(); ++j) text_ += (j > 0 ? "," : "") + csv_text(header[j]);
  text_ += '\n';
}

std::size_t CsvWriter::write(const Matrix& values, const RowLabels& labels, std::size_t next) {
  for (Index row = 0; next < labels.kept.size() && (row < values.rows() || !labels.kept[next]); ++next) {
    if (!labels.prefixes.empty()) text_ += labels.prefixes[next];
    if (labels.kept[next]) {
      add_line(values, row++);
    } else {
      for (Index j = 0; j < values.cols(); ++j) text_ += j + 1 < values.cols() ? "NA," : "NA\n";
    }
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
