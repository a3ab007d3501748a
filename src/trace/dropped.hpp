// What is left of the data that `run --keep` has dropped: the records that later ones need, and totals. Each run has
// one file of it, which is replaced whole before any segment is removed.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "trace/decoder.hpp"

namespace kernlap::trace {

/// Records in full, as in a chunk of any length.
class RecordList {
 public:
  template <class Record>
  void add(Nanoseconds time, Record record) {
    const std::size_t size = bytes_.size();
    bytes_.resize(size + Encoder::size_bound(record));
    bytes_.resize(size + Encoder::encode(&bytes_[size], time - time_, record));
    time_ = time;
  }
  /// One that is in full, whatever its kind, and has not been read.
  void add(const Decoder& record);

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
  Nanoseconds time_ = 0;
};

/// Of one file.
struct DroppedPart {
  static constexpr std::uint32_t kNoSegment = UINT32_MAX;  ///< The whole process is gone.

  std::uint32_t first_segment = 1;  ///< That is left.
  Nanoseconds until = 0;
  bool had_commands = false;
  RecordList records;
};

struct DroppedTotal {
  std::int64_t count = 0;
  std::int64_t timed = 0;
  Nanoseconds total = 0;
  Nanoseconds shortest = 0;  ///< These two mean nothing if none was timed.
  Nanoseconds longest = 0;
  bool is_estimate = false;

  void add(const DroppedTotal& more);
};
/// By subject and name.
using DroppedTotals = std::map<std::pair<std::string, std::string>, DroppedTotal>;

struct DroppedData {
  std::map<std::uint64_t, DroppedPart> parts;  ///< By the file's identity.
  DroppedTotals totals;

  /// Empty if there is no such file. Throws Error if it is damaged.
  static DroppedData read(const std::filesystem::path& path);
  /// Throws Error.
  void write(const std::filesystem::path& path) const;
};

/// Gathers the records that outlast the chunks that they are in.
class Carry {
 public:
  /// In the file's order.
  void add(Decoder& chunk);
  /// Without those that nothing can need any more.
  RecordList finish() const;

 private:
  RecordList lasting_;
};

}  // namespace kernlap::trace
