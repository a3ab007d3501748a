#pragma once

#include <dlfcn.h>
#include <link.h>

namespace kernlap::attach {

/// The executable or shared object that holds an address.
struct LoadedObject {
  const void* begin = nullptr;  ///< Null if there is none.
  const void* end = nullptr;
  const char* path = "";  ///< Empty for the executable.

  static LoadedObject at(const void* address) {
    dl_find_object found{};
    if (_dl_find_object(const_cast<void*>(address), &found) != 0) return {};
    return {found.dlfo_map_start, found.dlfo_map_end, found.dlfo_link_map->l_name};
  }

  bool holds(const void* address) const { return address >= begin && address < end; }

  /// Keeps the object loaded for good: we still call a loader after the program has closed it, to collect stamps.
  void pin() const {
    if (*path != '\0') dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
};

}  // namespace kernlap::attach
