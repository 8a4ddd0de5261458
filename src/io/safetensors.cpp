#include "io/safetensors.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/parse.hpp"
#include "gramian/error.hpp"
#include "io/files.hpp"

namespace gramian::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

// The one that is written. Every earlier one is read.
constexpr int kModelFormatVersion = 3;
constexpr int kMaxJsonDepth = 64;
// The checksum covers every byte of the file, with its own eight digits read as zeros.
constexpr std::string_view kChecksumKey = R"("checksum":")";
constexpr std::string_view kBlankChecksum = "00000000";
constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
// An array with no entries takes no room in the file, so its other side needs a bound of its own.
constexpr Index kMaxSideOfEmptyArray = Index{1} << 24;

uLong extended_crc(uLong crc, std::string_view bytes) {
  // zlib takes a null pointer as a request to start again.
  return bytes.empty() ? crc : crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string_view bytes_of(const double* values, Index count) {
  return {reinterpret_cast<const char*>(values), static_cast<std::size_t>(count) * sizeof(double)};
}

void check_checksum(std::string_view file, std::size_t header_end) {
  const std::size_t key = file.substr(0, header_end).find(kChecksumKey);
  const std::size_t digits = key + kChecksumKey.size();
  if (key == std::string_view::npos || digits + kBlankChecksum.size() > header_end) {
    throw DataError("it has no checksum: the file was altered");
  }
  uLong crc = extended_crc(0, file.substr(0, digits));
  crc = extended_crc(crc, kBlankChecksum);
  crc = extended_crc(crc, file.substr(digits + kBlankChecksum.size()));
  if (fmt::format("{:08x}", crc) != file.substr(digits, kBlankChecksum.size())) {
    throw DataError("its checksum does not match: the file was altered or damaged");
  }
}

void check_version(const std::string& text) {
  const int version = parse_exactly<int>(text).value_or(0);
  if (version < 1) throw DataError("its format version is damaged");
  if (version > kModelFormatVersion) {
    throw DataError(
        fmt::format("it has format version {}, and this gramian reads up to {}: use a newer gramian", version,
                    kModelFormatVersion));
  }
}

Index count_in_header(const nlohmann::json& number) {
  if (!number.is_number_unsigned() || number.get<std::uint64_t>() > (std::uint64_t{1} << 56)) {
    throw DataError("its header is damaged: a size is not a count");
  }
  return number.get<Index>();
}

}  // namespace

void check_json_limits(std::string_view json, std::size_t max_keys) {
  std::ptrdiff_t depth = 0;
  std::size_t keys = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      if (++depth > kMaxJsonDepth) {
        throw DataError(fmt::format("its header is nested deeper than the limit of {}", kMaxJsonDepth));
      }
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == ':' && ++keys > max_keys) {
      throw DataError(fmt::format("its header has more than the limit of {} entries", max_keys));
    }
  }
}

void TensorWriter::array(const std::string& name, const double& value) {
  arrays_.push_back({prefix_ + name, {}, &value, 1, false});
}

void TensorWriter::array(const std::string& name, const Vector& values) {
  arrays_.push_back({prefix_ + name, {values.size()}, values.data(), values.size(), false});
}

void TensorWriter::array(const std::string& name, const Matrix& values) {
  arrays_.push_back({prefix_ + name, {values.rows(), values.cols()}, values.data(), values.size(), true});
}

void TensorWriter::array(const std::string& name, const RowMatrix& values) {
  arrays_.push_back({prefix_ + name, {values.rows(), values.cols()}, values.data(), values.size(), false});
}

