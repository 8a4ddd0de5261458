#include <chrono>
#include <iostream>
#include <new>
#include <thread>

#include "cli/commands.hpp"
#include "core/context.hpp"
#include "gramian/error.hpp"

namespace gramian::cli {
namespace {

constexpr int kBadData = 1;
constexpr int kBadUsage = 2;

int fail(const Job* job, const std::string& message, int status) {
  // Most faults strike every rank alike. The pause lets the leader say so once, and end the job.
  if (job != nullptr && !job->is_leader()) std::this_thread::sleep_for(std::chrono::milliseconds(500));
  std::cerr << "gramian: " + message + "\n";
  if (job != nullptr) job->abandon(status);
  return status;
}

int run_program(int argc, const char* const* argv) {
  std::shared_ptr<const Job> job;
  try {
    const std::span words(argv + 1, argv + argc);
    job = start_job(std::ranges::count(words, std::string_view("--apart")) > 0);
    require_same_words(*job, words);
    guard_outputs_against_signals();
    if (std::optional<Arguments> arguments = parse_arguments(argc, argv)) {
      Session session(std::move(*arguments), job);
      const detail::Context readers({.n_jobs = session.own_resources().n_jobs});
      std::ranges::find(kCommands, session.arguments().command, &CommandDefinition::command)->run(session);
    }
    job->finish();
    return 0;
  } catch (const OptionError& error) {
    return fail(job.get(), error.what(), kBadUsage);
  } catch (const std::bad_alloc&) {
    return fail(job.get(),
                "out of memory. Lower --memory or --rank, or give the data as one C-ordered .npy "
                "file, which is read in place",
                kBadData);
  } catch (const std::exception& error) {
    return fail(job.get(), error.what(), kBadData);
  }
}

}  // namespace
}  // namespace gramian::cli

int main(int argc, char** argv) { return gramian::cli::run_program(argc, argv); }
