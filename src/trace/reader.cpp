#include "trace/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "base/text.hpp"

namespace kernlap::trace {
namespace {

bool all_zero(std::span<const std::byte> bytes) {
  return std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; });
}

/// False if the chunk is damaged. Being cut short is not damage.
bool visit_chunk(std::span<const std::byte> bytes, std::uint32_t index,
                 const std::function<void(Decoder&, std::size_t)>& visit) {
  if (bytes.size() < sizeof(ChunkHeader)) return true;
  ChunkHeader header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  const auto sealed = static_cast<std::uint32_t>(header.seal);
  if (header.magic != kChunkMagic || header.length > chunk_size(index) - sizeof header || sealed > header.length) {
    return false;
  }
  const auto records = bytes.subspan(sizeof header, std::min<std::size_t>(header.length, bytes.size() - sizeof header));
  if (header.seal != 0 && sealed <= records.size() && seal_of(records.first(sealed), index) != header.seal) {
    return false;
  }
  try {
    Decoder decoder(records);
    visit(decoder, bytes.size());
  } catch (const Malformed&) {
    if (records.size() == header.length) return false;
  }
  return true;
}

}  // namespace

Reader::Reader(const std::filesystem::path& path)
    : name_(shell_word(path.string())), file_(path.c_str(), O_RDONLY | O_NONBLOCK) {
  if (!file_)
    throw Error(fmt::format("cannot read {}: {}. Check its path and permissions.", name_, describe_errno(errno)));
  const auto bytes = read_at(0, std::as_writable_bytes(std::span(&header_, 1)));
  const std::size_t magic_size = std::min(bytes.size(), kFileMagic.size());
  if (path.extension() == kFileExtension && all_zero(bytes.first(magic_size))) {
    header_ = {};
  } else if (magic_size == 0 || std::memcmp(bytes.data(), kFileMagic.data(), magic_size) != 0) {
    if (path.extension() == kFileExtension)
      throw Error(fmt::format("{} is not a kernlap trace, or its header has been overwritten.", name_));
    throw Error(fmt::format("{} is not a kernlap trace. Give the folder that `kernlap run` wrote.", name_));
  } else if (header_.version > kFormatVersion) {
    throw Error(
        fmt::format("{} has trace format version {}, which is newer than this kernlap reads ({}). Upgrade kernlap.",
                    name_, header_.version, kFormatVersion));
  }
}

Damage Reader::losses() const {
  return {.is_empty = header_.magic[0] == 0,
          .lost_records = header_.lost_records,
          .lost_commands = header_.lost_commands,
          .size_limit = header_.size_limit,
          .loss_errno = static_cast<int>(header_.loss_errno)};
}

Damage Reader::read(const std::function<void(Decoder&, std::size_t)>& visit) const {
  Damage damage = losses();
  std::vector<std::byte> buffer(kChunkSize);
  for (std::uint32_t index = 0; !damage.is_empty && !damage.is_cut; ++index) {
    const auto bytes = read_at(chunk_offset(index), std::span(buffer).first(chunk_size(index)));
    // Space past the counted chunks was reserved but not yet used, unless the process is still running.
    if (index > header_.chunks && all_zero(bytes.first(std::min(bytes.size(), sizeof(ChunkHeader))))) break;
    if (!visit_chunk(bytes, index, visit)) ++damage.damaged_chunks;
    damage.is_cut = bytes.size() < chunk_size(index);
  }
  return damage;
}

std::span<const std::byte> Reader::read_at(std::uint64_t offset, std::span<std::byte> buffer) const {
  const ssize_t size = pread(file_.get(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
  if (size < 0) {
    throw Error(
        fmt::format("cannot read {}: {}. Give the folder that `kernlap run` wrote.", name_, describe_errno(errno)));
  }
  return buffer.first(static_cast<std::size_t>(size));
}

}  // namespace kernlap::trace
