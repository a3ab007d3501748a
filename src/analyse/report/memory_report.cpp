#include "analyse/report/memory_report.hpp"

#include "analyse/report/ledger.hpp"
#include "analyse/report/names.hpp"
#include "analyse/report/running_sums.hpp"

namespace kernlap::analysis {
namespace {

class MemoryReport : public ReportGatherer {
 public:
  explicit MemoryReport(const Split& split) : split_{.process = split.process} {}

  Report finish() override {
    const Column peak{"peak_bytes", "peak", Unit::bytes};
    const Column leaked_bytes{"leaked_bytes", "leaked", Unit::bytes};
    StatisticsTable table({{"bytes", "bytes", Unit::bytes}, peak, leaked_bytes, {"leaked_count", "", Unit::count}});
    for (const auto& [name, row] : rows_) {
      Usage& usage = usages_[row];
      table.add(name, usage,
                {usage.bytes, usage.peak_cell(), usage.if_known(usage.leaked_bytes), usage.if_known(usage.leaked)});
    }
    Usage& all = usages_.front();
    Report report{"Memory, and host time to allocate it",
                  std::move(table).finish(),
                  {{peak, all.peak_cell()},
                   {leaked_bytes, all.if_known(all.leaked_bytes)},
                   {{"leaked_count", "leaked objects", Unit::count}, all.if_known(all.leaked)}}};
    // Here bytes matter more than the spread of times.
    report.table.hide({"median_ns", "p99_ns", "min_ns"});
    return report;
  }

 private:
  struct Usage : Occurrences {
    std::int64_t bytes = 0;
    std::int64_t leaked_bytes = 0;
    std::int64_t leaked = 0;
    bool leak_is_known = true;
    Peak peak;

    Cell if_known(std::int64_t leak) const { return leak_is_known ? Cell(leak) : Cell(); }
    Cell peak_cell() {
      const std::optional<std::int64_t> most = peak.finish();
      return most ? Cell(*most) : Cell();
    }
  };

  /// Its own and that of all, unless it was made outside the selection.
  void for_usages(const Ledger::Entry& entry, const std::function<void(Usage&)>& change) {
    if (entry.row == 0) return;
    change(usages_[entry.row]);
    change(usages_.front());
  }

  void add(const Run& run) override {
    for (Usage& usage : usages_) usage.peak.settle(run.timeline.settled);
    Fold::add(run);
  }

  void add_process(const ProcessRun& part) override {
    const timeline::Process& process = part.process;
    const auto made = [&](const timeline::Allocation& allocation, Ledger::Entry& entry) {
      const Nanoseconds created = allocation.created.value_or(0);
      if (!part.holds(created)) return;
      const std::string name = RowName{std::string(name_of(allocation.storage))}.split_by(split_, process).text();
      entry.row = rows_.try_emplace(name, usages_.size()).first->second;
      usages_.resize(std::max(usages_.size(), entry.row + 1));
      usages_[entry.row].add(allocation.duration, process.slice.is_streamed);
      usages_[entry.row].sites.add(process.site_of(allocation.stack), entry.bytes);
      for_usages(entry, [&](Usage& usage) {
        usage.bytes = add_saturating(usage.bytes, entry.bytes);
        usage.peak.add(created, entry.bytes);
      });
    };
    const auto freed = [&](Nanoseconds time, const Ledger::Entry& entry) {
      for_usages(entry, [&](Usage& usage) { usage.peak.add(time, -entry.bytes); });
    };
    ledgers_[part.number].add(process, made, freed);
    if (!process.slice.is_last()) return;
    for (const auto& [id, entry] : ledgers_[part.number].alive()) {
      freed(process.end + 1, entry);
      for_usages(entry, [&, &left = entry](Usage& usage) {
        usage.leak_is_known &= left.is_released || (process.exited && !process.lost_records && process.slice.has_end());
        usage.leaked += left.is_released ? 0 : 1;
        usage.leaked_bytes = add_saturating(usage.leaked_bytes, left.bytes);
      });
    }
    ledgers_.erase(part.number);
  }

  const Split split_;
  std::map<timeline::Index, Ledger> ledgers_;
  std::map<std::string, std::size_t> rows_;
  std::deque<Usage> usages_{1};  ///< The first is of all.
};

}  // namespace

std::unique_ptr<ReportGatherer> by_memory(const Split& split) { return std::make_unique<MemoryReport>(split); }

}  // namespace kernlap::analysis
