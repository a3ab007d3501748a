#pragma once

#include <elf.h>

#include <functional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace kernlap::trace {

/// The segments of an executable or a shared library, in a file or in memory. The recorder and whatever later names its
/// addresses must agree on which module is which.
class ElfImage {
 public:
  /// Gives a segment's bytes, or none. They need last only until its next call.
  using Read = std::function<std::string_view(const Elf64_Phdr&)>;

  /// It has no segments unless it is a 64-bit ELF file. `file` must outlive it, and the image begins at `start`.
  static ElfImage in_file(const Descriptor& file, std::uint64_t start = 0);
  /// Of this process. `start` is where its first segment is mapped, and `bias` is what was added to its addresses.
  static ElfImage in_memory(const void* start, std::uintptr_t bias);

  std::vector<Elf64_Phdr> segments;
  Read read;

  /// The first of a type. Null if there is none.
  const Elf64_Phdr* segment(std::uint32_t type) const;
  /// The loaded segment that holds an address. Null if none does.
  const Elf64_Phdr* segment_at(std::uint64_t address) const;

  /// Its bytes, as `read` gave them. Empty if it has none.
  std::string_view build_id() const;
  /// As Module::identity.
  std::string identity() const;
};

}  // namespace kernlap::trace
