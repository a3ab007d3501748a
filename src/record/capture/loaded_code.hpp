#pragma once

#include <dlfcn.h>
#include <elf.h>

#include <deque>

#include "record/unwind/stack_table.hpp"

namespace kernlap::capture {

/// What one thread has learnt of the process's modules, and of places in their code. It takes no lock.
class LoadedCode {
 public:
  explicit LoadedCode(unwind::StackTable& table) : table_(table) {}

  /// Since the last walk, a library may have been unloaded, and another put at its addresses.
  void begin_walk() { ++walk_; }

  /// The reference lasts until the next call.
  const unwind::CodePlace& find(unwind::Address pc) {
    Entry& entry = places_[pc];
    const bool is_current = entry.module != nullptr && (entry.module->checked_in == walk_ || check(*entry.module, pc));
    if (!is_current) [[unlikely]]
      entry = look_up(pc);
    return entry.place;
  }

 private:
  struct Module {
    dl_find_object object;
    std::string name;
    std::string_view build_id_in_memory;  ///< Only if it is in the first page, which any module there would have.
    std::string build_id;
    std::vector<Elf64_Phdr> segments;
    unwind::Address bias;
    unwind::UnwindTables tables;
    trace::Id id;
    std::uint64_t checked_in;  ///< The last walk in which it was found to be loaded.
  };
  struct Entry {
    Module* module = nullptr;
    unwind::CodePlace place;
  };

  static bool is_same(const Module& module, const dl_find_object& object);
  bool check(Module& module, unwind::Address pc) const;
  Entry look_up(unwind::Address pc);
  Module& add_module(const dl_find_object& object);

  unwind::StackTable& table_;
  std::deque<Module> modules_;
  unwind::KeyTable<Entry> places_;
  std::uint64_t walk_ = 0;
};

}  // namespace kernlap::capture
