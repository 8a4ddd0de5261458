// The container of a model file: named float64 arrays and text, under a version and a checksum.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gramian/types.hpp"

namespace gramian::detail {

inline constexpr std::size_t kMaxModelHeaderBytes = std::size_t{16} << 20;

using ByteSink = std::function<void(std::string_view)>;

// Refuses JSON that would exhaust a parser's stack or time. It does not check the syntax.
void check_json_limits(std::string_view json, std::size_t max_keys);

class TensorWriter {
 public:
  // Later names begin with it, which makes them a part of the file for TensorReader::part().
  void begin_part(std::string prefix) { prefix_ = std::move(prefix); }
  void text(const std::string& name, std::string value) { metadata_[prefix_ + name] = std::move(value); }
  // These refer to the array, which must outlive the writer.
  void array(const std::string& name, const double& value);
  void array(const std::string& name, const Vector& values);
  void array(const std::string& name, const Matrix& values);
  void array(const std::string& name, const RowMatrix& values);
  // For an array that is made for the file.
  template <class Numbers>
  void keep(const std::string& name, Numbers values) {
    const auto kept = std::make_shared<const Numbers>(std::move(values));
    kept_.push_back(kept);
    array(name, *kept);
  }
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

  std::string prefix_;
  std::map<std::string, std::string> metadata_;
  std::vector<Array> arrays_;
  std::vector<std::shared_ptr<const void>> kept_;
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
  template <class Numbers>
  [[nodiscard]] Numbers read(const std::string& name) const {
    Numbers values{};
    array(name, values);
    return values;
  }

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

// Whether it is a file with something in it, and that is no model of any version, whole or damaged.
[[nodiscard]] bool holds_other_than_model(const std::filesystem::path& path);

}  // namespace gramian::detail
