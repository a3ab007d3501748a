#include "trace/elf_image.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "trace/layout.hpp"

namespace kernlap::trace {
namespace {

/// Linkers put the list of segments in the first page, which is all that is known to be mapped.
constexpr std::size_t kFirstPage = 4096;

std::vector<Elf64_Phdr> segments_in(const char* first_page) {
  Elf64_Ehdr header{};
  std::memcpy(&header, first_page, sizeof header);
  const std::size_t size = header.e_phnum * sizeof(Elf64_Phdr);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 || size == 0 ||
      header.e_phoff > kFirstPage || size > kFirstPage - header.e_phoff)
    return {};
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  std::memcpy(segments.data(), first_page + header.e_phoff, size);
  return segments;
}

std::string in_hexadecimal(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return text;
}

}  // namespace

ElfImage ElfImage::in_file(const Descriptor& file, std::uint64_t start) {
  std::array<char, kFirstPage> page{};
  if (pread(file.get(), page.data(), page.size(), static_cast<off_t>(start)) < 0) return {};
  // Not mapped, because a file that was cut short meanwhile would end this process.
  return {segments_in(page.data()), [&file, start, buffer = std::string()](const Elf64_Phdr& segment) mutable {
            constexpr std::uint64_t kLargestRead = 0x7fff'f000;
            buffer.resize(segment.p_filesz <= kLargestRead ? segment.p_filesz : 0);
            const ssize_t size =
                pread(file.get(), buffer.data(), buffer.size(), static_cast<off_t>(start + segment.p_offset));
            return size == std::ssize(buffer) ? std::string_view(buffer) : std::string_view();
          }};
}

ElfImage ElfImage::in_memory(const void* start, std::uintptr_t bias) {
  return {segments_in(static_cast<const char*>(start)), [bias](const Elf64_Phdr& segment) {
            if ((segment.p_flags & PF_R) == 0) return std::string_view();
            return std::string_view(reinterpret_cast<const char*>(bias + segment.p_vaddr), segment.p_filesz);
          }};
}

const Elf64_Phdr* ElfImage::segment(std::uint32_t type) const {
  const auto found = std::ranges::find(segments, type, &Elf64_Phdr::p_type);
  return found != segments.end() ? &*found : nullptr;
}

const Elf64_Phdr* ElfImage::segment_at(std::uint64_t address) const {
  const auto found = std::ranges::find_if(segments, [&](const Elf64_Phdr& candidate) {
    return candidate.p_type == PT_LOAD && address - candidate.p_vaddr < candidate.p_filesz;
  });
  return found != segments.end() ? &*found : nullptr;
}

std::string_view ElfImage::build_id() const {
  for (const Elf64_Phdr& notes : segments) {
    if (notes.p_type != PT_NOTE || segment_at(notes.p_vaddr) == nullptr) continue;
    const auto padded = [unit = notes.p_align == 8 ? 8U : 4U](std::size_t size) {
      return (size + unit - 1) / unit * unit;
    };
    Elf64_Nhdr note{};
    for (std::string_view rest = read(notes); rest.size() >= sizeof note;) {
      std::memcpy(&note, rest.data(), sizeof note);
      const std::size_t data = padded(sizeof note + note.n_namesz);
      if (data + note.n_descsz > rest.size()) break;
      if (note.n_type == NT_GNU_BUILD_ID && rest.substr(sizeof note).starts_with("GNU"))
        return rest.substr(data, note.n_descsz);
      rest.remove_prefix(std::min(rest.size(), data + padded(note.n_descsz)));
    }
  }
  return {};
}

std::string ElfImage::identity() const {
  if (const std::string_view id = build_id(); !id.empty()) return in_hexadecimal(id);
  std::uint64_t hash = 0;
  for (const Elf64_Phdr& code : segments) {
    if (code.p_type == PT_LOAD && (code.p_flags & PF_X) != 0) hash = stable_hash(read(code), hash);
  }
  return "code-" + in_hexadecimal({reinterpret_cast<const char*>(&hash), sizeof hash});
}

}  // namespace kernlap::trace
