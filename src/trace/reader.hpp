#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "base/descriptor.hpp"
#include "trace/chunk_summary.hpp"
#include "trace/damage.hpp"
#include "trace/dropped.hpp"
#include "trace/layout.hpp"

namespace kernlap::trace {

/// One chunk, as it was when its file was indexed.
struct ChunkEntry {
  std::uint32_t segment = 0;
  std::uint32_t index = 0;
  std::uint32_t length = kChunkSize;  ///< No more of its records are read than this.
  bool is_open = false;               ///< Its thread has not gone on to another.
  bool is_damaged = false;
  ChunkSummary summary = {};
};

/// Spares those who index a growing trace again and again from reading its full chunks' summaries each time. By a
/// file's identity and segment.
using IndexCache = std::map<std::pair<std::uint64_t, std::uint32_t>, std::vector<ChunkEntry>>;

/// Reads one process's file, which may be damaged, cut short, or still growing. It holds the file's segments open, so
/// those may be dropped meanwhile. Its const functions are thread-safe.
class Reader {
 public:
  /// Throws Error if the file cannot be read, is no trace, or is of a newer format.
  explicit Reader(const std::filesystem::path& path);

  /// Lets what its run carried over stand in for the segments that were dropped. `dropped` must have been read after
  /// this was made, or it may not cover all that is gone.
  void take_in(const DroppedData& dropped);
  /// Null if nothing was dropped.
  const DroppedPart* dropped() const { return dropped_ ? &*dropped_ : nullptr; }

  /// All zero if the process could not write even this.
  const FileHeader& header() const { return header_; }
  const std::filesystem::path& path() const { return path_; }
  /// The file's path, for messages.
  const std::string& name() const { return name_; }
  bool is_being_written() const { return is_being_written_; }
  /// The device memory that its process holds now. A trace of version 1 does not say.
  std::int64_t held_bytes() const;
  const std::map<std::uint32_t, Descriptor>& segments() const { return segments_; }

  /// What is known to be lost without reading any chunk.
  Damage losses() const;

  /// Its chunks, in order, without their summaries.
  std::vector<ChunkEntry> places() const;
  /// With them. It reads only the chunks that have none stored.
  std::vector<ChunkEntry> index(IndexCache* cache = nullptr) const;

  /// For one thread.
  class Cursor {
   public:
    explicit Cursor(const Reader& reader) : reader_(reader) {}
    /// False if the chunk is damaged, or `visit` throws Malformed. Throws Error if the file has gone.
    bool visit(const ChunkEntry& chunk, const std::function<void(Decoder&)>& visit);
    /// The whole chunk. It lasts until the next call.
    std::span<const std::byte> bytes_of(const ChunkEntry& chunk);
    /// Whether it is no real chunk, but the records that were carried over from dropped ones.
    bool is_carried(const ChunkEntry& chunk) const {
      return reader_.dropped_ && chunk.segment == 0 && chunk.index == 1;
    }

   private:
    friend Reader;
    std::span<const std::byte> read_at(std::uint32_t segment, std::uint64_t offset, std::size_t size);
    bool read_summary(ChunkEntry& chunk);
    void scan(ChunkEntry& chunk);

    const Reader& reader_;
    std::optional<Descriptor> file_;
    std::vector<std::byte> buffer_;
    ChunkHeader header_{};  ///< These two are of the chunk that was read last.
    bool is_sound_ = false;
  };

  /// Gives `visit` each chunk that is not known to be damaged, in order.
  Damage read(const std::function<void(Decoder&)>& visit) const;

 private:
  Descriptor open() const;

  std::filesystem::path path_;
  std::string name_;
  std::vector<std::byte> head_;
  FileHeader header_{};
  std::uint64_t size_ = 0;
  bool is_being_written_ = false;
  std::map<std::uint32_t, Descriptor> segments_;
  std::optional<DroppedPart> dropped_;
};

struct OpenFiles {
  std::vector<Reader> readers;
  std::map<std::filesystem::path, DroppedData> dropped;  ///< Of those files' runs, by its own file's path.
};

/// Opens files so that together they are whole, even while old data is being dropped. It leaves out copies, and
/// processes that were dropped entirely. One bad file does not hide the others, and goes into `damages`. Without any
/// others, its fault is thrown as an Error.
OpenFiles open_files(std::span<const std::filesystem::path> files, DamageList& damages);

}  // namespace kernlap::trace
