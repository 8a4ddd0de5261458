// What every command shares: its arguments, its processes, its outputs and its summary.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/job.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "gramian/report.hpp"
#include "gramian/settings.hpp"

namespace gramian::cli {

class Session {
 public:
  // Checks that the outputs can be written, before any long work.
  Session(Arguments given, std::shared_ptr<const Job> job);

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] const Job& job() const { return *job_; }
  [[nodiscard]] Outputs& outputs() { return outputs_; }
  [[nodiscard]] ProgressBar& progress() { return progress_; }

  // The library's options as they were typed.
  [[nodiscard]] Settings settings() const;
  // For work on this process's own rows, and for a fit that all processes share.
  [[nodiscard]] Resources own_resources() const;
  [[nodiscard]] Resources fit_resources();

  // Opens a table, and keeps its notes for the summary.
  // What a model's schema says of its training files holds for this one, unless the command says otherwise.
  [[nodiscard]] std::unique_ptr<Table> open(const std::string& path, const Schema& trained = {});
  // After its last row.
  void close(const Table& table);
  void note(const std::string& text);
  // Every process must close it.
  [[nodiscard]] CsvWriter open_csv(const std::string& path, const std::vector<std::string>& header);
  // The names of the columns that start each row of output.
  [[nodiscard]] std::vector<std::string> label_names(const Heading& heading, const Roles& roles) const;
  void count_rows(const RowLabels& labels);
  // Among the rows that were not kept.
  void count_totals(Index rows) { rows_dropped_ -= rows; }
  void warn(std::string message) { warnings_.push_back(std::move(message)); }

  // Writes the report, puts all outputs in place and prints the summary. Every process must call it.
  void conclude(Report report);

 private:
  void check_paths() const;

  Arguments arguments_;
  std::shared_ptr<const Job> job_;
  Outputs outputs_;
  ProgressBar progress_;
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
  std::int64_t rows_read_ = 0;
  std::int64_t rows_dropped_ = 0;
};

}  // namespace gramian::cli
