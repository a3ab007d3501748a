// The byte layout of one process's trace file; docs/trace-format.md specifies it in full.
//
//   0      FileHeader
//   64     chunk 0, which holds the Process record
//   4088   the bytes of device memory that the process holds now
//   4096   chunks 1, 2, ... of kChunkSize bytes each
//
// Under --keep, those chunks are in segments instead: numbered files beside this one, of which the oldest are removed.
//
// A chunk is a ChunkHeader, whole records, and a ChunkTrailer. One thread at a time appends to it, and then publishes
// the new length with a release store, so a killed process leaves only whole records. The file's mutex guards the seal.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace kernlap::trace {

inline constexpr std::array<char, 8> kFileMagic{'\x89', 'K', 'E', 'R', 'N', 'L', 'A', 'P'};
inline constexpr std::uint32_t kChunkMagic = 0x4b48'434b;  // "KCHK"
inline constexpr std::uint32_t kFormatVersion = 2;
inline constexpr std::size_t kHeadSize = 4096;
inline constexpr std::size_t kChunkSize = 65536;
inline constexpr std::string_view kFileExtension = ".klt";
/// Of a run's own file, which has the same layout. It holds samples, and the names of addresses.
inline constexpr std::string_view kRunFileExtension = ".klr";
inline constexpr std::string_view kSegmentExtension = ".kls";
inline constexpr std::string_view kDroppedExtension = ".kld";
inline constexpr std::string_view kManifestName = "kernlap.manifest";
/// A file of 8 bytes, which every process maps: twice the number of requests so far, plus 1 if the last was to record.
inline constexpr std::string_view kControlName = "kernlap.control";
inline constexpr std::size_t kHeldBytesOffset = kHeadSize - sizeof(std::uint64_t);

enum class Ending : std::uint32_t {  // NOLINT(performance-enum-size): it is stored.
  none = 0,
  exited = 1,  ///< The process has reached the end of exit().
  copied = 2,  ///< This is a snapshot, and the process ran on.
};

struct FileHeader {
  std::array<char, 8> magic;
  std::uint32_t version;
  Ending ending;
  std::uint64_t identity;  ///< Random; tells a copy of a file from another process's file.
  std::uint32_t chunks;    ///< How many follow the head.
  // Losses are counted here because a record could not be written when there is no room for records.
  std::uint32_t loss_errno;
  std::uint64_t lost_records;
  std::uint64_t lost_commands;
  std::uint64_t size_limit;  ///< The cap on the trace, once that has kept the file from growing.
  std::uint32_t segments;    ///< The number of the latest, or 0.
  std::uint32_t reserved;
};

struct ChunkHeader {
  std::uint32_t magic;
  std::uint32_t length;  ///< Bytes of records that follow.
  std::uint64_t seal;    ///< Low half: how many of those bytes are sealed. High half: their checksum.
};

static_assert(sizeof(FileHeader) == 64 && sizeof(ChunkHeader) == 16);
static_assert(std::endian::native == std::endian::little);

constexpr std::uint64_t chunk_offset(std::uint32_t index) {
  return index == 0 ? sizeof(FileHeader) : kHeadSize + std::uint64_t{index - 1} * kChunkSize;
}

constexpr std::size_t chunk_size(std::uint32_t index) {
  return index == 0 ? kHeadSize - sizeof(FileHeader) : kChunkSize;
}

/// Of a segment of the file at `path`. They count from 1, as do the chunks in each.
inline std::string segment_path(const std::string& path, std::uint32_t segment) {
  return path + '.' + std::to_string(segment) + std::string(kSegmentExtension);
}

/// Segment 0 is the file itself.
constexpr std::uint64_t chunk_offset(std::uint32_t segment, std::uint32_t index) {
  return chunk_offset(index) - (segment != 0 ? kHeadSize : 0);
}

/// The seal of `records` as the beginning of chunk `index`.
std::uint64_t seal_of(std::span<const std::byte> records, std::uint32_t index);

/// A 64-bit hash that is the same in every release. Chain calls through `seed`.
std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed = 0);

}  // namespace kernlap::trace
