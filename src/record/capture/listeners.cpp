#include "record/capture/listeners.hpp"

#include <mutex>

#include "record/capture/guarded.hpp"
#include "record/capture/library_interface.hpp"
#include "record/capture/process_local.hpp"

namespace kernlap::capture {
namespace {

struct Listeners {
  std::mutex mutex;
  std::vector<std::pair<KernlapListener, void*>> listening;
};

}  // namespace

void tell_listeners(const std::vector<std::byte>& record) {
  auto& listeners = process_local<Listeners>();
  const std::lock_guard lock(listeners.mutex);
  for (const auto& [listener, data] : listeners.listening) listener(record.data(), record.size(), data);
}

}  // namespace kernlap::capture

using namespace kernlap::capture;

void kernlap_capture_listen(KernlapListener listener, void* data) noexcept {
  guarded([&] {
    auto& listeners = process_local<Listeners>();
    const std::lock_guard lock(listeners.mutex);
    std::erase_if(listeners.listening, [&](const auto& entry) { return entry.second == data; });
    if (listener != nullptr) listeners.listening.emplace_back(listener, data);
    listener_count = listeners.listening.size();
  });
}
