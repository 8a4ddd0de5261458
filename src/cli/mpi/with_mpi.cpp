// MPI's default error handler ends the job, so no call here has a result to check.
#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "cli/job.hpp"

namespace gramian::cli {
namespace {

// MPI counts in int, so long arrays go in pieces.
template <class Step>
void in_pieces(std::size_t total, Step step) {
  constexpr std::size_t piece = std::size_t{1} << 27;
  for (std::size_t at = 0; at < total; at += piece) step(at, static_cast<int>(std::min(piece, total - at)));
}

class MpiJob final : public Job {
 public:
  MpiJob() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &neighbours_);
    MPI_Comm_free(&machine);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int neighbours() const override { return neighbours_; }

  // MPI_Allreduce does not promise the same bits on every rank.
  void sum(std::span<double> values) const override {
    in_pieces(values.size(), [&](std::size_t at, int count) {
      double* piece = values.data() + at;
      MPI_Reduce(is_leader() ? MPI_IN_PLACE : piece, is_leader() ? piece : nullptr, count, MPI_DOUBLE,
                 MPI_SUM, 0, MPI_COMM_WORLD);
      MPI_Bcast(piece, count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    });
  }

  [[nodiscard]] std::vector<double> gather(std::span<const double> values) const override {
    return gathered<std::vector<double>>(values, MPI_DOUBLE);
  }

  [[nodiscard]] std::string gather_bytes(const std::string& bytes) const override {
    return gathered<std::string>(bytes, MPI_CHAR);
  }

  void send_to_leader(std::string_view bytes) const override {
    const std::uint64_t size = bytes.size();
    // Synchronous, so that rows cannot pile up at a leader that is still writing another rank's.
    MPI_Ssend(&size, 1, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD);
    in_pieces(size, [&](std::size_t at, int count) {
      MPI_Send(bytes.data() + at, count, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    });
  }

  [[nodiscard]] std::string receive_from(int rank) const override {
    std::uint64_t size = 0;
    MPI_Recv(&size, 1, MPI_UINT64_T, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    std::string bytes(size, '\0');
    in_pieces(size, [&](std::size_t at, int count) {
      MPI_Recv(bytes.data() + at, count, MPI_CHAR, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    });
    return bytes;
  }

  void finish() const override { MPI_Finalize(); }
  void abandon(int status) const override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  template <class All>
  [[nodiscard]] All gathered(std::span<const typename All::value_type> own, MPI_Datatype type) const {
    const std::uint64_t own_size = own.size();
    std::vector<std::uint64_t> sizes(size_);
    MPI_Allgather(&own_size, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD);
    All all;
    all.resize(std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0}));
    auto* part = all.data();
    for (int root = 0; root < size_; part += sizes[root++]) {
      if (root == rank_) std::copy(own.begin(), own.end(), part);
      in_pieces(sizes[root],
                [&](std::size_t at, int count) { MPI_Bcast(part + at, count, type, root, MPI_COMM_WORLD); });
    }
    return all;
  }

  int rank_ = 0;
  int size_ = 1;
  int neighbours_ = 1;
};

}  // namespace

bool is_built_with_mpi() { return true; }

std::shared_ptr<const Job> join_mpi_job() { return std::make_shared<MpiJob>(); }

}  // namespace gramian::cli
