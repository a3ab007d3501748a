#include "record/capture/listeners.hpp"

#include <mutex>

#include "record/capture/entry_points.hpp"
#include "record/capture/labels.hpp"
#include "record/capture/programs.hpp"
#include "record/capture/queues.hpp"
#include "record/capture/recorder.hpp"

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

void kernlap_capture_definitions(KernlapListener listener, void* data) noexcept {
  guarded([&] {
    Definitions definitions;
    for (kernlap::trace::Id id = 1; id < kFunctionNames.size(); ++id)
      definitions.push_back(encoded(0, kernlap::trace::Function{id, kFunctionNames[id]}));
    define_queues(definitions);
    define_kernels(definitions);
    define_labels(definitions);
    for (const auto& record : definitions) listener(record.data(), record.size(), data);
  });
}
