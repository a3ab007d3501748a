#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "base/descriptor.hpp"
#include "trace/damage.hpp"
#include "trace/decoder.hpp"
#include "trace/layout.hpp"

namespace kernlap::trace {

/// Reads one process's file, which may be damaged, cut short, or still growing.
class Reader {
 public:
  /// Throws Error if the file cannot be read, is no trace, or is of a newer format.
  explicit Reader(const std::filesystem::path& path);

  /// All zero if the process could not write even this.
  const FileHeader& header() const { return header_; }
  /// The file's path, for messages.
  const std::string& name() const { return name_; }

  /// What the process itself knew to be lost, which takes no reading.
  Damage losses() const;

  /// Gives `visit` each chunk that is not known to be damaged, in order, with its size in the file. A chunk for which
  /// `visit` throws Malformed counts as damaged.
  Damage read(const std::function<void(Decoder&, std::size_t size)>& visit) const;

 private:
  std::span<const std::byte> read_at(std::uint64_t offset, std::span<std::byte> buffer) const;

  std::string name_;
  Descriptor file_;
  FileHeader header_{};
};

}  // namespace kernlap::trace
