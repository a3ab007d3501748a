#include "record/capture/loaded_code.hpp"

#include <link.h>

#include <algorithm>
#include <charconv>

#include "base/unobtrusive.hpp"
#include "trace/elf_image.hpp"

namespace kernlap::capture {
namespace {

/// The dynamic linker's own name for a module may be relative to a folder that the program has left, and is empty for
/// the executable.
std::string path_mapped_at(unwind::Address start, const char* otherwise) {
  const Unobtrusive unobtrusive;
  const Descriptor file("/proc/self/maps", O_RDONLY);
  std::string maps = "\n";
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(file.get(), block.data(), block.size())) > 0;) maps.append(block.data(), size);
  std::snprintf(block.data(), block.size(), "\n%08zx-", start);
  std::string_view line = std::string_view(maps).substr(std::min(maps.find(block.data()), maps.size() - 1) + 1);
  line = line.substr(0, line.find('\n'));
  if (line.ends_with(" (deleted)")) line.remove_suffix(std::strlen(" (deleted)"));
  const std::size_t path = line.find('/');
  return path != std::string_view::npos ? std::string(line.substr(path)) : otherwise;
}

}  // namespace

bool LoadedCode::is_same(const Module& module, const dl_find_object& object) {
  return module.object.dlfo_map_start == object.dlfo_map_start && module.object.dlfo_map_end == object.dlfo_map_end &&
         module.object.dlfo_eh_frame == object.dlfo_eh_frame &&
         (module.build_id.empty() ? module.name == object.dlfo_link_map->l_name
                                  : module.build_id == module.build_id_in_memory);
}

bool LoadedCode::check(Module& module, unwind::Address pc) const {
  dl_find_object object;
  if (_dl_find_object(reinterpret_cast<void*>(pc), &object) != 0 || !is_same(module, object)) return false;
  module.checked_in = walk_;
  return true;
}

LoadedCode::Entry LoadedCode::look_up(unwind::Address pc) {
  dl_find_object object;
  if (_dl_find_object(reinterpret_cast<void*>(pc), &object) != 0) return {};
  const auto known = std::ranges::find_if(modules_, [&](const Module& module) { return is_same(module, object); });
  Module& module = known != modules_.end() ? *known : add_module(object);
  const bool is_code = std::ranges::any_of(module.segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
           pc - module.bias - segment.p_vaddr < segment.p_filesz;
  });
  return is_code ? Entry{&module, {module.id, pc - module.bias, module.tables.rule_at(pc)}} : Entry();
}

LoadedCode::Module& LoadedCode::add_module(const dl_find_object& object) {
  constexpr std::ptrdiff_t kFirstPageSize = 4096;
  const link_map& entry = *object.dlfo_link_map;
  const auto* start = static_cast<const char*>(object.dlfo_map_start);
  const auto image = trace::ElfImage::in_memory(start, entry.l_addr);
  std::string_view build_id = image.build_id();
  if (!build_id.empty() && build_id.end() - start > kFirstPageSize) build_id = {};
  unwind::UnwindTables tables{.header = reinterpret_cast<unwind::Address>(object.dlfo_eh_frame)};
  if (const Elf64_Phdr* segment = image.segment_at(tables.header - entry.l_addr))
    tables.region =
        unwind::Region::own(entry.l_addr + segment->p_vaddr, entry.l_addr + segment->p_vaddr + segment->p_filesz);
  const trace::Id id =
      table_.add_module(path_mapped_at(reinterpret_cast<unwind::Address>(start), entry.l_name), image.identity());
  return modules_.emplace_back(
      Module{object, entry.l_name, build_id, std::string(build_id), image.segments, entry.l_addr, tables, id, walk_});
}

}  // namespace kernlap::capture
