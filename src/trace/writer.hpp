// Writes a trace file from inside the traced process. A failure is counted as a loss, never thrown or signalled.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "trace/destination.hpp"
#include "trace/encoder.hpp"
#include "trace/layout.hpp"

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

/// One process's file. It holds no descriptor, because programs close and reuse those. Thread-safe.
class File {
 public:
  File(const Destination& destination, Nanoseconds time, Process process, SizeLimit limit = {},
       std::string_view extension = kFileExtension);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::string& path() const { return path_; }

  /// Seals and unmaps `full`, if given, and maps a new chunk. Null if there is no room for one.
  ChunkHeader* exchange(ChunkHeader* full);

  /// Seals what has been written so far, and marks the process as having exited. Writers may go on.
  void mark_exited();

  void count_loss(Kind kind);

 private:
  struct OpenChunk {
    ChunkHeader* header;
    std::uint32_t index;
  };

  std::string path_;
  std::string path_after_move_;
  SizeLimit limit_;
  FileHeader* header_ = nullptr;
  std::mutex mutex_;
  std::vector<OpenChunk> open_;
};

/// Appends to a file with no lock, allocation or system call, except between chunks. For one thread at a time.
class Writer {
 public:
  explicit Writer(File& file) : file_(file) {}

  /// Attributes the records that follow to the calling thread, under `id`.
  void adopt_thread(Id id);

  template <class Record>
  [[gnu::flatten]] void write(Nanoseconds time, Record&& record) {
    if (Encoder::size_bound(record) > room_ && !open_chunk()) return file_.count_loss(record.kKind);
    append(time, record);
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
    return chunk_ != nullptr ? reinterpret_cast<std::byte*>(chunk_ + 1) + (kCapacity - room_) : nullptr;
  }

 private:
  static constexpr std::size_t kCapacity = kChunkSize - sizeof(ChunkHeader);

  template <class Record>
  void append(Nanoseconds time, Record& record) {
    room_ -= Encoder::encode(reinterpret_cast<std::byte*>(chunk_ + 1) + (kCapacity - room_), time - time_, record);
    time_ = time;
    std::atomic_ref(chunk_->length).store(static_cast<std::uint32_t>(kCapacity - room_), std::memory_order_release);
  }

  bool open_chunk();
  void append_thread();

  File& file_;
  ChunkHeader* chunk_ = nullptr;
  std::size_t room_ = 0;
  Nanoseconds time_ = 0;
  Id thread_ = 0;
  unsigned skips_before_retry_ = 0;
  std::uint64_t chunks_opened_ = 0;
};

}  // namespace kernlap::trace
