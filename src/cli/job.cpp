#include "cli/job.hpp"

#include <algorithm>
#include <cstdlib>

namespace gramian::cli {
namespace {

class LoneJob final : public Job {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  [[nodiscard]] int neighbours() const override { return 1; }
  void sum(std::span<double> /*values*/) const override {}
  [[nodiscard]] std::vector<double> gather(std::span<const double> values) const override {
    return {values.begin(), values.end()};
  }
  [[nodiscard]] std::vector<std::string> exchange(std::string_view bytes) const override {
    return {std::string(bytes)};
  }
  void send_to_leader(std::string_view /*bytes*/) const override {}
  [[nodiscard]] std::string receive_from(int /*rank*/) const override { return {}; }
  void finish() const override {}
  void abandon(int /*status*/) const override {}
};

// Starting MPI takes a good part of a second, so it is left alone unless a launcher has been at work.
bool was_launched_by_mpi() {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  return is_set("OMPI_COMM_WORLD_SIZE") || is_set("PMI_SIZE") || is_set("PMIX_RANK");
}

}  // namespace

std::shared_ptr<const Job> start_job() {
  return was_launched_by_mpi() ? join_mpi_job() : std::make_shared<LoneJob>();
}

std::span<const std::string> own_files(const Job& job, const std::vector<std::string>& files) {
  const auto ranks = static_cast<std::size_t>(job.size());
  const auto start = [&](std::size_t rank) {
    return rank * (files.size() / ranks) + std::min(rank, files.size() % ranks);
  };
  const auto rank = static_cast<std::size_t>(job.rank());
  return std::span(files).subspan(start(rank), start(rank + 1) - start(rank));
}

std::vector<std::string> pool_words(const Job& job, const std::vector<std::string>& words) {
  std::string joined;
  for (const std::string& word : words) joined += word + '\0';  // no table's text holds a zero byte
  std::vector<std::string> pooled;
  for (const std::string& bytes : job.exchange(joined)) {
    for (std::size_t at = 0; at < bytes.size(); at += pooled.back().size() + 1) {
      pooled.emplace_back(bytes.c_str() + at);
    }
  }
  return pooled;
}

}  // namespace gramian::cli
