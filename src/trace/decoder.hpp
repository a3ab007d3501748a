// Turns the bytes of a chunk back into records.
#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "base/clock.hpp"
#include "kernlap/error.hpp"
#include "trace/encoder.hpp"
#include "trace/short_form.hpp"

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
  explicit Decoder(std::span<const std::byte> records, bool has_short_forms = false)
      : rest_(records), has_short_forms_(has_short_forms) {}

  /// Moves to the next record, whatever its kind. False at the end.
  bool next() {
    if (rest_.empty()) return false;
    lists_used_ = 0;
    const auto first = static_cast<unsigned>(rest_[0]);
    is_short_ = has_short_forms_ && first >= kNearPattern;
    if (!is_short_) {
      next_in_full();
    } else if (first < kAnyCompletion) {
      next_again(first);
    } else {
      next_completion(first);
    }
    return true;
  }

  Kind kind() const { return kind_; }
  Nanoseconds time() const { return time_; }
  bool has_short_forms() const { return has_short_forms_; }
  std::size_t bytes_left() const { return rest_.size(); }
  /// Those of a record in full, as they are stored. Ask before reading it.
  std::span<const std::byte> stored_fields() const { return fields_; }

  /// Reads the current record, once. Its text and lists last until next().
  template <class Record>
  Record read() {
    if constexpr (Record::kKind == Kind::completion) {
      if (is_short_) return completion_;
    }
    Record record;
    if constexpr (is_pattern(Record::kKind)) {
      if (is_short_) fields_ = patterns_[changes_.pattern].fields;
    }
    std::apply([this](auto&... field) { (this->get(field), ...); }, record.fields());
    if constexpr (requires { record.duration; }) {
      if (is_short_) record.duration = changes_.duration;
      if (record.duration >= kMaxTime) throw Malformed();
    }
    if constexpr (Record::kKind == Kind::command) {
      if (is_short_) record.id = changes_.id;
      if (is_short_ && changes_.has_arguments) record.arguments = changes_.arguments;
    }
    return record;
  }

  /// All that a short record says. With these, a reader need work on each pattern only once.
  struct Changes {
    std::size_t pattern = 0;
    Unsigned duration = 0;
    Id id = 0;
    bool has_arguments = false;
    Unsigned arguments = 0;
  };
  /// For a record whose kind is_pattern. Null if it is in full.
  const Changes* changes() const { return is_short_ ? &changes_ : nullptr; }

 private:
  using Bytes = std::span<const std::byte>;
  struct Pattern {
    Kind kind;
    Bytes fields;
  };

  [[gnu::always_inline]] static Unsigned take_number(Bytes& bytes) {
    if (bytes.size() < 3) return take_long_number(bytes);
    const auto byte = [&](std::size_t at) { return static_cast<Unsigned>(bytes[at]); };
    if ((byte(0) & byte(1) & byte(2)) >= 0x80) return take_long_number(bytes);
    // Without a branch on its length, which no processor could predict.
    const Unsigned second = byte(0) >> 7;
    const Unsigned third = second & byte(1) >> 7;
    const Unsigned value = (byte(0) & 0x7f) | (byte(1) & 0x7f) * second << 7 | byte(2) * third << 14;
    bytes = bytes.subspan(1 + second + third);
    return value;
  }
  [[gnu::noinline]] static Unsigned take_long_number(Bytes& bytes) {
    Unsigned value = 0;
    for (std::size_t at = 0; at < kMaxNumberSize && at < bytes.size(); ++at) {
      const auto byte = static_cast<Unsigned>(bytes[at]);
      value |= (byte & 0x7f) << 7 * at;
      if (byte >= 0x80) continue;
      bytes = bytes.subspan(at + 1);
      return value;
    }
    throw Malformed();
  }
  static Signed unfolded(Unsigned folded) { return static_cast<Signed>(folded >> 1 ^ (0 - (folded & 1))); }
  Unsigned take_step() { return static_cast<Unsigned>(unfolded(take_number(rest_))); }

  void advance(Signed step) {
    if (step < -time_ || step >= kMaxTime - time_) throw Malformed();
    time_ += step;
  }

  void next_in_full() {
    std::uint16_t length = 0;
    if (rest_.size() < kRecordPrefixSize || rest_[0] == std::byte{0}) throw Malformed();
    std::memcpy(&length, &rest_[1], sizeof length);
    if (length > rest_.size() - kRecordPrefixSize) throw Malformed();
    kind_ = static_cast<Kind>(rest_[0]);
    fields_ = rest_.subspan(kRecordPrefixSize, length);
    rest_ = rest_.subspan(kRecordPrefixSize + length);
    Signed step = 0;
    get(step);
    advance(step);
    if (has_short_forms_ && is_pattern(kind_)) patterns_.push_back({kind_, fields_});
  }

  void next_again(unsigned first) {
    const bool is_far = first >= kFarPattern;
    if (is_far && rest_.size() < 2) throw Malformed();
    changes_.pattern = is_far ? kNearPatterns + std::size_t{first - kFarPattern} * 256 + static_cast<unsigned>(rest_[1])
                              : first - kNearPattern;
    rest_ = rest_.subspan(is_far ? 2 : 1);
    if (changes_.pattern >= patterns_.size()) throw Malformed();
    kind_ = patterns_[changes_.pattern].kind;
    if (kind_ != Kind::untimed_call) advance(unfolded(take_number(rest_)));
    if (pattern_has_duration(kind_) && (changes_.duration = take_number(rest_)) >= kMaxTime) throw Malformed();
    if (kind_ != Kind::command) return;
    const Unsigned step_and_flag = take_number(rest_);
    changes_.id = state_.command += static_cast<Unsigned>(unfolded(step_and_flag >> 1));
    changes_.has_arguments = (step_and_flag & 1) != 0;
    if (changes_.has_arguments) changes_.arguments = take_number(rest_);
  }

  void next_completion(unsigned first) {
    rest_ = rest_.subspan(1);
    kind_ = Kind::completion;
    if (first == kAnyCompletion) advance(unfolded(take_number(rest_)));
    state_.completion += first == kAnyCompletion ? take_step() : 1;
    if (first == kAnyCompletion) state_.present = take_number(rest_);
    completion_ = {.id = state_.completion, .present = state_.present};
    Unsigned before = 0;
    for (std::size_t stamp = 0; stamp < kStampCount; ++stamp) {
      if (!completion_.has(static_cast<Stamp>(stamp))) continue;
      const Unsigned value = state_.stamps[stamp] = state_.basis_of(stamp) + take_step();
      completion_.steps[stamp] = static_cast<Signed>(value - before);
      before = value;
    }
  }

  /// A field that is not there was left off by the writer, or added to the format after it.
  void get(Unsigned& value) { value = fields_.empty() ? 0 : take_number(fields_); }
  void get(Signed& value) {
    Unsigned folded = 0;
    get(folded);
    value = unfolded(folded);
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

  Bytes rest_;
  Bytes fields_;
  Kind kind_{};
  Nanoseconds time_ = 0;
  std::array<std::vector<Unsigned>, 3> lists_;
  std::size_t lists_used_ = 0;

  bool has_short_forms_;
  bool is_short_ = false;
  std::vector<Pattern> patterns_;
  ShortFormState state_;
  Changes changes_;
  Completion completion_;
};

}  // namespace kernlap::trace
