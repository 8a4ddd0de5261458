#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "cli/table/records.hpp"
#include "cli/table/table.hpp"
#include "gramian/error.hpp"
#include "io/files.hpp"
#include "table/cells.hpp"

namespace gramian::cli {
namespace {

constexpr std::size_t kMaxNpyHeaderBytes = 65'535;

template <class T>
T load_item(const char* bytes, bool big_endian) {
  std::array<char, sizeof(T)> copy{};
  std::memcpy(copy.data(), bytes, sizeof(T));
  if (big_endian) std::reverse(copy.begin(), copy.end());
  return std::bit_cast<T>(copy);
}

struct ItemType {
  std::string_view code;
  Index size;
  double (*number)(const char*, bool);
  std::string (*text)(const char*, bool);  // exact, also for ids above 2^53
};

template <class T>
constexpr ItemType item_type(std::string_view code) {
  return {code, sizeof(T),
          [](const char* bytes, bool big) { return static_cast<double>(load_item<T>(bytes, big)); },
          [](const char* bytes, bool big) { return fmt::format("{}", +load_item<T>(bytes, big)); }};
}

constexpr std::array kItemTypes{
    item_type<double>("f8"),        item_type<float>("f4"),         item_type<std::int8_t>("i1"),
    item_type<std::int16_t>("i2"),  item_type<std::int32_t>("i4"),  item_type<std::int64_t>("i8"),
    item_type<std::uint8_t>("u1"),  item_type<std::uint16_t>("u2"), item_type<std::uint32_t>("u4"),
    item_type<std::uint64_t>("u8"), item_type<std::uint8_t>("b1")};

class NpyTable final : public Table {
 public:
  NpyTable(Input input, const TableFormat& format) : input_(std::move(input)), gap_codes_(format.gap_codes) {
    heading_.source = input_.name();
    if (input_.is_regular_file()) mapping_.emplace(input_.name());
    while (!mapping_ && input_.read_more()) {
    }
    data_ = mapping_ ? mapping_->bytes() : input_.pending();
    const std::string_view header = take_header();
    read_type(value_of(header, "descr"));
    read_shape(value_of(header, "shape"));
    const std::string_view order = value_of(header, "fortran_order");
    if (!order.starts_with("True") && !order.starts_with("False")) refuse("its header gives no order");
    by_columns_ = order.starts_with("True");
  }

  bool next() override { return ++row_ < rows_; }

  [[nodiscard]] double number(Index column) const override {
    const double value = type_.number(item(column), big_endian_);
    if (is_gap(value)) return std::nan("");
    if (std::isinf(value)) throw DataError(fmt::format("{}: {} is not finite", place(column), value));
    return value;
  }

  [[nodiscard]] std::string text(Index column) const override {
    return is_gap(type_.number(item(column), big_endian_)) ? "" : type_.text(item(column), big_endian_);
  }

  [[nodiscard]] std::int64_t line() const override { return row_ + 1; }

  [[nodiscard]] std::string place(Index column) const override {
    return fmt::format("{}, row {}, column {}", heading_.source, line(), column + 1);
  }

  [[nodiscard]] std::optional<AnyRows> in_place(Index first, Index count) const override {
    if (big_endian_ || by_columns_ || rows_ == 0) return std::nullopt;
    if (type_.code == "f8") return view<double>(first, count);
    return type_.code == "f4" ? view<float>(first, count) : std::nullopt;
  }

 private:
  template <class Scalar>
  [[nodiscard]] std::optional<AnyRows> view(Index first, Index count) const {
    if (reinterpret_cast<std::uintptr_t>(data_.data()) % alignof(Scalar) != 0) return std::nullopt;
    const AnyRows::DenseView<Scalar> rows(reinterpret_cast<const Scalar*>(data_.data()) + first, rows_, count,
                                          Eigen::OuterStride<>(heading_.width()));
    const bool has_codes = !gap_codes_.numbers().empty();
    for (const auto& row : rows.rowwise()) {
      if (std::any_of(row.data(), row.data() + count,
                      [&](Scalar x) { return !std::isfinite(x) || (has_codes && is_gap(x)); })) {
        return std::nullopt;
      }
    }
    return rows;
  }

