#include "record/attach/bindings.hpp"

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "base/unobtrusive.hpp"
#include "record/attach/loaded_object.hpp"
#include "record/capture/interface.hpp"

namespace kernlap::attach {
namespace {

/// A list that only grows, and takes no lock: it is used from constructors, under the dynamic linker's own lock.
template <class Item>
class Registry {
 public:
  template <class Matches>
  const Item* find(Matches matches) const {
    for (const Node* node = head_.load(std::memory_order_acquire); node != nullptr; node = node->next) {
      if (matches(node->item)) return &node->item;
    }
    return nullptr;
  }

  /// Null if memory has run out.
  const Item* add(const Item& item) {
    void* memory = std::malloc(sizeof(Node));
    if (memory == nullptr) return nullptr;
    auto* node = new (memory) Node{item, head_};
    while (!head_.compare_exchange_weak(node->next, node)) {
    }
    return &node->item;
  }

 private:
  struct Node {
    Item item;
    Node* next;
  };
  std::atomic<Node*> head_{nullptr};
};

struct ObjectTable {
  LoadedObject object;
  const cl_icd_dispatch* table;
  /// Set where another object, with another loader, could be loaded in this one's place.
  const char* path_to_check;

  bool is_for(const void* address) const {
    return object.holds(address) &&
           (path_to_check == nullptr || std::strcmp(path_to_check, LoadedObject::at(address).path) == 0);
  }
};

constinit Registry<cl_icd_dispatch> real_tables;
constinit Registry<ObjectTable> callers;
constinit Registry<ObjectTable> loaders;
constinit Registry<ObjectTable> directories;
constinit const cl_icd_dispatch kNoFunctions{};

LoadedObject ourselves() { return LoadedObject::at(&real_tables); }

/// Looks in an object and its dependencies.
void* find_in(const char* path, const char* name) {
  void* handle = *path != '\0' ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return nullptr;
  void* found = real_dlsym()(handle, name);
  dlclose(handle);
  return found;
}

const char* any_loader() {
  const char* path = "";
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* result) {
        if (!is_loader(object->dlpi_name)) return 0;
        *static_cast<const char**>(result) = object->dlpi_name;
        return 1;
      },
      static_cast<void*>(&path));
  return path;
}

/// The recorder that the process has, as any with libkernlap.so does, or else the one beside this library.
void* open_recorder() {
  constexpr const char* kName = "libkernlap_capture.so";
  if (void* loaded = dlopen(kName, RTLD_NOW | RTLD_NOLOAD)) return loaded;
  const char* self = ourselves().path;
  const char* slash = std::strrchr(self, '/');
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%.*s%s", slash != nullptr ? static_cast<int>(slash + 1 - self) : 0, self,
                kName);
  return dlopen(path.data(), RTLD_NOW | RTLD_LOCAL);
}

/// Without the recorder, calls go straight on.
const cl_icd_dispatch* hooks_before(const cl_icd_dispatch* real) {
  void* recorder = open_recorder();
  if (recorder == nullptr || real->clGetPlatformIDs == nullptr) return real;
  const auto attach = reinterpret_cast<decltype(&kernlap_capture_attach_interposer)>(
      real_dlsym()(recorder, "kernlap_capture_attach_interposer"));
  return attach != nullptr ? attach(real, LoadedObject::at(reinterpret_cast<void*>(real->clGetPlatformIDs)).path)
                           : real;
}

template <class Find>
const cl_icd_dispatch* bind(Find find) {
  cl_icd_dispatch real{};
  LoadedObject pinned;
  const auto resolve = [&]<class Pointer>(Pointer& entry, const char* name) {
    void* function = find(name);
    if (function != nullptr && !pinned.holds(function)) (pinned = LoadedObject::at(function)).pin();
    entry = reinterpret_cast<Pointer>(function);
  };
#define KERNLAP_RESOLVE(name, arity) resolve(real.name, #name);
  KERNLAP_CORE_ENTRY_POINTS(KERNLAP_RESOLVE)
#undef KERNLAP_RESOLVE

  const cl_icd_dispatch* kept =
      real_tables.find([&](const cl_icd_dispatch& table) { return std::memcmp(&table, &real, sizeof real) == 0; });
  if (kept == nullptr) kept = real_tables.add(real);
  return kept != nullptr ? hooks_before(kept) : &kNoFunctions;
}

