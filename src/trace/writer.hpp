// Writes a trace file from inside the traced process. A failure is counted as a loss, never thrown or signalled.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "trace/chunk_summary.hpp"
#include "trace/destination.hpp"
#include "trace/layout.hpp"
#include "trace/shortener.hpp"

namespace kernlap::trace {

/// A cap on the bytes of several files together.
struct SizeLimit {
  std::uint64_t most = 0;
  std::uint64_t* used = nullptr;  ///< Atomic, and shared between processes. Null for no cap.

  /// Counts in the 8 bytes of the file at `path`, or for this process alone if that is gone.
  static SizeLimit shared_through(const char* path, std::uint64_t most);

  /// False, counting nothing, if the bytes do not fit.
  bool take(std::uint64_t bytes) const;
  /// Counts bytes whether they fit or not.
  void add(std::int64_t bytes) const;
};

/// When a file begins its next segment.
struct Segmenting {
  std::uint32_t most_chunks = 0;  ///< That are full. 0 for a file without segments.
  Nanoseconds period = 0;         ///< 0 for none.
};

/// One process's file. It holds no descriptor, because programs close and reuse those. Thread-safe.
class File {
 public:
  File(const Destination& destination, Nanoseconds time, Process process, SizeLimit limit = {},
       Segmenting segmenting = {}, std::string_view extension = kFileExtension);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::string& path() const { return path_; }

  struct Chunk {
    ChunkHeader* header = nullptr;
    std::uint32_t index = 0;
    std::uint32_t segment = 0;
    Nanoseconds deadline = std::numeric_limits<Nanoseconds>::max();
  };
  /// Seals and unmaps `full`, if it has a header, and maps a new chunk. That has none if there is no room.
  Chunk exchange(const Chunk& full, const ChunkSummary& summary);
  /// Whether a record of this time belongs in a later segment. An old one may be dropped at any moment.
  bool is_outdated(const Chunk& chunk, Nanoseconds time) const {
    return time >= chunk.deadline || chunk.segment != segment_.load(std::memory_order_relaxed);
  }

  /// Seals what has been written so far, and marks the process as having exited. Writers may go on.
  void mark_exited();

  void count_loss(Kind kind);
  /// For `kernlap top`.
  void add_held_bytes(std::int64_t bytes);

 private:
  Chunk map_next_chunk();

  std::string path_;
  std::string path_after_move_;
  SizeLimit limit_;
  FileHeader* header_ = nullptr;
  std::mutex mutex_;
  std::vector<Chunk> open_;
  Segmenting segmenting_;
  Chunk last_;
  std::uint32_t filled_ = 0;  ///< The full chunks of its segment.
  std::atomic<std::uint32_t> segment_{0};
};

/// Appends to a file with no lock, allocation or system call, except between chunks. For one thread at a time.
class Writer {
 public:
  explicit Writer(File& file) : file_(file) {}

  /// Attributes the records that follow to the calling thread, under `id`.
  void adopt_thread(Id id);

  template <class Record>
  [[gnu::flatten]] void write(Nanoseconds time, Record&& record) {
    if (!has_room(time, record) && !open_chunk()) return file_.count_loss(record.kKind);
    append(time, record);
  }
  [[gnu::flatten]] void write(UntimedCall call) {
    if (!has_room(time_, call) && !open_chunk()) return file_.count_loss(call.kKind);
    append(time_, call);
  }

  /// That of the last record.
  Nanoseconds time() const { return time_; }
  /// Whether a record that has been written may still be changed to last until `time`. If so, the chunk says it does.
  bool extend_to(Nanoseconds time) {
    if (file_.is_outdated(chunk_, time)) return false;
    summary_.times.add(time);
    return true;
  }

  /// It changes with every record, and is never the same twice.
  struct Position {
    std::uint64_t chunks_opened = 0;
    std::size_t room = 0;
    bool operator==(const Position&) const = default;
  };
  Position position() const { return {chunks_opened_, room_}; }
  /// Just past the last record. Null if the last record was lost.
  std::byte* end() const {
    return chunk_.header != nullptr ? reinterpret_cast<std::byte*>(chunk_.header + 1) + (kCapacity - room_) : nullptr;
  }

 private:
  static constexpr std::size_t kCapacity = kChunkSize - sizeof(ChunkHeader) - sizeof(ChunkTrailer);

  template <class Record>
  bool has_room(Nanoseconds time, Record& record) const {
    return Encoder::size_bound(record) <= room_ && !file_.is_outdated(chunk_, time);
  }

  template <class Record>
  void append(Nanoseconds time, Record& record) {
    room_ -=
        shortener_.encode(reinterpret_cast<std::byte*>(chunk_.header + 1) + (kCapacity - room_), time - time_, record);
    time_ = time;
    summary_.add(time, record);
    std::atomic_ref(chunk_.header->length)
        .store(static_cast<std::uint32_t>(kCapacity - room_), std::memory_order_release);
  }

  bool open_chunk();
  void append_thread();

  File& file_;
  File::Chunk chunk_;
  std::size_t room_ = 0;
  Nanoseconds time_ = 0;
  Id thread_ = 0;
  unsigned skips_before_retry_ = 0;
  std::uint64_t chunks_opened_ = 0;
  ChunkSummary summary_;
  Shortener shortener_;
};

}  // namespace kernlap::trace
