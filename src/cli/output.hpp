// Results on their way to files that change only if the whole command succeeds.
#pragma once

#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "cli/job.hpp"
#include "cli/table/batch.hpp"
#include "io/files.hpp"

namespace gramian::cli {

// Makes a closed pipe or a size limit an ordinary error, and makes Ctrl-C and kill remove temporary files.
void guard_outputs_against_signals();

// The outputs of one command. None replaces its file until all are safely on disk.
class Outputs {
 public:
  // "-" is standard output.
  detail::AtomicFile& open(const std::string& path);
  void commit();

 private:
  std::list<detail::AtomicFile> files_;
};

// A CSV table to which every process of the job adds its rows, in order of rank.
class CsvWriter {
 public:
  CsvWriter(const Job& job, Outputs& outputs, const std::string& path,
            const std::vector<std::string>& header);

  // The first value of each row is then a position among these names, and is written as that name.
  void name_first_values(std::vector<std::string> names) { first_names_ = std::move(names); }
  // One line, at round-trip precision, for each input row from `next` up to the last one that `values`
  // reaches, with NA for those that were dropped. Returns where to go on.
  std::size_t write(const Matrix& values, const RowLabels& labels, std::size_t next = 0);
  // Every process must call this.
  void close();

 private:
  void add_line(const Matrix& values, Index row);
  void flush();

  const Job& job_;
  detail::AtomicFile* output_ = nullptr;  // on the leader
  std::string text_;
  std::vector<std::string> first_names_;
};

}  // namespace gramian::cli
