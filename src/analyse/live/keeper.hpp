// `run --keep`: drops the oldest segments of one run's files.
#pragma once

#include "trace/reader.hpp"
#include "trace/writer.hpp"

namespace kernlap::live {

/// One of the two is 0.
struct Keep {
  Nanoseconds time = 0;
  std::uint64_t bytes = 0;

  explicit operator bool() const { return time != 0 || bytes != 0; }
  /// Segments that are small beside what is kept.
  trace::Segmenting segmenting() const;
};

/// Failures throw Error, and leave the trace whole.
class Keeper {
 public:
  Keeper(Keep keep, trace::SizeLimit limit) : keep_(keep), limit_(limit) {}

  /// Whether any of these, which are all of one run's files, has something to drop.
  bool look_at(std::span<const std::filesystem::path> files);
  /// Drops that. It stores what the rest needs, and the totals, before it removes anything.
  void drop();
  /// When to look again.
  Nanoseconds interval() const { return interval_; }

 private:
  struct Segment {
    const trace::Reader* reader;
    std::uint32_t number;
    std::uint64_t bytes;
    Nanoseconds end;  ///< Of its records, and of those before it in its file.
    bool is_droppable;
  };
  std::vector<Segment> list_segments();
  void choose_interval(std::uint64_t bytes);
  void carry_over(const trace::Reader& reader, std::uint32_t first_kept, trace::DroppedPart& part);
  void remove_files(const trace::Reader& reader, std::uint32_t first_kept) const;

  const Keep keep_;
  const trace::SizeLimit limit_;
  trace::IndexCache cache_;
  trace::OpenFiles open_;
  std::map<std::uint64_t, std::uint32_t> first_kept_;       ///< Of the files that have something to drop, by identity.
  std::map<std::uint64_t, std::uint32_t> latest_segments_;  ///< At the last look.
  Nanoseconds last_look_ = 0;
  std::uint64_t last_bytes_ = 0;
  Nanoseconds interval_ = 10'000'000;
};

}  // namespace kernlap::live
