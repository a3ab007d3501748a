// Our dlsym, for programs that open a loader or a driver themselves: they get the recorder's hooks in place of its
// functions.
#include <atomic>
#include <cstring>

#include "record/attach/bindings.hpp"
#include "record/attach/loaded_object.hpp"

namespace kernlap::attach {
namespace {

/// The C library's, or that of another preloaded library.
SymbolLookup next_dlsym() {
  static constinit std::atomic<void*> cached{nullptr};
  if (cached == nullptr) cached = find_next("dlsym");
  return reinterpret_cast<SymbolLookup>(cached.load());
}

/// The entry of `table` called `name`; null if there is none.
void* entry_named(const cl_icd_dispatch& table, std::string_view name) {
#define KERNLAP_MATCH(function, arity) \
  if (name == #function) return reinterpret_cast<void*>(table.function);
  KERNLAP_CORE_ENTRY_POINTS(KERNLAP_MATCH)
#undef KERNLAP_MATCH
  return nullptr;
}

[[gnu::noinline]] bool is_entry_point(std::string_view name) {
#define KERNLAP_MATCH(function, ...) name == #function ||
  return KERNLAP_ENTRY_POINTS(KERNLAP_MATCH) false;
#undef KERNLAP_MATCH
}

void* hook_in(const cl_icd_dispatch& hooks, const char* name, void* function) {
  void* hook = entry_named(hooks, name);
  return hook != nullptr ? hook : hook_for_extension(hooks, name, function);
}

[[gnu::noinline]] void* look_up_entry_point(void* handle, const char* name, const void* caller) {
  const LoadedObject asker = LoadedObject::at(caller);
  // A loader is asking its drivers. So is a wrapper that our exports already stand in front of.
  const bool behind_us = is_loader(asker.path) || asker.holds(find_next(name));
  void* found = next_dlsym()(handle, name);
  // RTLD_DEFAULT also covers the caller's own dependencies.
  if (found == nullptr && handle == RTLD_DEFAULT) found = find_for_caller(caller, name);
  if (found == nullptr) return nullptr;

  if (LoadedObject::at(reinterpret_cast<void*>(&is_loader)).holds(found)) {
    // A search of the global scope met our unversioned export, which must not make OpenCL seem present where it is not.
    void* real = handle == RTLD_DEFAULT ? find_for_caller(caller, name) : find_next(name);
    if (real == nullptr) return find_next(name);  // Fails again, for dlerror.
    return behind_us ? real : found;
  }
  // If the asker is a wrapper that we also stand in front of, the outer hooks step aside.
  if (is_loader(asker.path) || !is_in_implementation(found)) return found;
  return hook_in(table_for_loader(found), name, found);
}

// libOpenCL-pixel.so gives its functions through one of this name, and not through dlsym.
constexpr std::string_view kDirectoryName = "loadOpenCLPointer";
constinit std::atomic<Directory> real_directory{nullptr};

void* our_directory(const char* name) {
  void* found = real_directory.load()(name);
  return found != nullptr && is_entry_point(name) ? hook_in(table_for_directory(real_directory), name, found) : found;
}

[[gnu::noinline]] bool is_directory(const char* name) { return name == kDirectoryName; }

/// Only the first library that has one gets ours in its place.
[[gnu::noinline]] void* look_up_directory(void* handle, const char* name) {
  void* found = next_dlsym()(handle, name);
  const auto directory = reinterpret_cast<Directory>(found);
  Directory first = nullptr;
  if (found == nullptr || (!real_directory.compare_exchange_strong(first, directory) && first != directory))
    return found;
  LoadedObject::at(found).pin();
  return reinterpret_cast<void*>(&our_directory);
}

}  // namespace

}  // namespace kernlap::attach

// Sanitizers call this before the functions that they intercept can be used, so the common path calls none.
extern "C" [[gnu::visibility("default")]] void* dlsym(void* handle, const char* name) noexcept {
  using namespace kernlap::attach;
  if (handle != RTLD_NEXT && name[0] == 'c' && name[1] == 'l' && name[2] >= 'A' && name[2] <= 'Z' &&
      is_entry_point(name)) {
    return look_up_entry_point(handle, name, __builtin_return_address(0));
  }
  if (handle != RTLD_NEXT && handle != RTLD_DEFAULT && name[0] == 'l' && name[1] == 'o' && is_directory(name))
    return look_up_directory(handle, name);
  // A tail call: the C library finds the meaning of RTLD_NEXT and RTLD_DEFAULT from the return address.
  return next_dlsym()(handle, name);
}
