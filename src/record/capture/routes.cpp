// A route is one way in to one loader. A process can have several: Python may hold the system's loader and a wheel's
// own.
#include "record/capture/hooks.hpp"
#include "record/capture/interface.hpp"

namespace kernlap::capture {
namespace {

constexpr std::size_t kRoutes = 6;

enum class Mode : std::uint8_t { untried, recording, passing };

struct Route {
  Dispatch next;
  trace::WayIn way;
  const char* loader;
  std::atomic<Mode> mode;
};

constinit std::array<Route, kRoutes> routes{};
constinit std::mutex attach_mutex;

/// An interposer's test call, while it is under way on this thread.
struct Trial {
  const Route* route;
  bool met_another_route;
};
constinit thread_local Trial trial{};

/// Whether a call through `route` reaches another of our routes further down. This also starts the loader.
bool leads_to_another_route(const Route& route) {
  if (route.next.clGetPlatformIDs == nullptr) return false;
  const Trial outer = std::exchange(trial, {&route, false});
  cl_uint count = 0;
  route.next.clGetPlatformIDs(0, nullptr, &count);
  return std::exchange(trial, outer).met_another_route;
}

/// Whether the route records the current call. On its first use, that is decided for good.
[[gnu::noinline]] bool records(Route& route) {
  // Drivers may call the loader while it starts them.
  if (trial.route == &route) return false;
  if (trial.route != nullptr) {
    trial.met_another_route = true;
    return false;
  }
  Mode mode = route.mode;
  if (mode != Mode::untried) return mode == Mode::recording;
  const bool passes = route.way == trace::WayIn::interposer && leads_to_another_route(route);
  if (route.mode.compare_exchange_strong(mode, passes ? Mode::passing : Mode::recording) && !passes) {
    emit(host_now(), trace::Loader{route.way, route.loader});
  }
  return !passes;
}

/// When the clGetPlatformIDs call that this thread is in reached its first route; otherwise 0.
constinit thread_local Nanoseconds loader_start = 0;

template <std::size_t Slot, Function F, auto Member, class = Pointer<F>>
struct Thunk;

template <std::size_t Slot, Function F, auto Member, class Result, class... Arguments>
struct Thunk<Slot, F, Member, Result (*)(Arguments...)> {
  static Result call(Arguments... arguments) {
    Route& route = routes[Slot];
    const Mode mode = route.mode.load(std::memory_order_acquire);
    const bool recorded = mode == Mode::recording || (mode == Mode::untried && records(route));
    if (!recorded) return (route.next.*Member)(arguments...);
    return run_hook<F>(route.next, route.next.*Member, arguments...);
  }
};

/// The function that trials use, and nearly every program's first call. Starting the loader and its drivers can take
/// seconds, and belongs in this call's time although our trial is what set it off.
template <std::size_t Slot>
cl_int get_platform_ids(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  Route& route = routes[Slot];
  const bool outermost = loader_start == 0;
  if (outermost) loader_start = host_now();
  const InsideHook inside;
  Call<Function::clGetPlatformIDs> call{{route.next, inside.thread, Function::clGetPlatformIDs, loader_start},
                                        route.next.clGetPlatformIDs};
  const cl_int status =
      records(route) ? call.forward(capacity, platforms, count) : call.real(capacity, platforms, count);
  if (outermost) loader_start = 0;
  return status;
}

template <std::size_t Slot>
constexpr Dispatch hooks_for_slot() {
  Dispatch table{};
#define KERNLAP_INSTALL(name, arity) table.name = &Thunk<Slot, Function::name, &Dispatch::name>::call;
  KERNLAP_CORE_ENTRY_POINTS(KERNLAP_INSTALL)
#undef KERNLAP_INSTALL
  table.clGetPlatformIDs = &get_platform_ids<Slot>;
  return table;
}

constexpr auto kHooks = []<std::size_t... Slot>(std::index_sequence<Slot...>) {
  return std::array{hooks_for_slot<Slot>()...};
}(std::make_index_sequence<kRoutes>());

/// Whether it has every function that the hooks call by themselves. A library may only resemble a driver.
bool is_complete(const Dispatch& table) {
  return [](auto... functions) { return ((functions != nullptr) && ...); }(
             table.clGetPlatformIDs, table.clGetPlatformInfo, table.clGetDeviceInfo, table.clGetCommandQueueInfo,
             table.clReleaseCommandQueue, table.clGetKernelInfo, table.clGetKernelWorkGroupInfo, table.clGetProgramInfo,
             table.clGetProgramBuildInfo, table.clGetMemObjectInfo, table.clGetImageInfo, table.clGetEventInfo,
             table.clGetEventProfilingInfo, table.clRetainEvent, table.clReleaseEvent, table.clFlush);
}

const Dispatch* attach(const Dispatch* next, trace::WayIn way, const char* loader) {
  const Dispatch* table = next;
  guarded([&] {
    start_recorder();
    const std::lock_guard lock(attach_mutex);
    for (std::size_t slot = 0; slot < kRoutes && is_complete(*next); ++slot) {
      Route& route = routes[slot];
      if (route.loader == nullptr) {
        route.next = *next;
        route.way = way;
        route.loader = loader;
        route.mode.store(Mode::untried, std::memory_order_release);
      }
      if (route.way == way && std::memcmp(&route.next, next, sizeof(Dispatch)) == 0) {
        table = &kHooks[slot];
        return;
      }
    }
    emit(host_now(), trace::Unseen{loader});
  });
  return table;
}

}  // namespace
}  // namespace kernlap::capture

const cl_icd_dispatch* kernlap_capture_attach_layer(const cl_icd_dispatch* next, const char* loader) noexcept {
  return kernlap::capture::attach(next, kernlap::trace::WayIn::layer, loader);
}

const cl_icd_dispatch* kernlap_capture_attach_interposer(const cl_icd_dispatch* next, const char* loader) noexcept {
  return kernlap::capture::attach(next, kernlap::trace::WayIn::interposer, loader);
}

void* kernlap_capture_wrap_extension(const cl_icd_dispatch* hooks, const char* name, void* address) noexcept {
  using namespace kernlap::capture;
  for (std::size_t slot = 0; slot < kRoutes; ++slot) {
    if (hooks == &kHooks[slot]) return wrap_extension(routes[slot].next, name, address);
  }
  return address;
}

bool kernlap_capture_sees_calls() noexcept {
  using namespace kernlap::capture;
  return std::ranges::any_of(routes, [](const Route& route) { return route.mode == Mode::recording; });
}

void kernlap_capture_detach() noexcept { kernlap::capture::stop_collecting(); }
