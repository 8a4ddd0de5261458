// The processes that run one command: this one alone, or the ranks that mpirun started.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gramian/resources.hpp"

namespace gramian::cli {

// As it stands, a process that is alone; mpi/ overrides it. Only rank 0 writes files and summaries.
class Job : public Cluster {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  [[nodiscard]] bool is_leader() const { return rank() == 0; }
  // How many of the processes share this machine.
  [[nodiscard]] virtual int neighbours() const { return 1; }
  void sum(std::span<double> /*values*/) const override {}
  [[nodiscard]] std::vector<double> gather(std::span<const double> values) const override {
    return {values.begin(), values.end()};
  }
  [[nodiscard]] virtual std::string gather_bytes(const std::string& bytes) const { return bytes; }
  virtual void send_to_leader(std::string_view /*bytes*/) const {}
  [[nodiscard]] virtual std::string receive_from(int /*rank*/) const { return {}; }
  // One of these ends the job. `abandon` stops the other processes, wherever they are waiting.
  virtual void finish() const {}
  virtual void abandon(int /*status*/) const {}
};

// Throws OptionError if the ranks cannot reach each other.
[[nodiscard]] std::shared_ptr<const Job> start_job(bool runs_apart);
// Ranks do one job together, and only the first writes its results.
void require_same_words(const Job& job, std::span<const char* const> words);
// Whether this process may use only some of its machine's cores.
[[nodiscard]] bool is_bound_by_launcher();

// The next two are defined in mpi/, by whichever file the build chose.
[[nodiscard]] bool is_built_with_mpi();
[[nodiscard]] std::shared_ptr<const Job> join_mpi_job();

// This process's share of the files: a run of neighbours, so that rows keep their order. Rank 0 always
// gets the first file.
[[nodiscard]] std::span<const std::string> own_files(const Job& job, const std::vector<std::string>& files);

// Every process's words, joined in order of rank.
[[nodiscard]] std::vector<std::string> pool_words(const Job& job, const std::vector<std::string>& words);

}  // namespace gramian::cli
