// Turns the bytes of a chunk back into records.
#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "base/clock.hpp"
#include "kernlap/error.hpp"
#include "trace/encoder.hpp"

namespace kernlap::trace {

/// Bytes that no writer produces.
class Malformed : public Error {
 public:
  Malformed() : Error("a malformed record") {}
};

/// Times and durations stay below this (73 years), so that adding a few of them cannot overflow.
inline constexpr Nanoseconds kMaxTime = Nanoseconds{1} << 61;

/// Steps through records. Its functions throw Malformed.
class Decoder {
 public:
  explicit Decoder(std::span<const std::byte> records) : rest_(records) {}

  /// Moves to the next record, whatever its kind. False at the end.
  bool next() {
    if (rest_.empty()) return false;
    std::uint16_t length = 0;
    if (rest_.size() < kRecordPrefixSize || rest_[0] == std::byte{0}) throw Malformed();
    std::memcpy(&length, &rest_[1], sizeof length);
    if (length > rest_.size() - kRecordPrefixSize) throw Malformed();
    kind_ = static_cast<Kind>(rest_[0]);
    fields_ = rest_.subspan(kRecordPrefixSize, length);
    rest_ = rest_.subspan(kRecordPrefixSize + length);
    lists_used_ = 0;
    Signed step = 0;
    get(step);
    if (step < -time_ || step >= kMaxTime - time_) throw Malformed();
    time_ += step;
    return true;
  }

  Kind kind() const { return kind_; }
  Nanoseconds time() const { return time_; }

  /// Reads the current record, once. Its text and lists last until next().
  template <class Record>
  Record read() {
    Record record;
    std::apply([this](auto&... field) { (this->get(field), ...); }, record.fields());
    if constexpr (requires { record.duration; }) {
      if (record.duration >= kMaxTime) throw Malformed();
    }
    return record;
  }

 private:
  void get(Unsigned& value) {
    value = 0;
    if (fields_.empty()) return;  // Left off by the writer, or added to the format after it.
    for (unsigned shift = 0; shift < 64 && !fields_.empty(); shift += 7) {
      const auto byte = static_cast<Unsigned>(fields_[0]);
      fields_ = fields_.subspan(1);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return;
    }
    throw Malformed();
  }
  void get(Signed& value) {
    Unsigned folded = 0;
    get(folded);
    value = static_cast<Signed>(folded >> 1 ^ (0 - (folded & 1)));
  }
  template <class Enum, class = std::enable_if_t<std::is_enum_v<Enum>>>
  void get(Enum& value) {
    Unsigned number = 0;
    get(number);
    value = static_cast<Enum>(number > 0xff ? 0 : number);
  }
  void get(Padded& number) {
    get(number.value);
    if (number.value >> 7 * Encoder::kPaddedSize != 0) throw Malformed();
  }
  void get(Text& text) {
    const std::size_t size = get_size();
    text = {reinterpret_cast<const char*>(fields_.data()), size};
    fields_ = fields_.subspan(size);
  }
  void get(List& list) {
    std::vector<Unsigned>& values = lists_.at(lists_used_++);
    values.resize(get_size());
    for (Unsigned& value : values) get(value);
    list = values;
  }
  std::size_t get_size() {
    Unsigned size = 0;
    get(size);
    if (size > fields_.size()) throw Malformed();
    return size;
  }

  std::span<const std::byte> rest_;
  std::span<const std::byte> fields_;
  Kind kind_{};
  Nanoseconds time_ = 0;
  std::array<std::vector<Unsigned>, 3> lists_;
  std::size_t lists_used_ = 0;
};

}  // namespace kernlap::trace