template <class Find>
const cl_icd_dispatch& table_for(Registry<ObjectTable>& known, const void* address, Find find) {
  if (const ObjectTable* entry = known.find([&](const ObjectTable& e) { return e.is_for(address); })) {
    return *entry->table;
  }
  const Unobtrusive unobtrusive;
  LoadedObject object = LoadedObject::at(address);
  // Generated code, such as libffi's, is in no object.
  if (object.begin == nullptr) object = {address, static_cast<const char*>(address) + 1};
  const cl_icd_dispatch* table = bind(find);
  if (table->clGetPlatformIDs != nullptr) {
    known.add({object, table, find_next("clGetPlatformIDs") == nullptr ? strdup(object.path) : nullptr});
  }
  dlerror();  // NOLINT(concurrency-mt-unsafe): glibc's is per thread. Our failed lookups are not the program's.
  return *table;
}

}  // namespace

SymbolLookup real_dlsym() {
  static constinit std::atomic<void*> cached{nullptr};
  if (cached == nullptr) cached = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  return reinterpret_cast<SymbolLookup>(cached.load());
}

bool is_loader(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return std::string_view(slash != nullptr ? slash + 1 : path).starts_with("libOpenCL");
}

bool is_in_implementation(void* function) {
  const LoadedObject object = LoadedObject::at(function);
  if (is_loader(object.path)) return true;
  // Libraries that open a driver themselves often have variables of these names.
  const auto is_own_function = [&](void* address) {
    Dl_info info{};
    void* symbol = nullptr;
    return object.holds(address) && dladdr1(address, &info, &symbol, RTLD_DL_SYMENT) != 0 && symbol != nullptr &&
           ELF64_ST_TYPE(static_cast<const ElfW(Sym)*>(symbol)->st_info) == STT_FUNC;
  };
  const Unobtrusive unobtrusive;
  const bool is_one = is_own_function(function) && is_own_function(find_in(object.path, "clGetPlatformIDs")) &&
                      is_own_function(find_in(object.path, "clEnqueueNDRangeKernel"));
  dlerror();  // NOLINT(concurrency-mt-unsafe): as in table_for.
  return is_one;
}

void* hook_for_extension(const cl_icd_dispatch& hooks, const char* name, void* function) {
  const Unobtrusive unobtrusive;
  void* recorder = open_recorder();
  void* wrap = recorder != nullptr ? real_dlsym()(recorder, "kernlap_capture_wrap_extension") : nullptr;
  dlerror();  // NOLINT(concurrency-mt-unsafe): as in table_for.
  return wrap != nullptr ? reinterpret_cast<decltype(&kernlap_capture_wrap_extension)>(wrap)(&hooks, name, function)
                         : function;
}

void* find_next(const char* name) {
  // Volatile rules out a tail call, after which "next" would be reckoned from our caller.
  void* volatile found = real_dlsym()(RTLD_NEXT, name);
  return found;
}

void* find_for_caller(const void* caller, const char* name) {
  void* found = find_next(name);
  return found != nullptr ? found : find_in(LoadedObject::at(caller).path, name);
}

const cl_icd_dispatch& table_for_caller(const void* caller) {
  return table_for(callers, caller, [&](const char* name) {
    // After a tail call, `caller` is not the code that was linked with OpenCL.
    void* found = find_for_caller(caller, name);
    return found != nullptr ? found : find_in(any_loader(), name);
  });
}

const cl_icd_dispatch& table_for_loader(const void* function) {
  return table_for(loaders, function, [&](const char* name) { return find_in(LoadedObject::at(function).path, name); });
}

const cl_icd_dispatch& table_for_directory(Directory directory) {
  return table_for(directories, reinterpret_cast<void*>(directory), directory);
}

}  // namespace kernlap::attach
