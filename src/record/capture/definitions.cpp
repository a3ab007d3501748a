// Gives an instrument the names that its records refer to, from the tables that the hooks keep anyway.
#include "record/capture/entry_points.hpp"
#include "record/capture/labels.hpp"
#include "record/capture/programs.hpp"
#include "record/capture/queues.hpp"

void kernlap_capture_definitions(KernlapListener listener, void* data) noexcept {
  using namespace kernlap::capture;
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
