// zlib's gzread drops whatever follows a member in silence, so the members are inflated one by one.
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <new>

#include "cli/table/input.hpp"
#include "gramian/error.hpp"

namespace gramian::cli {
namespace {

constexpr unsigned kInflatedBytes = 1 << 20;
constexpr int kWithGzipHeader = 16;

class Inflater {
 public:
  explicit Inflater(Input source) : source_(std::move(source)) {
    if (inflateInit2(&stream_, kWithGzipHeader + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Inflater() { inflateEnd(&stream_); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  bool append(std::string& bytes) {
    if (!is_within_member_ && !find_member()) return false;
    is_within_member_ = true;  // so that a fault stays one, if the reading is tried again
    if (source_.pending().empty()) source_.read_more();
    const std::string_view packed = source_.pending();
    const std::size_t before = bytes.size();
    bytes.resize(before + kInflatedBytes);
    stream_.next_in =
        reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));  // zlib does not write to it
    stream_.avail_in = static_cast<uInt>(packed.size());
    stream_.next_out = reinterpret_cast<Bytef*>(bytes.data() + before);
    stream_.avail_out = kInflatedBytes;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    bytes.resize(bytes.size() - stream_.avail_out);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw DataError(fmt::format("cannot read {}: its gzip data are truncated or damaged", source_.name()));
    }
    source_.consume(packed.size() - stream_.avail_in);
    is_within_member_ = status == Z_OK;
    return true;
  }

 private:
  // Zeros are padding, as on a tape. Anything else must be a member.
  bool find_member() {
    do {
      source_.consume(std::min(source_.pending().find_first_not_of('\0'), source_.pending().size()));
    } while (source_.pending().empty() && source_.read_more());
    inflateReset(&stream_);
    return !source_.pending().empty();
  }

  Input source_;
  z_stream stream_{};
  bool is_within_member_ = false;
};

}  // namespace

Input Input::inflated() && {
  Input unpacked;
  unpacked.name_ = name_;
  unpacked.append_ = [inflater = std::make_shared<Inflater>(std::move(*this))](std::string& bytes) {
    return inflater->append(bytes);
  };
  return unpacked;
}

}  // namespace gramian::cli
