#include "record/sample/mapped_code.hpp"

#include <sys/auxv.h>

#include "trace/elf_image.hpp"

namespace kernlap::sample {

MappedCode::FileKey MappedCode::key_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) status = {};
  return {path, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

void MappedCode::add(pid_t pid, const Event::Mapping& mapping) {
  Process& parts = processes_[pid];
  // Nothing tells of unmapping, so what was here before may still be listed.
  auto first = parts.lower_bound(mapping.begin);
  if (first != parts.begin() && std::prev(first)->second.end > mapping.begin) --first;
  parts.erase(first, parts.lower_bound(mapping.end));
  parts[mapping.begin] = {mapping.end, mapping.offset, modules_.try_emplace(key_of(mapping.path)).first};
}

void MappedCode::read_module(const FileKey& key, Module& module) {
  module.was_read = true;
  const std::string& path = std::get<0>(key);
  const bool is_vdso = path == "[vdso]";  // It has no file, but every process has the same one.
  if (!is_vdso && (std::get<1>(key) == 0 || key_of(path) != key)) return;
  const Descriptor file(is_vdso ? "/proc/self/mem" : path.c_str(), O_RDONLY);
  const auto image = trace::ElfImage::in_file(file, is_vdso ? getauxval(AT_SYSINFO_EHDR) : 0);
  if (image.segments.empty()) return;
  module.id = table_.add_module(path, image.identity());
  module.segments = image.segments;

  const Elf64_Phdr* header = image.segment(PT_GNU_EH_FRAME);
  const Elf64_Phdr* holder = header != nullptr ? image.segment_at(header->p_vaddr) : nullptr;
  if (holder == nullptr) return;
  const auto read_from = [&](std::uint64_t address) {
    const std::uint64_t skipped = address - holder->p_vaddr;
    module.table_bytes = image.read({.p_offset = holder->p_offset + skipped, .p_filesz = holder->p_filesz - skipped});
    module.tables = {unwind::Region::copy_of(address, std::as_bytes(std::span(module.table_bytes))), header->p_vaddr};
  };
  // The tables are at the end of a segment that may be many times their size. Linkers differ in which comes first.
  read_from(header->p_vaddr);
  if (const auto entries = module.tables.entries(); entries < header->p_vaddr && entries >= holder->p_vaddr)
    read_from(entries);
}

const unwind::CodePlace& MappedCode::find(pid_t pid, unwind::Address pc) {
  static constexpr unwind::CodePlace kUnknown;
  const Process& parts = processes_[pid];
  const auto next = parts.upper_bound(pc);
  if (next == parts.begin() || std::prev(next)->second.end <= pc) return kUnknown;
  const auto& [begin, part] = *std::prev(next);
  auto& [key, module] = *part.module;
  if (!module.was_read) read_module(key, module);
  const std::uint64_t offset = pc - begin + part.offset;
  for (const Elf64_Phdr& segment : module.segments) {
    if (segment.p_type != PT_LOAD || offset - segment.p_offset >= segment.p_filesz) continue;
    const unwind::Address address = offset - segment.p_offset + segment.p_vaddr;
    unwind::CodePlace& place = module.places[address + 1];
    if (place.module == 0) place = {module.id, address, module.tables.rule_at(address)};
    return place;
  }
  return kUnknown;
}

}  // namespace kernlap::sample
