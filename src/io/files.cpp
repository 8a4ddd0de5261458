#include "io/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "gramian/error.hpp"

namespace gramian::detail {
namespace {

struct OpenFile {
  int descriptor;

  ~OpenFile() {
    if (descriptor >= 0) ::close(descriptor);
  }
};

// These lead to whatever the shell opened, which is not ours to replace even if it is a regular file.
bool names_a_descriptor(std::string_view name) {
  return name == "/dev/stdout" || name == "/dev/stderr" || name.starts_with("/dev/fd/") ||
         name.starts_with("/proc/");
}

}  // namespace

void throw_file_error(std::string_view action, std::string_view name) {
  throw DataError(fmt::format("cannot {} {}: {}", action, name, std::generic_category().message(errno)));
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const OpenFile file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status {};
  if (file.descriptor < 0 || ::fstat(file.descriptor, &status) != 0) throw_file_error("read", path.native());
  if (!S_ISREG(status.st_mode)) {
    throw DataError(fmt::format("cannot read {}: it is not a regular file", path.native()));
  }
  if (status.st_size == 0) return;
  size_ = static_cast<std::size_t>(status.st_size);
  address_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.descriptor, 0);
  if (address_ == MAP_FAILED) throw_file_error("map", path.native());
}

MappedFile::~MappedFile() {
  if (size_ > 0) ::munmap(address_, size_);
}

AtomicFile::AtomicFile(const std::filesystem::path& path) : name_(path.native()) {
  struct stat status {};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (name_.empty() || names_a_descriptor(name_) || (exists && !S_ISREG(status.st_mode))) {
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) throw_file_error("write", name_);
    return;
  }
  // Renaming would pass over a file's write protection, and would replace a link instead of its target.
  if (exists ? ::access(path.c_str(), W_OK) != 0 : errno != ENOENT) throw_file_error("write", name_);
  destination_ = exists ? std::filesystem::canonical(path) : std::filesystem::absolute(path);
  std::random_device entropy;
  temporary_ = destination_.parent_path() / fmt::format(".gramian-{:08x}{:08x}.tmp", entropy(), entropy());
  descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw_file_error("write", name_);
  if (exists) ::fchmod(descriptor_, status.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw_file_error("write", name_);
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void AtomicFile::finish() {
  if (descriptor_ < 0) return;
  if (!temporary_.empty() && ::fsync(descriptor_) != 0) throw_file_error("write", name_);
  if (::close(std::exchange(descriptor_, -1)) != 0) throw_file_error("write", name_);
}

void AtomicFile::commit() {
  finish();
  if (temporary_.empty()) return;
  if (::rename(temporary_.c_str(), destination_.c_str()) != 0) throw_file_error("replace", name_);
  temporary_.clear();
  // This makes the new name survive a power cut. Should it fail, one of the two files is still whole.
  const OpenFile folder{::open(destination_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (folder.descriptor >= 0) ::fsync(folder.descriptor);
}

}  // namespace gramian::detail
