#include "runtime/sync/event_graph.hpp"

#include <unordered_map>
#include <unordered_set>

namespace kernlap::detail {
namespace {

bool is_pending_group(const EventCore* core) {
  return core != nullptr && core->kind() == EventCore::Kind::group && core->state() == Event::State::pending;
}

/// The parts of a group that may lead to a deferred event with nothing attached.
std::vector<EventCore*> open_parts_of(EventCore& group) {
  std::vector<EventCore*> parts;
  if (EventCore* known = group.shortcuts.open_part; known != &group) {
    parts.push_back(known);
  } else {
    for (const Event& member : group.members()) parts.push_back(EventCore::of(member));
  }
  std::erase_if(parts, [](const EventCore* part) { return !is_pending_group(part); });
  return parts;
}

/// Null at the end of the chain.
const Event* next_link(const Event& event) {
  const EventCore* core = EventCore::of(event);
  if (core == nullptr || core->members().size() != 1 || core->first_command() != nullptr) return nullptr;
  const Event* known = core->shortcuts.later_link;
  return known != nullptr ? known : core->members().data();
}

}  // namespace

void visit_parts(std::span<const Event> events, const std::function<bool(const Event&, EventCore&)>& visit) {
  std::unordered_set<const EventCore*> seen;
  std::vector<const Event*> todo;
  for (const Event& event : events) {
    for (todo.push_back(&event); !todo.empty();) {
      const Event& part = *todo.back();
      todo.pop_back();
      EventCore* core = EventCore::of(part);
      if (core == nullptr || !seen.insert(core).second || !visit(part, *core)) continue;
      for (const Event& member : core->members()) todo.push_back(&member);
    }
  }
}

bool holds(const Event& work, EventCore& deferred) {
  EventCore* const root = EventCore::of(work);
  if (root == &deferred) return true;
  if (!is_pending_group(root) || !deferred.is_member()) return false;

  // For each group that is finished with, its Shortcuts::open_part. A group stays on `todo` until its parts are.
  std::unordered_map<const EventCore*, EventCore*> open_part_of;
  for (std::vector todo{root}; !todo.empty();) {
    EventCore* const group = todo.back();
    if (group == &deferred) return true;
    if (open_part_of.contains(group) || group->members().empty()) {
      open_part_of.emplace(group, group);
      todo.pop_back();
      continue;
    }
    const std::size_t waiting = todo.size();
    EventCore* open = nullptr;
    for (EventCore* part : open_parts_of(*group)) {
      const auto found = open_part_of.find(part);
      if (found == open_part_of.end()) {
        todo.push_back(part);
      } else if (found->second != nullptr) {
        open = open == nullptr || open == found->second ? found->second : group;
      }
    }
    if (todo.size() == waiting) group->shortcuts.open_part = open_part_of[group] = open;
  }
  return false;
}

const Event& last_link(const Event& event) {
  std::vector<EventCore*> passed;
  const Event* last = &event;
  while (const Event* next = next_link(*last)) passed.push_back(EventCore::of(*std::exchange(last, next)));
  for (EventCore* link : passed) link->shortcuts.later_link = last;
  return *last;
}

}  // namespace kernlap::detail
