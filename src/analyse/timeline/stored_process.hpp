#pragma once

#include <mutex>
#include <set>

#include "analyse/timeline/process_builder.hpp"
#include "analyse/timeline/stack_loader.hpp"
#include "trace/reader.hpp"

namespace kernlap::timeline {

/// One process's file, indexed and with its definitions read, from which any slice can be loaded. Its times are those
/// of its host's clock. Its const functions are thread-safe.
class StoredProcess {
 public:
  /// Only chunks before `segment_limit` count. Later ones still give definitions, and the ends of commands.
  StoredProcess(trace::Reader reader, trace::IndexCache* cache, StackLoader* stacks, std::uint32_t segment_limit);

  const trace::Reader& reader() const { return reader_; }
  /// It has the process's true `begin` and `end`, and no activity.
  const ProcessBuilder& definitions() const { return definitions_; }
  bool has_records() const { return records_ > 1; }
  std::size_t records() const { return records_; }
  /// When it was loaded or forked, even if that part has been dropped.
  Nanoseconds start() const { return start_; }
  /// As far as it has been read.
  trace::Damage damage() const;

  struct Mark {
    Nanoseconds time;
    std::size_t records;  ///< About how many came since the mark before.
  };
  /// In order. They cover a stretch, and enough around it for margins.
  std::vector<Mark> marks(Nanoseconds from, Nanoseconds to) const;
  /// Slices of about `records` each that cover a stretch, with how many each really has.
  std::vector<std::pair<Slice, std::size_t>> cut(Nanoseconds from, Nanoseconds to, std::size_t records) const;
  Slice whole() const { return with_neighbours({}); }

  Process load(const Slice& slice) const;

 private:
  Slice with_neighbours(Slice slice) const;
  void visit(trace::Reader::Cursor& cursor, const trace::ChunkEntry& chunk,
             const std::function<void(trace::Decoder&)>& visit) const;
  void add_earlier_records(ProcessBuilder& builder, trace::Reader::Cursor& cursor, const Slice& slice) const;

  trace::Reader reader_;
  std::vector<trace::ChunkEntry> chunks_;
  std::span<const trace::ChunkEntry> counted_;
  ProcessBuilder definitions_;
  std::vector<Sample> samples_;
  std::shared_ptr<const std::vector<Frame>> frames_;
  Nanoseconds start_ = 0;
  std::size_t records_ = 0;
  std::size_t definition_count_ = 0;

  mutable std::mutex mutex_;
  mutable std::set<const trace::ChunkEntry*> damaged_;
};

}  // namespace kernlap::timeline
