#include "record/annotate/hidden_symbol.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <cstring>
#include <span>

#include "base/descriptor.hpp"
#include "base/unobtrusive.hpp"

namespace kernlap::annotate {
namespace {

/// Empty unless all of it lies in the file.
template <class Item>
std::span<const Item> table_in(std::span<const std::byte> file, std::uint64_t offset, std::uint64_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset || offset % alignof(Item) != 0) return {};
  return {reinterpret_cast<const Item*>(file.data() + offset), bytes / sizeof(Item)};
}

/// 0 if there is none.
std::uint64_t address_of_pointer(std::span<const std::byte> file, std::string_view name) {
  const auto header = table_in<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr));
  if (header.empty()) return 0;
  const auto sections = table_in<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB || section.sh_link >= sections.size()) continue;
    const auto names = table_in<char>(file, sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
    for (const Elf64_Sym& symbol : table_in<Elf64_Sym>(file, section.sh_offset, section.sh_size)) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_size != sizeof(void*)) continue;
      if (symbol.st_name + name.size() >= names.size()) continue;
      const char* text = &names[symbol.st_name];
      if (std::string_view(text, name.size()) == name && text[name.size()] == '\0') return symbol.st_value;
    }
  }
  return 0;
}

/// Whether the loaded object begins as the file does, which holds its build id: the file may have been replaced.
bool is_file_of(std::span<const std::byte> file, const dl_find_object& object) {
  constexpr std::size_t kCompared = 1024;
  return file.size() >= kCompared && std::memcmp(file.data(), object.dlfo_map_start, kCompared) == 0;
}

}  // namespace

void* read_hidden_pointer(const void* neighbour, std::string_view name) noexcept {
  const Unobtrusive unobtrusive;
  dl_find_object object{};
  if (_dl_find_object(const_cast<void*>(neighbour), &object) != 0) return nullptr;
  const link_map& loaded = *object.dlfo_link_map;
  const Descriptor descriptor(*loaded.l_name != '\0' ? loaded.l_name : "/proc/self/exe", O_RDONLY);
  struct stat status{};
  if (!descriptor || fstat(descriptor.get(), &status) != 0) return nullptr;
  const auto size = static_cast<std::size_t>(status.st_size);
  void* mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor.get(), 0);
  if (mapping == MAP_FAILED) return nullptr;
  const std::span file(static_cast<const std::byte*>(mapping), size);
  const std::uint64_t address = is_file_of(file, object) ? address_of_pointer(file, name) : 0;
  munmap(mapping, size);
  return address != 0 ? *reinterpret_cast<void**>(loaded.l_addr + address) : nullptr;
}

}  // namespace kernlap::annotate
