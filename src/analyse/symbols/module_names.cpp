#include "analyse/symbols/module_names.hpp"

#include <dwarf.h>

#include <filesystem>
#include <ranges>

#include "analyse/symbols/function_name.hpp"
#include "trace/elf_image.hpp"

namespace kernlap::symbols {
namespace {

/// Code that the linker dropped is described at address 0.
void for_each_range(Dwarf_Die& die, const auto& visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &begin, &end)) > 0;) {
    if (begin != 0 && begin < end) visit(begin, end);
  }
}

const char* text_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

Dwarf_Word number_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) == 0 ? value : 0;
}

std::string name_of(Dwarf_Die& function) {
  if (const char* symbol = text_attribute(function, DW_AT_linkage_name)) return function_name(symbol);
  const char* name = text_attribute(function, DW_AT_name);
  return name != nullptr ? name : "";
}

/// Adds the inlined calls in `scope` that hold an address, the outermost first.
void add_inlined_calls(Dwarf_Die scope, Dwarf_Addr address, std::vector<Dwarf_Die>& calls) {
  Dwarf_Die child;
  for (int status = dwarf_child(&scope, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
    if (dwarf_haspc(&child, address) != 1) continue;
    if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) calls.push_back(child);
    return add_inlined_calls(child, address, calls);
  }
}

}  // namespace

ModuleNames::ModuleNames(const timeline::Module& module) {
  static constexpr Dwfl_Callbacks kCallbacks{.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
  if (std::error_code error; !std::filesystem::is_regular_file(module.path, error)) return;
  const Descriptor file(module.path.c_str(), O_RDONLY);
  const auto image = trace::ElfImage::in_file(file);
  if (image.segments.empty() || image.identity() != module.identity) return;
  session_.reset(dwfl_begin(&kCallbacks));
  const int given = fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  module_ = dwfl_report_elf(session_.get(), module.path.c_str(), module.path.c_str(), given, 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
  if (module_ == nullptr) {
    close(given);
    return;
  }
  index_symbols();
  index_units();
}

void ModuleNames::index_symbols() {
  // Global symbols come last, and are the better of two names for one function.
  for (int index = dwfl_module_getsymtab(module_) - 1; index > 0; --index) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    const char* name = dwfl_module_getsym_info(module_, index, &symbol, &address, nullptr, nullptr, nullptr);
    // Only within its size: in a stripped library, the nearest name before an address is seldom its function's.
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
        symbol.st_size != 0)
      symbols_.add(address, address + symbol.st_size, name);
  }
}

void ModuleNames::index_units() {
  Dwarf* dwarf = dwfl_module_getdwarf(module_, &bias_);
  Dwarf_Die skeleton;
  Dwarf_Die split;
  std::uint8_t type = 0;
  for (Dwarf_CU* next = nullptr; dwarf_get_units(dwarf, next, &next, nullptr, &type, &skeleton, &split) == 0;) {
    Unit& unit = units_.emplace_back(Unit{skeleton, type == DW_UT_skeleton && split.cu != nullptr ? split : skeleton});
    for_each_range(skeleton, [&](Dwarf_Addr begin, Dwarf_Addr end) { unit_ranges_.add(begin, end, &unit); });
  }
}

void ModuleNames::index_functions(Dwarf_Die scope, Ranges<Dwarf_Die>& functions) {
  Dwarf_Die child;
  for (int status = dwarf_child(&scope, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
    if (dwarf_tag(&child) == DW_TAG_subprogram)
      for_each_range(child, [&](Dwarf_Addr begin, Dwarf_Addr end) { functions.add(begin, end, child); });
    index_functions(child, functions);
  }
}

std::vector<timeline::Frame> ModuleNames::from_debug_information(Unit& unit, std::uint64_t address) {
  const char* folder = text_attribute(unit.skeleton, DW_AT_comp_dir);
  const auto whole_path = [&](const char* file) {
    if (file == nullptr) return std::string();
    return (std::filesystem::path(folder != nullptr && *folder == '/' ? folder : "") / file)
        .lexically_normal()
        .string();
  };
  Dwarf_Line* row = dwarf_getsrc_die(&unit.skeleton, address);
  int line = 0;
  dwarf_lineno(row, &line);
  std::vector<timeline::Frame> frames{
      {.file = whole_path(dwarf_linesrc(row, nullptr, nullptr)), .line = static_cast<std::uint64_t>(line)}};

  if (!unit.functions) index_functions(unit.contents, unit.functions.emplace());
  Dwarf_Die* function = unit.functions->find(address);
  if (function == nullptr) return frames;
  std::vector<Dwarf_Die> calls;
  add_inlined_calls(*function, address, calls);
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit.skeleton, &files, nullptr);
  for (Dwarf_Die& call : calls | std::views::reverse) {
    frames.back().function = name_of(call);
    frames.push_back(
        {.file = whole_path(dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), nullptr, nullptr)),
         .line = number_attribute(call, DW_AT_call_line)});
  }
  frames.back().function = name_of(*function);
  return frames;
}

std::vector<timeline::Frame> ModuleNames::at(std::uint64_t address) {
  Unit** unit = unit_ranges_.find(address - bias_);
  auto frames = unit != nullptr ? from_debug_information(**unit, address - bias_) : std::vector<timeline::Frame>(1);
  // For a function that is private to its file, only the symbol has the namespaces and classes.
  const char** symbol = symbols_.find(address);
  if (symbol != nullptr && (frames.back().function.empty() || std::string_view(*symbol).starts_with("_Z")))
    frames.back().function = function_name(*symbol);
  return frames;
}

}  // namespace kernlap::symbols
