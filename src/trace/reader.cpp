#include "trace/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <set>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "trace/folder.hpp"
#include "trace/locks.hpp"

namespace kernlap::trace {
namespace {

bool all_zero(std::span<const std::byte> bytes) {
  return std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; });
}

std::uint64_t size_of(const Descriptor& file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
}

std::span<std::byte> read_into(std::span<std::byte> buffer, const Descriptor& file, std::uint64_t offset,
                               const std::string& name) {
  const ssize_t size = pread(file.get(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
  if (size < 0) {
    throw Error(
        fmt::format("cannot read {}: {}. Give the folder that `kernlap run` wrote.", name, describe_errno(errno)));
  }
  return buffer.first(static_cast<std::size_t>(size));
}

/// The same for bytes that a process may be writing, whose first `announcing` bytes say which of the rest are there.
/// Those are read first, because one copy may load its bytes in any order, and on Arm would see old ones behind new.
std::span<std::byte> read_in_order(std::span<std::byte> buffer, std::size_t announcing, const Descriptor& file,
                                   std::uint64_t offset, const std::string& name) {
  const std::span<std::byte> first = read_into(buffer.first(announcing), file, offset, name);
  if (first.size() < announcing) return first;
#ifndef __SANITIZE_THREAD__  // It refuses fences.
  std::atomic_thread_fence(std::memory_order_acquire);
#endif
  return buffer.first(announcing + read_into(buffer.subspan(announcing), file, offset + announcing, name).size());
}

ChunkHeader header_in(std::span<const std::byte> chunk) {
  ChunkHeader header{};
  if (chunk.size() >= sizeof header) std::memcpy(&header, chunk.data(), sizeof header);
  return header;
}

/// Being cut short is not damage.
bool is_sound(std::span<const std::byte> chunk, std::uint32_t index) {
  if (chunk.size() < sizeof(ChunkHeader)) return true;
  const ChunkHeader header = header_in(chunk);
  const auto sealed = static_cast<std::uint32_t>(header.seal);
  const std::span<const std::byte> records = chunk.subspan(sizeof header);
  return header.magic == kChunkMagic && header.length <= chunk_size(index) - sizeof header && sealed <= header.length &&
         (header.seal == 0 || sealed > records.size() || seal_of(records.first(sealed), index) == header.seal);
}

template <class... Records>
void add_to_summary(ChunkSummary& summary, Decoder& record) {
  const bool is_special =
      ((record.kind() == Records::kKind && (summary.add(record.time(), record.read<Records>()), true)) || ...);
  if (!is_special) summary.add(record.kind(), record.time(), record.time());
}

bool is_plausible(const ChunkSummary& summary) {
  return summary.records <= kChunkSize && summary.times.least >= 0 && summary.times.least <= summary.opened &&
         summary.opened <= summary.times.greatest && summary.times.greatest < kMaxTime;
}

}  // namespace

Reader::Reader(const std::filesystem::path& path) : path_(path), name_(shell_word(path.string())), head_(kHeadSize) {
  const Descriptor file = open();
  is_being_written_ = is_in_use(file);
  head_.resize(read_in_order(head_, kFileMagic.size(), file, 0, name_).size());
  size_ = size_of(file);
  const auto magic = std::span(head_).first(std::min(head_.size(), kFileMagic.size()));
  if (path.extension() == kFileExtension && all_zero(magic)) return;
  if (magic.empty() || std::memcmp(magic.data(), kFileMagic.data(), magic.size()) != 0) {
    if (path.extension() == kFileExtension)
      throw Error(fmt::format("{} is not a kernlap trace, or its header has been overwritten.", name_));
    throw Error(fmt::format("{} is not a kernlap trace. Give the folder that `kernlap run` wrote.", name_));
  }
  std::memcpy(&header_, head_.data(), std::min(head_.size(), sizeof header_));
  if (header_.version > kFormatVersion) {
    throw Error(
        fmt::format("{} has trace format version {}, which is newer than this kernlap reads ({}). Upgrade kernlap.",
                    name_, header_.version, kFormatVersion));
  }
  for (std::uint32_t number = header_.version > 1 ? header_.segments : 0; number > 0; --number) {
    Descriptor segment(segment_path(path.string(), number).c_str(), O_RDONLY | O_NONBLOCK);
    if (!segment && errno == ENOENT) break;
    if (!segment) throw Error(fmt::format("cannot read a segment of {}: {}.", name_, describe_errno(errno)));
    segments_.emplace(number, std::move(segment));
  }
}

Descriptor Reader::open() const {
  Descriptor file(path_.c_str(), O_RDONLY | O_NONBLOCK);
  if (!file)
    throw Error(fmt::format("cannot read {}: {}. Check its path and permissions.", name_, describe_errno(errno)));
  return file;
}

void Reader::take_in(const DroppedData& dropped) {
  const auto part = dropped.parts.find(header_.identity);
  if (part == dropped.parts.end()) return;
  dropped_ = part->second;
  segments_.erase(segments_.begin(), segments_.lower_bound(dropped_->first_segment));
}

std::int64_t Reader::held_bytes() const {
  std::int64_t bytes = 0;
  if (header_.version > 1 && head_.size() == kHeadSize) std::memcpy(&bytes, &head_[kHeldBytesOffset], sizeof bytes);
  return bytes;
}

Damage Reader::losses() const {
  const bool is_empty = header_.magic[0] == 0;
  const std::uint64_t first_segment = dropped_ ? dropped_->first_segment : 1;
  const auto is_ragged = [](const auto& segment) { return size_of(segment.second) % kChunkSize != 0; };
  const bool lacks_segments = header_.version > 1 && first_segment + segments_.size() <= header_.segments;
  const bool is_cut = size_ < kHeadSize + std::uint64_t{header_.chunks} * kChunkSize || lacks_segments ||
                      (!is_being_written_ && std::ranges::any_of(segments_, is_ragged));
  return {.is_empty = is_empty,
          .is_cut = is_cut && !is_empty,
          .lost_records = header_.lost_records,
          .lost_commands = header_.lost_commands,
          .size_limit = header_.size_limit,
          .loss_errno = static_cast<int>(header_.loss_errno)};
}

std::vector<ChunkEntry> Reader::places() const {
  if (header_.magic[0] == 0) return {};
  std::vector<ChunkEntry> chunks(1);
  if (dropped_) chunks.push_back({.index = 1});
  Cursor cursor(*this);
  const auto add = [&](std::uint32_t segment, std::uint64_t size, std::uint64_t counted) {
    for (std::uint32_t index = 1; chunk_offset(segment, index) < size; ++index) {
      // Space past the counted chunks was reserved but not yet used, unless the process is still running.
      if (index > counted &&
          header_in(cursor.read_at(segment, chunk_offset(segment, index), sizeof(ChunkHeader))).magic == 0)
        break;
      chunks.push_back({segment, index});
    }
  };
  if (!dropped_) add(0, size_, header_.chunks);
  for (const auto& [number, file] : segments_) {
    const std::uint64_t size = size_of(file);
    add(number, size, std::max<std::uint64_t>(size / kChunkSize, 1) - 1);
  }
  return chunks;
}

std::vector<ChunkEntry> Reader::index(IndexCache* cache) const {
  std::vector<ChunkEntry> chunks = places();
  std::vector<ChunkEntry*> unknown;
  Cursor cursor(*this);
  for (ChunkEntry& chunk : chunks) {
    std::vector<ChunkEntry> none;
    std::vector<ChunkEntry>& known = cache != nullptr ? (*cache)[{header_.identity, chunk.segment}] : none;
    if (chunk.index < known.size() && known[chunk.index].summary.records > 0) {
      chunk = known[chunk.index];
    } else if (cursor.read_summary(chunk)) {
      if (cache != nullptr && known.size() <= chunk.index) known.resize(chunk.index + 1);
      if (cache != nullptr) known[chunk.index] = chunk;
    } else {
      unknown.push_back(&chunk);
    }
  }
  if (cache != nullptr && dropped_) {
    cache->erase(cache->upper_bound({header_.identity, 0}),
                 cache->lower_bound({header_.identity, dropped_->first_segment}));
  }
  constexpr std::size_t kChunksForAThread = 64;
  for_each_on(usable_cores(), (unknown.size() + kChunksForAThread - 1) / kChunksForAThread, [&](std::size_t part) {
    Cursor own(*this);
    const auto rest = std::span(unknown).subspan(part * kChunksForAThread);
    for (ChunkEntry* chunk : rest.first(std::min(rest.size(), kChunksForAThread))) own.scan(*chunk);
  });
  return chunks;
}

Damage Reader::read(const std::function<void(Decoder&)>& visit) const {
  Damage damage = losses();
  Cursor cursor(*this);
  for (const ChunkEntry& chunk : places()) damage.damaged_chunks += cursor.visit(chunk, visit) ? 0 : 1;
  return damage;
}

std::span<const std::byte> Reader::Cursor::read_at(std::uint32_t segment, std::uint64_t offset, std::size_t size) {
  if (segment == 0 && offset < kHeadSize)
    return std::span(reader_.head_).subspan(std::min<std::size_t>(offset, reader_.head_.size()));
  if (segment == 0 && !file_) file_ = reader_.open();
  buffer_.resize(std::max(buffer_.size(), size));
  const Descriptor& file = segment == 0 ? *file_ : reader_.segments_.at(segment);
  const std::span<std::byte> buffer = std::span(buffer_).first(size);
  return size == kChunkSize ? read_in_order(buffer, sizeof(ChunkHeader), file, offset, reader_.name_)
                            : read_into(buffer, file, offset, reader_.name_);
}

std::span<const std::byte> Reader::Cursor::bytes_of(const ChunkEntry& chunk) {
  const auto read = [&] { return read_at(chunk.segment, chunk_offset(chunk.segment, chunk.index), kChunkSize); };
  std::span<const std::byte> bytes = read();
  // Its writer may have sealed it in the middle of the first reading.
  is_sound_ = is_sound(bytes, chunk.index) || is_sound(bytes = read(), chunk.index);
  return bytes;
}

bool Reader::Cursor::visit(const ChunkEntry& chunk, const std::function<void(Decoder&)>& visit) {
  std::span<const std::byte> records;
  bool is_cut = false;
  if (is_carried(chunk)) {
    records = reader_.dropped()->records.bytes();
  } else {
    const std::span<const std::byte> bytes = bytes_of(chunk);
    if (!is_sound_ || bytes.size() < sizeof(ChunkHeader)) return is_sound_;
    header_ = header_in(bytes);
    records = bytes.subspan(sizeof(ChunkHeader));
    is_cut = records.size() < header_.length;
    records = records.first(std::min<std::size_t>({records.size(), header_.length, chunk.length}));
  }
  try {
    Decoder decoder(records, reader_.header_.version > 1);
    visit(decoder);
  } catch (const Malformed&) {
    return is_cut;
  }
  return true;
}

bool Reader::Cursor::read_summary(ChunkEntry& chunk) {
  if (reader_.header_.version < 2 || chunk.index == 0 || is_carried(chunk)) return false;
  ChunkTrailer trailer{};
  const std::span<const std::byte> bytes =
      read_at(chunk.segment, chunk_offset(chunk.segment, chunk.index + 1) - sizeof trailer, sizeof trailer);
  if (bytes.size() < sizeof trailer) return false;
  std::memcpy(&trailer, bytes.data(), sizeof trailer);
  if (trailer.seal != seal_of(bytes.first(sizeof trailer.summary), chunk.index) || !is_plausible(trailer.summary))
    return false;
  chunk.summary = trailer.summary;
  return true;
}

void Reader::Cursor::scan(ChunkEntry& chunk) {
  header_ = {};
  chunk.is_damaged = !visit(chunk, [&](Decoder& records) {
    while (records.next()) {
      add_to_summary<Call, Command, Completion, Span, Task, Repeats, Capture, UserEvent, Signal>(chunk.summary,
                                                                                                 records);
    }
  });
  chunk.length = header_.length;
  // In version 1, only its room can tell a chunk that was sealed at exit from a full one.
  chunk.is_open = reader_.header_.version > 1 || header_.seal == 0 || header_.length < kChunkSize - 2 * kMaxTextSize;
}

OpenFiles open_files(std::span<const std::filesystem::path> files, DamageList& damages) {
  OpenFiles open;
  std::set<std::uint64_t> identities;
  std::optional<Error> first_error;
  std::set<std::filesystem::path> of_runs;
  for (const std::filesystem::path& file : files) {
    of_runs.insert(dropped_file_of(file));
    try {
      Reader reader(file);
      const bool is_starting = reader.header().magic[0] == 0 && reader.is_being_written();
      if (!is_starting && (reader.header().identity == 0 || identities.insert(reader.header().identity).second))
        open.readers.push_back(std::move(reader));
    } catch (const Error& error) {
      if (file.extension() != kFileExtension && file.extension() != kRunFileExtension) throw;
      if (std::error_code gone; !exists(file, gone) && exists(dropped_file_of(file), gone)) continue;
      damages.add_unreadable(error.what());
      if (!first_error) first_error = error;
    }
  }
  if (open.readers.empty() && first_error) throw Error(*first_error);
  for (const std::filesystem::path& path : of_runs) {
    try {
      DroppedData dropped = DroppedData::read(path);
      if (!dropped.parts.empty() || !dropped.totals.empty()) open.dropped.emplace(path, std::move(dropped));
    } catch (const Error& error) {
      damages.add_unreadable(error.what());
    }
  }
  std::erase_if(open.readers, [&](Reader& reader) {
    if (const auto dropped = open.dropped.find(dropped_file_of(reader.path())); dropped != open.dropped.end())
      reader.take_in(dropped->second);
    return reader.dropped() != nullptr && reader.dropped()->first_segment == DroppedPart::kNoSegment;
  });
  return open;
}

}  // namespace kernlap::trace
