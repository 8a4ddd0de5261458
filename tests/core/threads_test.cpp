#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <thread>

#include "core/context.hpp"
#include "core/machine.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

Matrix everything_fitted(const RowMatrix& x, const Resources& resources) {
  const Vector y = x.col(0).array().sin() + student(x.rows(), 1, 2, 5).col(0).array();
  Matrix results = Matrix::Zero(x.rows(), 8);
  results.col(0) = fit_regression(x, y, {.kernel = Rbf{0.1}, .resources = resources}).predict(x, resources);
  results.middleCols(1, 3) =
      fit_kernel_pca(x, {.kernel = Polynomial{2}, .n_components = 3, .resources = resources})
          .transform(x, resources);
  results.col(4).head(9) = estimate_gram(x, {.center = true, .resources = resources}).matrix().reshaped();
  results.col(5) = fit_cell_repair(x, {.resources = resources}).transform(x, resources).col(0);
  results.rightCols(2) = fit_spectral_embedding(x, {.graph_rows = 1100, .resources = resources}).embedding();
  return results;
}

}  // namespace

TEST_CASE("the thread count changes no bit, and is left as it was") {
  const RowMatrix x = student(3000, 3, 5, 1);
  const int before = omp_get_max_threads();
  const Matrix serial = everything_fitted(x, {.n_jobs = 1});
  CHECK(everything_fitted(x, {.n_jobs = 2}) == serial);
  CHECK(everything_fitted(x, {.n_jobs = 5}) == serial);
  CHECK_THROWS_AS(static_cast<void>(fit_kernel_pca(x, {.n_components = 0, .resources = {.n_jobs = 3}})),
                  OptionError);
  CHECK(omp_get_max_threads() == before);
}

TEST_CASE("a child process can fit after its parent has") {
  const RowMatrix x = student(1500, 3, 5, 2);
  const Matrix parent = everything_fitted(x, {.n_jobs = 2});
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit(everything_fitted(x, {.n_jobs = 2}) == parent ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("threads may share one model") {
  const RowMatrix x = gaussian(1200, 2, 3);
  const Regressor model = fit_regression(x, x.col(0), {.kernel = Rbf{0.5}});
  std::vector<Matrix> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Matrix& result : results) {
      threads.emplace_back([&model, &x, out = &result] { *out = model.predict(x); });
    }
  }
  for (const Matrix& result : results) CHECK(result == model.predict(x));
}

TEST_CASE("an exception from a user's kernel reaches the caller") {
  RowMatrix x = gaussian(3000, 1, 4);
  x(36, 0) = 37;
  const CustomKernel kernel{[](const Rows& a, const Rows& b) -> Matrix {
    if ((a.array() == 37).any()) throw std::domain_error("row 37");
    return kernel_matrix(Rbf{1}, a, b);
  }};
  CHECK_ERROR(std::domain_error,
              fit_kernel_pca(x, {.kernel = kernel, .n_components = 1, .resources = {.n_jobs = 2}}), "row 37");
}

TEST_CASE("the progress callback runs on the calling thread, and can cancel") {
  const auto caller = std::this_thread::get_id();
  const Progress stop = [&](std::string_view stage, double done) {
    CHECK(std::this_thread::get_id() == caller);
    CHECK((!stage.empty() && done >= 0 && done <= 1));
    return false;
  };
  CHECK_THROWS_AS(static_cast<void>(estimate_gram(gaussian(2000, 5, 5), {.resources = {.progress = stop}})),
                  Cancelled);
}

TEST_CASE("a container's quotas are read in both layouts") {
  const auto root = std::filesystem::temp_directory_path() / ("gramian-quota-" + std::to_string(getpid()));
  std::filesystem::create_directories(root / "cpu");
  const detail::ControlGroups groups{root / "listing", root};
  CHECK(!groups.cpu_quota());
  std::ofstream(root / "cpu.max") << "max 100000\n";
  CHECK(!groups.cpu_quota());
  std::ofstream(root / "cpu/cpu.cfs_quota_us") << "450000\n";
  std::ofstream(root / "cpu/cpu.cfs_period_us") << "100000\n";
  CHECK(groups.cpu_quota() == 5);
  std::ofstream(root / "cpu.max") << "400000 100000\n";
  CHECK(groups.cpu_quota() == 4);
  std::ofstream(root / "memory.max") << "536870912\n";
  CHECK(groups.memory_quota() == 536870912.0);

  // A batch system limits the job, and runs the process in a step below it.
  std::filesystem::create_directories(root / "job/step");
  std::filesystem::create_directories(root / "memory/old/step");
  std::filesystem::create_directories(root / "cpu/old");
  std::ofstream(root / "job/cpu.max") << "300000 100000\n";
  std::ofstream(root / "job/memory.max") << "2000\n";
  std::ofstream(root / "job/step/memory.max") << "max\n";
  std::ofstream(root / "memory/old/memory.limit_in_bytes") << "1000\n";
  std::ofstream(root / "cpu/old/cpu.cfs_quota_us") << "200000\n";
  std::ofstream(root / "cpu/old/cpu.cfs_period_us") << "100000\n";
  std::ofstream(root / "listing") << "0::/job/step\n";
  CHECK(groups.cpu_quota() == 3);
  CHECK(groups.memory_quota() == 2000.0);
  std::ofstream(root / "listing") << "5:memory:/old/step\n4:cpu,cpuacct:/old\n3:cpuset:/job\n";
  CHECK(groups.cpu_quota() == 2);
  CHECK(groups.memory_quota() == 1000.0);
  std::filesystem::remove_all(root);
}

TEST_CASE("the team is no larger than OpenBLAS has buffers for") {
  const detail::Context context({.n_jobs = 4096});
  CHECK(detail::Context::threads() > 1);
  CHECK(detail::Context::threads() <= 512);
}

TEST_CASE("ordered steps run in order, and few wait, however uneven their tasks") {
  const detail::Context context({.n_jobs = 3});
  std::vector<Index> order;
  std::atomic<int> alive = 0;
  detail::parallel_ordered(60, [&](Index i) {
    if (i % 20 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    CHECK(++alive <= 6);
    return [&, i] {
      order.push_back(i);
      --alive;
    };
  });
  CHECK(order.size() == 60);
  CHECK(std::is_sorted(order.begin(), order.end()));
}
