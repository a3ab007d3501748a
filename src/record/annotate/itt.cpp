// ITT's collector interface. Each copy of ITT's static part in the process calls __itt_api_init, and we fill in its
// list of functions.
#include <cstring>
#include <map>
#include <mutex>

#include "base/clock.hpp"
#include "record/annotate/guest.hpp"
#include "record/annotate/itt_abi.hpp"
#include "record/annotate/names.hpp"
#include "record/annotate/opencv.hpp"
#include "record/annotate/ranges.hpp"
#include "record/capture/library_interface.hpp"
#include "record/capture/process_local.hpp"

namespace kernlap::annotate {
namespace {

struct IttDomains {
  std::mutex mutex;
  std::map<const Registered*, IttDomain> by_name;
};

bool is_opencv(const IttDomain* domain) { return domain != nullptr && view_of(domain->name) == "OpenCVTrace"; }
bool is_tbb(const IttDomain* domain) { return domain != nullptr && view_of(domain->name).starts_with("tbb"); }

const Registered* itt_string(const char* text) {
  const Registered* handle = nullptr;
  if (text != nullptr) quietly([&] { handle = register_string(text); });
  return handle;
}

IttDomain* itt_domain(const char* text) {
  IttDomain* domain = nullptr;
  if (const Registered* name = itt_string(text)) {
    quietly([&] {
      auto& domains = capture::process_local<IttDomains>();
      const std::lock_guard lock(domains.mutex);
      domain = &domains.by_name.try_emplace(name, IttDomain{.name = name->text}).first->second;
    });
  }
  return domain;
}

const void* key_of(const IttDomain* domain) {
  return domain != nullptr && domain->ours != nullptr ? domain->ours : domain;
}

std::uint64_t hash_of(IttId id) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(&id), sizeof id}) | 1;
}

/// 0 for __itt_null.
std::uint64_t tag_of(IttId id) { return id.words == IttId().words ? 0 : hash_of(id); }

void itt_begin(const IttDomain* domain, IttId id, IttId /*parent*/, const Registered* name) {
  if (is_opencv(domain)) return kernlap_annotate_opencv_enter(name != nullptr ? name->text : nullptr);
  begin_range({.domain = key_of(domain)}, view_of(name), is_tbb(domain) ? Owner::runtime : Owner::program, tag_of(id));
}

void itt_begin_function(const IttDomain* domain, IttId id, IttId parent, void* /*function*/) {
  itt_begin(domain, id, parent, nullptr);
}

void itt_end(const IttDomain* domain) {
  is_opencv(domain) ? kernlap_annotate_opencv_leave() : end_range({.domain = key_of(domain)});
}

/// A task with its own timestamps is no scope, but either kind of end may close it.
void itt_begin_stamped(const IttDomain* domain) { borrow_scope({.domain = key_of(domain)}, kernlap_capture_scope()); }

RangeKey overlapped_key(const IttDomain* domain, IttId id) { return {key_of(domain), hash_of(id)}; }

void itt_begin_overlapped(const IttDomain* domain, IttId id, IttId /*parent*/, const Registered* name) {
  begin_range(overlapped_key(domain, id), view_of(name));
}

void itt_end_overlapped(const IttDomain* domain, IttId id) { end_range(overlapped_key(domain, id)); }

void itt_add_text(const IttDomain* domain, IttId id, const Registered* key, const char* text, std::size_t size) {
  if (text == nullptr || view_of(key) != "name") return;
  size = size != 0 ? strnlen(text, size) : std::strlen(text);
  if (is_opencv(domain)) return kernlap_annotate_opencv_layer(text, size);
  if (size != 0) rename_range(key_of(domain), tag_of(id), {text, size});
}

// oneTBB's ITT task lasts while a thread stays with one loop, looking for work included. The work itself lies between
// the calls with which oneTBB joins a worker's stack to that of the loop's caller.

struct TbbThread {
  std::array<KernlapTask, 16> running;
  std::size_t depth;
};
constinit thread_local TbbThread tbb_thread{};

/// The handle is the caller's scope, plus 1 because null means none.
std::uintptr_t itt_make_caller() { return kernlap_capture_scope() + 1; }

void itt_enter_callee(std::uintptr_t caller) {
  TbbThread& thread = tbb_thread;
  if (thread.depth++ >= thread.running.size()) return;
  KernlapTask& task = thread.running[thread.depth - 1] = {};
  const std::string_view name = innermost_name();
  if (!name.starts_with("tbb_")) return;  // LLVM's OpenMP runtime makes these calls too.
  task = {.id = kernlap_capture_task_id(),
          .scope = caller != 0 ? caller - 1 : 0,
          .name = kernlap_capture_label(0, name.data(), name.size()),
          .begin = host_now()};
}

void itt_leave_callee(std::uintptr_t /*caller*/) {
  TbbThread& thread = tbb_thread;
  if (thread.depth == 0 || --thread.depth >= thread.running.size()) return;
  KernlapTask& task = thread.running[thread.depth];
  if (task.id == 0) return;
  task.end = host_now();
  kernlap_capture_task(&task);
}

void* itt_function_named(std::string_view name) {
  const auto erased = [](auto* function) { return reinterpret_cast<void*>(function); };
  const std::array<std::pair<std::string_view, void*>, 16> functions{{
      // OpenCV traces only if there is a version.
      {"__itt_api_version", erased(+[] { return "kernlap " KERNLAP_VERSION; })},
      {"__itt_domain_create", erased(itt_domain)},
      {"__itt_string_handle_create", erased(itt_string)},
      {"__itt_task_begin", erased(itt_begin)},
      {"__itt_task_begin_fn", erased(itt_begin_function)},
      {"__itt_task_end", erased(itt_end)},
      {"__itt_task_begin_ex", erased(itt_begin_stamped)},
      {"__itt_task_begin_fn_ex", erased(itt_begin_stamped)},
      {"__itt_task_end_ex", erased(itt_end)},
      {"__itt_task_begin_overlapped", erased(itt_begin_overlapped)},
      {"__itt_task_end_overlapped", erased(itt_end_overlapped)},
      {"__itt_metadata_str_add", erased(itt_add_text)},
      {"__itt_stack_caller_create", erased(itt_make_caller)},
      {"__itt_stack_caller_destroy", erased(+[](std::uintptr_t) {})},
      {"__itt_stack_callee_enter", erased(itt_enter_callee)},
      {"__itt_stack_callee_leave", erased(itt_leave_callee)},
  }};
  for (const auto& [known, function] : functions) {
    if (known == name) return function;
  }
  return nullptr;
}

}  // namespace
}  // namespace kernlap::annotate

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void __itt_api_init(void* state, int /*groups*/) {
  using namespace kernlap::annotate;
  const auto& global = *static_cast<IttGlobal*>(state);
  const bool records = start_if_wanted("itt");
  for (const IttFunction* function = global.functions; function->name != nullptr; ++function) {
    void* ours = records ? itt_function_named(function->name) : nullptr;
    *function->pointer = ours != nullptr ? ours : function->absent;
  }
  for (IttDomain* domain = global.domains; records && domain != nullptr; domain = domain->next) {
    IttDomain* ours = itt_domain(domain->name);
    if (ours != nullptr && domain->enabled == 0) ours->enabled = 0;  // The program has switched it off.
    domain->ours = ours;
  }
}