std::string TensorWriter::header() const {
  nlohmann::json json;
  nlohmann::json& metadata = json["__metadata__"] = metadata_;
  metadata["format"] = "gramian";
  metadata["format_version"] = std::to_string(kModelFormatVersion);
  metadata["checksum"] = kBlankChecksum;
  Index offset = 0;
  for (const Array& array : arrays_) {
    const Index end = offset + array.size * Index{sizeof(double)};
    json[array.name] = {{"dtype", "F64"}, {"shape", array.shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = json.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');  // so that the arrays are aligned
  if (text.size() > kMaxModelHeaderBytes) {
    throw DataError(fmt::format("its names, levels and settings take {} bytes, above the limit of {}",
                                text.size(), kMaxModelHeaderBytes));
  }
  const std::uint64_t length = text.size();
  return std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + text;
}

void TensorWriter::write_data(const ByteSink& sink) const {
  for (const Array& array : arrays_) {
    if (!array.by_columns || array.size == 0) {
      sink(bytes_of(array.values, array.size));
      continue;
    }
    // Safetensors stores by rows. Reordering a band at a time keeps a large model from being held twice.
    const Eigen::Map<const Matrix> matrix(array.values, array.shape[0], array.shape[1]);
    const Index band_rows = std::max<Index>(1, (Index{1} << 17) / matrix.cols());
    for (Index row = 0; row < matrix.rows(); row += band_rows) {
      const RowMatrix band = matrix.middleRows(row, std::min(band_rows, matrix.rows() - row));
      sink(bytes_of(band.data(), band.size()));
    }
  }
}

void TensorWriter::write(const ByteSink& sink) const {
  std::string start = header();
  uLong crc = extended_crc(0, start);
  write_data([&](std::string_view bytes) { crc = extended_crc(crc, bytes); });
  start.replace(start.find(kChecksumKey) + kChecksumKey.size(), kBlankChecksum.size(),
                fmt::format("{:08x}", crc));
  sink(start);
  write_data(sink);
}

TensorReader::TensorReader(std::string_view bytes) {
  if (bytes.size() <= kLengthBytes) {
    throw DataError(fmt::format("it is truncated: it has only {} bytes", bytes.size()));
  }
  if (bytes[kLengthBytes] != '{') throw DataError("it is not a gramian model");
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  if (length > kMaxModelHeaderBytes) {
    throw DataError(
        fmt::format("its header claims {} bytes, above the limit of {}", length, kMaxModelHeaderBytes));
  }
  if (length > bytes.size() - kLengthBytes) throw DataError("it is truncated: it ends within its header");
  data_ = bytes.substr(kLengthBytes + length);
  try {
    parse_header(bytes.substr(kLengthBytes, length));
  } catch (const nlohmann::json::exception& error) {
    throw DataError(fmt::format("its header is damaged (JSON error {})", error.id));
  }
  check_layout();
  check_checksum(bytes, kLengthBytes + length);
}

bool holds_other_than_model(const std::filesystem::path& path) {
  std::error_code unusable;  // such a path is reported when it is opened
  if (!std::filesystem::is_regular_file(path, unusable)) return false;
  const MappedFile file(path);
  const std::string_view start = file.bytes().substr(0, kLengthBytes + kMaxModelHeaderBytes);
  return !start.empty() && !(start.size() > kLengthBytes && start[kLengthBytes] == '{' &&
                             start.find(R"("format":"gramian")") != std::string_view::npos);
}

void TensorReader::parse_header(std::string_view header) {
  check_json_limits(header, kMaxModelHeaderBytes);
  const auto json = nlohmann::json::parse(header);
  const auto metadata = json.find("__metadata__");
  if (metadata == json.end() || metadata->value("format", "") != "gramian") {
    throw DataError("it is not a gramian model");
  }
  // A newer format may differ in anything else, so the version comes first.
  check_version(metadata->at("format_version").get<std::string>());
  metadata->get_to(metadata_);
  for (const auto& item : json.items()) {
    if (item.key() == "__metadata__") continue;
    const nlohmann::json& entry = item.value();
    const nlohmann::json& offsets = entry.at("data_offsets");
    Array array{{},
                static_cast<std::size_t>(count_in_header(offsets.at(0))),
                static_cast<std::size_t>(count_in_header(offsets.at(1)))};
    double size = sizeof(double);  // a double cannot overflow here
    for (const nlohmann::json& side : entry.at("shape")) {
      array.shape.push_back(count_in_header(side));
      size *= static_cast<double>(array.shape.back());
    }
    const bool bounded = size > 0 || std::all_of(array.shape.begin(), array.shape.end(),
                                                 [](Index side) { return side <= kMaxSideOfEmptyArray; });
    if (entry.at("dtype") != "F64" || array.shape.size() > 2 || array.end < array.begin || !bounded ||
        size != static_cast<double>(array.end - array.begin)) {
      throw DataError(
          fmt::format("the type, shape and size of its array \"{:.60}\" do not agree", item.key()));
    }
    arrays_.emplace(item.key(), std::move(array));
  }
}

void TensorReader::check_layout() const {
  std::vector<std::pair<std::size_t, std::size_t>> spans;
  spans.reserve(arrays_.size());
  for (const auto& [name, array] : arrays_) spans.emplace_back(array.begin, array.end);
  std::sort(spans.begin(), spans.end());
  std::size_t size = 0;
  for (const auto& [begin, end] : spans) {
    if (begin != size) throw DataError("its arrays overlap or leave gaps: the file was altered");
    size = end;
  }
  if (size != data_.size()) {
    throw DataError(fmt::format("it {}: its arrays take {} bytes, and it holds {}",
                                size > data_.size() ? "is truncated" : "was altered", size, data_.size()));
  }
}

TensorReader TensorReader::part(std::string_view prefix) const {
  const auto within = [&]<class Named>(const Named& all) {
    Named some;
    for (const auto& entry : all) {
      if (entry.first.starts_with(prefix)) some.emplace(entry.first.substr(prefix.size()), entry.second);
    }
    return some;
  };
  TensorReader part = *this;
  part.metadata_ = within(metadata_);
  part.arrays_ = within(arrays_);
  return part;
}

const std::string& TensorReader::text(const std::string& name) const {
  const auto entry = metadata_.find(name);
  if (entry == metadata_.end()) throw DataError(fmt::format("its metadata lacks \"{}\"", name));
  return entry->second;
}

const TensorReader::Array& TensorReader::find(const std::string& name, std::size_t dimensions) const {
  const auto entry = arrays_.find(name);
  if (entry == arrays_.end() || entry->second.shape.size() != dimensions) {
    throw DataError(fmt::format("it lacks an array \"{}\" of {} dimensions", name, dimensions));
  }
  return entry->second;
}

// The bytes may lie at any address, so they are never read as doubles in place.
void TensorReader::copy(const Array& array, double* values) const {
  if (array.end > array.begin) std::memcpy(values, data_.data() + array.begin, array.end - array.begin);
}

void TensorReader::array(const std::string& name, double& value) const { copy(find(name, 0), &value); }

void TensorReader::array(const std::string& name, Vector& values) const {
  const Array& found = find(name, 1);
  values.resize(found.shape[0]);
  copy(found, values.data());
}

void TensorReader::array(const std::string& name, RowMatrix& values) const {
  const Array& found = find(name, 2);
  values.resize(found.shape[0], found.shape[1]);
  copy(found, values.data());
}

void TensorReader::array(const std::string& name, Matrix& values) const {
  const Array& found = find(name, 2);
  values.resize(found.shape[0], found.shape[1]);
  const char* next = data_.data() + found.begin;
  for (Index i = 0; i < values.rows(); ++i) {
    for (Index j = 0; j < values.cols(); ++j, next += sizeof(double)) {
      std::memcpy(&values(i, j), next, sizeof(double));
    }
  }
}

}  // namespace gramian::detail
