#include "analyse/report/ledger.hpp"

#include "analyse/table/durations.hpp"

namespace kernlap::analysis {

void Ledger::add(const timeline::Process& process, const std::function<void(const timeline::Allocation&, Entry&)>& made,
                 const std::function<void(Nanoseconds, const Entry&)>& freed) {
  std::vector<std::tuple<Nanoseconds, bool, timeline::Index>> events;  // With whether it is a release.
  for (timeline::Index index = 0; index < process.allocations.size(); ++index) {
    const timeline::Allocation& allocation = process.allocations[index];
    if (allocation.created) events.emplace_back(*allocation.created, false, index);
    if (allocation.released)
      events.emplace_back(std::max(allocation.released, allocation.created).value_or(0), true, index);
  }
  std::ranges::sort(events);
  for (const auto& [time, is_release, index] : events) {
    if (!process.slice.holds(time)) continue;
    const timeline::Allocation& allocation = process.allocations[index];
    if (!is_release) {
      Entry entry{allocation.parent == timeline::kNone ? add_saturating(0, allocation.bytes) : 0};
      if (allocation.parent != timeline::kNone) {
        const auto parent = alive_.find(process.allocations[allocation.parent].id);
        if (parent != alive_.end()) entry.parent = parent->first, ++parent->second.holders;
      }
      made(allocation, alive_[allocation.id] = entry);
      continue;
    }
    auto entry = alive_.find(allocation.id);
    if (entry != alive_.end()) entry->second.is_released = true;
    while (entry != alive_.end() && --entry->second.holders == 0) {
      const Entry gone = alive_.extract(entry).mapped();
      freed(time, gone);
      entry = gone.parent != 0 ? alive_.find(gone.parent) : alive_.end();
    }
  }
}

}  // namespace kernlap::analysis
