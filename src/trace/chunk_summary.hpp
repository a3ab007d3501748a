// What a chunk holds, so that a reader can tell whether it needs the chunk. A full one ends with its summary.
#pragma once

#include <algorithm>
#include <limits>

#include "base/clock.hpp"
#include "trace/records.hpp"

namespace kernlap::trace {

/// The least and the greatest of some numbers.
template <class Number>
struct Extremes {
  Number least = std::numeric_limits<Number>::max();
  Number greatest = 0;

  void add(Number number) {
    least = std::min(least, number);
    greatest = std::max(greatest, number);
  }
  void add(const Extremes& other) {
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
  }
  bool is_empty() const { return least > greatest; }
  bool meets(Number from, Number to) const { return least <= to && greatest >= from; }
};

/// When the activity that a record stands for was over.
template <class Record>
Nanoseconds end_of(Nanoseconds time, const Record& record) {
  constexpr Kind kKind = Record::kKind;
  if constexpr (kKind == Kind::repeats) {
    return time + static_cast<Nanoseconds>(record.elapsed.value);
  } else if constexpr (kKind == Kind::call || kKind == Kind::command || kKind == Kind::span || kKind == Kind::task ||
                       kKind == Kind::capture) {
    return time + static_cast<Nanoseconds>(record.duration);
  } else {
    return time;
  }
}

struct ChunkSummary {
  Nanoseconds opened = 0;          ///< The time of its first record.
  Extremes<Nanoseconds> times;     ///< Of all its records, and of their ends.
  Extremes<Nanoseconds> enqueues;  ///< The times of its commands.
  Extremes<Id> issued;             ///< The ids of its commands and user events.
  Extremes<Id> settled;            ///< Those of its completions and signals.
  std::uint32_t records = 0;
  std::uint32_t definitions = 0;  ///< Among those.

  template <class Record>
  void add(Nanoseconds time, const Record& record) {
    constexpr Kind kKind = Record::kKind;
    add(kKind, time, end_of(time, record));
    if constexpr (kKind == Kind::command) enqueues.add(time);
    if constexpr (kKind == Kind::command || kKind == Kind::user_event) issued.add(record.id);
    if constexpr (kKind == Kind::completion || kKind == Kind::signal) settled.add(record.id);
  }
  void add(Kind kind, Nanoseconds time, Nanoseconds end) {
    if (records++ == 0) opened = time;
    if (is_definition(kind)) ++definitions;
    times.add({time, end});
  }
};

/// The last bytes of a full chunk.
struct ChunkTrailer {
  ChunkSummary summary;
  std::uint64_t seal;  ///< Of the summary.
};

static_assert(sizeof(ChunkTrailer) == 88);

}  // namespace kernlap::trace
