#include "cli/launch/elf.hpp"

#include <elf.h>

#include <cstring>
#include <fstream>

namespace kernlap::cli {

bool has_unversioned_opencl(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  const auto read = [&](std::uint64_t offset, void* target, std::size_t size) {
    return in.seekg(static_cast<std::streamoff>(offset))
        .read(static_cast<char*>(target), static_cast<std::streamsize>(size))
        .good();
  };
  Elf64_Ehdr header{};
  if (!read(0, &header, sizeof header) || std::memcmp(header.e_ident, ELFMAG "\2", SELFMAG + 1) != 0) return false;
  Elf64_Shdr section{};
  for (std::uint64_t index = 0;
       index < header.e_shnum && read(header.e_shoff + index * sizeof section, &section, sizeof section); ++index) {
    // The one string table that is loaded holds the names of dynamic symbols and of their versions.
    if (section.sh_type != SHT_STRTAB || (section.sh_flags & SHF_ALLOC) == 0) continue;
    std::string names(std::min<std::uint64_t>(section.sh_size, std::filesystem::file_size(file)), '\0');
    return read(section.sh_offset, names.data(), names.size()) && names.find("clGetPlatformIDs") != std::string::npos &&
           names.find("OPENCL_1.0") == std::string::npos;
  }
  return false;
}

}  // namespace kernlap::cli
