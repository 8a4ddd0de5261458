// The input is a header, a line end and the data. The magic and the header's length are supplied, unless
// the input has the magic already.
#include <algorithm>
#include <cstdint>

#include "read_table.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using gramian::cli::kNpyMagic;
  std::string bytes(data, data + size);
  if (!bytes.starts_with(kNpyMagic)) {
    const std::size_t length = std::min<std::size_t>(bytes.find('\n') + 1, 255);
    bytes = std::string(kNpyMagic) + '\1' + '\0' + static_cast<char>(length) + '\0' + bytes;
  }
  gramian::fuzz::read_table(bytes, {});
  return 0;
}
