// The container of a model file: named float64 arrays and text, under a version and a checksum.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gramian/types.hpp"

namespace gramian::detail {

// The newest. A file has the oldest version that can hold its model.
inline constexpr int kModelFormatVersion = 2;
inline constexpr std::size_t kMaxModelHeaderBytes = std::size_t{16} << 20;
inline constexpr int kMaxJsonDepth = 64;

using ByteSink = std::function<void(std::string_view)>;

// Refuses JSON that would exhaust a parser's stack or time. It does not check the syntax.
void check_json_limits(std::string_view json, std::size_t max_keys);

// Keeps references to the arrays, which must outlive it.
class TensorWriter {
 public:
  explicit TensorWriter(int version = 1) : version_(version) {}

  // Later names begin with it, which makes them a part of the file for TensorReader::part().
  void begin_part(std::string prefix) { prefix_ = std::move(prefix); }
  void text(const std::string& name, std::string value) { metadata_[prefix_ + name] = std::move(value); }
  void array(const std::string& name, const double& value);
  void array(const std::string& name, const Vector& values);
  void array(const std::string& name, const Matrix& values);
  void array(const std::string& name, const RowMatrix& values);
  void write(const ByteSink& sink) const;

 private:
  struct Array {
    std::string name;
    std::vector<Index> shape;
    const double* values;
    Index size;
    bool by_columns;
  };

  [[nodiscard]] std::string header() const;
  void write_data(const ByteSink& sink) const;

  int version_;
  std::string prefix_;
  std::map<std::string, std::string> metadata_;
  std::vector<Array> arrays_;
};

// The constructor checks the version, the layout and the checksum, so no array that is read later can be
// larger than the file. Keeps a view of the bytes.
class TensorReader {
 public:
  explicit TensorReader(std::string_view bytes);

  // The texts and arrays whose names begin with the prefix, by the rest of their names.
  [[nodiscard]] TensorReader part(std::string_view prefix) const;
  [[nodiscard]] bool has_array(const std::string& name) const { return arrays_.contains(name); }
  [[nodiscard]] bool has_text(const std::string& name) const { return metadata_.contains(name); }
  [[nodiscard]] const std::string& text(const std::string& name) const;
  void array(const std::string& name, double& value) const;
  void array(const std::string& name, Vector& values) const;
  void array(const std::string& name, Matrix& values) const;
  void array(const std::string& name, RowMatrix& values) const;

 private:
  struct Array {
    std::vector<Index> shape;
    std::size_t begin;
    std::size_t end;
  };

  void parse_header(std::string_view header);
  void check_layout() const;
  [[nodiscard]] const Array& find(const std::string& name, std::size_t dimensions) const;
  void copy(const Array& array, double* values) const;

  std::map<std::string, std::string> metadata_;
  std::map<std::string, Array> arrays_;
  std::string_view data_;
};

}  // namespace gramian::detail
