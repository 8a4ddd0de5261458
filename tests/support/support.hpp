// Samples, comparisons and files for all the tests.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>

#include "gramian/gramian.hpp"

namespace gramian::test {

RowMatrix gaussian(Index rows, Index columns, std::uint64_t seed);
RowMatrix uniform(Index rows, Index columns, std::uint64_t seed);  // on (0, 1)
// Multivariate Student rows: each is Gaussian, divided by one chi variable.
RowMatrix student(Index rows, Index columns, int freedom, std::uint64_t seed);
Vector vector_of(std::initializer_list<double> values);

// |actual - expected| / |expected| in the Frobenius norm; infinite if the shapes differ.
double relative_error(const Matrix& actual, const Matrix& expected);

// The message of the error that `work` throws, or a text that says it threw none of that type.
template <class Expected>
std::string message_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Expected& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

#define CHECK_ERROR(Type, expression, part)                                                              \
  do {                                                                                                   \
    const std::string message = gramian::test::message_of<Type>([&] { static_cast<void>(expression); }); \
    CHECK_MESSAGE(message.find(part) != std::string::npos, message);                                     \
  } while (false)

// A file of the shared folder. If it is absent, this prints that the test is skipped.
std::optional<std::filesystem::path> shared_file(const std::string& name);
// The numbers of a clean CSV file with a header.
RowMatrix read_numbers(const std::filesystem::path& file);

}  // namespace gramian::test
