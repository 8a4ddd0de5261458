#include "core/random.hpp"
#include "gramian/dependence.hpp"

namespace gramian {

// Of 53 bits, so that a million groups share one with a chance of 1 in 18,000.
double group_id(std::string_view name) {
  const std::size_t point = name.find_first_not_of("+-0123456789");
  if (point > 0 && point < name.size() && name[point] == '.' &&
      name.find_first_not_of('0', point + 1) == std::string_view::npos) {
    name = name.substr(0, point);
  }
  std::uint64_t bits = 0;
  for (const char letter : name) bits = detail::keyed_bits(bits, static_cast<unsigned char>(letter));
  return static_cast<double>(bits >> 11);
}

}  // namespace gramian
