// Walks over the events that a group is made of. None recurses, because a chain can be longer than the stack is deep.
#pragma once

#include "runtime/sync/event_core.hpp"

namespace kernlap::detail {

/// Calls `visit` once for each of `events` and each event that they are made of, and goes into a group if that returns
/// true.
void visit_parts(std::span<const Event> events, const std::function<bool(const Event&, EventCore&)>& visit);

/// Whether `work` is, or is made of, `deferred`, a group that has no members yet. What it learns on the way shortens
/// later searches.
bool holds(const Event& work, EventCore& deferred);

/// The end of a chain of deferred events that are each attached to the next; `event` itself if it is not one of those.
/// The result lives as long as `event`. Later calls skip the links that this one followed.
const Event& last_link(const Event& event);

}  // namespace kernlap::detail
