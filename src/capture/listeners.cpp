#include "capture/listeners.hpp"

#include <mutex>

#include "capture/entry_points.hpp"
#include "capture/recorder.hpp"

namespace kernlap::capture {
namespace {

struct Listeners {
  std::mutex mutex;
  std::vector<std::pair<KernlapListener, void*>> listening;
  std::vector<std::vector<std::byte>> definitions;
};

}  // namespace

void keep_definition(const std::vector<std::byte>& record) {
  auto& listeners = process_local<Listeners>();
  const std::lock_guard lock(listeners.mutex);
  listeners.definitions.push_back(record);
}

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

void kernlap_capture_definitions(KernlapListener listener, void* data) noexcept {
  guarded([&] {
    const auto give = [&](const std::vector<std::byte>& record) { listener(record.data(), record.size(), data); };
    for (kernlap::trace::Id id = 1; id < kFunctionNames.size(); ++id)
      give(encoded(0, kernlap::trace::Function{id, kFunctionNames[id]}));
    auto& listeners = process_local<Listeners>();
    const std::lock_guard lock(listeners.mutex);
    for (const auto& record : listeners.definitions) give(record);
  });
}
