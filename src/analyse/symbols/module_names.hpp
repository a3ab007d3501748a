#pragma once

#include <elfutils/libdwfl.h>

#include <memory>

#include "analyse/timeline/stack_records.hpp"

namespace kernlap::symbols {

/// The symbols and debug information of one executable or library, in its own file or a separate one.
class ModuleNames {
 public:
  /// It names nothing unless the file at the module's path is still that module.
  explicit ModuleNames(const timeline::Module& module);

  /// As timeline::Namer.
  std::vector<timeline::Frame> at(std::uint64_t address);

 private:
  /// Stretches of addresses, each with what it belongs to.
  template <class Owner>
  class Ranges {
   public:
    void add(std::uint64_t begin, std::uint64_t end, const Owner& owner) { ends_.try_emplace(begin, end, owner); }
    Owner* find(std::uint64_t address) {
      auto entry = ends_.upper_bound(address);
      return entry != ends_.begin() && address < (--entry)->second.first ? &entry->second.second : nullptr;
    }

   private:
    std::map<std::uint64_t, std::pair<std::uint64_t, Owner>> ends_;
  };

  struct Unit {
    Dwarf_Die skeleton;  ///< It has the table of lines.
    Dwarf_Die contents;  ///< The same, unless the rest is in a .dwo file.
    std::optional<Ranges<Dwarf_Die>> functions;
  };

  void index_symbols();
  void index_units();
  static void index_functions(Dwarf_Die scope, Ranges<Dwarf_Die>& functions);
  std::vector<timeline::Frame> from_debug_information(Unit& unit, std::uint64_t address);

  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_{nullptr, dwfl_end};
  Dwfl_Module* module_ = nullptr;
  Dwarf_Addr bias_ = 0;
  // libdw's own searches take as long as reading everything, for each address, and miss the units that Clang writes.
  Ranges<const char*> symbols_;
  Ranges<Unit*> unit_ranges_;
  std::deque<Unit> units_;
};

}  // namespace kernlap::symbols
