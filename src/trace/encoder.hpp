// Turns records into bytes: kind (1 byte), length of the rest (2 bytes), time, fields. See docs/trace-format.md.
#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "base/clock.hpp"
#include "trace/records.hpp"

namespace kernlap::trace {

inline constexpr std::size_t kRecordPrefixSize = 3;
inline constexpr std::size_t kMaxNumberSize = 10;
/// Longer text is cut, and longer lists must be split, so that any record fits a chunk.
inline constexpr std::size_t kMaxTextSize = 16384;
inline constexpr std::size_t kMaxListSize = 1024;

/// Gives the position after it.
inline std::byte* put_number(std::byte* out, Unsigned value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<std::byte>(value | 0x80);
  *out = static_cast<std::byte>(value);
  return out + 1;
}

inline Unsigned zigzag(Signed value) { return static_cast<Unsigned>(value) << 1 ^ static_cast<Unsigned>(value >> 63); }

class Encoder {
 public:
  /// No encoding of `record` is longer than this.
  template <class Record>
  static std::size_t size_bound(Record& record) {
    const auto sum = [](const auto&... field) { return ((kMaxNumberSize + extra_size(field)) + ...); };
    return kRecordPrefixSize + kMaxNumberSize + std::apply(sum, record.fields());
  }

  /// Writes `record` at `out`, and returns its size. `time_step` is its time less that of the record before it.
  template <class Record>
  static std::size_t encode(std::byte* out, Nanoseconds time_step, Record& record) {
    Encoder encoder(out + kRecordPrefixSize);
    encoder.put(time_step);
    std::apply([&](const auto&... field) { (encoder.put(field), ...); }, record.fields());
    const auto length = static_cast<std::uint16_t>(encoder.kept_ - out - kRecordPrefixSize);
    out[0] = static_cast<std::byte>(Record::kKind);
    std::memcpy(out + 1, &length, sizeof length);
    return kRecordPrefixSize + length;
  }

  static constexpr std::size_t kPaddedSize = 8;

  /// In one store, so that a process which is killed leaves the old value or the new.
  static void overwrite(std::byte* out, Padded number) {
    std::uint64_t bytes = 0x0080'8080'8080'8080;
    for (unsigned byte = 0; byte < kPaddedSize; ++byte) bytes |= (number.value >> 7 * byte & 0x7f) << 8 * byte;
    std::memcpy(out, &bytes, sizeof bytes);
  }

 private:
  explicit Encoder(std::byte* out) : next_(out), kept_(out) {}

  static std::size_t extra_size(Text text) { return std::min(text.size(), kMaxTextSize); }
  static std::size_t extra_size(List list) { return list.size() * kMaxNumberSize; }
  static std::size_t extra_size(const auto& /*number*/) { return 0; }

  void put(Unsigned value) {
    next_ = put_number(next_, value);
    if (value != 0) kept_ = next_;
  }
  void put(Signed value) { put(zigzag(value)); }
  template <class Enum, class = std::enable_if_t<std::is_enum_v<Enum>>>
  void put(Enum value) {
    put(static_cast<Unsigned>(value));
  }
  void put(Padded number) {
    overwrite(next_, number);
    kept_ = next_ += kPaddedSize;
  }
  void put(Text text) {
    text = text.substr(0, kMaxTextSize);
    put(Unsigned{text.size()});
    if (text.empty()) return;
    std::memcpy(next_, text.data(), text.size());
    kept_ = next_ += text.size();
  }
  void put(List list) {
    put(Unsigned{list.size()});
    for (const Unsigned value : list) put(value);
    if (!list.empty()) kept_ = next_;
  }

  std::byte* next_;
  std::byte* kept_;  ///< The end of the last field that is not zero or empty: the rest is left off.
};

}  // namespace kernlap::trace
