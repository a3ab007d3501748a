#include <algorithm>
#include <array>
#include <map>

#include "base/interval_union.hpp"
#include "base/query.hpp"
#include "runtime/sync/event_graph.hpp"

namespace kernlap {
namespace {

using detail::EventCore;

/// Spans by the device whose clock they are on. Clocks cannot be compared, so each device's union is added to the rest.
using Spans = std::map<cl_device_id, std::vector<std::pair<Nanoseconds, Nanoseconds>>>;

std::optional<std::chrono::nanoseconds> length_of(Spans& spans) {
  if (spans.empty()) return std::nullopt;
  Nanoseconds length = 0;
  for (auto& [device, list] : spans) length += union_length(list);
  return std::chrono::nanoseconds(length);
}

/// For the commands of one queue from `first` to `last`, which may be the same.
void add_stages(cl_event first, cl_event last, std::array<Spans, 3>& stages) {
  std::array<Nanoseconds, 4> stamps{};
  for (cl_uint i = 0; i < stamps.size(); ++i) {
    const cl_profiling_info stamp = CL_PROFILING_COMMAND_QUEUED + i;
    stamps[i] = query<Nanoseconds>(clGetEventProfilingInfo, stamp == CL_PROFILING_COMMAND_END ? last : first, stamp);
  }
  // Drivers that make stamps up give zeros or count 0, 1, 2, 3.
  if (stamps.front() < 0 || stamps.back() <= 3 || (first != last && stamps[2] <= 3) || !std::ranges::is_sorted(stamps))
    return;
  auto* queue = query<cl_command_queue>(clGetEventInfo, last, CL_EVENT_COMMAND_QUEUE);
  auto* device = query<cl_device_id>(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  for (std::size_t stage = 0; stage < stages.size(); ++stage)
    stages[stage][device].emplace_back(stamps[stage], stamps[stage + 1]);
}

Intervals intervals_of(const Event& event) {
  std::array<Spans, 3> stages;
  std::vector<std::pair<std::int64_t, std::int64_t>> lifetimes;
  detail::visit_parts({&event, 1}, [&](const Event&, EventCore& part) {
    if (const Handle<cl_event>* first = part.first_command()) {
      add_stages(first->get(), EventCore::of(detail::last_link(part.members().front()))->device_event(), stages);
      return false;
    }
    if (part.kind() == EventCore::Kind::device) add_stages(part.device_event(), part.device_event(), stages);
    if (part.kind() == EventCore::Kind::user) lifetimes.push_back(part.lifetime());
    return true;
  });
  Intervals result{length_of(stages[0]), length_of(stages[1]), length_of(stages[2])};
  if (!lifetimes.empty()) result.duration = std::chrono::nanoseconds(ticks_to_nanoseconds(union_length(lifetimes)));
  return result;
}

}  // namespace

Intervals Event::intervals() const {
  if (core_ == nullptr || state() != State::complete) return {};
  const Event& work = detail::last_link(*this);
  return work.core_ != nullptr ? work.core_->intervals([&] { return intervals_of(work); }) : Intervals();
}

}  // namespace kernlap
