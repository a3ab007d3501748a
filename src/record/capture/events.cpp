#include "record/capture/events.hpp"

#include <algorithm>

#include "record/capture/handle_map.hpp"

namespace kernlap::capture {
namespace {

struct Events {
  HandleMap<EventFacts> facts;
  std::atomic<trace::Id> last_id{0};
};

Events& events() { return process_local<Events>(); }

}  // namespace

trace::Id next_event_id() { return ++events().last_id; }

trace::Id last_event_id() { return events().last_id; }

void remember_event(cl_event event, const EventFacts& facts) { events().facts.set(event, facts); }

EventFacts facts_of(cl_event event) { return events().facts.get(event); }

void note_retained(cl_event event) { events().facts.retain(event); }

void note_released(cl_event event) { events().facts.release(event); }

void note_event_no_longer_held(cl_event event, trace::Id id) {
  events().facts.update(event, [&](EventFacts& facts) { facts.held = facts.held && facts.id != id; });
}

bool note_seen_over(cl_event event, const ThreadState& thread) {
  bool is_news = true;
  events().facts.update(event,
                        [&](EventFacts& facts) { is_news = std::exchange(facts.seen_over_by, &thread) != &thread; });
  return is_news;
}

Awaited record_waits(const Passage& call, std::span<const cl_event> events) {
  Awaited awaited;
  auto& [ids, queues] = awaited;
  ids.reserve(events.size());
  const bool wants_queues = call.function == Function::clWaitForEvents || call.function == Function::clGetEventInfo;
  for (cl_event event : events) {
    const EventFacts facts = facts_of(event);
    ids.push_back(facts.id);
    if (wants_queues && facts.held) queues.push_back(facts.queue);
  }
  std::ranges::sort(ids);
  for (std::size_t first = 0; first < ids.size(); first += trace::kMaxListSize) {
    emit(call.begin, trace::Waits{trace::List(ids).subspan(first, std::min(trace::kMaxListSize, ids.size() - first))});
  }
  return awaited;
}

}  // namespace kernlap::capture
