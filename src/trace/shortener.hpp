#pragma once

#include "trace/encoder.hpp"
#include "trace/short_form.hpp"

namespace kernlap::trace {

/// Encodes the records of one chunk, each in its short form if it has one.
class Shortener {
 public:
  void begin_chunk() { *this = {}; }

  /// As Encoder::encode, whose bound holds here too.
  template <class Record>
  std::size_t encode(std::byte* out, Nanoseconds time_step, Record& record) {
    if constexpr (Record::kKind == Kind::completion) {
      if (record.status == 0) return encode_completion(out, time_step, record);
    } else if constexpr (is_pattern(Record::kKind)) {
      const std::uint64_t hash = hash_of(record);
      Slot& slot = slot_for(hash);
      if (slot.hash == hash) return encode_again(out, time_step, record, slot);
      if (patterns_ < kMostPatterns) slot = {hash, arguments_of(record), patterns_++};
    }
    return Encoder::encode(out, time_step, record);
  }

 private:
  /// Patterns are told apart by 64 bits of hash alone, which is several times quicker than comparing them.
  struct Slot {
    std::uint64_t hash = 0;
    std::uint32_t arguments = 0;
    std::uint32_t number = 0;
  };
  static constexpr std::size_t kSlots = 1024;

  static std::uint32_t arguments_of(const Command& command) { return static_cast<std::uint32_t>(command.arguments); }
  static std::uint32_t arguments_of(const auto& /*record*/) { return 0; }

  static void mix(std::uint64_t& hash, List list) {
    mix(hash, list.size());
    for (const Unsigned value : list) mix(hash, value);
  }
  static void mix(std::uint64_t& hash, auto number) {
    hash = (hash ^ static_cast<std::uint64_t>(number)) * 0x9e37'79b9'7f4a'7c15;
    hash ^= hash >> 32;
  }

  /// Of all that a short form does not say. Never 0.
  template <class Record>
  static std::uint64_t hash_of(Record record) {
    if constexpr (pattern_has_duration(Record::kKind)) record.duration = 0;
    if constexpr (Record::kKind == Kind::command) record.id = 0, record.arguments >>= 32;
    std::uint64_t hash = static_cast<std::uint64_t>(Record::kKind) << 56;
    std::apply([&](const auto&... field) { (mix(hash, field), ...); }, record.fields());
    return hash != 0 ? hash : 1;
  }

  /// Its own, an empty one, or one to take over.
  Slot& slot_for(std::uint64_t hash) {
    constexpr std::size_t kMostProbes = 8;
    std::size_t at = hash % kSlots;
    for (std::size_t probes = 1; probes < kMostProbes && slots_[at].hash != hash && slots_[at].hash != 0; ++probes)
      at = (at + 1) % kSlots;
    return slots_[at];
  }

  template <class Record>
  std::size_t encode_again(std::byte* out, Nanoseconds time_step, const Record& record, const Slot& slot) {
    std::byte* next = out;
    if (slot.number < kNearPatterns) {
      *next++ = static_cast<std::byte>(kNearPattern + slot.number);
    } else {
      *next++ = static_cast<std::byte>(kFarPattern + (slot.number - kNearPatterns) / 256);
      *next++ = static_cast<std::byte>(slot.number - kNearPatterns);
    }
    if constexpr (Record::kKind != Kind::untimed_call) next = put_number(next, zigzag(time_step));
    if constexpr (pattern_has_duration(Record::kKind)) next = put_number(next, record.duration);
    if constexpr (Record::kKind == Kind::command) {
      const bool has_other_arguments = arguments_of(record) != slot.arguments;
      next = put_number(next, zigzag(static_cast<Signed>(record.id - state_.command)) << 1 | has_other_arguments);
      if (has_other_arguments) next = put_number(next, record.arguments);
      state_.command = record.id;
    }
    return static_cast<std::size_t>(next - out);
  }

  std::size_t encode_completion(std::byte* out, Nanoseconds time_step, const Completion& completion) {
    std::byte* next = out;
    const bool is_next =
        time_step == 0 && completion.id == state_.completion + 1 && completion.present == state_.present;
    *next++ = static_cast<std::byte>(is_next ? kNextCompletion : kAnyCompletion);
    if (!is_next) {
      next = put_number(next, zigzag(time_step));
      next = put_number(next, zigzag(static_cast<Signed>(completion.id - state_.completion)));
      next = put_number(next, state_.present = completion.present);
    }
    state_.completion = completion.id;
    Unsigned value = 0;
    for (std::size_t stamp = 0; stamp < kStampCount; ++stamp) {
      if (!completion.has(static_cast<Stamp>(stamp))) continue;
      value += static_cast<Unsigned>(completion.steps[stamp]);
      next = put_number(next, zigzag(static_cast<Signed>(value - state_.basis_of(stamp))));
      state_.stamps[stamp] = value;
    }
    return static_cast<std::size_t>(next - out);
  }

  std::array<Slot, kSlots> slots_{};
  std::uint32_t patterns_ = 0;
  ShortFormState state_;
};

}  // namespace kernlap::trace