  // Single precision has rounded the code.
  [[nodiscard]] bool is_gap(double value) const {
    return std::isnan(value) ||
           (type_.code == "f4" ? gap_codes_.has_as_single(value) : gap_codes_.has(value));
  }
  [[noreturn]] void refuse(std::string_view reason) const {
    throw DataError(fmt::format("cannot read {} as .npy: {}", heading_.source, reason));
  }

  std::string_view take(std::size_t count) {
    if (data_.size() < count) refuse("it is truncated within its header");
    const std::string_view taken = data_.substr(0, count);
    data_.remove_prefix(count);
    return taken;
  }

  std::string_view take_header() {
    const int version = static_cast<unsigned char>(take(kNpyMagic.size() + 2)[kNpyMagic.size()]);
    if (version < 1 || version > 3) refuse(fmt::format("its format version {} is unknown", version));
    const std::size_t length = version == 1 ? load_item<std::uint16_t>(take(2).data(), false)
                                            : load_item<std::uint32_t>(take(4).data(), false);
    if (length > kMaxNpyHeaderBytes) {
      refuse(fmt::format("its header is above the limit of {} bytes", kMaxNpyHeaderBytes));
    }
    return take(length);
  }

  // The header is a Python dictionary. This is all of it from the start of one value.
  [[nodiscard]] std::string_view value_of(std::string_view header, std::string_view key) const {
    const std::size_t colon = header.find(':', header.find(key));
    if (colon == std::string_view::npos) refuse(fmt::format("its header lacks \"{}\"", key));
    return trimmed(header.substr(colon + 1));
  }

  void read_type(std::string_view text) {
    const auto type = std::find_if(kItemTypes.begin(), kItemTypes.end(), [&](const ItemType& known) {
      return text.size() > 4 && text[0] == text[4] &&
             std::string_view("<>|=").find(text[1]) != std::string_view::npos &&
             text.substr(2, 2) == known.code;
    });
    if (type == kItemTypes.end()) {
      refuse(fmt::format(
          "its type is {}, not float64, float32, an integer or bool; save it after .astype(float)",
          shown(text.substr(0, text.find(',')))));
    }
    type_ = *type;
    big_endian_ = text[1] == '>';
  }

  void read_shape(std::string_view text) {
    if (!text.starts_with('(')) refuse("its shape is damaged");
    std::vector<Index> sides;
    for (text = trimmed(text.substr(1)); !text.starts_with(')');) {
      Index side = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), side);
      if (error != std::errc{} || side < 0) refuse("its shape is damaged");
      sides.push_back(side);
      text.remove_prefix(std::min(text.size(), text.find_first_not_of("L, ", end - text.data())));
    }
    if (sides.empty() || sides.size() > 2) {
      refuse(fmt::format("it has {} dimensions, and a table has 1 or 2", sides.size()));
    }
    rows_ = sides[0];
    const Index width = sides.size() == 2 ? sides[1] : 1;
    if (width == 0 || width > Index{kMaxColumns}) {
      refuse(fmt::format("it has {} columns, and a table has from 1 to the limit of {}", width, kMaxColumns));
    }
    const Index row_bytes = width * type_.size;
    if (std::ssize(data_) / row_bytes != rows_ || std::ssize(data_) % row_bytes != 0) {
      refuse(fmt::format("it {}: its shape is {} x {}, but it holds {} bytes of data",
                         std::ssize(data_) / row_bytes < rows_ ? "is truncated" : "has more after the array",
                         rows_, width, data_.size()));
    }
    for (Index j = 1; j <= width; ++j) heading_.names.push_back(std::to_string(j));
  }

  [[nodiscard]] const char* item(Index column) const {
    return data_.data() +
           type_.size * (by_columns_ ? column * rows_ + row_ : row_ * heading_.width() + column);
  }

  Input input_;
  GapCodes gap_codes_;
  std::optional<detail::MappedFile> mapping_;
  std::string_view data_;
  ItemType type_{};
  bool big_endian_ = false;
  bool by_columns_ = false;
  Index rows_ = 0;
  Index row_ = -1;
};

}  // namespace

std::unique_ptr<Table> open_npy(Input input, const TableFormat& format) {
  return std::make_unique<NpyTable>(std::move(input), format);
}

}  // namespace gramian::cli
