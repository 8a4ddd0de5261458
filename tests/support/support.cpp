#include "support/support.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <limits>
#include <sstream>
#include <vector>

#include "core/random.hpp"

namespace gramian::test {

RowMatrix gaussian(Index rows, Index columns, std::uint64_t seed) {
  detail::Random random(seed, 101);
  RowMatrix x(rows, columns);
  std::generate_n(x.data(), x.size(), [&] { return random.normal(); });
  return x;
}

RowMatrix uniform(Index rows, Index columns, std::uint64_t seed) {
  detail::Random random(seed, 102);
  RowMatrix x(rows, columns);
  std::generate_n(x.data(), x.size(), [&] { return random.uniform(); });
  return x;
}

RowMatrix student(Index rows, Index columns, int freedom, std::uint64_t seed) {
  const Vector chi = gaussian(rows, freedom, ~seed).rowwise().norm() / std::sqrt(freedom);
  return chi.cwiseInverse().asDiagonal() * gaussian(rows, columns, seed);
}

Vector vector_of(std::initializer_list<double> values) {
  return Eigen::Map<const Vector>(values.begin(), std::ssize(values));
}

double relative_error(const Matrix& actual, const Matrix& expected) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) {
    return std::numeric_limits<double>::infinity();
  }
  const Matrix difference = actual - expected;
  return difference.reshaped().stableNorm() / expected.reshaped().stableNorm();
}

std::optional<std::filesystem::path> shared_file(const std::string& name) {
  const char* folder = std::getenv("GRAMIAN_SHARED");
  const std::filesystem::path file = std::filesystem::path(folder != nullptr ? folder : "../shared") / name;
  if (std::filesystem::exists(file)) return file;
  std::cout << "SKIPPED: " << file.string() << " is absent\n";
  return std::nullopt;
}

RowMatrix read_numbers(const std::filesystem::path& file) {
  std::ifstream in(file);
  std::string header;
  std::getline(in, header);
  const Index columns = std::count(header.begin(), header.end(), ',') + 1;
  std::vector<double> numbers;
  for (double value = 0; in >> value; in.ignore()) numbers.push_back(value);
  return Eigen::Map<const RowMatrix>(numbers.data(), std::ssize(numbers) / columns, columns);
}

}  // namespace gramian::test
