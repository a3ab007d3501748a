#include "analyse/report/memory_report.hpp"

#include <algorithm>
#include <map>

#include "analyse/report/names.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Allocation;
using timeline::kNone;

constexpr Nanoseconds kNever = std::numeric_limits<Nanoseconds>::max();

/// When each allocation's bytes were freed: a view keeps its parent alive.
std::vector<Nanoseconds> times_freed(const std::vector<Allocation>& allocations) {
  std::vector<Nanoseconds> freed(allocations.size(), std::numeric_limits<Nanoseconds>::min());
  for (timeline::Index index = 0; index < allocations.size(); ++index) {
    const Nanoseconds released = allocations[index].released.value_or(kNever);
    for (auto held = index; held != kNone && freed[held] < released; held = allocations[held].parent)
      freed[held] = released;
  }
  return freed;
}

using Changes = std::vector<std::pair<Nanoseconds, std::int64_t>>;

/// In order, each with the sum so far.
Changes summed(Changes changes) {
  std::ranges::sort(changes);
  std::int64_t now = 0;
  for (auto& [time, change] : changes)
    change = now = change < 0 ? std::max<std::int64_t>(now + change, 0) : add_saturating(now, change);
  return changes;
}

struct Usage : Occurrences {
  std::int64_t bytes = 0;
  std::int64_t leaked_bytes = 0;
  std::int64_t leaked = 0;
  bool leak_is_known = true;
  Changes changes;

  Cell if_known(std::int64_t leak) const { return leak_is_known ? Cell(leak) : Cell(); }

  std::int64_t peak() const {
    std::int64_t most = 0;
    for (const auto& [time, held] : summed(changes)) most = std::max(most, held);
    return most;
  }
};

}  // namespace

Changes bytes_held(const timeline::Process& process) {
  const std::vector<Nanoseconds> freed = times_freed(process.allocations);
  Changes changes;
  for (std::size_t index = 0; index < freed.size(); ++index) {
    const Allocation& allocation = process.allocations[index];
    if (!allocation.created || allocation.parent != kNone) continue;
    changes.emplace_back(*allocation.created, add_saturating(0, allocation.bytes));
    if (freed[index] != kNever) changes.emplace_back(freed[index], -changes.back().second);
  }
  return summed(std::move(changes));
}

Report memory_report(const Run& run, bool split_processes) {
  std::map<std::string, Usage> kinds;
  Usage all;
  for (const ProcessRun& part : run.processes) {
    const timeline::Process& process = part.process;
    const std::vector<Nanoseconds> freed = times_freed(process.allocations);
    for (std::size_t index = 0; index < freed.size(); ++index) {
      const Allocation& allocation = process.allocations[index];
      if (!allocation.created || !part.holds(*allocation.created)) continue;
      const std::int64_t own_bytes = allocation.parent == kNone ? add_saturating(0, allocation.bytes) : 0;
      Usage& kind = kinds
          [RowName{std::string(name_of(allocation.storage))}.split_by({.process = split_processes}, process).text()];
      kind.add(allocation.duration);
      kind.sites.add(process.site_of(allocation.stack), own_bytes);
      for (Usage* usage : {&kind, &all}) {
        usage->bytes = add_saturating(usage->bytes, own_bytes);
        usage->changes.emplace_back(*allocation.created, own_bytes);
        usage->changes.emplace_back(std::min(freed[index], process.end + 1), -own_bytes);
        usage->leak_is_known &= allocation.released || (process.exited && !process.lost_records);
        usage->leaked += allocation.released ? 0 : 1;
        if (freed[index] == kNever) usage->leaked_bytes = add_saturating(usage->leaked_bytes, own_bytes);
      }
    }
  }

  const Column peak{"peak_bytes", "peak", Unit::bytes};
  const Column leaked_bytes{"leaked_bytes", "leaked", Unit::bytes};
  StatisticsTable table({{"bytes", "bytes", Unit::bytes}, peak, leaked_bytes, {"leaked_count", "", Unit::count}});
  for (auto& [name, usage] : kinds)
    table.add(name, usage,
              {usage.bytes, usage.peak(), usage.if_known(usage.leaked_bytes), usage.if_known(usage.leaked)});
  Report report{"Memory, and host time to allocate it",
                std::move(table).finish(),
                {{peak, all.peak()},
                 {leaked_bytes, all.if_known(all.leaked_bytes)},
                 {{"leaked_count", "leaked objects", Unit::count}, all.if_known(all.leaked)}}};
  // Here bytes matter more than the spread of times.
  for (const char* key : {"median_ns", "p99_ns", "min_ns"})
    report.table.columns[report.table.column(key)].heading.clear();
  return report;
}

}  // namespace kernlap::analysis
