#include "record/capture/extensions.hpp"

#include "record/capture/hooks.hpp"

namespace kernlap::capture {
namespace {

/// Each driver has its own address for a function, and so needs its own thunk.
constexpr std::size_t kDrivers = 8;

template <Function F, class = Pointer<F>>
class Extension;

template <Function F, class Result, class... Arguments>
class Extension<F, Result (*)(Arguments...)> {
 public:
  /// Null if no thunk is left.
  static void* wrap(const Dispatch& next, void* address) {
    static constexpr auto kThunks = []<std::size_t... Slot>(std::index_sequence<Slot...>) {
      return std::array{&thunk<Slot>...};
    }(std::make_index_sequence<kDrivers>());
    for (std::size_t slot = 0; slot < kDrivers; ++slot) {
      void* taken_by = nullptr;
      if (!targets[slot].address.compare_exchange_strong(taken_by, address) && taken_by != address) continue;
      targets[slot].next = &next;
      return reinterpret_cast<void*>(kThunks[slot]);
    }
    return nullptr;
  }

 private:
  struct Target {
    std::atomic<void*> address;
    std::atomic<const Dispatch*> next;
  };

  template <std::size_t Slot>
  static Result thunk(Arguments... arguments) {
    return run_hook<F>(*targets[Slot].next, reinterpret_cast<Pointer<F>>(targets[Slot].address.load()), arguments...);
  }

  static inline constinit std::array<Target, kDrivers> targets{};
};

}  // namespace

void* wrap_extension(const Dispatch& next, const char* name, void* address) {
  if (name == nullptr || address == nullptr) return address;
  const std::string_view wanted = name;
  void* wrapped = nullptr;
#define KERNLAP_WRAP(function, ...) \
  if (wanted == #function) wrapped = Extension<Function::function>::wrap(next, address);
  KERNLAP_EXTENSION_ENTRY_POINTS(KERNLAP_WRAP)
#undef KERNLAP_WRAP
  if (wrapped != nullptr) return wrapped;
  if (wanted.starts_with("clEnqueue")) emit(host_now(), trace::Unseen{wanted});
  return address;
}

}  // namespace kernlap::capture
