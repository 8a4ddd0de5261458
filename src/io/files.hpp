// Reading a file in place, and replacing one all at once. Failures are DataErrors that name the file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace gramian::detail {

// Throws DataError("cannot <action> <name>: <the text of errno>").
[[noreturn]] void throw_file_error(std::string_view action, std::string_view name);

// A regular file, mapped read-only.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(address_), size_}; }

 private:
  void* address_ = nullptr;
  std::size_t size_ = 0;
};

// Collects bytes in a temporary file beside `path`, which `commit` renames and the destructor otherwise
// removes. A device or pipe cannot be replaced, so it is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  // Writes to a descriptor that is open already, and closes it.
  AtomicFile(int descriptor, std::string name) : name_(std::move(name)), descriptor_(descriptor) {}
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  // Puts the bytes on disk, after which a full disk can no longer make `commit` fail.
  void finish();
  void commit();
  // Empty if there is none.
  [[nodiscard]] const std::filesystem::path& temporary() const { return temporary_; }

 private:
  std::string name_;
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

}  // namespace gramian::detail
