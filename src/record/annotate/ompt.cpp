// OpenMP's tool interface. A parallel region is a task, and each stretch in which a thread works on it is a piece.
#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <optional>

#include "base/clock.hpp"
#include "record/annotate/guest.hpp"
#include "record/annotate/ompt_abi.hpp"
#include "record/annotate/ranges.hpp"
#include "record/capture/library_interface.hpp"
#include "trace/environment.hpp"

namespace kernlap::annotate {
namespace {

constexpr char kOmptDomain = 0;
constexpr RangeKey kOmptKey{.domain = &kOmptDomain};

/// A thread's part in a region.
struct Share {
  KernlapTask piece;  ///< Its id is 0 if the region is not recorded.
  const OmptData* implicit_task;
  bool alone;
  bool at_barrier;
  bool busy;

  void work() {
    if (!busy) piece.begin = host_now();
    busy = true;
  }

  void rest() {
    piece.end = host_now();
    if (busy && piece.id != 0) kernlap_capture_task(&piece);
    busy = false;
  }
};

struct OmptThread {
  std::array<Share, 8> shares;  ///< Regions nest. Deeper ones get no pieces.
  std::size_t depth;

  Share* innermost() { return depth > 0 && depth <= shares.size() ? &shares[depth - 1] : nullptr; }
};
constinit thread_local OmptThread ompt_thread{};
constinit std::atomic<bool> ompt_was_offered{false};

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// "omp parallel solver+0x1234", whose address addr2line understands.
std::uint64_t label_for_region(const void* return_address) {
  std::array<char, 300> name{"omp parallel"};
  if (dl_find_object found{}; _dl_find_object(const_cast<void*>(return_address), &found) == 0) {
    const link_map& object = *found.dlfo_link_map;
    std::snprintf(name.data(), name.size(), "omp parallel %.255s+0x%zx",
                  *object.l_name != '\0' ? file_name_of(object.l_name).data() : program_invocation_short_name,
                  reinterpret_cast<std::uintptr_t>(return_address) - 1 - object.l_addr);
  }
  return kernlap_capture_label(0, name.data(), std::string_view(name.data()).size());
}

void on_parallel_begin(OmptData* /*task*/, const void* /*frame*/, OmptData* region, unsigned /*threads*/, int flags,
                       const void* return_address) {
  region->pointer = nullptr;
  if ((flags & kOmptLeague) != 0) return;
  quietly([&] {
    region->pointer = new KernlapTask{.id = kernlap_capture_task_id(),
                                      .scope = kernlap_capture_scope(),
                                      .name = label_for_region(return_address),
                                      .begin = host_now()};
  });
}

void on_parallel_end(OmptData* region, OmptData* /*task*/, int /*flags*/, const void* /*return_address*/) {
  auto* whole = static_cast<KernlapTask*>(region->pointer);
  if (whole == nullptr) return;
  region->pointer = nullptr;
  whole->end = host_now();
  kernlap_capture_task(whole);
  delete whole;
}

void on_implicit_task(int endpoint, OmptData* region, OmptData* task, unsigned threads, unsigned index, int flags) {
  if ((flags & kOmptInitialTask) != 0) return;
  OmptThread& thread = ompt_thread;
  if (endpoint == kOmptBegin) {
    const auto* whole = region != nullptr ? static_cast<const KernlapTask*>(region->pointer) : nullptr;
    borrow_scope(kOmptKey, whole != nullptr ? whole->scope : 0);
    ++thread.depth;
    if (Share* share = thread.innermost()) {
      *share = {.piece = whole != nullptr ? *whole : KernlapTask{}, .implicit_task = task, .alone = threads <= 1};
      share->piece.piece = index + 1;
      share->work();
    }
  } else if (thread.depth > 0) {
    // In a team, work ended at the closing barrier. A worker hears of the end only when it is next woken.
    if (Share* share = thread.innermost(); share != nullptr && share->alone) share->rest();
    --thread.depth;
    end_range(kOmptKey);
  }
}

void on_wait(int kind, int endpoint, OmptData* /*region*/, OmptData* /*task*/, const void* /*return_address*/) {
  Share* share = ompt_thread.innermost();
  if (share == nullptr || share->alone || kind == kOmptTaskwait || kind == kOmptTaskgroup) return;
  share->at_barrier = endpoint == kOmptBegin;
  share->at_barrier ? share->rest() : share->work();
}

/// A thread at a barrier runs explicit tasks meanwhile.
void on_task_switch(OmptData* /*prior*/, int /*status*/, OmptData* next) {
  Share* share = ompt_thread.innermost();
  if (share == nullptr || !share->at_barrier || next == nullptr) return;
  next == share->implicit_task ? share->rest() : share->work();
}

int initialise_ompt(OmptLookup lookup, int /*initial_device*/, OmptData* /*data*/) {
  const auto set_callback = reinterpret_cast<int (*)(int, OmptFunction)>(lookup("ompt_set_callback"));
  if (set_callback == nullptr) return 0;
  const auto set = [&](int event, auto* function) { set_callback(event, reinterpret_cast<OmptFunction>(function)); };
  set(kOmptParallelBegin, on_parallel_begin);
  set(kOmptParallelEnd, on_parallel_end);
  set(kOmptTaskSchedule, on_task_switch);
  set(kOmptImplicitTask, on_implicit_task);
  set(kOmptSyncRegionWait, on_wait);
  return 1;
}

bool has_library(std::string_view name) {
  const auto matches = [](dl_phdr_info* object, std::size_t, void* wanted) {
    return file_name_of(object->dlpi_name).starts_with(*static_cast<std::string_view*>(wanted)) ? 1 : 0;
  };
  return dl_iterate_phdr(matches, &name) != 0;
}

/// An executable's function comes before that of a preloaded library.
bool executable_has_tool() {
  dl_find_object found{};
  void* first = dlsym(RTLD_DEFAULT, "ompt_start_tool");
  return first != nullptr && _dl_find_object(first, &found) == 0 && *found.dlfo_link_map->l_name == '\0';
}

/// A runtime may never call us, so this library is preloaded to look for the reason: at exit, because the runtime may
/// be opened late.
[[gnu::destructor]] void warn_if_never_offered() {
  if (ompt_was_offered || !is_wanted("openmp")) return;
  std::optional<Problem> problem;
  if (has_library("libgomp")) {
    problem = Problem::no_ompt;
  } else if (!trace::allows_ompt(secure_getenv("OMP_TOOL")) && (has_library("libomp") || has_library("libiomp"))) {
    problem = Problem::ompt_disabled;
  } else if (executable_has_tool()) {
    problem = Problem::own_ompt_tool;
  }
  if (problem && start_if_wanted("openmp")) quietly([&] { warn(*problem); });
}

}  // namespace
}  // namespace kernlap::annotate

extern "C" [[gnu::visibility("default")]] void* ompt_start_tool(unsigned version, const char* runtime) {
  using namespace kernlap::annotate;
  ompt_was_offered = true;
  // When preloaded, we stand in front of any tool that the program was linked with.
  const auto next = reinterpret_cast<decltype(&ompt_start_tool)>(dlsym(RTLD_NEXT, "ompt_start_tool"));
  void* other = next != nullptr ? next(version, runtime) : nullptr;
  dlerror();  // NOLINT(concurrency-mt-unsafe): glibc's is per thread. Our failed lookups are not the program's.
  if (!start_if_wanted("openmp")) return other;
  if (other != nullptr) {
    quietly([] { warn(Problem::own_ompt_tool); });
    return other;
  }
  static constinit OmptTool tool{initialise_ompt, [](OmptData*) {}, {}};
  return &tool;
}
