#include "cli/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/parse.hpp"
#include "gramian/error.hpp"

namespace gramian::cli {
namespace {

// Starting MPI takes a good part of a second, so it is left alone unless a launcher has been at work.
bool was_launched_by_mpi() {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  return is_set("OMPI_COMM_WORLD_SIZE") || is_set("PMI_SIZE") || is_set("PMIX_RANK");
}

int launched_ranks() {
  int most = 1;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* text = std::getenv(name)) {
      most = std::max(most, detail::parse_exactly<int>(text).value_or(1));
    }
  }
  return most;
}

}  // namespace

std::shared_ptr<const Job> start_job(bool runs_apart) {
  if (runs_apart || !was_launched_by_mpi()) return std::make_shared<Job>();
  std::shared_ptr<const Job> job = join_mpi_job();
  if (job->size() > 1 || launched_ranks() <= 1) return job;
  job->finish();
  throw OptionError(
      fmt::format("{} ranks were launched, but this one is alone, so each would do the whole job. Use the "
                  "mpirun of the MPI that gramian was built with, or pass --apart for a job on each",
                  launched_ranks()));
}

void require_same_words(const Job& job, std::span<const char* const> words) {
  const std::vector<std::string> all = pool_words(job, {fmt::format("{}", fmt::join(words, " "))});
  const auto other = std::ranges::find_if(all, [&](const std::string& each) { return each != all.front(); });
  if (other == all.end()) return;
  throw OptionError(fmt::format(
      "the ranks do one job together, but were given different arguments:\n  rank 0: {}\n  rank {}: {}\n"
      "Give all the same, or pass --apart for a job on each",
      all.front(), other - all.begin(), *other));
}

bool is_bound_by_launcher() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
         CPU_COUNT(&allowed) < sysconf(_SC_NPROCESSORS_ONLN);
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
  const std::string bytes = job.gather_bytes(joined);
  for (std::size_t at = 0; at < bytes.size(); at += pooled.back().size() + 1) pooled.emplace_back(&bytes[at]);
  return pooled;
}

}  // namespace gramian::cli
